"""Handing a person their next task, and taking a skipped one back."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.budget.service import locked
from askwell.db import exists
from askwell.errors import Conflict
from askwell.items.tables import Item
from askwell.labelling import queue, slots
from askwell.labelling.reasons import NoTask, why_no_task
from askwell.labelling.tables import OPEN, Query, QueryState, Task, TaskState
from askwell.projects.tables import Project
from askwell.strategies import FALLBACK


def _first_query(db: Session, project: Project, state: QueryState, user_id: int) -> Query | None:
    in_state = select(Query).where(Query.project_id == project.id, Query.state == state, queue.new_to(user_id))
    return db.scalar(in_state.order_by(Query.rank, Query.id).limit(1))


def _fallback_query(db: Session, project: Project) -> Query | None:
    item_id = queue.next_unasked_item(db, project) if project.falls_back else None
    if item_id is None:
        return None
    item = db.get_one(Item, item_id)
    item.queued = True
    query = Query(project_id=project.id, item=item, state=QueryState.READY, strategy=FALLBACK)
    db.add(query)
    db.flush()
    return query


def _query_for(db: Session, project: Project, user_id: int) -> Query | None:
    if project.remaining < 1 or slots.at_cap(db, project, user_id):
        return None
    if not slots.can_start(project):
        return _first_query(db, project, QueryState.STARTED, user_id)
    for state in OPEN:
        if query := _first_query(db, project, state, user_id):
            return query
    return _fallback_query(db, project)


def next_task(db: Session, *, project_id: int, user_id: int) -> Task | NoTask:
    """The same task until it is answered, skipped or expired."""
    with locked(db, project_id) as project:
        slots.expire_leases(db, project)
        if task := db.scalar(select(Task).where(slots.live_in(project), Task.user_id == user_id)):
            return task
        if query := _query_for(db, project, user_id):
            task = slots.lease(db, project, query, user_id=user_id)
            if not exists(db, Query.project_id == project.id, Query.state == QueryState.READY):
                project.revision += 1  # skips and newcomers can empty the queue with no answer to wake the worker
            return task
        return why_no_task(db, project, user_id)


def skip_task(db: Session, *, task: Task) -> None:
    with locked(db, task.project_id) as project:
        if task.state == TaskState.ANSWERED:
            raise Conflict(
                "already_answered", "You have answered this one. You can change the answer, but not skip it."
            )
        if task.state == TaskState.LEASED:
            slots.release(project, task, TaskState.SKIPPED)
        task.state = TaskState.SKIPPED
