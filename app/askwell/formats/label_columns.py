"""Several labels a row, written as a column of 0 and 1 for each label."""

from collections import Counter
from dataclasses import replace
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from askwell.formats.cells import number_in
from askwell.formats.columns import LABEL_NAMES, as_text, first_named, listed
from askwell.formats.records import Options
from askwell.formats.sheet import Lack, Row, Sheet, converted
from askwell.text import fold

COLUMN = "labels (a column each)"
_ODD_MARK = "a label's column holds something other than 0 or 1, so the row is not labelled. Correct those cells."
_ODD_SHARE = 0.01  # a column with more, such as a count of replies, is not one of 0 and 1
_LONGEST_MARK = 20


class Mark(Enum):
    YES = auto()
    NO = auto()
    EMPTY = auto()
    ODD = auto()


_WORDS = {"": Mark.EMPTY} | dict.fromkeys(["true", "yes", "x"], Mark.YES) | dict.fromkeys(["false", "no"], Mark.NO)
_USUAL = {"1": Mark.YES, "0": Mark.NO, "": Mark.EMPTY}  # a file has millions of these, and a call is slow
_NUMBERS: dict[float | None, Mark] = {1: Mark.YES, 0: Mark.NO}


@lru_cache(maxsize=256)
def _spelt_mark(cell: str) -> Mark:
    return _WORDS.get(fold(cell)) or _NUMBERS.get(number_in(cell), Mark.ODD)


def _mark(cell: Any) -> Mark:
    return _spelt_mark(text) if len(text := as_text(cell)) <= _LONGEST_MARK else Mark.ODD


def _holds_marks(marks: Counter[Mark], *, named_as_a_label: bool) -> bool:
    """A stray cell must not make a label's whole column go unread."""
    few_odd = named_as_a_label or marks[Mark.ODD] <= max(1, _ODD_SHARE * marks.total())
    return not marks[Mark.ODD] or (few_odd and marks[Mark.ODD] < marks[Mark.YES] + marks[Mark.NO])


def _guessed(marked: dict[str, Counter[Mark]]) -> list[str]:
    """A column with 1 in every row is no label. An empty one may be a rare label, if the file writes no 0."""
    writes_no = any(marks[Mark.NO] for marks in marked.values())
    varied = [column for column, marks in marked.items() if marks[Mark.NO] or (marks[Mark.YES] and marks[Mark.EMPTY])]
    if len(varied) < 2:
        return []
    empty = [] if writes_no else [column for column, marks in marked.items() if set(marks) == {Mark.EMPTY}]
    return [column for column in marked if column in varied or column in empty]


def with_label_columns(sheet: Sheet, options: Options, *, guess: bool) -> Sheet:
    """Adds a column that lists each row's labels. Without `guess`, only columns named as the project's labels count."""
    if sheet.label_columns:
        return sheet
    known = set(map(fold, options.labels))
    free = options.guessable(sheet, sheet.columns)
    held = {column: Counter(_mark(cells.get(column)) for cells in sheet.sample) for column in free}
    marked = {name: marks for name, marks in held.items() if _holds_marks(marks, named_as_a_label=fold(name) in known)}
    named = [column for column in marked if fold(column) in known]
    by_name = len(named) > 1
    columns = named if by_name else _guessed(marked) if guess else []
    if not columns:
        return sheet

    def convert(row: Row) -> Row:
        cells = map(row.cells.get, columns)
        marks = [(type(cell) is str and _USUAL.get(cell)) or _mark(cell) for cell in cells]
        if Mark.ODD in marks:
            return replace(row, cells=row.cells | {COLUMN: None}, note=_ODD_MARK, lack=Lack.NOT_LABELLED)
        labels = [column for column, mark in zip(columns, marks, strict=True) if mark is Mark.YES]
        return replace(row, cells=row.cells | {COLUMN: labels if labels or Mark.NO in marks else None})

    warnings = {}
    if not by_name:
        warnings[COLUMN] = (
            f"A row's labels are those of {listed(columns)} that hold 1. If some of those are not labels, write the"
            " project's labels without them."
        )
    elif others := [column for column, marks in marked.items() if marks[Mark.YES] and column not in named]:
        warnings[COLUMN] = f"The project has no label {listed(others)}, so such a column of 0 and 1 gives none."
    outranked = not by_name and first_named([column for column in free if column not in columns], LABEL_NAMES)
    made = converted(sheet, sheet.format, convert)
    if outranked:  # the user can still choose the new column
        return replace(made, label_warnings=warnings)
    return replace(made, label_columns=[COLUMN], label_warnings=warnings, bookkeeping=[*sheet.bookkeeping, *columns])
