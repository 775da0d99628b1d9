"""What every reader gives: named columns, and rows that can be read more than once."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from askwell.errors import Invalid

MAX_ROWS = 10_000_000
MAX_COLUMNS = 5000
MAX_NAMES_LENGTH = 1_000_000  # of all the columns together
SAMPLE_ROWS = 2000  # the layout of a file is judged on its first rows
_SAMPLE_CELLS = 200_000
_SAMPLE_CHARACTERS = 8_000_000

AnyRow = TypeVar("AnyRow")


def sample_of(rows: Iterable[AnyRow], width: int, cells_of: Callable[[AnyRow], Iterable[Any]]) -> list[AnyRow]:
    """The first rows: fewer if they are wide, or their cells long."""
    sample = []
    characters = 0
    for row in islice(rows, min(SAMPLE_ROWS, _SAMPLE_CELLS // max(1, width) + 50)):
        sample.append(row)
        characters += sum(len(cell) for cell in cells_of(row) if isinstance(cell, str))
        if characters > _SAMPLE_CHARACTERS and len(sample) >= 20:
            break
    return sample


def check_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise Invalid("too_many_rows", f"The file is over the limit of {MAX_ROWS:,} rows. Split it up.")


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise Invalid("too_many_columns", f"The file has {count:,} columns. The limit is {MAX_COLUMNS:,}.")


def check_names(columns: Sequence[str]) -> None:
    if sum(map(len, columns)) > MAX_NAMES_LENGTH:
        raise Invalid("line_too_long", f"The names of the columns have over {MAX_NAMES_LENGTH:,} characters in all.")


def distinct_names(wanted: Iterable[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(wanted, 1):
        name = cell.strip() or f"column {position}"
        names[f"{name} ({position})" if name in names else name] = None
    return list(names)


class Lack(Enum):
    """Why a row has no labels. Where an item has one label, it is always that the row is not labelled."""

    NOT_LABELLED = auto()
    NONE_APPLIES = auto()
    EMPTY_CELL = auto()  # which can mean either


# Rows are made by the million, and a frozen dataclass takes three times as long to make.
@dataclass(slots=True)
class Row:
    number: int  # as a spreadsheet or an editor counts: from 1, with the header and empty rows
    cells: dict[str, Any]
    generated: bool = False  # as our own export says
    doubt: str | None = None  # why it has no label, though people gave it some
    note: str | None = None  # for a warning that counts such rows. It goes on from "In 3 rows, "
    file: str | None = None  # in a zip
    lack: Lack | None = None  # if it has no labels. Its label cell tells, unless its format has

    def problem(self, reason: str) -> "Problem":
        if self.file:
            return Problem.of_file(self.number, self.file, reason)
        return Problem(self.number, reason, cells=self.cells)


@dataclass(frozen=True)
class Problem:
    row: int
    reason: str
    file: str | None = None  # in a zip
    cells: dict[str, Any] = field(default_factory=dict, compare=False)  # as far as they could be read

    @classmethod
    def of_file(cls, row: int, file: str, reason: str) -> "Problem":
        return cls(row, f"{file[-200:]}: {reason}", file[-200:], {"file": file})

    def __str__(self) -> str:
        return self.reason if self.file else f"Row {self.row}: {self.reason}"


@dataclass(frozen=True)
class Sheet:
    format: str
    columns: list[str]
    rows: Callable[[], Iterator[Row | Problem]]
    length: int  # about the last row's number
    encoding: str | None = None  # of a text file
    separator: str | None = None  # between its cells, if it can be written again as CSV or the like
    header_row: int | None = None
    warnings: Sequence[str] = ()
    label_warnings: Mapping[str, str] = field(default_factory=dict)  # by the column, for when it is the label

    # What the format itself says of the columns.
    text_columns: Sequence[str] = ()
    label_columns: Sequence[str] = ()
    bookkeeping: Sequence[str] = ()  # never features
    machine_columns: Sequence[str] = ()  # a model's label, and then how sure it was
    has_labels: bool = True  # if not, no column but the `label_columns` is taken for the label
    writes_none: bool = False  # it has an empty list where no label applies, so an empty cell is not labelled
    bare_na: bool = False  # NA is without the quotes that texts have, as R writes a missing value

    # A workbook's sheets, a zip's files or a JSON document's lists, and which of them this is.
    parts: Sequence[str] = ()
    part: str | None = None

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        first = sample_of(self.rows(), len(self.columns), lambda row: row.cells.values())
        return [row.cells for row in first if isinstance(row, Row)]


def sheet_of_objects(
    format: str, rows: Callable[[], Iterator[Row | Problem]], length: int, encoding: str | None
) -> Sheet:
    """A sheet of rows that name their own cells, as JSON objects do."""
    columns: dict[str, Any] = {}
    for row in islice(rows(), SAMPLE_ROWS):
        columns |= row.cells if isinstance(row, Row) else {}
        check_columns(len(columns))
    return Sheet(format, list(columns), rows, length, encoding)


def converted(sheet: Sheet, format: str, convert: Callable[[Row], Row | Problem]) -> Sheet:
    def rows() -> Iterator[Row | Problem]:
        return (convert(row) if isinstance(row, Row) else row for row in sheet.rows())

    return replace(sheet, format=format, rows=rows, columns=sheet_of_objects(format, rows, 0, None).columns)


class ChoosePart(Invalid):
    def __init__(self, detail: str, parts: Sequence[str]) -> None:
        super().__init__("choose_sheet", detail)
        self.parts = parts
