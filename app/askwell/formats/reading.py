"""From a file to texts and labels. The preview and the import both read through here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

from askwell.errors import Invalid
from askwell.formats.columns import as_text, find_column, label_candidates, listed, text_candidates
from askwell.formats.delimited import read_delimited
from askwell.formats.jsonl import read_json
from askwell.formats.sheet import SAMPLE_ROWS, Problem, Row, Sheet, TextFile
from askwell.text import MAX_TEXT_LENGTH, fold, printable, storable

MAX_FILE_BYTES = 256 * 2**20
MAX_COLUMNS = 5000
_OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".zip", ".gz", ".pdf", ".docx", ".png", ".jpg", ".jpeg"}


@dataclass(frozen=True)
class Options:
    """What the user says about a file. Whatever is left out is worked out from the file."""

    text_columns: tuple[str, ...] = ()
    label_column: str | None = None  # "" says that there is none
    encoding: str | None = None
    header: bool | None = None


@dataclass(frozen=True)
class Record:
    row: int
    text: str
    labels: tuple[str, ...]
    cells: dict[str, Any]


@dataclass(frozen=True)
class Reading:
    file: TextFile
    sheet: Sheet
    text_columns: list[str]  # empty while the choice is open
    label_column: str | None
    text_candidates: list[str]
    label_candidates: list[str]

    def require_text(self) -> None:
        if not self.text_columns:
            among = listed(self.text_candidates or self.sheet.columns)
            raise Invalid("choose_text_column", f"It is not clear which column holds the text. Choose among {among}.")

    def require_labels(self) -> None:
        if self.label_column is None:
            others = self.label_candidates or [c for c in self.sheet.columns if c not in self.text_columns]
            hint = f"Choose among {listed(others)}." if others else "This file has only texts."
            raise Invalid("choose_label_column", f"A seed or test file needs a label column. {hint}")

    def records(self) -> Iterator[Record | Problem]:
        self.require_text()
        return (self._record(row) if isinstance(row, Row) else row for row in self.sheet.rows())

    def _record(self, row: Row) -> Record | Problem:
        values = [_cell(row, column) for column in self.text_columns]
        if any(isinstance(value, dict | list) for value in values):
            return Problem(row.number, "Its text is a list or an object.")
        text = "\n".join(filter(None, map(as_text, values)))
        if not text:
            return Problem(row.number, "It has no text.")
        if len(text) > MAX_TEXT_LENGTH:
            return Problem(row.number, f"Its text has {len(text):,} characters. The limit is {MAX_TEXT_LENGTH:,}.")
        if not storable(text):
            return Problem(row.number, "Its text holds a NUL or a broken Unicode character.")
        given = None if self.label_column is None else _cell(row, self.label_column)
        labels = (printable(as_text(label)) for label in (given if isinstance(given, list) else [given]))
        return Record(row.number, text, tuple(filter(None, labels)), row.cells)


def _cell(row: Row, column: str) -> Any:
    if column in row.cells:
        return row.cells[column]
    return next((value for key, value in row.cells.items() if fold(key) == fold(column)), None)


def _open_sheet(file: TextFile, suffix: str, options: Options) -> Sheet:
    start = "".join(line.strip()[:100] for line in islice(filter(str.strip, file.lines()), 2))
    if suffix in (".jsonl", ".ndjson", ".json") or re.match(r'\[?\s*\{\s*"', start):
        if next(filter(str.strip, file.lines()), "").strip() == "{":
            raise Invalid(
                "unknown_format", "This JSON object spans several lines. Use one a line, or an array of them."
            )
        return read_json(file, array=start.startswith("["))
    named = [*options.text_columns, *filter(None, [options.label_column])]
    return read_delimited(file, suffix=suffix, named_columns=named, header=options.header)


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Invalid("file_too_large", f"The file is over the limit of {MAX_FILE_BYTES >> 20} MB. Split it up.")


def read_file(path: Path, *, name: str, options: Options) -> Reading:
    suffix = PurePath(name).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise Invalid("unknown_format", f"Askwell does not read {suffix} files. Use CSV, TSV, JSONL or plain lines.")
    check_size(path.stat().st_size)
    file = TextFile.open(path, options.encoding)
    sheet = _open_sheet(file, suffix, options)
    if len(sheet.columns) > MAX_COLUMNS:
        raise Invalid("too_many_columns", f"The file has {len(sheet.columns):,} columns. The limit is {MAX_COLUMNS:,}.")
    top = list(islice(sheet.rows(), SAMPLE_ROWS))
    sample = [row.cells for row in top if isinstance(row, Row)]
    if not sample:
        cause = next((f" Row {row.row}: {row.reason}" for row in top if isinstance(row, Problem)), "")
        raise Invalid("empty_file", f"The file has no rows that can be read.{cause}")

    label_column = find_column(sheet.columns, options.label_column) if options.label_column else None
    texts = [find_column(sheet.columns, column) for column in options.text_columns]
    if label_column in texts:
        raise Invalid("same_column", f"{label_column!r} cannot be both the text and the label.")
    others = [column for column in sheet.columns if column != label_column]
    could_be_text = texts or (others if len(others) == 1 else text_candidates(others, sample))
    texts = texts or (could_be_text if len(could_be_text) == 1 else [])
    could_be_label = label_candidates([column for column in sheet.columns if column not in could_be_text], sample)
    if options.label_column is None and len(could_be_label) == 1:
        label_column = could_be_label[0]
    return Reading(file, sheet, texts, label_column, could_be_text, could_be_label)
