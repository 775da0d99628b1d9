"""What the import form shows of a file. It is made in a child process, and only excerpts come back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from askwell.errors import Invalid
from askwell.formats.archives import ArchiveReading
from askwell.formats.columns import as_text
from askwell.formats.drafts import first_texts
from askwell.formats.guessing import guess_kind, guess_multiple
from askwell.formats.label_choice import likely_machine_columns
from askwell.formats.pictures import Picture
from askwell.formats.preview import preview_start, suggestion_in_words
from askwell.formats.reading import read_file
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import ChoosePart, Problem
from askwell.formats.suggestion_cells import MachineColumns
from askwell.formats.tables import TableReading, read_table
from askwell.formats.texts import TextReading

_SHOWN_FIELDS = 30
_SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class Excerpt:
    """The start of a record."""

    cells: list[str]  # its text, or its first fields
    labels: str
    suggestion: str
    picture: Picture | None

    @classmethod
    def of(cls, record: Record) -> "Excerpt":
        cells = [*map(as_text, record.fields.values())][:_SHOWN_FIELDS] or [record.text]
        labels = "; ".join(record.labels)[:_SHOWN_CHARACTERS]
        return cls([cell[:_SHOWN_CHARACTERS] for cell in cells], labels, suggestion_in_words(record), record.picture)


@dataclass(frozen=True)
class Layout:
    """How the file is read."""

    format: str
    encoding: str | None  # of a text file
    part: str | None
    header_row: int | None
    columns: list[str]
    text_columns: list[str]
    fields: list[str]  # those that the excerpts have
    left_out: list[str]
    label_column: str | None
    label_candidates: list[str]
    machine: MachineColumns

    @classmethod
    def of(cls, reading: Reading) -> "Layout":
        sheet = reading.sheet
        return cls(
            format=sheet.format,
            encoding=None if isinstance(reading, ArchiveReading) else sheet.encoding,
            part=sheet.part,
            header_row=sheet.header_row,
            columns=reading.columns if isinstance(reading, TextReading) else sheet.columns,
            text_columns=reading.text_columns if isinstance(reading, TextReading) else [],
            fields=reading.fields[:_SHOWN_FIELDS] if isinstance(reading, TableReading) else [],
            left_out=reading.left_out if isinstance(reading, TableReading) else [],
            label_column=reading.label_column,
            label_candidates=reading.label_candidates,
            machine=reading.machine,
        )


class SeveralLabels(NamedTuple):
    row: int
    label_count: int


@dataclass(frozen=True)
class Contents:
    """What was found in the rows that were looked at."""

    rows: int  # of the whole file: an estimate, unless all were looked at
    looked_at: int | None  # None if all were
    excerpts: list[Excerpt]
    texts: list[str]
    problem_count: int
    problems: list[Problem]
    labels: Counter[str]
    suggested_labels: Counter[str]
    several: SeveralLabels | None  # the first such row
    warnings: list[str]

    @property
    def names(self) -> list[str]:
        """The labels that a new project would get from the file."""
        return sorted(self.labels or self.suggested_labels, key=str.lower)

    @classmethod
    def of(cls, reading: Reading) -> "Contents":
        found = preview_start(reading)
        return cls(
            rows=found.record_count if found.whole else reading.sheet.length,
            looked_at=None if found.whole else found.record_count + found.problem_count,
            excerpts=[*map(Excerpt.of, found.records)],
            texts=first_texts(reading),
            problem_count=found.problem_count,
            problems=[replace(problem, cells={}) for problem in found.problems],
            labels=found.labels,
            suggested_labels=found.suggested_labels,
            several=SeveralLabels(found.several.row.number, len(found.several.labels)) if found.several else None,
            warnings=found.warnings,
        )


@dataclass
class FormPreview:
    """As much as could be read. A file with an error still gets its controls: another encoding may be all it needs."""

    options: Options
    parts: Sequence[str] = ()
    layout: Layout | None = None
    contents: Contents | None = None
    error: str | None = None


def _with_likely_suggestions(reading: Reading) -> Options:
    taken = [reading.label_column, *Layout.of(reading).text_columns]
    free = [column for column in reading.sheet.columns if column not in taken]
    suggestion, confidence = likely_machine_columns(free, reading.sheet.sample)
    if reading.machine.suggestion or not suggestion:
        return reading.options
    return replace(reading.options, suggestion_column=suggestion, confidence_column=confidence)


def preview_for_form(
    path: Path, *, name: str, options: Options | None, leave_out_ids: bool, afresh: bool = False
) -> FormPreview:
    """Without `options`, it is read as it is most likely meant. `afresh` proposes a suggestion column."""
    if options is None:
        kind = guess_kind(path, name=name)
        options = Options(kind=kind, multiple=guess_multiple(path, name=name, kind=kind))
    shown = FormPreview(options)
    try:
        reading = read_file(path, name=name, options=options, start_only=True)
        if afresh and (likely := _with_likely_suggestions(reading)) != options:
            shown.options = options = likely
            reading = read_file(path, name=name, options=options, start_only=True)
        if leave_out_ids and isinstance(reading, TableReading):
            proposed = replace(options, label_column=reading.label_column or "", leave_out=tuple(reading.likely_ids()))
            reading = read_table(reading.sheet, proposed, b"")
        shown.parts = reading.sheet.parts
        shown.layout = Layout.of(reading)
        shown.contents = Contents.of(reading)
    except Invalid as refusal:
        shown.error = refusal.detail
        shown.parts = refusal.parts if isinstance(refusal, ChoosePart) else shown.parts
    return shown
