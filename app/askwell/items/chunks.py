"""Writing one chunk of an import's rows, and keeping count of them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.db import insert_many
from askwell.formats.records import Record
from askwell.formats.sheet import MAX_COLUMNS, Problem
from askwell.items.tables import Import, Item, Origin, SourceRow, StoredPicture, Use, digest_of, new_shuffle
from askwell.projects.schemas import MAX_LABELS
from askwell.text import fold

CHUNK_ROWS = 10_000
CHUNK_BYTES = 4 * 2**20  # about, so that wide rows and photographs make short transactions too
KEPT_PROBLEMS = 1000
_as_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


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


@dataclass
class Chunk:
    """All that can be worked out before the project is locked."""

    usable: list[tuple[Record, bytes, int | None, str]] = field(default_factory=list)  # digest, label, cells
    unusable: list[tuple[int, str]] = field(default_factory=list)  # number, cells
    last_row: int = 0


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


def chunks_of(
    records: Iterable[Record | Problem], use: Use, label_ids: dict[str, int], tally: Tally
) -> Iterator[Chunk]:
    chunk, rows, size, labelled = Chunk(), 0, 0, use != Use.POOL
    for record in records:
        outcome = (
            record if isinstance(record, Problem) else _label_id(record, use, label_ids, tally) if labelled else None
        )
        if isinstance(outcome, Problem):
            tally.report(outcome)
            chunk.last_row, cells = outcome.row, _as_json(outcome.cells)
            chunk.unusable.append((outcome.row, cells))
        elif isinstance(record, Record):
            chunk.last_row, cells = record.row.number, _as_json(record.row.cells)
            chunk.usable.append((record, digest_of(record.identity), outcome, cells))
            if len(tally.columns) < MAX_COLUMNS and not record.row.cells.keys() <= tally.columns.keys():
                tally.columns |= dict.fromkeys(record.row.cells)
            size += len(record.picture.content) if record.picture else len(record.text)
        rows, size = rows + 1, size + len(cells)
        if rows == CHUNK_ROWS or size > CHUNK_BYTES:
            yield chunk
            chunk, rows, size = Chunk(), 0, 0
    if rows:
        yield chunk


def _add_items(db: Session, run: Import, fresh: dict[bytes, tuple[Record, int | None]]) -> list[int]:
    """Gives their ids."""
    before, project_id, import_id = db.scalar(select(func.max(Item.id))) or 0, run.project_id, run.id
    origins, uses = (Origin.IMPORTED.value, Origin.GENERATED.value), (Use.POOL.value, run.use.value)
    insert_many(
        db,
        Item,
        ("project_id", "import_id", "origin", "use", "text", "digest", "shuffle", "queued", "label_id"),
        [
            (
                project_id,
                import_id,
                origins[r.row.generated],
                uses[bool(label)],
                r.text,
                digest,
                new_shuffle(),
                False,
                label,
            )
            for digest, (r, label) in fresh.items()
        ],
    )
    # Not by a condition on the import, or the database might go through all of its items.
    since = db.connection().execute(select(Item.id, Item.import_id).where(Item.id > before).order_by(Item.id)).all()
    ids = [item_id for item_id, its_import in since if its_import == import_id]
    pictures = [(item_id, record.picture) for item_id, (record, _) in zip(ids, fresh.values(), strict=True)]
    insert_many(
        db,
        StoredPicture,
        ("item_id", "media_type", "side", "suffix", "content"),
        [(item_id, p.media_type, p.side, p.suffix, p.content) for item_id, p in pictures if p],
    )
    return ids


def write_chunk(db: Session, run: Import, chunk: Chunk, tally: Tally) -> None:
    """The project must be locked: the generator adds items too, and no text may be there twice."""
    digests, import_id, use = sorted({usable[1] for usable in chunk.usable}), run.id, run.use
    matching = select(Item.digest, Item.id, Item.use, Item.label_id).where(Item.project_id == run.project_id)
    items: dict[bytes, list[Any]] = {
        digest: rest for digest, *rest in db.connection().execute(matching.where(Item.digest.in_(digests)))
    }
    fresh: dict[bytes, tuple[Record, int | None]] = {}
    for record, digest, label_id, _ in chunk.usable:
        if digest not in items and digest not in fresh:
            fresh[digest] = record, label_id
    for item_id, (digest, (_, label_id)) in zip(_add_items(db, run, fresh), fresh.items(), strict=True):
        items[digest] = [item_id, use, label_id]
    rows: list[tuple[Any, ...]] = [(import_id, number, None, cells, None) for number, cells in chunk.unusable]
    for record, digest, label_id, cells in chunk.usable:
        item_id, its_use, its_label = items[digest]
        if label_id and its_label not in (None, label_id) and (use != Use.TEST or its_use == Use.TEST):
            tally.report(record.problem("The same item already has another label, which stands."))
        rows.append((import_id, record.row.number, item_id, cells, label_id))
    insert_many(db, SourceRow, ("import_id", "row", "item_id", "cells", "label_id"), rows)
    tally.added += len(fresh)
    tally.duplicates += len(chunk.usable) - len(fresh)
