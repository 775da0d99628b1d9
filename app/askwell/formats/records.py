"""What reading a file gives, for any kind of project."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from askwell.errors import Invalid
from askwell.formats.columns import as_text, cell_of, listed
from askwell.formats.pictures import Picture
from askwell.formats.sheet import Problem, Row, Sheet
from askwell.kinds import Content, Kind
from askwell.text import printable


@dataclass(frozen=True)
class Options:
    """What the user says about a file. Whatever is left out is worked out from the file."""

    text_columns: tuple[str, ...] = ()
    label_column: str | None = None  # "" says that there is none
    encoding: str | None = None
    header: bool | None = None
    kind: Kind = Kind.TEXT
    leave_out: tuple[str, ...] = ()  # columns of a table that are not features
    labels: tuple[str, ...] = ()  # the project's, by which a label column or folder can be recognised
    label_columns: tuple[str, ...] = ()  # those of the project's earlier tables


@dataclass(frozen=True)
class Record:
    row: int
    labels: tuple[str, ...]
    cells: dict[str, Any]
    identity: bytes = b""  # records that have the same share one item
    text: str = ""
    fields: dict[str, Any] = field(default_factory=dict)
    picture: Picture | None = None
    file: str | None = None  # in a zip

    def problem(self, reason: str) -> Problem:
        return Problem.of_file(self.row, self.file, reason) if self.file else Problem(self.row, reason)

    @property
    def content(self) -> Content:
        return self.picture.content if self.picture else self.fields or self.text


@dataclass(frozen=True)
class Reading(ABC):
    sheet: Sheet
    label_column: str | None
    label_candidates: list[str]

    @abstractmethod
    def record(self, row: Row) -> Record | Problem: ...

    def glance(self, row: Row) -> Record | Problem:
        """For counting. It may leave out a picture, and miss a fault that only decoding would show."""
        return self.record(row)

    def require_content(self) -> None:  # noqa: B027
        """Refuses while the user still has to say which columns to use."""

    def require_labels(self) -> None:
        if self.label_column is None:
            hint = f"Choose among {listed(self.label_candidates or self.sheet.columns)}."
            hint = hint if len(self.sheet.columns) > 1 else "This file has only one."
            raise Invalid("choose_label_column", f"A seed or test file needs a label column. {hint}")

    def records(self, *, glancing: bool = False) -> Iterator[Record | Problem]:
        self.require_content()
        read = self.glance if glancing else self.record
        return (read(row) if isinstance(row, Row) else row for row in self.sheet.rows())

    def labels_of(self, row: Row) -> tuple[str, ...]:
        given = None if self.label_column is None else cell_of(row.cells, self.label_column)
        labels = (printable(as_text(label)) for label in (given if isinstance(given, list) else [given]))
        return tuple(filter(None, labels))
