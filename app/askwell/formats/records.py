"""What reading a file gives, for any kind of project."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from askwell.errors import Invalid
from askwell.formats.columns import cell_of, lacking, listed, other_than
from askwell.formats.label_cells import LabelCells
from askwell.formats.pictures import Picture
from askwell.formats.sheet import Lack, Problem, Row, Sheet
from askwell.formats.suggestion_cells import MachineColumns, SuggestionCells, find_machine_columns
from askwell.kinds import Content, Kind


@dataclass(frozen=True)
class Options:
    """What the user says about a file. Whatever is left out is worked out from the file."""

    text_columns: tuple[str, ...] = ()
    label_column: str | None = None  # "" says that there is none
    encoding: str | None = None
    header: bool | None = None
    kind: Kind = Kind.TEXT
    leave_out: tuple[str, ...] = ()  # columns of a table that are not features
    sheet: str | None = None  # of a workbook, or a file in a zip
    labels: tuple[str, ...] = ()  # the project's, by which a label column or folder can be recognised
    label_columns: tuple[str, ...] = ()  # those of the project's earlier tables
    header_row: int | None = None  # from 1
    known_text_columns: tuple[str, ...] = ()  # those that the project's files have used
    guessed: tuple[str, ...] = ()  # which of these fields were worked out from the file, and not said by the user
    multiple: bool = False  # a row can have several labels, or none
    suggestion_column: str | None = None  # a machine's labels. "" says that there is none
    confidence_column: str | None = None  # how sure that machine was. "" likewise
    old_labels: bool = False  # the suggestion column holds labels that people are to check
    known_machine_columns: tuple[MachineColumns, ...] = ()  # those that the project's files have used, newest first

    def _known_machine_columns(self, sheet: Sheet) -> list[MachineColumns]:
        """Where the format says that a column holds people's labels, it does, whatever an earlier file had there."""
        known = (MachineColumns(*pair) for pair in (*self.known_machine_columns, sheet.machine_columns))
        return [pair for pair in known if lacking([pair.suggestion or ""], sheet.label_columns)]

    def machine_columns(self, sheet: Sheet, columns: Sequence[str], *, beside: Sequence[str | None]) -> MachineColumns:
        named = MachineColumns(self.suggestion_column, self.confidence_column)
        return find_machine_columns(columns, named, self._known_machine_columns(sheet), beside=beside)

    def guessable(self, sheet: Sheet, columns: Sequence[str]) -> list[str]:
        """The columns that may be taken for the text, people's label or a feature: none that a machine filled."""
        known = (name for pair in self._known_machine_columns(sheet) for name in pair)
        return other_than(columns, [self.suggestion_column, self.confidence_column, *known])

    def says(self, name: str) -> bool:
        return bool(getattr(self, name)) and name not in self.guessed


@dataclass(slots=True)
class Record:
    row: Row
    labels: tuple[str, ...]
    identity: bytes = b""  # records that have the same share one item
    text: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    picture: Picture | None = None
    file: str | None = None  # in a zip
    suggestion: tuple[str, ...] | None = None  # a machine's labels. Empty if it says that none applies
    confidence: float | None = None  # in that suggestion, from 0 to 1
    suggestion_note: str | None = None  # as a row's `note`

    def problem(self, reason: str) -> Problem:
        return Problem.of_file(self.row.number, self.file, reason) if self.file else self.row.problem(reason)

    def require_one_label(self) -> None:
        if len(self.labels) > 1:
            raise Invalid(
                "multi_label",
                f"Row {self.row.number} has {len(self.labels)} labels ({listed(self.labels)}). This project gives an"
                " item one. Turn on “Several labels an item” in its settings (multiple in the API), or import the"
                " file as a pool.",
            )

    @property
    def content(self) -> Content:
        return self.picture.content if self.picture else self.fields or self.text


@dataclass(frozen=True)
class Reading(ABC):
    sheet: Sheet
    label_column: str | None
    label_candidates: list[str]
    options: Options = field(kw_only=True)
    machine: MachineColumns = field(kw_only=True, default_factory=MachineColumns)

    @abstractmethod
    def record(self, row: Row) -> Record | Problem: ...

    def glance(self, row: Row) -> Record | Problem:
        """A quick reading of a row, for counting. It may leave out a picture, and miss a fault in decoding one."""
        return self.record(row)

    def warnings(self) -> list[str]:
        """Those that do not depend on a count of the rows."""
        return list(self.sheet.warnings)

    def require_content(self) -> None:  # noqa: B027
        """Refuses while the user still has to say which columns to use."""

    def require_no_doubt(self) -> None:  # noqa: B027
        """Refuses a reading that can be shown, but not imported until the user has confirmed it."""

    def require_labels(self) -> None:
        if self.label_column is None:
            hint = f"Choose among {listed(self.label_candidates or self.sheet.columns)}."
            hint = hint if len(self.sheet.columns) > 1 else "This file has only one."
            if self.machine.suggestion:
                hint = (
                    f"{listed([self.machine.suggestion])} is read as suggestions. Name the column that holds people's"
                    " labels, or import the file as a pool."
                )
            raise Invalid("choose_label_column", f"A seed or test file needs a label column. {hint}")

    def records(self, *, glancing: bool = False) -> Iterator[Record | Problem]:
        self.require_content()
        read = self.glance if glancing else self.record
        records = (read(row) if isinstance(row, Row) else row for row in self.sheet.rows())
        return map(self._with_suggestion, records) if self.machine.suggestion else records

    @cached_property
    def _suggestion_cells(self) -> SuggestionCells:
        return SuggestionCells(self.sheet, self.machine, self.options.labels, multiple=self.options.multiple)

    def _with_suggestion(self, record: Record | Problem) -> Record | Problem:
        if isinstance(record, Record):
            record.suggestion, record.confidence, record.suggestion_note = self._suggestion_cells.read(record.row.cells)
        return record

    @cached_property
    def _label_cells(self) -> LabelCells:
        first = [cell_of(cells, self.label_column or "") for cells in self.sheet.sample]
        return LabelCells(self.sheet, first, self.options.labels, multiple=self.options.multiple)

    def labels_of(self, row: Row) -> tuple[str, ...]:
        """Also notes on the row why it has none."""
        if self.label_column is None:
            return ()
        labels, note, lack = self._label_cells.read(cell_of(row.cells, self.label_column))
        row.note = row.note or note
        if not labels:
            row.lack = Lack.NOT_LABELLED if row.doubt or not self.options.multiple else row.lack or lack
        return labels
