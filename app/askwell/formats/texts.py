"""A sheet's rows as texts."""

from dataclasses import dataclass

from askwell.errors import Invalid
from askwell.formats.columns import as_text, cell_of, find_column, label_candidates, listed, text_candidates
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import Problem, Row, Sheet
from askwell.text import MAX_TEXT_LENGTH, storable


@dataclass(frozen=True)
class TextReading(Reading):
    text_columns: list[str]  # empty while the choice is open
    text_candidates: list[str]

    def require_content(self) -> None:
        if not self.text_columns:
            among = listed(self.text_candidates or self.sheet.columns)
            raise Invalid("choose_text_column", f"It is not clear which column holds the text. Choose among {among}.")

    def record(self, row: Row) -> Record | Problem:
        values = [cell_of(row.cells, column) for column in self.text_columns]
        if any(isinstance(value, dict | list) for value in values):
            return Problem(row.number, "Its text is a list or an object.")
        text = "\n".join(filter(None, map(as_text, values)))
        if not text:
            return Problem(row.number, "It has no text.")
        if len(text) > MAX_TEXT_LENGTH:
            return Problem(row.number, f"Its text has {len(text):,} characters. The limit is {MAX_TEXT_LENGTH:,}.")
        if not storable(text):
            return Problem(row.number, "Its text holds a NUL or a broken Unicode character.")
        return Record(row.number, self.labels_of(row), row.cells, text.encode(), text)


def read_texts(sheet: Sheet, options: Options) -> TextReading:
    label_column = find_column(sheet.columns, options.label_column) if options.label_column else None
    texts = [find_column(sheet.columns, column) for column in options.text_columns]
    if label_column in texts:
        raise Invalid("same_column", f"{label_column!r} cannot be both the text and the label.")
    others = [column for column in sheet.columns if column != label_column]
    could_be_text = texts or (others if len(others) == 1 else text_candidates(others, sheet.sample))
    texts = texts or (could_be_text if len(could_be_text) == 1 else [])
    rest = [column for column in sheet.columns if column not in could_be_text]
    could_be_label = label_candidates(rest, sheet.sample)
    if options.label_column is None and len(could_be_label) == 1:
        label_column = could_be_label[0]
    return TextReading(sheet, label_column, could_be_label or rest, texts, could_be_text)
