"""Items that come in a request. They are stored as an upload, and no column or label in it is guessed at."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, JsonValue, model_validator
from pydantic_core import PydanticSerializationError, to_json

from askwell.errors import Invalid
from askwell.formats.columns import with_paths
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import Lack, Problem, Row, Sheet
from askwell.formats.suggestion_cells import MachineColumns, find_machine_columns
from askwell.formats.texts import read_texts
from askwell.formats.warnings import Tally, counted_notes, suggestion_warnings
from askwell.text import Input, Note

FILE_NAME = "items.jsonl"
MAX_ITEMS = 10_000


class PostedItem(Input):
    text: str
    label: Note | None = None
    labels: Annotated[
        list[Note] | None, Field(max_length=1000, description="In place of `label`. Empty: no label applies.")
    ] = None
    source: Annotated[
        dict[str, JsonValue] | str | None,
        Field(description="Its other columns, which come back in an export. A string is the column `source`."),
    ] = None

    @model_validator(mode="after")
    def _label_or_labels(self) -> Self:
        if self.label and self.labels is not None:
            raise ValueError('Give either a "label" or "labels"')
        return self


def as_upload(items: Sequence[PostedItem]) -> bytes:
    try:
        return b"".join(to_json(item, inf_nan_mode="null") + b"\n" for item in items)
    except PydanticSerializationError:
        raise Invalid("invalid", "An item holds a broken Unicode character, or is nested too deeply.") from None


def _other_columns(source: dict[str, Any] | str | None) -> dict[str, Any]:
    return {"source": source} if isinstance(source, str) else source or {}


def machine_columns_of(items: Sequence[PostedItem], named: MachineColumns) -> MachineColumns:
    """The suggestion and its confidence are among the items' other columns."""
    columns = dict.fromkeys(name for item in items if any(named) for name in with_paths(_other_columns(item.source)))
    if any(named) and not columns:
        raise Invalid("unknown_column", 'A suggestion is a key of an item\'s "source", and no item has one.')
    return find_machine_columns(list(columns), named, (), beside=())


@dataclass(frozen=True)
class _PostedReading(Reading):
    """Its rows hold the items' other columns."""

    items: list[dict[str, Any]]
    texts: Reading  # which has the rules for a text

    def record(self, row: Row) -> Record | Problem:
        item = self.items[row.number - 1]
        found = self.texts.record(Row(row.number, item))
        if isinstance(found, Problem):
            return row.problem(found.reason)
        names = [label] if (label := item["label"]) else item.get("labels")
        row.lack = Lack.NONE_APPLIES if names == [] and self.options.multiple else Lack.NOT_LABELLED
        return replace(found, row=row, labels=tuple(names or ()))


def read_posted(path: Path, options: Options) -> Reading:
    items = [*map(json.loads, path.read_bytes().splitlines())]

    def rows() -> Iterator[Row]:
        return (Row(number, _other_columns(item["source"])) for number, item in enumerate(items, 1))

    sheet = Sheet("items in a request", ["text"], rows, len(items))
    texts = read_texts(sheet, Options(("text",), label_column=""))
    machine = MachineColumns(options.suggestion_column, options.confidence_column)
    return _PostedReading(sheet, "label", [], items, texts, options=options, machine=machine)


def ignored_labels(labelled: int, *, pool: bool) -> list[str]:
    if labelled and pool:
        return ['The labels are ignored, as the items go to the pool. To keep them, send "use": "seed".']
    return []


def posted_warnings(reading: Reading, tally: Tally, *, pool: bool) -> list[str]:
    of_suggestions = suggestion_warnings(reading.machine.suggestion, tally)
    return [*ignored_labels(tally.labelled, pool=pool), *counted_notes(tally), *of_suggestions]
