"""The records of papers that a project holds: the source rows of its bibliographic files."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from askwell.formats.paper_fields import PaperFields
from askwell.formats.paper_keys import PaperKeys, keys_of
from askwell.items.service import imports_in
from askwell.items.tables import Import, ImportState, Item, SourceRow, text_digest
from askwell.text import digest_of


@dataclass(frozen=True)
class PaperRecord:
    id: int  # of the source row
    item_id: int
    file: Import
    row: int
    fields: PaperFields
    cells: dict[str, Any]

    @cached_property
    def text(self) -> str:
        return self.fields.text(self.cells)

    @cached_property
    def keys(self) -> PaperKeys:
        return keys_of(self.fields, self.cells, text_digest(self.text))

    def first(self, field: str) -> str:
        return self.fields.first(self.cells, field)

    def is_identical(self, other: "PaperRecord") -> bool:
        return (self.cells, self.text) == (other.cells, other.text)


def among_papers(files: Iterable[Import]) -> dict[int, Import]:
    """The bibliographic ones, by id."""
    return {run.id: run for run in files if run.paper_fields}


def paper_files(db: Session, project_id: int) -> dict[int, Import]:
    return among_papers(imports_in(db, project_id, ImportState.DONE))


def in_files(files: Iterable[int]) -> ColumnElement[bool]:
    # With + 0, the database goes from an item to its rows, and not through all the rows of the files.
    return (SourceRow.item_id == Item.id) & (SourceRow.import_id + 0).in_(files)


def records_by_item(
    db: Session, files: Mapping[int, Import], *conditions: ColumnElement[bool]
) -> Iterator[tuple[Any, list[PaperRecord]]]:
    """Each item that meets the conditions, with its records in these files. Both are in the order of the files."""
    fields = {run.id: known for run in files.values() if (known := run.paper_fields)}
    of_row = (SourceRow.id.label("row_id"), SourceRow.import_id, SourceRow.row, SourceRow.cells)
    rows = select(Item.id, Item.text, Item.status, Item.label_ids, *of_row).join(SourceRow, in_files(fields))
    rows = rows.where(*conditions).order_by(Item.import_id, Item.row, Item.id, SourceRow.import_id, SourceRow.row)
    for _, group in groupby(db.connection().execute(rows, execution_options={"yield_per": 500}), attrgetter("id")):
        found = list(group)
        records = [
            PaperRecord(one.row_id, one.id, files[one.import_id], one.row, fields[one.import_id], one.cells)
            for one in found
        ]
        yield found[0], records


def fullest(records: list[PaperRecord]) -> PaperRecord:
    """The first that has an abstract, or else the first."""
    return max(records, key=lambda record: bool(record.first("abstract")))


def shown_record(text: str, records: list[PaperRecord]) -> PaperRecord:
    """The record that gave the item this text. If its file is gone, the fullest stands for it."""
    return next((record for record in records if record.text == text), None) or fullest(records)


def free_digest(digest: bytes, keys: PaperKeys, is_taken: Callable[[bytes], bool]) -> bytes:
    """Two papers can have one text, such as "Editorial". The second gets another digest, to be an item of its own."""
    while is_taken(digest):
        digest = digest_of(digest + f"{keys.doi} {keys.pmid} {keys.year}".encode())
    return digest
