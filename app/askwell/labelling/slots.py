"""Taking and freeing a query's slots, with what that does to the budget. The project must be locked.

A unit of the budget is *reserved* while a task is leased. One is *held* for each free slot of a started query, and one
for the dispute that an unfinished query of several slots may end in.
"""

import random
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import ColumnElement, bindparam, func, select
from sqlalchemy.orm import Session

from askwell.db import now
from askwell.labelling.tables import Query, QueryState, Task, TaskState
from askwell.projects.tables import Project

LAPSED = Task.expires_at <= bindparam("now", callable_=now)


@dataclass(frozen=True)
class Budget:
    total: int
    spent: int
    reserved: int
    remaining: int


def live_in(project: Project) -> ColumnElement[bool]:
    return (Task.project_id == project.id) & (Task.state == TaskState.LEASED)


def current_budget(db: Session, project: Project) -> Budget:
    """The budget, not counting leases that have lapsed but that no writer has ended yet. It needs no lock."""
    leases = select(func.count()).where(live_in(project), ~LAPSED).scalar_subquery()
    total, spent, reserved = db.execute(
        select(Project.total, Project.spent, leases).where(Project.id == project.id)
    ).one()
    return Budget(total, spent, reserved, total - spent - reserved)


def is_unfinished(query: Query) -> bool:
    """Whether a started query of several slots lacks an answer, and so may end in a dispute."""
    return query.state in (QueryState.STARTED, QueryState.FULL) and query.slots > max(1, query.answered)


def _count_holds(project: Project, query: Query, sign: int) -> None:
    if query.state == QueryState.STARTED:
        project.held += sign * (query.slots - query.taken)
    if is_unfinished(query):
        project.unfinished += sign


@contextmanager
def _changing(project: Project, query: Query) -> Iterator[None]:
    """After a change to a query's slots, its state and the project's holds follow."""
    _count_holds(project, query, -1)
    yield
    if query.state != QueryState.WITHDRAWN:
        full = query.taken == query.slots
        query.state = QueryState.FULL if full else QueryState.STARTED if query.taken else QueryState.RETURNED
    _count_holds(project, query, +1)


def can_finish(project: Project) -> bool:
    """Whether a free slot of a started query can be paid for. Where the budget falls short, disputes come first."""
    return project.remaining > project.disputed


def can_afford(project: Project, query: Query | None) -> bool:
    if query is None:  # a gold check
        return project.unheld >= 1
    return can_finish(project) if query.taken else project.can_start


def take(project: Project, task: Task, tasks_of_query: Iterable[Task]) -> None:
    """Gives the task a free slot of its query, and reserves a unit. The first to take one fixes how many there are."""
    if query := task.query:
        with _changing(project, query):
            if query.taken == 0:
                has_room = project.has_room(project.overlap, may_be_disputed=True)
                query.slots = project.overlap if has_room and random.random() < project.overlap_share else 1
                query.extra_slots = 0
            query.taken += 1
    project.reserved += 1
    task.slot = min(set(range(query.slots)) - {other.slot for other in tasks_of_query}) if query else None


def fill(project: Project, task: Task) -> None:
    """Ends a lease that brought an answer. Its unit is no longer reserved, and the caller charges it."""
    if query := task.query:
        with _changing(project, query):
            query.answered += 1
    project.reserved -= 1
    task.state = TaskState.ANSWERED


def add_slot(project: Project, query: Query) -> None:
    """Asks for one more answer to a query whose slots are all taken."""
    with _changing(project, query):
        query.slots += 1
        query.extra_slots += 1


def limit_slots(project: Project, query: Query, most: int) -> None:
    """Drops free slots until the query has at most so many, first those that a reviewer added."""
    with _changing(project, query):
        dropped = max(0, query.slots - max(query.taken, most))
        query.slots -= dropped
        query.extra_slots = max(0, query.extra_slots - dropped)


def release(project: Project, task: Task) -> None:
    """Ends a lease that brought no answer, and frees its slot and its unit."""
    if query := task.query:
        with _changing(project, query):
            query.taken -= 1
    project.reserved -= 1
    task.state = TaskState.EXPIRED
    task.slot = None


def release_where(db: Session, project: Project, condition: ColumnElement[bool]) -> None:
    for task in db.scalars(select(Task).where(live_in(project), condition)).all():
        release(project, task)


def expire_leases(db: Session, project: Project) -> None:
    """Ends the leases that have lapsed. Every writer does this first, so no worker is needed for it."""
    release_where(db, project, LAPSED)


def withdraw(db: Session, project: Project, *queries: Query) -> None:
    """Ends the queries' leases, and has nobody asked about them again. Their answers stay."""
    release_where(db, project, Task.query_id.in_([query.id for query in queries]))
    for query in queries:
        with _changing(project, query):
            query.state = QueryState.WITHDRAWN


def reopen(project: Project, query: Query) -> None:
    """Undoes `withdraw` for a query that has answers."""
    if query.state == QueryState.WITHDRAWN:
        with _changing(project, query):
            query.state = QueryState.STARTED
