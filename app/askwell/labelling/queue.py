"""The queries that wait to be asked. Whatever changes them needs the project locked."""

from typing import Any

from sqlalchemy import ColumnElement, Select, delete, exists, select, update
from sqlalchemy.orm import Session, aliased

from askwell.db import count
from askwell.items.tables import FROM_A_FILE, Import, ImportState, Item, Use
from askwell.labelling import slots
from askwell.labelling.tables import UNASKED, Query, QueryState, Task, TaskState
from askwell.projects.tables import Project


def new_to(user_id: int) -> ColumnElement[bool]:
    """Queries that this person has neither answered nor skipped."""
    return ~exists().where(Task.query_id == Query.id, Task.user_id == user_id, Task.state != TaskState.EXPIRED)


def about(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """Queries whose item meets it."""
    return exists().where(Item.id == Query.item_id, condition).correlate(Query)


def first_unasked(project: Project) -> Select[Any]:
    """Of each file, the first pool item in the shuffled order that has no query, at the cost of one index probe."""
    item = aliased(Item)
    unasked = select(item.id).where(item.import_id == Import.id, item.use == Use.POOL, ~item.queued)
    first = unasked.order_by(item.shuffle).limit(1).correlate(Import).scalar_subquery()
    return select(first).where(Import.project_id == project.id, Import.state == ImportState.DONE)


def next_unasked_item(db: Session, project: Project) -> int | None:
    return db.scalar(select(Item.id).where(Item.id.in_(first_unasked(project))).limit(1))


def count_ready(db: Session, project: Project) -> int:
    return count(db, Query, Query.project_id == project.id, Query.state == QueryState.READY)


def clear_ready(db: Session, project: Project) -> None:
    """Real items go back to the pool. Generated ones are costly, so they go back to stock."""
    ready = (Query.project_id == project.id, Query.state == QueryState.READY)
    real = db.scalars(delete(Query).where(*ready, about(FROM_A_FILE)).returning(Query.item_id)).all()
    db.execute(update(Item).where(Item.id.in_(real)).values(queued=False))
    db.execute(update(Query).where(*ready).values(state=QueryState.CANDIDATE))


def discard_stock(db: Session, project: Project) -> None:
    """Generated sentences that nobody has been asked about."""
    stock = (Query.project_id == project.id, Query.state.in_([QueryState.UNAPPROVED, *UNASKED]), about(~FROM_A_FILE))
    db.execute(update(Query).where(*stock).values(state=QueryState.WITHDRAWN))


def withdraw_items(db: Session, project: Project, item_ids: Select[int]) -> None:
    """Nobody is asked about these items from now on."""
    chosen = (Query.project_id == project.id, Query.item_id.in_(item_ids))
    leased = exists().where(Task.query_id == Query.id, Task.state == TaskState.LEASED)
    for query in db.scalars(select(Query).where(*chosen, leased | (Query.state == QueryState.STARTED))).all():
        slots.withdraw(db, project, query)
    idle = Query.state.in_([QueryState.UNAPPROVED, *UNASKED, QueryState.RETURNED])
    db.execute(update(Query).where(*chosen, idle).values(state=QueryState.WITHDRAWN))


def forget_unanswered(db: Session, project: Project, item_ids: Select[Any]) -> None:
    """As if nobody had been asked about these items, except for those that have an answer or a ruling."""
    answered = exists().where(Task.query_id == Query.id, Task.state == TaskState.ANSWERED).correlate(Query)
    unanswered = (
        Query.project_id == project.id,
        Query.item_id.in_(item_ids),
        about(FROM_A_FILE & Item.ruled.is_(None)),
        ~answered,
    )
    withdraw_items(db, project, select(Query.item_id).where(*unanswered))
    for query_id, item_id in db.execute(select(Query.id, Query.item_id).where(*unanswered)).all():
        db.execute(delete(Task).where(Task.query_id == query_id))
        db.execute(delete(Query).where(Query.id == query_id))
        db.execute(update(Item).where(Item.id == item_id).values(queued=False))
