"""What was labelled, and who answered what, streamed from one snapshot."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import Any

from sqlalchemy import ScalarSelect, select
from sqlalchemy.orm import Session, aliased

from askwell.accounts.tables import User
from askwell.db import Database, count
from askwell.errors import Invalid
from askwell.exports.images import path_in_zip, zipped
from askwell.formats.columns import cell_of
from askwell.formats.writers import write_csv, write_jsonl
from askwell.items.contents import feature_columns, imports_in
from askwell.items.tables import ImportState, Item, SourceRow, StoredPicture, labelled_in
from askwell.kinds import Kind
from askwell.labelling.tables import Answer, Query, Task, TaskState
from askwell.projects.tables import Label, Project
from askwell.settings import Settings

_BATCH = 1000
_COLUMNS = ("item_id", "text", "label", "origin", "use", "strategy")


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    CSV_RAW = "csv-raw"
    AUDIT = "audit"
    ZIP = "zip"

    @property
    def is_csv(self) -> bool:
        return self in (Format.CSV, Format.CSV_RAW)


def count_labelled(db: Session, project_id: int) -> int:
    return count(db, Item, labelled_in(project_id))


def count_answers(db: Session, project_id: int) -> int:
    return count(db, Task, Task.project_id == project_id, Task.state == TaskState.ANSWERED)


def _file_names(db: Session, project: Project) -> dict[int | None, str]:
    return {run.id: run.upload.name for run in imports_in(db, project.id, ImportState.DONE)}


def _first_row() -> ScalarSelect[int]:
    """The number of the row that brought an item."""
    source = aliased(SourceRow)
    own = select(source.row).where(source.item_id == Item.id, source.import_id == Item.import_id)
    return own.order_by(source.row).limit(1).correlate(Item).scalar_subquery()


def _labelled_rows(db: Session, project: Project) -> Iterator[dict[str, Any]]:
    files, features = _file_names(db, project), feature_columns(db, project)
    rows = (
        select(Item.id, Item.text, Label.name, Item.origin, Item.use, Query.strategy)
        .add_columns(Item.import_id, SourceRow.row, SourceRow.cells, StoredPicture.suffix)
        .join(Label, Label.id == Item.label_id)
        .outerjoin(Query, Query.item_id == Item.id)
        .outerjoin(SourceRow, (SourceRow.import_id == Item.import_id) & (SourceRow.row == _first_row()))
        .outerjoin(StoredPicture, StoredPicture.item_id == Item.id)
        .where(labelled_in(project.id))
        .order_by(Item.id)
    )
    for *values, import_id, number, cells, suffix in db.execute(rows, execution_options={"yield_per": _BATCH}):
        row = dict(zip(_COLUMNS, values, strict=True))
        if project.kind == Kind.TABLE:
            row |= {"text": None, "fields": {column: cell_of(cells, column) for column in features}}
        if project.kind == Kind.IMAGE:
            row |= {"text": None, "file_name": path_in_zip(row["item_id"], row["label"], suffix)}
        yield row | {"source_file": files.get(import_id), "source_row": number, "source": cells or {}}


def _audit_rows(db: Session, project: Project) -> Iterator[dict[str, Any]]:
    names, files = {label.id: label.name for label in project.labels}, _file_names(db, project)
    rows = (
        select(Answer, Query, Item, User.username, _first_row())
        .select_from(Answer)
        .join(Task)
        .join(Query)
        .join(Item)
        .join(User, User.id == Task.user_id)
        .where(Task.project_id == project.id)
        .order_by(Answer.created_at, Answer.task_id)
    )
    for answer, query, item, username, number in db.execute(rows, execution_options={"yield_per": _BATCH}):
        yield {
            "item_id": item.id,
            "task_id": answer.task_id,
            "annotator": username,
            "text": item.text or None,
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
            "source_file": files.get(item.import_id),
            "source_row": number,
        }


def _lines(db: Session, project: Project, format: Format) -> Iterator[str]:
    if not format.is_csv:
        return write_jsonl((_audit_rows if format == Format.AUDIT else _labelled_rows)(db, project))
    own = list(dict.fromkeys(column for run in imports_in(db, project.id, ImportState.DONE) for column in run.columns))
    content = {Kind.TEXT: ["text"], Kind.TABLE: [], Kind.IMAGE: ["file_name"]}[project.kind]
    ours = [_COLUMNS[0], *content, *_COLUMNS[2:], "source_file", "source_row"]
    rows = ([*map(row.get, ours), *map(row["source"].get, own)] for row in _labelled_rows(db, project))
    return write_csv([*ours, *(f"source.{column}" for column in own)], rows, for_spreadsheet=format == Format.CSV)


def _pieces(database: Database, settings: Settings, project_id: int, format: Format) -> Iterator[bytes]:
    with database.snapshot() as db:
        project = db.get_one(Project, project_id)
        if format == Format.ZIP:
            yield from zipped(db, settings, _labelled_rows(db, project))
            return
        lines = _lines(db, project, format)
        while piece := "".join(islice(lines, _BATCH)):
            yield piece.encode()


def export(database: Database, settings: Settings, *, project: Project, format: Format) -> Iterator[bytes]:
    """Refuses at once, before anything is sent."""
    if format == Format.ZIP and project.kind != Kind.IMAGE:
        raise Invalid("wrong_kind", "Only an image project is exported as a zip. Use jsonl or csv.")
    return _pieces(database, settings, project.id, format)
