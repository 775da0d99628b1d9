"""Whether the counters, the ledger, the answers, the labels and the suggestions agree, and the uploads are whole."""

import hashlib
from collections.abc import Iterator
from itertools import islice
from typing import Any
from zipfile import is_zipfile

from sqlalchemy import exists, func, select, text
from sqlalchemy.orm import Session

from askwell.budget.tables import EntryKind, LedgerEntry
from askwell.db import Database, count
from askwell.items.service import import_ids
from askwell.items.tables import Import, ImportState, Item, Status, Upload, has_status, published
from askwell.labelling.resolution import Resolution
from askwell.labelling.resolving import Outdated, evidence_on, outdated, resolve_items
from askwell.labelling.tables import UNFINISHED, Answer, Query, QueryState, Ruling, RulingKind, Task, TaskState
from askwell.models.downloads import download_path
from askwell.models.tables import ModelVersion
from askwell.projects.locking import locked
from askwell.projects.tables import Project, ProjectState
from askwell.settings import Settings
from askwell.suggestions.store import sources_of
from askwell.suggestions.tables import Suggestion

ITEMS_NAMED = 10


def _count_disputed(db: Session, project: Project) -> int:
    return count(db, Item, Item.project_id == project.id, has_status(Status.DISPUTED))


def _counter_problems(db: Session, project: Project) -> Iterator[str]:
    def total(of: Any, *conditions: Any) -> int:
        return int(db.scalar(select(func.sum(of)).where(*conditions)) or 0)

    entries = LedgerEntry.project_id == project.id
    queries = Query.project_id == project.id
    expected = {
        "total": total(LedgerEntry.amount, entries, LedgerEntry.kind == EntryKind.BUDGET),
        "spent": total(LedgerEntry.amount, entries, LedgerEntry.kind != EntryKind.BUDGET),
        "reserved": count(db, Task, Task.project_id == project.id, Task.state == TaskState.LEASED),
        "held": total(Query.slots - Query.taken, queries, Query.state == QueryState.STARTED),
        "unfinished": count(db, Query, queries, UNFINISHED),
        "disputed": _count_disputed(db, project),
    }
    for name, value in expected.items():
        if (counter := getattr(project, name)) != value:
            source = {"total": "the ledger", "spent": "the ledger", "disputed": "its items"}.get(name, "its tasks")
            yield f"its counter `{name}` is {counter:,}, but by {source} it is {value:,}"


def _answer_problems(db: Session, project: Project) -> Iterator[str]:
    entries = LedgerEntry.project_id == project.id
    tasks = Task.project_id == project.id
    answered, charged = (
        exists().where(Answer.task_id == Task.id),
        exists().where(LedgerEntry.task_id == Task.id, LedgerEntry.amount == 1),
    )
    slots = select(func.count(Task.slot)).where(Task.query_id == Query.id).scalar_subquery()
    answers = select(func.count()).where(Task.query_id == Query.id, Task.state == TaskState.ANSWERED).scalar_subquery()
    paid_rulings = count(db, Ruling, Ruling.project_id == project.id, Ruling.kind != RulingKind.CORRECTION)
    for_rulings = select(func.sum(LedgerEntry.amount)).where(entries, LedgerEntry.item_id.is_not(None))
    faults = {
        "answers with no charge in the ledger": count(db, Task, tasks, answered, ~charged),
        "charges in the ledger with no answer": count(db, Task, tasks, charged, ~answered),
        "tasks whose state disagrees with their answer": count(
            db, Task, tasks, (Task.state == TaskState.ANSWERED) != answered
        ),
        "queries whose slots disagree with their tasks": count(
            db, Query, Query.project_id == project.id, (Query.taken != slots) | (Query.answered != answers)
        ),
        "rulings that disagree with the ledger": abs(paid_rulings - int(db.scalar(for_rulings) or 0)),
    }
    return (f"{words}: {number:,}" for words, number in faults.items() if number)


def _described(project: Project, resolution: Resolution) -> str:
    names = [repr(project.label_names.get(label_id, label_id)) for label_id in sorted(resolution.label_ids or ())]
    decider = [f"by {resolution.decided_by}"] if resolution.decided_by else []
    votes = [f"with {len(resolution.votes)} votes"] if resolution.votes else []
    unknown = [f"and unknown for labels after {resolution.newest_label_id}"] if resolution.newest_label_id else []
    return " ".join([resolution.status, *names, *decider, *votes, *unknown])


def _outdated_items(db: Session, project: Project) -> Iterator[Outdated]:
    """Resolves every item again, and compares."""
    every_item = evidence_on(Item.project_id + 0 == project.id, published())  # with + 0, nothing needs sorting
    return outdated(project, db.connection().execute(every_item, execution_options={"yield_per": 5000}))


def _resolution_problems(db: Session, project: Project) -> Iterator[str]:
    wrong = _outdated_items(db, project)
    for item_id, stored, resolved in islice(wrong, ITEMS_NAMED):
        yield (
            f"item {item_id} is stored as {_described(project, stored)}, but by its files, answers and rulings it is"
            f" {_described(project, resolved)}. --repair stores that"
        )
    if more := sum(1 for _ in wrong):
        yield f"more items that are stored wrongly: {more:,}"


def _suggestion_problems(db: Session, project: Project) -> Iterator[str]:
    done = import_ids(db, project.id)
    for source in sources_of(db, project.id):
        own = Suggestion.source_id == source.id
        by_labels = db.execute(select(Suggestion.label_ids, func.count()).where(own).group_by(Suggestion.label_ids))
        of_the_project = exists().where(Item.id == Suggestion.item_id, Item.project_id == project.id, published())
        faults = {
            "for items that are not the project's": count(db, Suggestion, own, ~of_the_project),
            "from files that are not the project's": count(
                db, Suggestion, own, Suggestion.import_id.is_not(None), Suggestion.import_id.not_in(done)
            ),
            "with labels that the project cannot have": sum(
                number
                for label_ids, number in by_labels
                if not label_ids <= project.label_names.keys() or (len(label_ids) != 1 and not project.multiple)
            ),
            "with a confidence outside 0 to 1": count(db, Suggestion, own, ~Suggestion.confidence.between(0, 1)),
        }
        yield from (f"suggestions by {source.name!r} {words}: {number:,}" for words, number in faults.items() if number)


def _file_problems(db: Session, settings: Settings) -> Iterator[str]:
    uploads = db.scalars(
        select(Upload).where(Upload.id.in_(select(Import.upload_id).where(Import.state != ImportState.REMOVED)))
    )
    for upload in uploads:
        try:
            with (path := settings.uploads_dir / upload.stored_as).open("rb") as file:
                if hashlib.file_digest(file, "sha256").digest() != upload.digest:
                    yield f"The upload {path} has changed. Take it from a backup."
        except FileNotFoundError:
            yield f"The upload {path} is missing. Take it from a backup."
    for model in db.scalars(select(ModelVersion).where(ModelVersion.pinned)):
        if not is_zipfile(path := download_path(settings, model)):
            yield f"The pinned model {path} is missing or damaged. Take it from a backup."


def problems(settings: Settings, database: Database) -> Iterator[str]:
    """All that is wrong, as of one moment, so the check can run while people label."""
    with database.snapshot() as db:
        if database.sqlite:
            yield from (f"SQLite says: {line}" for line in db.scalars(text("PRAGMA integrity_check")) if line != "ok")
        for project in db.scalars(select(Project).where(Project.state != ProjectState.DELETED)).all():
            for problem in (
                *_counter_problems(db, project),
                *_answer_problems(db, project),
                *_resolution_problems(db, project),
                *_suggestion_problems(db, project),
            ):
                yield f"Project {project.id}: {problem}."
        yield from _file_problems(db, settings)


def repair_resolutions(database: Database) -> None:
    """Stores again each item's status and labels, where they are not what its evidence gives."""
    with database.session() as db:
        for project in db.scalars(select(Project).where(Project.state != ProjectState.DELETED)).all():
            wrong = [item.item_id for item in _outdated_items(db, project)]
            for start in range(0, len(wrong), 5000):
                with locked(db, project.id):
                    resolve_items(db, project, Item.id.in_(wrong[start : start + 5000]))
                    project.disputed = _count_disputed(db, project)
                    project.revision += 1
