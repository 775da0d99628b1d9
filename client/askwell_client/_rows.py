"""Rows on their way to the server and back. They travel as JSON, in which a text is never taken for anything else."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import IO, Any, Protocol, runtime_checkable
from uuid import UUID


@runtime_checkable
class Frame(Protocol):
    """A pandas DataFrame, named so that neither running nor type checking needs pandas."""

    @property
    def columns(self) -> Any: ...

    @property
    def index(self) -> Any: ...

    def reset_index(self) -> Any: ...

    def itertuples(self, *, index: bool, name: None) -> Iterable[tuple[Any, ...]]: ...


def as_json(value: Any) -> Any:
    """With None for each of NumPy's and pandas' ways to say that a value is missing."""
    if type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | timedelta) or (isinstance(value, float) and math.isinf(value)):
        return str(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(name): as_json(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [*map(as_json, value)]
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return as_json(value.tolist())
    raise TypeError(f"A value of the type {type(value).__name__} cannot be sent. Convert it, or drop its column.")


def rows_of(given: Frame | Iterable[Any]) -> Iterable[Any]:
    """A DataFrame gives a dict a row. Its index is a column too, if it has a name that no column has."""
    if isinstance(given, str | bytes | Mapping):
        raise TypeError("Give a list of them, even of one.")
    if not isinstance(given, Frame):
        return given
    named = all(name is not None and name not in given.columns for name in given.index.names)
    frame = given.reset_index() if named else given
    columns = [*map(str, frame.columns)]
    if len(set(columns)) < len(columns):
        raise ValueError("Two of the DataFrame's columns have the same name.")
    return (dict(zip(columns, row, strict=True)) for row in frame.itertuples(index=False, name=None))


def write_jsonl(rows: Frame | Iterable[Any], file: IO[bytes]) -> None:
    for row in map(as_json, rows_of(rows)):
        file.write(json.dumps(row if isinstance(row, dict) else {"text": row}).encode() + b"\n")


def _cells(row: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if name == "source":
            yield from ((f"source.{column}", cell) for column, cell in value.items())
        elif name == "suggestions":
            for one in value:
                yield f"suggestion.{one['source']}", one["label"] or one["labels"]
                yield f"confidence.{one['source']}", one["confidence"]
        elif name == "duplicates":
            yield "duplicate_count", len(value)
        elif name != "fields":  # a table's features are among its source's columns
            yield name, value


def flattened(row: dict[str, Any]) -> dict[str, Any]:
    """A row of an export, with a column for each of the file's columns and for each source of suggestions."""
    return dict(_cells(row))


def dtype_of(cells: list[Any]) -> str:
    """pandas' own guess would round a column of whole numbers that has a gap."""
    given = [cell for cell in cells if cell is not None]
    types = {*map(type, given)}
    if types == {int}:
        return "Int64" if max(map(abs, given)) < 2**63 else "object"
    if types in ({float}, {int, float}):
        return "Float64"
    return "string" if types == {str} else "boolean" if types == {bool} else "object"
