"""A sheet's rows as the rows of a table project."""

import re
from dataclasses import dataclass

from askwell.errors import Invalid
from askwell.formats.columns import as_text, cell_of, filled, find_column, first_named, listed
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import Problem, Row, Sheet
from askwell.text import MAX_TEXT_LENGTH, fold, storable

# Fewer than for texts: in a table, "category" or "topic" is as likely a feature.
_LABEL_NAMES = ("label", "target", "class")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|index)|unnamed: 0|column 1)|.*[a-z]I[dD]")


@dataclass(frozen=True)
class TableReading(Reading):
    left_out: list[str]
    fields: list[str]
    file_digest: bytes

    def require_content(self) -> None:
        if not self.fields:
            raise Invalid("no_columns", "No column is left, once the label and those left out are taken away.")

    def record(self, row: Row) -> Record | Problem:
        fields = {column: cell_of(row.cells, column) for column in self.fields}
        written = "".join(map(as_text, fields.values()))
        if len(written) > MAX_TEXT_LENGTH:
            return Problem(row.number, f"It has {len(written):,} characters. The limit is {MAX_TEXT_LENGTH:,}.")
        if not storable(written):
            return Problem(row.number, "It holds a NUL or a broken Unicode character.")
        # Two rows can be alike and still be two cases. Only the very same file, sent again, repeats one.
        return Record(row.number, self.labels_of(row), row.cells, self.file_digest + b"%d" % row.number, fields=fields)

    def likely_ids(self) -> list[str]:
        named = {column: filled(self.sheet.sample, column) for column in self.fields if _ID_NAME.fullmatch(column[:99])}
        return [column for column, values in named.items() if len(set(values)) == len(self.sheet.sample)]


def find_label_column(sheet: Sheet, options: Options, left_out: list[str]) -> str | None:
    """By its name, or by holding nothing but the project's labels. Missing it would show annotators the answer."""
    if options.label_column is not None:
        return find_column(sheet.columns, options.label_column) if options.label_column else None
    labels = set(map(fold, options.labels))
    values = {column: set(map(fold, filled(sheet.sample, column))) for column in sheet.columns if labels}
    matching = [column for column, found in values.items() if found and found <= labels]
    named = first_named(sheet.columns, _LABEL_NAMES)
    if named and (named in matching or not matching or fold(named) == "label"):
        return named
    if matching == sheet.columns[-1:]:
        return matching[0]
    if doubtful := [column for column in matching if column not in left_out]:
        raise Invalid(
            "choose_label_column",
            f"This project's labels are all that is in {listed(doubtful)}. Name the label column, or say that there"
            " is none, so that no label is taken for a feature.",
        )
    return None


def read_table(sheet: Sheet, options: Options, file_digest: bytes) -> TableReading:
    left_out = [find_column(sheet.columns, column) for column in options.leave_out]
    label_column = find_label_column(sheet, options, left_out)
    fields = [column for column in sheet.columns if column != label_column and column not in left_out]
    return TableReading(sheet, label_column, [], left_out, fields, file_digest)
