"""What was labelled, and who answered what, streamed from one snapshot."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from askwell.accounts.tables import User
from askwell.db import Database, count
from askwell.formats.writers import write_csv, write_jsonl
from askwell.items.service import project_imports
from askwell.items.tables import Import, ImportState, Item, SourceRow, labelled_in
from askwell.labelling.tables import Answer, Query, Task, TaskState
from askwell.projects.tables import Label, Project

_BATCH = 1000
_COLUMNS = ("item_id", "text", "label", "origin", "use", "strategy")


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    CSV_RAW = "csv-raw"
    AUDIT = "audit"

    @property
    def is_csv(self) -> bool:
        return self in (Format.CSV, Format.CSV_RAW)


def count_labelled(db: Session, project_id: int) -> int:
    return count(db, Item, labelled_in(project_id))


def count_answers(db: Session, project_id: int) -> int:
    return count(db, Task, Task.project_id == project_id, Task.state == TaskState.ANSWERED)


def _labelled_rows(db: Session, project_id: int) -> Iterator[dict[str, Any]]:
    run = aliased(Import)
    sources = select(SourceRow.cells).join(run).where(SourceRow.item_id == Item.id, run.state == ImportState.DONE)
    first_source = sources.order_by(SourceRow.import_id, SourceRow.row).limit(1).correlate(Item).scalar_subquery()
    rows = (
        select(Item.id, Item.text, Label.name, Item.origin, Item.use, Query.strategy, first_source)
        .join(Label, Label.id == Item.label_id)
        .outerjoin(Query, Query.item_id == Item.id)
        .where(labelled_in(project_id))
        .order_by(Item.id)
    )
    for *values, source in db.execute(rows, execution_options={"yield_per": _BATCH}):
        yield dict(zip(_COLUMNS, values, strict=True)) | {"source": source or {}}


def _audit_rows(db: Session, project_id: int) -> Iterator[dict[str, Any]]:
    names = {label.id: label.name for label in db.get_one(Project, project_id).labels}
    rows = (
        select(Answer, Query, Item, User.username)
        .select_from(Answer)
        .join(Task)
        .join(Query)
        .join(Item)
        .join(User, User.id == Task.user_id)
        .where(Task.project_id == project_id)
        .order_by(Answer.created_at, Answer.task_id)
    )
    for answer, query, item, username in db.execute(rows, execution_options={"yield_per": _BATCH}):
        yield {
            "item_id": item.id,
            "task_id": answer.task_id,
            "annotator": username,
            "text": item.text,
            "label": names.get(answer.label_id or 0),
            "rejected": answer.label_id is None,
            "reason": answer.value.get("reason"),
            "version": answer.version,
            "seconds": round(answer.seconds, 3),
            "answered_at": answer.created_at.isoformat(),
            "updated_at": answer.updated_at.isoformat(),
            "origin": item.origin,
            "use": item.use,
            "strategy": query.strategy,
            "selector": query.selector,
            "generator": query.generator,
        }


def _lines(db: Session, project_id: int, format: Format) -> Iterator[str]:
    if not format.is_csv:
        return write_jsonl((_audit_rows if format == Format.AUDIT else _labelled_rows)(db, project_id))
    done = db.scalars(project_imports(project_id).where(Import.state == ImportState.DONE))
    own = list(dict.fromkeys(column for run in done for column in run.columns))
    rows = ([*map(row.get, _COLUMNS), *map(row["source"].get, own)] for row in _labelled_rows(db, project_id))
    return write_csv([*_COLUMNS, *(f"source.{column}" for column in own)], rows, for_spreadsheet=format == Format.CSV)


def export(database: Database, *, project_id: int, format: Format) -> Iterator[bytes]:
    with database.snapshot() as db:
        lines = _lines(db, project_id, format)
        while piece := "".join(islice(lines, _BATCH)):
            yield piece.encode()
