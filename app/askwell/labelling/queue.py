"""The queries that wait to be asked. Whatever changes them needs the project locked."""

from typing import Any

from sqlalchemy import ColumnElement, ScalarSelect, Select, bindparam, delete, exists, select, update
from sqlalchemy.orm import Session, aliased

from askwell import random_sample
from askwell.db import Reader, count
from askwell.items.tables import FROM_A_FILE, Import, ImportState, Item, Use
from askwell.labelling import slots
from askwell.labelling.tables import UNASKED, Query, QueryState, Ruling, Task, TaskState
from askwell.projects.tables import Project

_IDS_A_STATEMENT = 5000


def new_to(user_id: int | ColumnElement[int]) -> ColumnElement[bool]:
    """The condition that this person has neither answered nor skipped the query."""
    return ~exists().where(
        Task.query_id == Query.id, Task.user_id == user_id, Task.state != TaskState.EXPIRED
    ).correlate_except(Task)


def about(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """The condition on a query that its item meets this condition."""
    return exists().where(Item.id == Query.item_id, condition).correlate(Query)


def _first_unasked() -> Select[Any]:
    """Selects each file's first pool item in the shuffled order that has no query, with one index probe a file."""
    item = aliased(Item)
    unasked = select(item.id).where(item.import_id == Import.id, item.use == Use.POOL, ~item.queued)
    first = unasked.order_by(item.shuffle).limit(1).correlate(Import).scalar_subquery()
    return select(first).where(Import.project_id == bindparam("project"), Import.state == ImportState.DONE)


def _next_draw() -> ScalarSelect[int]:
    """The id of the first pool item in the shuffled order that nobody has been asked about, even if it is ready.

    So all items before it have been asked about, for whatever reason, and those are a uniform sample. A new file's
    items come first until it has caught up with the older files.
    """
    ready = (
        select(Query.item_id)
        .where(Query.project_id == bindparam("project"), Query.state == QueryState.READY)
        .correlate(None)
    )
    item = aliased(Item)
    firsts = select(item.id).where(item.id.in_(ready.union_all(_first_unasked())), item.import_id.is_not(None))
    return firsts.order_by(item.shuffle + 0).limit(1).scalar_subquery()


NEXT_DRAW = _next_draw()
_ANY_UNASKED = select(Item.id).where(Item.id.in_(_first_unasked())).limit(1)


def next_unasked_item(db: Reader, project: Project) -> int | None:
    return db.scalar(_ANY_UNASKED, {"project": project.id})


def wants_draw(project: Project, *, ready: bool) -> bool:
    """Whether the next new query is drawn at random: for the uniform sample, or as none is ready."""
    return _sample_is_due(project) if ready else project.falls_back


def _sample_is_due(project: Project) -> bool:
    shrinks = project.evaluation_share is None
    return random_sample.is_due(
        project.uniform_share, started=project.chosen, drawn=project.drawn, shrinks=shrinks, goal=project.goal
    )


def count_new_query(project: Project) -> None:
    """Counts a started query towards the sample's share. A run of fallback items does not put off the next draw."""
    if project.uniform_share:
        if _sample_is_due(project):
            project.drawn += 1
        project.chosen += 1


def count_ready(db: Session, project: Project) -> int:
    return count(db, Query, Query.project_id == project.id, Query.state == QueryState.READY)


def clear_ready(db: Session, project: Project) -> None:
    """Empties the queue. Real items go back to the pool. Generated ones are costly, so they go back to stock."""
    ready = (Query.project_id == project.id, Query.state == QueryState.READY)
    real = db.scalars(delete(Query).where(*ready, about(FROM_A_FILE)).returning(Query.item_id)).all()
    db.execute(update(Item).where(Item.id.in_(real)).values(queued=False))
    db.execute(update(Query).where(*ready).values(state=QueryState.CANDIDATE))


def discard_stock(db: Session, project: Project) -> None:
    """Withdraws the generated sentences that nobody has been asked about."""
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
    """Deletes the queries and tasks of those of these items that have neither an answer nor a ruling."""
    answered = exists().where(Task.query_id == Query.id, Task.state == TaskState.ANSWERED).correlate(Query)
    unanswered = (
        Query.project_id == project.id,
        Query.item_id.in_(item_ids),
        about(FROM_A_FILE),
        ~exists().where(Ruling.item_id == Query.item_id).correlate(Query),
        ~answered,
    )
    withdraw_items(db, project, select(Query.item_id).where(*unanswered))
    found = db.execute(select(Query.id, Query.item_id).where(*unanswered)).all()
    for start in range(0, len(found), _IDS_A_STATEMENT):
        some = found[start : start + _IDS_A_STATEMENT]
        query_ids = [query.id for query in some]
        db.execute(delete(Task).where(Task.query_id.in_(query_ids)))
        db.execute(delete(Query).where(Query.id.in_(query_ids)))
        db.execute(update(Item).where(Item.id.in_([query.item_id for query in some])).values(queued=False))
