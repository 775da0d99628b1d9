"""A file's rows, made ready to be stored. A child process reads them, so this module imports no table."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import astuple, dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic_core import to_json

from askwell.formats import isolation
from askwell.formats.reading import read_file
from askwell.formats.records import Options, Record
from askwell.formats.sheet import MAX_COLUMNS, Lack, Problem, check_names, check_rows
from askwell.formats.warnings import Tally, warnings_of
from askwell.items.posted import posted_warnings, read_posted
from askwell.text import digest_of, fold

if TYPE_CHECKING:
    from askwell.items.tables import Import

CHUNK_ROWS = 4000
CHUNK_BYTES = 4 * 2**20  # about, so that wide rows and photographs make short transactions too
MAX_ROW_BYTES = 8 * 2**20  # of all its cells, as JSON
KEPT_PROBLEMS = 1000  # and as many unknown labels
_CHUNK_SECONDS = 600  # before the first chunk, all of the file is decoded


class Staged(NamedTuple):
    """A row of the file, ready to be stored."""

    digest: bytes  # empty if the row cannot be used
    number: int
    cells: str  # as JSON
    label_ids: frozenset[int] | None = None  # None if the row is not labelled
    text: str = ""
    generated: bool = False
    file: str | None = None  # an image's name in its zip
    picture: tuple[Any, ...] = ()  # the fields of a `Picture`, its content first
    suggested_ids: frozenset[int] | None = None
    confidence: float | None = None


@dataclass
class ImportReport:
    added: int = 0
    duplicates: int = 0
    labelled: int = 0
    suggested: int = 0
    warnings: list[str] = field(default_factory=list)
    problem_count: int = 0
    problems: list[Problem] = field(default_factory=list)
    unknown_labels: dict[str, str] = field(default_factory=dict)  # by their folded form
    columns: dict[str, Any] = field(default_factory=dict)  # JSON rows can have keys that the first ones do not

    def add_problem(self, problem: Problem) -> None:
        self.problem_count += 1
        if len(self.problems) < KEPT_PROBLEMS:
            self.problems.append(Problem(problem.row, problem.reason, problem.file))

    def store(self, run: "Import") -> None:
        run.added, run.duplicates, run.problem_count = self.added, self.duplicates, self.problem_count
        run.labelled = self.labelled
        run.suggested = self.suggested
        run.warnings = self.warnings
        in_order = sorted(self.problems, key=lambda problem: problem.row)
        run.problems = [{"row": problem.row, "reason": problem.reason, "file": problem.file} for problem in in_order]
        run.unknown_labels = list(self.unknown_labels.values())
        run.columns = list(dict.fromkeys([*run.columns, *self.columns]))[:MAX_COLUMNS]


class Labelling(NamedTuple):
    """How a file's labels and suggestions are taken."""

    ids: dict[str, int]  # by folded name
    kept: bool  # a pool's labels are only counted
    required: bool  # a row with no label cannot go to the pool, so an empty cell says that none applies
    multiple: bool

    def ids_of(self, names: tuple[str, ...]) -> frozenset[int] | None:
        """None if the project lacks one of them."""
        label_ids = frozenset([self.ids.get(fold(name), 0) for name in names])
        return None if 0 in label_ids else label_ids


_IdsOf = Callable[[tuple[str, ...]], frozenset[int] | None]


class Chunk(NamedTuple):
    rows: list[Staged]
    share_read: float  # of the file
    report: ImportReport  # up to here


def _label_ids(
    record: Record, labels: Labelling, ids_of: _IdsOf, report: ImportReport
) -> frozenset[int] | Problem | None:
    if not labels.multiple:
        record.require_one_label()
    if not record.labels:
        if record.row.lack is Lack.NONE_APPLIES or (record.row.lack is Lack.EMPTY_CELL and labels.required):
            return frozenset()
        if labels.required:
            return record.problem(record.row.doubt or "It has no label, and a test item needs one.")
        if record.row.doubt:
            report.add_problem(record.problem(f"{record.row.doubt} It is in the pool."))
        return None
    if (label_ids := ids_of(record.labels)) is not None:
        return label_ids
    unknown = [name for name in record.labels if fold(name) not in labels.ids]
    for name in unknown[: KEPT_PROBLEMS - len(report.unknown_labels)]:
        report.unknown_labels.setdefault(fold(name[:1000]), name[:1000])
    return record.problem(f"The project has no label {unknown[0][:200]!r}.")


def _staged(records: Iterable[Record | Problem], labels: Labelling, report: ImportReport) -> Iterator[Staged]:
    columns = report.columns.keys()
    ids_of = lru_cache(maxsize=256)(labels.ids_of)  # rows that share a set are also quicker to send
    for record in records:
        cells = to_json(record.cells if isinstance(record, Problem) else record.row.cells)
        if len(cells) > MAX_ROW_BYTES:
            cells = b"{}"
            if isinstance(record, Record):
                record = record.problem(f"Its cells are over the limit of {MAX_ROW_BYTES >> 20} MB for a row.")
        label_ids = None
        if labels.kept and isinstance(record, Record):
            found = _label_ids(record, labels, ids_of, report)
            if isinstance(found, Problem):
                record = found
            else:
                label_ids = found
        if isinstance(record, Problem):
            report.add_problem(record)
            yield Staged(b"", record.row, cells.decode())
            continue
        row = record.row
        if not row.cells.keys() <= columns and len(columns) < MAX_COLUMNS:
            report.columns.update(dict.fromkeys(row.cells))
            check_names(list(columns))
        digest = digest_of(record.identity)
        picture = astuple(record.picture) if record.picture else ()
        content = (record.text, row.generated, record.file, picture)
        suggested_ids = None if record.suggestion is None else ids_of(record.suggestion)
        report.suggested += suggested_ids is not None
        yield Staged(digest, row.number, cells.decode(), label_ids, *content, suggested_ids, record.confidence)


def chunks_of(rows: Iterable[Staged], most_rows: int, most_bytes: int) -> Iterator[list[Staged]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += 2 * len(row.cells) + (len(row.picture[0]) if row.picture else 0)
        if size > most_bytes or len(chunk) == most_rows:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _tallied(records: Iterable[Record | Problem], tally: Tally) -> Iterator[Record | Problem]:
    for record in records:
        tally.add(record)
        yield record


def _read_chunks(path: Path, name: str, options: Options, labels: Labelling, posted: bool) -> Iterator[Any]:
    """Runs in the child. It sends plain tuples, which are pickled several times as fast as named ones."""
    reading = read_posted(path, options) if posted else read_file(path, name=name, options=options)
    report = ImportReport()
    tally = Tally.for_labels(labels.ids)
    for rows in chunks_of(_staged(_tallied(reading.records(), tally), labels, report), CHUNK_ROWS, CHUNK_BYTES):
        check_rows(rows[-1].number - 1)
        report.labelled = tally.labelled + (tally.empty if labels.required else 0)
        report.warnings = (
            posted_warnings(reading, tally, pool=not labels.kept) if posted else warnings_of(reading, tally)
        )
        yield [*map(tuple, rows)], min(1, rows[-1].number / max(1, reading.sheet.length)), report


def read_chunks(
    path: Path, *, name: str, options: Options, labels: Labelling, posted: bool
) -> Generator[Chunk, None, None]:
    work = partial(_read_chunks, path, name, options, labels, posted)
    with closing(isolation.stream(work, seconds=_CHUNK_SECONDS)) as chunks:
        for rows, share_read, report in chunks:
            yield Chunk([*map(Staged._make, rows)], share_read, report)
