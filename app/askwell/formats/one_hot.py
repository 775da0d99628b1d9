"""Labels that are written as a column for each class, with 1 in one of them."""

from dataclasses import replace

from askwell.formats.columns import LABEL_NAMES, as_text, filled, first_named, listed
from askwell.formats.records import Options
from askwell.formats.sheet import Row, Sheet, converted
from askwell.formats.votes import one_or_all

_COLUMN = "label (one-hot)"
_YES = {"1", "1.0", "true", "True", "TRUE"}
_NO = {"0", "0.0", "false", "False", "FALSE"}
_MIN_ROWS = 4


def with_one_hot_label(sheet: Sheet, options: Options) -> Sheet:
    """Adds a label column if each of the first rows that fills the columns of 0 and 1 has exactly one 1."""
    if len(sheet.columns) < 3 or sheet.label_columns or first_named(sheet.columns, LABEL_NAMES):
        return sheet
    held = {column: set(filled(sheet.sample, column)) for column in options.guessable(sheet, sheet.columns)}
    classes = [column for column, values in held.items() if values <= _YES | _NO and values & _NO]
    marks = [[as_text(cells.get(column)) for column in classes] for cells in sheet.sample]
    ones = [sum(mark in _YES for mark in row) for row in marks if any(row)]
    if len(classes) < 2 or len(ones) < _MIN_ROWS or set(ones) != {1}:
        return sheet

    def convert(row: Row) -> Row:
        label = one_or_all([column for column in classes if as_text(row.cells.get(column)) in _YES])
        return replace(row, cells=row.cells | {_COLUMN: label})

    warning = (
        f"A row's label is whichever of {listed(classes)} holds 1. If those are not classes, name the label column."
    )
    return replace(converted(sheet, sheet.format, convert), label_columns=[_COLUMN], label_warnings={_COLUMN: warning})
