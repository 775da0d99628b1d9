"""What is settled about a file before its import is queued. A request waits for this, so only the start is read."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from askwell.errors import Invalid
from askwell.formats.columns import listed
from askwell.formats.preview import preview, preview_start
from askwell.formats.reading import read_file
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import SAMPLE_ROWS
from askwell.formats.tables import TableReading
from askwell.formats.texts import TextReading

_FIRST_TEXTS = 300
_TEXT_CHARACTERS = 2000  # more than an encoder reads
_LABEL_SECONDS = 10


@dataclass(frozen=True)
class Draft:
    options: Options  # with what was worked out from the file
    columns: list[str]
    texts: list[str]
    label_column: str | None
    labelled: int  # of the rows that were looked at, which are all of a small file's
    suggested: int  # likewise
    warnings: list[str]
    separator: str | None


def first_texts(reading: Reading) -> list[str]:
    """The starts of the first texts, which tell the file's language and how long embedding will take."""
    records = islice(reading.records(), _FIRST_TEXTS) if isinstance(reading, TextReading) else ()
    return [record.text[:_TEXT_CHARACTERS] for record in records if isinstance(record, Record)]


def draft_of(path: Path, *, name: str, options: Options, labelled: bool) -> Draft:
    """Refuses a file whose start shows that it cannot be imported. A seed or a test file is `labelled`."""
    reading = read_file(path, name=name, options=options, start_only=True)
    reading.require_content()
    reading.require_no_doubt()
    sheet = reading.sheet
    if labelled:
        reading.require_labels()
        for record in islice(reading.records(glancing=True), len(sheet.sample)):
            if isinstance(record, Record) and not options.multiple:
                record.require_one_label()
    guessed = tuple(name for name in ("encoding", "text_columns") if not options.says(name))
    options = replace(options, encoding=sheet.encoding, sheet=sheet.part, guessed=guessed)
    suggestion, confidence = reading.machine
    options = replace(options, suggestion_column=suggestion or "", confidence_column=confidence or "")
    if isinstance(reading, TextReading):
        options = replace(options, text_columns=tuple(reading.text_columns))
    if isinstance(reading, TableReading):
        options = replace(options, label_column=reading.label_column or "", leave_out=tuple(reading.left_out))
    found = preview_start(reading, SAMPLE_ROWS)
    texts = first_texts(reading)
    counted = (found.labelled, found.suggested, found.warnings)
    return Draft(options, sheet.columns, texts, reading.label_column, *counted, sheet.separator)


def with_labels_as_suggestions(path: Path, *, name: str, options: Options) -> Options:
    """The options for having people check a file's labels: its label column is read as the suggestion column."""
    reading = read_file(path, name=name, options=options, start_only=True)
    reading.require_content()
    if reading.label_column and reading.machine.suggestion:
        raise Invalid(
            "two_suggestion_columns",
            f"To be checked, {listed([reading.label_column])} becomes the suggestions, and an import has one column of"
            f" those. Set the suggestion column to None. For {listed([reading.machine.suggestion])}, import the file"
            " again.",
        )
    if not (column := reading.label_column or reading.machine.suggestion):
        raise Invalid("choose_label_column", "Choose the label column, whose labels people are to check.")
    return replace(options, label_column="", suggestion_column=column, old_labels=True)


def labels_in(path: Path, *, name: str, options: Options) -> list[str]:
    """All of its labels, or if it has none, those that it suggests. It may be sorted, so its start would not do."""
    reading = read_file(path, name=name, options=options, start_only=True)
    if reading.label_column is None and reading.machine.suggestion is None:
        return []
    found = preview(reading, seconds=_LABEL_SECONDS)
    if not found.whole:
        raise Invalid("no_labels", "The file is too large to collect its labels now, so write them here: at least two.")
    return sorted(found.labels or found.suggested_labels, key=str.lower)
