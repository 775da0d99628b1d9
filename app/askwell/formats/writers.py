"""Rows to the text of a file, a piece at a time."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from askwell.formats.columns import as_text

# What a spreadsheet takes for the start of a formula (OWASP, "CSV Injection").
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def write_jsonl(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    for row in rows:
        line = json.dumps(row, ensure_ascii=False)
        # JSON allows these raw, but str.splitlines and some editors break the line at them.
        yield line.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029") + "\n"


def _cell(value: Any, for_spreadsheet: bool) -> str:
    if not isinstance(value, str):
        return as_text(value)
    risky = value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    return f"'{value}" if for_spreadsheet and risky else value


def write_csv(header: Sequence[str], rows: Iterable[Sequence[Any]], *, for_spreadsheet: bool) -> Iterator[str]:
    if for_spreadsheet:
        yield "\ufeff"  # Excel reads UTF-8 only after a byte-order mark
    line = io.StringIO()
    writer = csv.writer(line)
    for row in chain([header], rows):
        writer.writerow([_cell(value, for_spreadsheet) for value in row])
        yield line.getvalue()
        line.seek(0)
        line.truncate()
