"""An import is written in short chunks that stay invisible until one commit publishes them all.

A project's imports run one at a time, so every invisible row belongs to the running one or to a dead one.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from askwell.budget.service import charge, locked
from askwell.budget.tables import EntryKind
from askwell.db import count, writing
from askwell.errors import Conflict, Invalid
from askwell.formats.records import Options, Record
from askwell.formats.sheet import Problem
from askwell.items.contents import feature_columns, imports_in
from askwell.items.fit import left_out_with
from askwell.items.service import read_upload
from askwell.items.tables import Import, ImportState, Item, Origin, SourceRow, StoredPicture, Use, digest_of
from askwell.kinds import Kind
from askwell.labelling import queue, slots
from askwell.models.tables import Space
from askwell.monitoring import jobs
from askwell.projects.tables import Project
from askwell.settings import Settings
from askwell.text import fold

CHUNK_ROWS = 1000
CHUNK_BYTES = 4 * 2**20  # about, so that wide rows and photographs make short transactions too
_Usable = tuple[Record, bytes, int | None]  # with its digest and its label
KEPT_PROBLEMS = 1000


@dataclass
class _Tally:
    added: int = 0
    duplicates: int = 0
    problem_count: int = 0
    problems: list[Problem] = field(default_factory=list)

    def report(self, problem: Problem) -> None:
        self.problem_count += 1
        if len(self.problems) < KEPT_PROBLEMS:
            self.problems.append(problem)

    def store(self, run: Import) -> None:
        run.added, run.duplicates, run.problem_count = self.added, self.duplicates, self.problem_count
        run.problems = [*map(asdict, sorted(self.problems, key=lambda problem: problem.row))]


def _label_id(record: Record, use: Use, label_ids: dict[str, int]) -> int | Problem | None:
    if use == Use.POOL or (use == Use.SEED and not record.labels):
        return None
    if len(record.labels) != 1:
        return record.problem(f"It has {len(record.labels) or 'no'} labels, and a {use} item needs exactly one.")
    unknown = record.problem(f"The project has no label {record.labels[0][:200]!r}.")
    return label_ids.get(fold(record.labels[0]), unknown)


def _usable(
    records: Iterable[Record | Problem], use: Use, label_ids: dict[str, int], tally: _Tally
) -> Iterator[_Usable]:
    for record in records:
        if isinstance(record, Problem):
            tally.report(record)
        elif isinstance(label_id := _label_id(record, use, label_ids), Problem):
            tally.report(label_id)
        else:
            yield record, digest_of(record.identity), label_id


def _chunks(usable: Iterable[_Usable]) -> Iterator[list[_Usable]]:
    chunk, size = [], 0
    for one in usable:
        chunk.append(one)
        size += 40 * len(one[0].cells) + (len(one[0].picture.content) if one[0].picture else len(one[0].text))
        if len(chunk) == CHUNK_ROWS or size > CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _write_chunk(db: Session, run: Import, chunk: list[_Usable], tally: _Tally) -> None:
    matching = select(Item.digest, Item.id, Item.use, Item.label_id).where(
        Item.project_id == run.project_id, Item.digest.in_([digest for _, digest, _ in chunk])
    )
    known = set(db.scalars(matching))
    fresh, pictures = [], {}
    for record, digest, label_id in chunk:
        if digest not in known:
            known.add(digest)
            use = run.use if label_id else Use.POOL
            fresh.append({"text": record.text, "digest": digest, "use": use, "label_id": label_id})
            if record.picture:
                pictures[digest] = vars(record.picture)
    if fresh:
        of_import = {"project_id": run.project_id, "import_id": run.id, "origin": Origin.IMPORTED}
        db.connection().execute(insert(Item), [of_import | item for item in fresh])
    items = {item.digest: item for item in db.execute(matching)}
    if pictures:
        of_items = [picture | {"item_id": items[digest].id} for digest, picture in pictures.items()]
        db.connection().execute(insert(StoredPicture), of_items)
    rows = []
    for record, digest, label_id in chunk:
        item = items[digest]
        overrules = run.use == Use.TEST and item.use != Use.TEST
        if label_id and item.label_id not in (None, label_id) and not overrules:
            tally.report(record.problem("The same item already has another label, which stands."))
        rows.append(
            {"import_id": run.id, "row": record.row, "item_id": item.id, "cells": record.cells, "label_id": label_id}
        )
    db.connection().execute(insert(SourceRow), rows)
    tally.added += len(fresh)
    tally.duplicates += len(chunk) - len(fresh)


def _convert_matches(db: Session, project: Project, run: Import) -> int:
    """Items that were there before become seed or test items, with the file's label. Gives how many did."""
    labelled = (SourceRow.import_id == run.id, SourceRow.label_id.is_not(None))
    # A test item leaves the pool and the training set, and its answers stay. A seed label never overrules a person.
    convertible = Item.use != Use.TEST if run.use == Use.TEST else (Item.use == Use.POOL) & ~Item.queued
    matches = (Item.id.in_(select(SourceRow.item_id).where(*labelled)), convertible)
    queue.clear_ready(db, project)
    queue.withdraw_items(db, project, select(Item.id).where(*matches))
    converted = count(db, Item, *matches)
    first_label = select(SourceRow.label_id).where(*labelled, SourceRow.item_id == Item.id).order_by(SourceRow.row)
    db.execute(
        update(Item).where(*matches).values(use=run.use, label_id=first_label.limit(1).scalar_subquery()),
        execution_options={"synchronize_session": False},
    )
    return converted


def _charge_seeds(db: Session, project: Project, run: Import, seeds: int) -> None:
    if seeds > project.unheld:
        raise Conflict(
            "seed_over_budget",
            f"This project charges seed labels, and the file has {seeds:,} new ones where the budget has room for"
            f" {max(0, project.unheld):,}. Raise the budget or use a smaller file.",
        )
    if seeds:
        charge(db, project, EntryKind.SEED, amount=seeds, user_id=run.user_id, import_id=run.id)


def _follow_columns(db: Session, project: Project, run: Import, before: list[str]) -> None:
    """A later file can show that a column was the label all along."""
    project.left_out = left_out_with(project, imports_in(db, project.id, ImportState.DONE)[0], run)
    if before and feature_columns(db, project) != before:
        db.add(Space(project_id=project.id, encoder=project.encoder))


def _publish(db: Session, run: Import, tally: _Tally) -> None:
    with locked(db, run.project_id) as project:
        slots.expire_leases(db, project)
        if run.use != Use.POOL:
            labelled = count(db, Item, Item.import_id == run.id, Item.use == run.use)
            labelled += _convert_matches(db, project, run)
            if run.use == Use.SEED and project.charge_seed:
                _charge_seeds(db, project, run, labelled)
        tally.store(run)
        features = feature_columns(db, project)
        run.state, run.progress = ImportState.DONE, 1.0
        if project.kind == Kind.TABLE:
            _follow_columns(db, project, run, features)
        project.item_count += tally.added
        jobs.start_afresh(db, project)


def _remove_unpublished(db: Session, project_id: int) -> None:
    unpublished = select(Import.id).where(Import.project_id == project_id, Import.state != ImportState.DONE)
    for import_id in db.scalars(unpublished).all():
        for table, key in ((SourceRow, SourceRow.row), (Item, Item.id)):
            own = table.import_id == import_id
            while True:
                with writing(db):
                    some = key.in_(select(key).where(own).limit(CHUNK_ROWS))
                    if not db.connection().execute(delete(table).where(own, some)).rowcount:
                        break


def run_import(db: Session, settings: Settings, *, import_id: int) -> None:
    """Safe to run again after a kill: it starts from nothing."""
    run = db.get_one(Import, import_id)
    if run.state != ImportState.RUNNING:
        return
    _remove_unpublished(db, run.project_id)
    label_ids = {label.folded: label.id for label in db.get_one(Project, run.project_id).labels}
    upload, use, options = run.upload, run.use, Options(**run.options)
    db.commit()  # no transaction stays open while the file is read
    reading = read_upload(settings, upload, options)
    tally = _Tally()
    for chunk in _chunks(_usable(reading.records(), use, label_ids, tally)):
        with locked(db, run.project_id):  # the generator adds items too, and no text may be there twice
            _write_chunk(db, run, chunk, tally)
            run.progress = min(0.99, chunk[-1][0].row / reading.sheet.length)
    if not tally.added + tally.duplicates:
        with writing(db):
            tally.store(run)
        raise Invalid("no_usable_rows", f"Nothing could be imported. {tally.problems[0]}")
    _publish(db, run, tally)


def fail_import(db: Session, *, import_id: int, error: str) -> None:
    with writing(db):
        run = db.get_one(Import, import_id)
        if run.state == ImportState.RUNNING:
            run.state, run.error = ImportState.FAILED, error
    _remove_unpublished(db, run.project_id)
