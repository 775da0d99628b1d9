"""A sheet's rows as the rows of a table project."""

import re
from dataclasses import dataclass
from functools import cached_property

from askwell.errors import Invalid
from askwell.formats.cells import is_blank, is_number
from askwell.formats.columns import as_text, cell_of, filled, find_column, first_named, listed
from askwell.formats.label_cells import names_in_column
from askwell.formats.label_columns import with_label_columns
from askwell.formats.profile import may_group_thousands
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import Problem, Row, Sheet
from askwell.text import MAX_TEXT_LENGTH, fold, storable

# Fewer than for texts: in a table, "category" or "topic" is as likely a feature.
_LABEL_NAMES = ("label", "target", "class")
_DIGIT = re.compile(r"^\W*\d")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|index)|unnamed: 0|column 1)|.*[a-z]I[dD]")


@dataclass(frozen=True)
class TableReading(Reading):
    left_out: list[str]
    fields: list[str]
    origin: bytes  # tells this file and sheet from any other

    @cached_property
    def _numeric(self) -> list[str]:
        held = {column: filled(self.sheet.sample[:50], column) for column in self.fields}
        return [column for column, cells in held.items() if sum(map(is_number, cells)) > max(2, 0.8 * len(cells))]

    def warnings(self) -> list[str]:
        found = super().warnings()
        if len(self.sheet.columns) == 1:
            found.append("The file has only one column. If it should have more, separate them by commas or tabs.")
        semicolons = self.sheet.format.startswith("semicolon")  # as CSV is saved where a point groups thousands
        columns = {column: filled(self.sheet.sample, column) for column in self.fields if semicolons}
        if doubtful := may_group_thousands(columns):
            found.append(
                f"The point in {listed(doubtful)} is read as a decimal point, so 3.400 is 3.4. If it groups thousands,"
                " save the numbers without it."
            )
        return found

    def require_content(self) -> None:
        if not self.fields:
            raise Invalid("no_columns", "No column is left, once the label and those left out are taken away.")

    def require_no_doubt(self) -> None:
        if self.label_candidates:
            raise Invalid(
                "choose_label_column",
                f"This project's labels are all that is in {listed(self.label_candidates)}. Name the label column, or"
                " say that there is none, so that no label is taken for a feature.",
            )

    def record(self, row: Row) -> Record | Problem:
        fields = {column: cell_of(row.cells, column) for column in self.fields}
        written = "".join(map(as_text, fields.values()))
        if len(written) > MAX_TEXT_LENGTH:
            return row.problem(f"It has {len(written):,} characters. The limit is {MAX_TEXT_LENGTH:,}.")
        if not storable(written):
            return row.problem("It holds a NUL or a broken Unicode character.")
        if len(fields) > 1 and all(is_blank(as_text(value)) for value in fields.values()):
            return row.problem("It has no values.")
        amounts = [as_text(fields[column]) for column in self._numeric]
        if len(amounts) > 1 and not any(map(_DIGIT.search, amounts)) and not all(map(is_blank, amounts)):
            return row.problem("It has words where other rows have numbers. Is it a row of units, or a note?")
        # Two rows can be alike and still be two cases. Only the very same file, sent again, repeats one.
        return Record(row, self.labels_of(row), self.origin + b"%d" % row.number, fields=fields)

    def likely_ids(self) -> list[str]:
        named = {column: filled(self.sheet.sample, column) for column in self.fields if _ID_NAME.fullmatch(column[:99])}
        return [column for column, values in named.items() if len(set(values)) == len(self.sheet.sample)]


def _labels_in(sheet: Sheet, column: str, options: Options) -> set[str]:
    """What a column's first cells would give as labels, folded."""
    cells = filled(sheet.sample, column)
    return set(map(fold, names_in_column(cells, options.labels) if options.multiple else cells))


def find_label_column(sheet: Sheet, options: Options, left_out: list[str]) -> tuple[str | None, list[str]]:
    """Finds the label's column by its name, or by its holding only the project's labels, or else the candidates."""
    if options.label_column is not None:
        return find_column(sheet.columns, options.label_column) if options.label_column else None, []
    free = options.guessable(sheet, sheet.columns)
    if len(sheet.label_columns) == 1 and sheet.label_columns[0] in free:
        return sheet.label_columns[0], []
    if known := [column for column in free if fold(column) in map(fold, options.label_columns)]:
        return known[0], []
    labels = set(map(fold, options.labels))
    values = {column: _labels_in(sheet, column, options) for column in free if labels}
    matching = [column for column, found in values.items() if found and found <= labels]
    named = first_named(free, _LABEL_NAMES)
    if named and (named in matching or not matching or fold(named) == "label"):
        return named, []
    if matching and matching == [column for column in free if column not in left_out][-1:]:
        return matching[0], []
    return None, [column for column in matching if column not in left_out]


def read_table(sheet: Sheet, options: Options, file_digest: bytes) -> TableReading:
    if options.multiple:  # in a table, other columns of 0 and 1 are features
        sheet = with_label_columns(sheet, options, guess=False)
    left_out = [find_column(sheet.columns, column) for column in options.leave_out] + [*sheet.bookkeeping]
    # A separator at the end of each line, or a spacer, makes a column with no name and nothing in it.
    left_out += [
        name for at, name in enumerate(sheet.columns, 1) if name == f"column {at}" and not filled(sheet.sample, name)
    ]
    label_column, doubtful = find_label_column(sheet, options, left_out)
    machine = options.machine_columns(sheet, sheet.columns, beside=[label_column])
    left_out += [column for column in sheet.machine_columns if column not in machine]
    fields = [column for column in options.guessable(sheet, sheet.columns) if column not in (label_column, *left_out)]
    origin = file_digest + (sheet.part or "").encode()
    return TableReading(sheet, label_column, doubtful, left_out, fields, origin, options=options, machine=machine)
