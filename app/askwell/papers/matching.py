"""Matching a file's records with each other and with the project's, so that one paper becomes one item.

A match is stored only as source rows that share an item. Items that exist are never matched with each other, so a
match that was undone stays undone.
"""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pydantic_core import from_json
from sqlalchemy import Text, cast, select
from sqlalchemy.orm import Session

from askwell.formats.paper_fields import PaperFields
from askwell.formats.paper_keys import PaperKeys, are_different, keys_of, shared_keys
from askwell.items.service import imports_in
from askwell.items.sorting import RowSorter
from askwell.items.staging import Staged
from askwell.items.tables import Import, ImportState, Item, SourceRow, Use, text_digest
from askwell.papers.records import free_digest

MAX_RECORDS = 500_000  # in a project. Their keys are held in memory, at about 1.5 kB each
_MAX_CANDIDATES = 20  # papers under one key, and records of one paper, that a record is compared with
TOO_MANY = (
    f"The project has over {MAX_RECORDS:,} records of papers, so only those with the same text were taken for repeats."
)


class _Record(NamedTuple):
    keys: PaperKeys
    cells_hash: int
    shows_abstract: bool
    row: int


@dataclass(slots=True)
class _Paper:
    digest: bytes  # of its item
    shows_abstract: bool
    item_id: int | None = None  # if the project has it already
    records: list[PaperKeys] = field(default_factory=list)


def _record(fields: PaperFields, stored: str, row: int, digest: bytes | None = None) -> _Record:
    cells = from_json(stored)
    keys = keys_of(fields, cells, digest or text_digest(fields.text(cells)))
    return _Record(keys, hash((stored, keys.text_digest)), bool(keys.opening) and fields.text_has_abstract, row)


class _Index:
    def __init__(self) -> None:
        self._by_cells: dict[int, _Paper] = {}
        self._by_key: dict[tuple[str, str | bytes], list[_Paper]] = {}

    def add(self, record: _Record, paper: _Paper) -> None:
        self._by_cells.setdefault(record.cells_hash, paper)
        if len(paper.records) < _MAX_CANDIDATES and record.keys not in paper.records:
            paper.records.append(record.keys)
        for key in shared_keys(record.keys):
            papers = self._by_key.setdefault(key, [])
            if not papers or (papers[-1] is not paper and len(papers) < _MAX_CANDIDATES):
                papers.append(paper)

    def find(self, record: _Record) -> _Paper | None:
        if paper := self._by_cells.get(record.cells_hash):
            return paper
        keys = record.keys
        for key in shared_keys(keys):
            if papers := self._by_key.get(key):
                fitting = [paper for paper in papers if not any(are_different(keys, one) for one in paper.records)]
                if fitting:  # several, where a match was undone
                    return max(fitting, key=lambda one: keys.text_digest in (of.text_digest for of in one.records))
        return None


class PaperMatcher:
    """Sees a file's rows as they are read, and then gives each the digest of its paper's item.

    It leaves a file that is not bibliographic as it is.
    """

    def __init__(self, db: Session, run: Import) -> None:
        self._fields = run.paper_fields
        self._may_replace = run.use == Use.POOL  # a seed or a test label is of the text that the project has
        self._earlier = {
            other.id: (fields, other.added + other.duplicates)
            for other in (imports_in(db, run.project_id, ImportState.DONE) if self._fields else ())
            if (fields := other.paper_fields)
        }
        self._room = MAX_RECORDS - sum(rows for _, rows in self._earlier.values())
        self._records: list[_Record] = []
        self._index = _Index()
        self._digests: set[bytes] = set()  # of the papers' items
        self._renamed: dict[int, bytes] = {}  # by row: a paper of its own, with the text of another
        self._matched: dict[int, bytes] = {}  # by row
        self.fuller: dict[int, bytes] = {}  # by an item with no abstract, the digest of the new item that has one
        self.warnings: list[str] = []

    def add(self, rows: Iterable[Staged]) -> None:
        if fields := self._fields:
            self._records += (_record(fields, row.cells, row.number, row.digest) for row in rows if row.digest)
            if len(self._records) > self._room:
                self._fields, self._records, self.warnings = None, [], [TOO_MANY]

    def _read_earlier(self, db: Session) -> None:
        papers: dict[int, _Paper] = {}
        rows = select(Item.id, Item.digest, SourceRow.row, cast(SourceRow.cells, Text)).join(SourceRow)
        for import_id, (fields, _) in self._earlier.items():
            found = rows.where(SourceRow.import_id == import_id).order_by(SourceRow.id)
            for item_id, digest, row, cells in db.connection().execute(found, execution_options={"yield_per": 1000}):
                record = _record(fields, cells, row)
                paper = papers.get(item_id) or papers.setdefault(item_id, _Paper(digest, False, item_id))
                paper.shows_abstract |= record.shows_abstract
                self._index.add(record, paper)
                self._digests.add(digest)
        db.commit()

    def _new_digest(self, record: _Record) -> bytes:
        digest = free_digest(record.keys.text_digest, record.keys, self._digests.__contains__)
        self._digests.add(digest)
        if digest != record.keys.text_digest:
            self._renamed[record.row] = digest
        return digest

    def _match(self) -> None:
        # A paper's item gets the text of its first record, so those with an abstract go first.
        for record in sorted(self._records, key=lambda record: not record.shows_abstract):
            paper = self._index.find(record)
            if paper is None:
                paper = _Paper(self._new_digest(record), record.shows_abstract)
            elif paper.item_id and self._may_replace and record.shows_abstract and not paper.shows_abstract:
                paper.digest = self.fuller[paper.item_id] = self._new_digest(record)
                paper.shows_abstract = True
            elif paper.digest != record.keys.text_digest:
                self._matched[record.row] = paper.digest
            self._index.add(record, paper)

    def regrouped(self, db: Session, chunks: Iterable[list[Staged]], folder: Path) -> Iterator[list[Staged]]:
        """The chunks, each still sorted by digest. A row that joins another's item comes after that row."""
        if self._records:
            self._read_earlier(db)
            self._match()
            self._records, self._index = [], _Index()
        if not self._renamed and not self._matched:
            yield from chunks
            return
        with closing(RowSorter(folder)) as renamed, closing(RowSorter(folder)) as matched:
            for chunk in chunks:
                for sorter, digests in ((renamed, self._renamed), (matched, self._matched)):
                    sorter.add([row._replace(digest=digests[row.number]) for row in chunk if row.number in digests])
                if rest := [
                    row for row in chunk if row.number not in self._renamed and row.number not in self._matched
                ]:
                    yield rest
            yield from renamed.sorted_chunks()
            yield from matched.sorted_chunks()
