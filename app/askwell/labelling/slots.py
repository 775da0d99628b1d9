"""Taking and freeing a query's slots, with what that does to the budget. The project must be locked."""

import random
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, bindparam, func, select
from sqlalchemy.orm import Session

from askwell.db import Reader, now
from askwell.labelling.tables import Query, QueryState, Task, TaskState
from askwell.projects.tables import Membership, Project

_CHARGEABLE = select(func.count()).where(
    Task.project_id == bindparam("project"),
    Task.user_id == bindparam("user"),
    (Task.state == TaskState.ANSWERED) | (Task.state == TaskState.LEASED),
)


@dataclass(frozen=True)
class Budget:
    total: int
    spent: int
    reserved: int
    remaining: int


def live_in(project: Project) -> ColumnElement[bool]:
    return (Task.project_id == project.id) & (Task.state == TaskState.LEASED)


def current_budget(db: Session, project: Project) -> Budget:
    """Without the leases that have run out but that no writer has cleared yet. Needs no lock."""
    leases = select(func.count()).where(live_in(project), Task.expires_at > now()).scalar_subquery()
    total, spent, reserved = db.execute(
        select(Project.total, Project.spent, leases).where(Project.id == project.id)
    ).one()
    return Budget(total, spent, reserved, total - spent - reserved)


def _held_for(query: Query) -> int:
    return query.slots - query.taken if query.state == QueryState.STARTED else 0


def _settle(project: Project, query: Query) -> None:
    """Its state follows its slots. What was held for it must have been let go."""
    if query.state != QueryState.WITHDRAWN:
        full = query.taken == query.slots
        query.state = QueryState.FULL if full else QueryState.STARTED if query.taken else QueryState.RETURNED
    project.held += _held_for(query)


def shift(project: Project, query: Query | None, by: int) -> None:
    """Takes or frees one slot and its unit. A gold check has only the unit."""
    if query:
        project.held -= _held_for(query)
        if query.taken == 0:
            shared = project.unheld >= project.overlap and random.random() < project.overlap_share
            query.slots = project.overlap if shared else 1
        query.taken += by
        _settle(project, query)
    project.reserved += by


def add_slot(project: Project, query: Query) -> None:
    """For one more answer to a query that has all of its own."""
    query.slots += 1
    _settle(project, query)


def can_start(project: Project) -> bool:
    """A new query needs units for all of its slots, beyond those that started and disputed ones will need."""
    return project.unheld >= project.least_slots


def can_afford(project: Project, query: Query | None) -> bool:
    if query is None:  # a gold check
        return project.unheld >= 1
    return project.remaining >= 1 if query.taken else can_start(project)


def reached(db: Reader, project: Project, user_id: int, cap: int | None) -> bool:
    return cap is not None and db.execute(_CHARGEABLE, {"project": project.id, "user": user_id}).scalar_one() >= cap


def at_cap(db: Session, project: Project, user_id: int) -> bool:
    membership = db.get(Membership, (project.id, user_id))
    return reached(db, project, user_id, membership.cap if membership else None)


def take(db: Session, project: Project, task: Task) -> None:
    """Gives the task a free slot of its query, and reserves a unit."""
    query = task.query
    used = set(db.scalars(select(Task.slot).where(Task.query_id == query.id))) if query and query.taken else set()
    shift(project, query, +1)
    task.slot = min(set(range(query.slots)) - used) if query else None


def lease(db: Session, project: Project, task: Task) -> Task:
    take(db, project, task)
    task.state = TaskState.LEASED
    task.leased_at = now()
    task.expires_at = task.leased_at + timedelta(seconds=project.lease_seconds)
    db.add(task)
    db.flush()
    return task


def release(project: Project, task: Task, state: TaskState) -> None:
    shift(project, task.query, -1)
    task.state, task.slot = state, None


def release_where(db: Session, project: Project, condition: ColumnElement[bool]) -> None:
    for task in db.scalars(select(Task).where(live_in(project), condition)).all():
        release(project, task, TaskState.EXPIRED)


def expire_leases(db: Session, project: Project) -> None:
    """Every writer does this first, so leases lapse whether or not a worker runs."""
    release_where(db, project, Task.expires_at <= now())


def withdraw(db: Session, project: Project, query: Query) -> None:
    """Nobody is asked about it any more. Answers already given stay."""
    release_where(db, project, Task.query_id == query.id)
    project.held -= _held_for(query)
    query.state = QueryState.WITHDRAWN


def reopen(project: Project, query: Query) -> None:
    """Undoes `withdraw` for a query that has answers."""
    if query.state == QueryState.WITHDRAWN:
        query.state = QueryState.STARTED
        _settle(project, query)
