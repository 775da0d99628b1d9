"""A file's rows, read to the end and sorted by their digests before any is stored.

Digests are random. Stored in the file's order, each chunk would change most pages of their index, and the time
would grow with the square of the rows. In their own order, every page is written once.
"""

import heapq
import marshal
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import astuple, dataclass, field
from itertools import chain
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from pydantic_core import to_json

from askwell.formats.records import Record
from askwell.formats.sheet import MAX_COLUMNS, Problem
from askwell.items.tables import Import, Use, digest_of
from askwell.projects.schemas import MAX_LABELS
from askwell.text import fold

CHUNK_ROWS = 4000
CHUNK_BYTES = 4 * 2**20  # about, so that wide rows and photographs make short transactions too
KEPT_PROBLEMS = 1000
_CHUNKS_HELD = 25
_DIGEST = itemgetter(0)

# A row's digest (empty if it cannot be used), number, cells as JSON, label id, text, whether that is generated, and
# for an image its file's name and its picture's fields. Plain tuples, as objects cost twice the time.
Staged = tuple[Any, ...]


@dataclass
class Tally:
    added: int = 0
    duplicates: int = 0
    problem_count: int = 0
    problems: list[Problem] = field(default_factory=list)
    unknown_labels: dict[str, str] = field(default_factory=dict)  # by their folded form
    columns: dict[str, Any] = field(default_factory=dict)  # JSON rows can have keys that the first ones do not

    def report(self, problem: Problem) -> None:
        self.problem_count += 1
        if len(self.problems) < KEPT_PROBLEMS:
            self.problems.append(Problem(problem.row, problem.reason, problem.file))

    def store(self, run: Import) -> None:
        run.added, run.duplicates, run.problem_count = self.added, self.duplicates, self.problem_count
        in_order = sorted(self.problems, key=lambda problem: problem.row)
        run.problems = [{"row": problem.row, "reason": problem.reason, "file": problem.file} for problem in in_order]
        run.unknown_labels = list(self.unknown_labels.values())
        run.columns = list(dict.fromkeys([*run.columns, *self.columns]))[:MAX_COLUMNS]


def _label_id(record: Record, use: Use, label_ids: dict[str, int], tally: Tally) -> int | Problem | None:
    record.require_one_label()
    if not record.labels and use == Use.TEST:
        return record.problem(record.row.doubt or "It has no label, and a test item needs one.")
    if not record.labels:
        if record.row.doubt:
            tally.report(record.problem(f"{record.row.doubt} It is in the pool."))
        return None
    (name,) = record.labels
    if label_id := label_ids.get(fold(name)):
        return label_id
    if len(tally.unknown_labels) < MAX_LABELS:
        tally.unknown_labels.setdefault(fold(name), name[:1000])
    return record.problem(f"The project has no label {name[:200]!r}.")


def staged(records: Iterable[Record | Problem], use: Use, label_ids: dict[str, int], tally: Tally) -> Iterator[Staged]:
    labelled, columns = use != Use.POOL, tally.columns.keys()
    for record in records:
        label_id = None
        if (
            labelled
            and isinstance(record, Record)
            and isinstance(label_id := _label_id(record, use, label_ids, tally), Problem)
        ):
            record = label_id
        if isinstance(record, Problem):
            tally.report(record)
            yield b"", record.row, to_json(record.cells).decode(), None, "", False
            continue
        row, picture = record.row, record.picture
        if not row.cells.keys() <= columns and len(columns) < MAX_COLUMNS:
            tally.columns.update(dict.fromkeys(row.cells))
        common = (
            digest_of(record.identity),
            row.number,
            to_json(row.cells).decode(),
            label_id,
            record.text,
            row.generated,
        )
        yield (*common, record.file, *astuple(picture)) if picture else common


def _chunks(rows: Iterable[Staged], most_rows: int, most_bytes: int) -> Iterator[list[Staged]]:
    chunk, size = [], 0
    for row in rows:
        chunk.append(row)
        size += 2 * len(row[2]) + (len(row[7]) if len(row) > 7 else 0)
        if size > most_bytes or len(chunk) == most_rows:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


class Stage:
    """A merge sort, through files with no name, which the system deletes even if this process is killed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._files = folder, ExitStack()
        self._runs: list[Iterable[Staged]] = []
        self._held: list[Staged] = []

    def _spill(self) -> None:
        file = self._files.enter_context(TemporaryFile(dir=self._folder))  # noqa: SIM115
        count = 0
        for block in _chunks(sorted(self._held, key=_DIGEST), CHUNK_ROWS, CHUNK_BYTES // 16):
            marshal.dump(marshal.dumps(block), file)  # as bytes, or loading it would read a value at a time
            count += 1
        file.seek(0)
        self._runs.append(chain.from_iterable(marshal.loads(marshal.load(file)) for _ in range(count)))
        self._held = []

    def fill(self, rows: Iterable[Staged]) -> Iterator[int]:
        """Now and then, gives the number of the row that it has reached."""
        for number, chunk in enumerate(_chunks(rows, CHUNK_ROWS, CHUNK_BYTES)):
            if number and number % _CHUNKS_HELD == 0:
                self._spill()
            self._held += chunk
            yield chunk[-1][1]

    def sorted_chunks(self) -> Iterator[list[Staged]]:
        """Rows with one digest stay in the file's order."""
        self._held.sort(key=_DIGEST)
        return _chunks(heapq.merge(*self._runs, self._held), CHUNK_ROWS, CHUNK_BYTES)

    def close(self) -> None:
        self._files.close()
