"""JSON Lines, and the same objects in one JSON array."""

import json
import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

from askwell.errors import Invalid
from askwell.formats.sheet import SAMPLE_ROWS, Problem, Row, Sheet, TextFile
from askwell.text import storable

MAX_NESTING = 50


def _finite(number: str) -> float | str:
    return value if math.isfinite(value := float(number)) else number


# PostgreSQL refuses NaN and Infinity, and pandas writes NaN for an empty cell.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, parse_float=_finite, strict=False)


def _too_deep(value: Any, depth: int = 0) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > MAX_NESTING or any(_too_deep(child, depth + 1) for child in children)


def _row(number: int, value: Any) -> Row | Problem:
    if isinstance(value, str):
        value = {"text": value}
    if not isinstance(value, dict):
        return Problem(number, "It is not a JSON object.")
    if _too_deep(value):
        return Problem(number, f"It is nested more than {MAX_NESTING} deep.")
    if not storable(json.dumps(value, ensure_ascii=False)):
        return Problem(number, "It holds a broken Unicode character (half of a surrogate pair).")
    return Row(number, value)


def _lines(file: TextFile) -> Iterator[Row | Problem]:
    for number, line in enumerate(file.lines(), 1):
        if line.strip():
            try:
                yield _row(number, _DECODER.decode(line.strip().removesuffix(",")))
            except (ValueError, RecursionError) as error:
                yield Problem(number, f"It is not valid JSON: {getattr(error, 'msg', error)}.")


def _array(file: TextFile) -> Iterator[Row | Problem]:
    try:
        values = _DECODER.decode("".join(file.lines()))
    except (ValueError, RecursionError) as error:
        raise Invalid("unreadable_file", f"The file is not valid JSON: {error}.") from None
    return (_row(number, value) for number, value in enumerate(values, 1))


def read_json(file: TextFile, *, array: bool) -> Sheet:
    rows = _array if array else _lines
    sample = (row for row in islice(rows(file), SAMPLE_ROWS) if isinstance(row, Row))
    columns = list(dict.fromkeys(key for row in sample for key in row.cells))
    return Sheet("JSON" if array else "JSON Lines", columns, lambda: rows(file), file.encoding, file.line_count)
