"""The numbers and dates among a file's cells, for the xlsx export. The readers keep them as text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import chain
from typing import Any

from askwell.formats import json_files
from askwell.formats.sheet import sample_of
from askwell.formats.source import suffix_of
from askwell.items.tables import Import

_EXCEL_DIGITS = 15
_NUMBER = re.compile(r"(?!-0(\.0+)?$)-?(0|[1-9][0-9]*)(\.[0-9]{1,30})?(e-[0-9]{2})?")
_DIGITS_AND_MARKS = re.compile(r"[-+]?[0-9][0-9.,]*")
_DAY = r"(?!0|1[0-8]|1900)[0-9]{4}-[0-9]{2}-[0-9]{2}"  # Excel's calendar is right from March 1900
_CLOCK = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,3}0*)?"  # Excel keeps milliseconds, and no time zone
_TIMES = [
    (re.compile(_DAY), date.fromisoformat),
    (re.compile(f"{_DAY}[ T]{_CLOCK}"), datetime.fromisoformat),
    (re.compile(_CLOCK), time.fromisoformat),
]
_TRUTHS = {"TRUE": True, "FALSE": False}


def _number(cell: str, *, exact: bool) -> float | Decimal | None:
    """The cell as a number, if Excel can show the same digits. An `exact` one is also imported again as the same."""
    if not _NUMBER.fullmatch(cell):
        return None
    if f"{float(cell):.{_EXCEL_DIGITS}g}" == cell:
        return Decimal(cell) if cell.isdigit() else float(cell)  # Excel would show a long id as 1.2E+11
    fits = "e" not in cell and len(cell.replace(".", "").lstrip("-0")) <= _EXCEL_DIGITS
    return Decimal(cell) if fits and not exact else None


def _is_code(cell: Any, *, exact: bool) -> bool:
    """As 007, +4930123 or an id of 18 digits. The other cells of its column are then no numbers either."""
    return isinstance(cell, str) and bool(_DIGITS_AND_MARKS.fullmatch(cell)) and _number(cell, exact=exact) is None


def _typed(cell: str, *, numbers: bool, exact: bool) -> Any:
    if numbers and (number := _number(cell, exact=exact)) is not None:
        return number
    for pattern, parse in _TIMES:
        if pattern.fullmatch(cell):
            with suppress(ValueError):
                # A time of midnight is read back as a plain date.
                return cell if exact and str(parse(cell)).removesuffix(" 00:00:00") != cell else parse(cell)
    return _TRUTHS.get(cell, cell) if numbers else cell


def _has_own_numbers(run: Import) -> bool:
    """In JSON and Parquet, a number is stored as one, so digits in a string are text."""
    return any(
        suffix_of(name or "") in (*json_files.SUFFIXES, ".parquet") for name in (run.upload.name, run.options["sheet"])
    )


def with_types(
    rows: Iterator[list[Any]], theirs: Mapping[int, str], *, features: Sequence[str], files: Iterable[Import]
) -> Iterator[list[Any]]:
    """The rows with numbers and dates in the files' own columns. `theirs` names those, by their positions."""
    first = sample_of(rows, max(theirs, default=0) + 1, lambda row: row)
    all_text = {name for run in files if not _has_own_numbers(run) for name in run.columns}
    readers = {}
    for at, name in theirs.items():
        exact = name in features  # importing the export must give the same items
        numbers = name in all_text and not any(_is_code(row[at], exact=exact) for row in first)
        readers[at] = partial(_typed, numbers=numbers, exact=exact)
    for row in chain(first, rows):
        for at, typed in readers.items():
            if isinstance(row[at], str):
                row[at] = typed(row[at])
        yield row
