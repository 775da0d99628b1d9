"""Taking a file out of a project again. One commit hides its items, and the worker then deletes them."""

from sqlalchemy import ColumnElement, and_, delete, select, update
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.db import count, exists
from askwell.errors import Conflict
from askwell.items.service import imports_in, recount_imports
from askwell.items.tables import (
    Decider,
    Import,
    ImportState,
    Item,
    SourceRow,
    Use,
    first_in,
    first_labelled_row,
)
from askwell.jobs import service as jobs
from askwell.jobs.kinds import ImportParams
from askwell.kinds import OWN_ENCODERS
from askwell.labelling import queue, slots
from askwell.labelling.resolving import resolve_items
from askwell.labelling.tables import Query, Ruling, Task, TaskState
from askwell.models import trainings
from askwell.models.service import current_space
from askwell.models.tables import Space
from askwell.projects.locking import editing
from askwell.projects.tables import Project
from askwell.review.rulings import close_queries
from askwell.suggestions import files as suggestion_files
from askwell.text import fold
from askwell.workflows.paper_items import take_remaining_texts
from askwell.workflows.seed_charges import charge_seeds, refund_seeds


def _change_items(db: Session, *conditions: ColumnElement[bool], **values: object) -> None:
    db.execute(update(Item).where(*conditions).values(values), execution_options={"synchronize_session": False})


def undo_labels(db: Session, project: Project, run: Import, user_id: int, *staying: ColumnElement[bool]) -> None:
    """These items have lost a row of this seed or test file, and become what the other evidence makes them."""
    converted = (*staying, Item.use == run.use)
    queue.forget_unanswered(db, project, select(Item.id).where(*converted))
    answered = db.scalars(select(Query).join(Item).where(*converted, Query.taken > 0)).all()
    _change_items(db, *converted, use=Use.POOL, gold=None)
    _change_items(db, *staying, first_labelled_row(Use.TEST).is_not(None), use=Use.TEST)
    seeds = and_(*staying, Item.use == Use.POOL, ~Item.queued, first_labelled_row(Use.SEED).is_not(None))
    if run.use == Use.TEST:
        charge_seeds(db, project, run, seeds, user_id)
    _change_items(db, seeds, use=Use.SEED)
    resolve_items(db, project, *staying)
    ruled = select(Item).where(*staying, Item.use == Use.POOL, Item.decided_by == Decider.REVIEWER)
    for items in db.scalars(ruled).partitions(5000):
        close_queries(db, project, items)
    for query in answered:
        if query.item.use == Use.POOL and not query.item.ruled:
            slots.reopen(project, query)


def _unpublish(db: Session, project: Project, run: Import, user_id: int) -> None:
    if exists(db, Import.project_id == project.id, Import.state == ImportState.RUNNING):
        raise Conflict("importing", "Another file is being imported. Remove this one when that is done.")
    others = [other for other in imports_in(db, project.id, ImportState.DONE) if other.id != run.id]
    take_remaining_texts(db, project, run, others)
    own = Item.import_id == run.id
    if others:  # what another file holds too passes to that file
        heir, row = (first_in([other.id for other in others], column) for column in ("import_id", "row"))
        _change_items(db, own, heir.is_not(None), import_id=heir, row=row)
    answered = select(Task.item_id).where(Task.project_id == project.id, Task.state == TaskState.ANSWERED)
    ruled = select(Ruling.item_id).where(Ruling.project_id == project.id)
    if answers := count(db, Item, Item.id.in_(answered.union(ruled)), own):
        raise Conflict(
            "has_answers", f"People have answered {answers:,} of this file's items, so it cannot be removed."
        )
    queue.clear_ready(db, project)
    queue.discard_stock(db, project)
    queue.forget_unanswered(db, project, select(Item.id).where(own, Item.queued))
    checks = Task.query_id.is_(None) & Task.item.has(own)
    slots.release_where(db, project, checks)
    db.execute(
        delete(Task).where(Task.project_id == project.id, checks), execution_options={"synchronize_session": False}
    )
    _change_items(db, own, Item.gold.is_not(None), gold=None)
    project.tested = any(other.use == Use.TEST for other in others)
    run.state = ImportState.REMOVED
    if run.use != Use.POOL:
        refund_seeds(db, project, run, user_id)
        labelled = select(SourceRow.item_id).where(SourceRow.import_id == run.id, SourceRow.label_ids.is_not(None))
        undo_labels(db, project, run, user_id, Item.id.in_(labelled), Item.import_id.is_distinct_from(run.id))
    suggestion_files.withdraw(db, project, run, others)
    project.item_count -= count(db, Item, own)

    columns = {fold(column) for other in others[:1] for column in other.columns}
    project.left_out = [column for column in project.left_out if fold(column) in columns]
    for training in trainings.running(db, project):
        trainings.put_off(training)
    space = current_space(db, project.id)
    learnt_from_file = project.encoder in OWN_ENCODERS.values() or space.word_features
    if learnt_from_file or not project.item_count:
        db.add(Space(project_id=project.id, encoder=project.encoder))
    else:
        space.embedded = 0  # the worker counts again, and keeps the vectors


def remove_import(db: Session, *, run: Import, user_id: int) -> None:
    """A file that was imported again goes with all of its imports. Stopping one leaves the earlier ones."""
    with editing(db, run.project_id) as project:
        slots.expire_leases(db, project)
        removed = [run]
        if run.state == ImportState.DONE or run.superseded:
            finished = imports_in(db, project.id, ImportState.DONE, ImportState.FAILED)
            removed = [other for other in reversed(finished) if other.reads_like(run)]
        for other in removed:
            if other.state == ImportState.DONE:
                _unpublish(db, project, other, user_id)
            other.state = ImportState.REMOVED
        recount_imports(db, project.id)
        trail.record(db, project.id, "file removed", file=run.upload.name)
        jobs.request(db, project_id=project.id, params=ImportParams(run.id))
        jobs.retry_and_refill(db, project)
