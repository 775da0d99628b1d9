"""A sheet's rows as texts."""

from collections.abc import Iterator
from dataclasses import dataclass

from askwell.errors import Invalid
from askwell.formats.cells import word_count
from askwell.formats.columns import TEXT_NAMES, as_text, cell_of, find_column, is_named, lacking, listed, with_paths
from askwell.formats.json_pages import without_pages
from askwell.formats.label_choice import label_candidates
from askwell.formats.label_columns import with_label_columns
from askwell.formats.one_hot import with_one_hot_label
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import MAX_COLUMNS, Problem, Row, Sheet, check_names
from askwell.formats.text_choice import lone_title, text_candidates, title_and_body
from askwell.text import MAX_TEXT_LENGTH, fold, storable

_NESTED = (dict, list)


@dataclass(frozen=True)
class TextReading(Reading):
    text_columns: list[str]  # empty while the choice is open
    text_candidates: list[str]
    columns: list[str]  # the sheet's, and the paths into its nested objects

    def _unlike_the_project(self) -> Iterator[str]:
        known = self.options.known_text_columns
        if len(known) > 1 and (missing := lacking(known, self.columns)):
            yield (
                f"The project's texts join {listed(known)}, but this file lacks {listed(missing)}. Its texts come from"
                f" {listed(self.text_columns)}, so they may not match the same items in other files. If it has the"
                " same parts under other names, name them as the text columns."
            )
        elif known and not lacking(known, self.columns) and [*map(fold, known)] != [*map(fold, self.text_columns)]:
            yield (
                f"The project's texts come from {listed(known)}, and this file's from {listed(self.text_columns)}, so"
                " the same items will not match. Name the same columns, in that order."
            )

    def _empty_parts(self) -> Iterator[str]:
        sample = self.sheet.sample
        empty = [name for name in self.text_columns if not any(as_text(cell_of(cells, name)) for cells in sample)]
        if 0 < len(empty) < len(self.text_columns):
            yield (
                f"None of the first {len(sample):,} rows has anything in {listed(empty)}, so their texts lack that"
                " part. If it should be there, export the file again with it."
            )

    def _doubtful_guess(self) -> Iterator[str]:
        column, *more = self.text_columns
        if more or self.options.says("text_columns") or self.options.known_text_columns or self.sheet.text_columns:
            return
        free = self.options.guessable(self.sheet, self.columns)
        title = lone_title([name for name in free if name != self.label_column], self.sheet.sample)
        words = max(word_count(as_text(cell_of(cells, column))) for cells in self.sheet.sample)
        if title and title != column:
            yield f"The text is {listed([column])}, without {listed([title])}. To use both, name both as text columns."
        elif len(self.columns) > 2 and not title and not is_named(column, TEXT_NAMES) and words < 4:
            yield (
                f"The text is {listed([column])}, which holds only a few words a row. If that is wrong, name the text"
                " column, or read the file as a table."
            )

    def warnings(self) -> list[str]:
        found = super().warnings()
        if self.text_columns:
            found += [*self._unlike_the_project(), *self._empty_parts(), *self._doubtful_guess()]
        return found

    def require_content(self) -> None:
        if not self.text_columns:
            among = listed(self.text_candidates or self.columns)
            otherwise = "" if self.text_candidates else " If none does, read the file as a table."
            raise Invalid(
                "choose_text_column", f"It is not clear which column holds the text. Choose among {among}.{otherwise}"
            )

    def record(self, row: Row) -> Record | Problem:
        text = ""
        for column in self.text_columns:
            if isinstance(value := cell_of(row.cells, column), _NESTED):
                return row.problem("Its text is a list or an object.")
            if part := as_text(value):
                text = f"{text}\n{part}" if text else part
        if not text:
            return row.problem("It has no text.")
        if len(text) > MAX_TEXT_LENGTH:
            return row.problem(f"Its text has {len(text):,} characters. The limit is {MAX_TEXT_LENGTH:,}.")
        if not storable(text):
            return row.problem("Its text holds a NUL or a broken Unicode character.")
        return Record(row, self.labels_of(row), text.encode(), text, file=row.file)


def read_texts(sheet: Sheet, options: Options) -> TextReading:
    sheet = without_pages(sheet)
    sheet = with_label_columns(sheet, options, guess=True) if options.multiple else with_one_hot_label(sheet, options)
    sample = [*map(with_paths, sheet.sample)]
    paths = {path: None for cells in sample for path, value in cells.items() if not isinstance(value, dict)}
    columns = list(dict.fromkeys([*sheet.columns, *paths]))[:MAX_COLUMNS]
    check_names(columns)
    label_column = find_column(columns, options.label_column) if options.label_column else None
    texts = [find_column(columns, column) for column in options.text_columns]
    if label_column in texts:
        raise Invalid("same_column", f"{label_column!r} cannot be both the text and the label.")
    machine = options.machine_columns(sheet, columns, beside=[label_column, *texts])
    free = options.guessable(sheet, columns)
    known = [find_column(columns, name) for name in options.known_text_columns if not lacking([name], free)]
    texts = texts or [column for column in known if column != label_column]
    others = [column for column in free if column != label_column and column not in sheet.label_columns]
    texts = texts or [column for column in sheet.text_columns if column in others] or title_and_body(others, sample)
    could_be_text = texts or (others if len(others) == 1 else text_candidates(others, sample))
    texts = texts or (could_be_text if len(could_be_text) == 1 else [])
    rest = [column for column in free if column not in could_be_text]
    could_be_label = [column for column in sheet.label_columns if column in rest]
    if sheet.has_labels and not could_be_label:
        could_be_label = label_candidates(rest, sample, columns, multiple=options.multiple)
    if options.label_column is None and len(could_be_label) == 1:
        label_column = could_be_label[0]
    return TextReading(
        sheet, label_column, could_be_label or rest, texts, could_be_text, columns, options=options, machine=machine
    )
