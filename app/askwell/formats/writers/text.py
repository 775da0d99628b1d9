"""JSON, JSON Lines and CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from askwell.formats.columns import as_text

# What a spreadsheet takes for the start of a formula (OWASP, "CSV Injection"). One that has apostrophes before it
# gets one more, so that taking one off always gives the text back.
_FORMULA = re.compile(r"'*(\s*[-=+@＝＋－＠]|[\t\r])")
_PIECE = 2**18
_ENCODER = json.JSONEncoder(ensure_ascii=False)


def _as_json(value: Any) -> str:
    # JSON allows these raw, but str.splitlines and some editors break the line at them.
    return _ENCODER.encode(value).replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029")


def write_jsonl(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    """A row's last value may be an iterator, which is written as an array without being held whole."""
    for row in rows:
        key = next(reversed(row))
        if isinstance(row[key], Iterator):
            yield _as_json(row | {key: []}).removesuffix("]}")
            yield from (", " * bool(at) + _as_json(value) for at, value in enumerate(row[key]))
            yield "]}\n"
        else:
            yield _as_json(row) + "\n"


def write_json(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    yield "["
    yield from (f"{',' * bool(at)}\n{_as_json(row)}" for at, row in enumerate(rows))
    yield "\n]\n"


def csv_cell(value: Any, for_spreadsheet: bool) -> str:
    if not isinstance(value, str):
        return str(value) if type(value) is int else as_text(value)
    return f"'{value}" if for_spreadsheet and _FORMULA.match(value) else value


def unguarded(cell: str) -> str:
    """What a cell of our CSV for spreadsheets stands for."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def write_csv(
    header: Sequence[str], rows: Iterable[Sequence[Any]], *, for_spreadsheet: bool, separator: str = ","
) -> Iterator[str]:
    if for_spreadsheet:
        yield "\ufeff"  # Excel reads UTF-8 only after a byte-order mark
    line = io.StringIO()
    writer = csv.writer(line, delimiter=separator)
    for row in chain([header], rows):
        writer.writerow([csv_cell(value, for_spreadsheet) for value in row])
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def encoded(lines: Iterable[str]) -> Iterator[bytes]:
    piece, size = [], 0
    for line in lines:
        piece.append(line)
        if (size := size + len(line)) > _PIECE:
            yield "".join(piece).encode()
            piece, size = [], 0
    yield "".join(piece).encode()


def as_markdown(text: str) -> str:
    """Users' text as Markdown that shows just that."""
    return re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", " ".join(text.split()))
