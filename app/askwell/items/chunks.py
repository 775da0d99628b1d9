"""Storing one chunk of an import's rows. The project must be locked: the generator adds items too."""

from dataclasses import fields
from typing import Any

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.db import insert_many
from askwell.formats.pictures import Picture
from askwell.formats.sheet import Problem
from askwell.items.staging import ImportReport, Staged
from askwell.items.tables import Import, Item, Origin, SourceRow, StoredPicture, Use
from askwell.projects.label_sets import LabelSet, as_stored
from askwell.projects.tables import Project
from askwell.random_sample import shuffle_key


def _known(db: Session, project: Project, digests: list[bytes]) -> list[Any]:
    """The items that have these digests, which are in order."""
    items = select(Item.digest, Item.id, Item.use, Item.label_ids).where(Item.project_id == project.id)
    between = (
        db.connection().execute(items.where(Item.digest.between(digests[0], digests[-1])).limit(len(digests) + 1)).all()
    )
    if len(between) > len(digests):  # a small file and a large project
        return list(db.connection().execute(items.where(Item.digest.in_(digests))))
    wanted = set(digests)
    return [item for item in between if item.digest in wanted]


def _add_items(db: Session, project: Project, run: Import, fresh: list[Staged]) -> dict[bytes, int]:
    """Stores new items, and gives their ids by digest."""
    before = db.scalar(select(func.max(Item.id))) or 0
    project_id, import_id, seed = project.id, run.id, project.random_seed  # read once, as an ORM attribute is slow
    origin = {False: Origin.IMPORTED.value, True: Origin.GENERATED.value}
    use = {False: Use.POOL.value, True: run.use.value}  # by whether the row is labelled
    items = [
        (project_id, import_id, row, origin[made], use[labels is not None], text, digest, shuffle_key(digest, seed), 0)
        for digest, row, _, labels, text, made, _, _, _, _ in fresh
    ]
    columns = ("project_id", "import_id", "row", "origin", "use", "text", "digest", "shuffle", "queued")
    insert_many(db, Item, columns, items)
    # With + 0, the database goes by id and not through all of the import's items.
    since = select(Item.id).where(Item.id > before, Item.import_id + 0 == import_id).order_by(Item.id)
    last = db.scalar(select(func.max(Item.id))) or 0
    given = range(before + 1, last + 1) if last - before == len(fresh) else db.scalars(since).all()
    ids = dict(zip([row.digest for row in fresh], given, strict=True))
    pictures = [(ids[row.digest], *row.picture) for row in fresh if row.picture]
    insert_many(db, StoredPicture, ("item_id", *(part.name for part in fields(Picture))), pictures)
    return ids


def _report_other_labels(run: Import, usable: list[Staged], known: list[Any], report: ImportReport) -> None:
    overruled = (Use.POOL, Use.SEED) if run.use == Use.TEST else ()
    standing = {
        item.digest: item.label_ids for item in known if item.label_ids is not None and item.use not in overruled
    }
    for row in usable:
        if row.label_ids is not None and standing.setdefault(row.digest, row.label_ids) != row.label_ids:
            reason = "The same item already has another label, which stands."
            report.add_problem(
                Problem.of_file(row.number, row.file, reason) if row.file else Problem(row.number, reason)
            )


def _stored(label_ids: LabelSet | None) -> str | None:
    return None if label_ids is None else as_stored(label_ids)


def write_chunk(db: Session, project: Project, run: Import, chunk: list[Staged], report: ImportReport) -> list[int]:
    """Gives the ids of the new items that the file labels."""
    usable = [row for row in chunk if row.digest]
    import_id = run.id
    firsts = {row.digest: row for row in reversed(usable)}
    known = _known(db, project, list(reversed(firsts))) if usable else []
    ids = {item.digest: item.id for item in known}
    fresh = [firsts[digest] for digest in reversed(firsts) if digest not in ids]
    ids |= _add_items(db, project, run, fresh)
    rows = [
        (import_id, number, ids.get(digest), cells, _stored(label_ids), _stored(suggested_ids), confidence)
        for digest, number, cells, label_ids, _, _, _, _, suggested_ids, confidence in chunk
    ]
    columns = ("import_id", "row", "item_id", "cells", "label_ids", "suggested_ids", "confidence")
    insert_many(db, SourceRow, columns, rows)
    report.added += len(fresh)
    report.duplicates += len(usable) - len(fresh)
    if run.use != Use.POOL:
        _report_other_labels(run, usable, known, report)
    return [ids[row.digest] for row in fresh if row.label_ids is not None]
