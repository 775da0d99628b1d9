"""Choosing a person's next task, and leasing it to them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import timedelta
from functools import cached_property

from sqlalchemy import Connection, bindparam, func, select
from sqlalchemy.orm import Session

from askwell.db import now
from askwell.items.tables import Item
from askwell.labelling import gold, queue, slots
from askwell.labelling.reasons import NoTask, why_barred, why_no_task
from askwell.labelling.suggesting import suggestion_for
from askwell.labelling.tables import FIRST, Query, QueryState, Task, TaskState
from askwell.labelling.unit_of_work import PROJECT_ID, UnitOfWork, select_objects
from askwell.projects.tables import GoalState
from askwell.statements import InList, fetch
from askwell.strategies import CHECK, FALLBACK, UNIFORM

_USER_ID = bindparam("user", type_=Task.user_id.type)
_ANSWERED_OR_LEASED = (Task.state == TaskState.ANSWERED) | (Task.state == TaskState.LEASED)
_CHARGEABLE = (
    select(Task.user_id, func.count().label("tasks"))
    .where(Task.project_id == PROJECT_ID, Task.user_id.in_(bindparam("users")), _ANSWERED_OR_LEASED)
    .group_by(Task.user_id)
)
_TASKS_OF = select_objects(Task).where(Task.query_id.in_(bindparam("queries")))
_IN_ORDER = (
    select_objects(Query, Item)
    .join_from(Query, Item)
    .where(Query.project_id == PROJECT_ID, Query.state == bindparam("state"))
    .order_by(Query.rank, Query.id)
)
_FIRST_NEW_TO = _IN_ORDER.where(queue.new_to(_USER_ID)).limit(1)
_FIRST_FEW = _IN_ORDER.limit(bindparam("count"))
_ANY_RETURNED = select(Query.id).where(Query.project_id == PROJECT_ID, Query.state == QueryState.RETURNED).limit(1)
_NEXT_DRAW = select_objects(Query, Item).outerjoin_from(Item, Query).where(Item.id == queue.NEXT_DRAW)


def at_their_caps(connection: Connection, project_id: int, caps: Mapping[int, int | None]) -> set[int]:
    """Those of these people who may give no more answers."""
    limited = {user_id: cap for user_id, cap in caps.items() if cap is not None}
    given = dict(fetch(connection, _CHARGEABLE, {"project": project_id, "users": InList(limited)})) if limited else {}
    return {user_id for user_id, cap in limited.items() if given.get(user_id, 0) >= cap}


def tasks_of(work: UnitOfWork, *queries: Query) -> list[Task]:
    return [task for (task,) in work.load(_TASKS_OF, Task, queries=InList(query.id for query in queries))]


class Leasing:
    """Leases tasks to the people of one batch. It reads the front of each queue once for all of them."""

    def __init__(self, work: UnitOfWork, their_tasks: Iterable[Task], caps: Mapping[int, int | None]) -> None:
        """`caps` has each person who wants a task."""
        self._work = work
        self._project = work.project
        self._people = len(caps)
        self._leases = {task.user_id: task for task in their_tasks if task.state == TaskState.LEASED}
        self._capped = at_their_caps(work.connection(), work.project.id, caps) if caps else set()
        self._started: dict[int, tuple[Query, Item]] = {}  # the first ones, and those that this batch starts
        self._tasks = defaultdict[int | None, list[Task]](list)  # of those queries
        self._more_started = False
        if caps and self._project.held:
            self._read_started()

    def _read_started(self) -> None:
        rows = self._work.load(_FIRST_FEW, Query, Item, state=QueryState.STARTED, count=self._people + 2)
        self._started = {query.id: (query, item) for query, item in rows}
        self._more_started = len(rows) > self._people + 1
        for task in tasks_of(self._work, *(query for query, _ in rows)):
            self._tasks[task.query_id].append(task)

    def _first_started(self, user_id: int) -> tuple[Query, Item] | None:
        """The first started query that this person has neither answered nor skipped."""
        for query, item in self._started.values():
            seen_by = (task.user_id for task in self._tasks[query.id] if task.state != TaskState.EXPIRED)
            if query.state == QueryState.STARTED and user_id not in seen_by:
                return query, item
        return self._first_new_to(user_id, QueryState.STARTED) if self._more_started else None

    @cached_property
    def _front(self) -> list[tuple[Query, Item]]:
        """One more query than there are people, to tell whether they have emptied the queue."""
        rows = self._work.load(_FIRST_FEW, Query, Item, state=QueryState.READY, count=self._people + 1)
        return [(query, item) for query, item in rows]

    @cached_property
    def _any_returned(self) -> bool:
        return bool(self._work.rows(_ANY_RETURNED))

    def _first_ready(self) -> tuple[Query, Item] | None:
        return next(((query, item) for query, item in self._front if query.state == QueryState.READY), None)

    def _first_new_to(self, user_id: int, state: QueryState) -> tuple[Query, Item] | None:
        rows = self._work.load(_FIRST_NEW_TO, Query, Item, state=state, user=user_id)
        return next(((query, item) for query, item in rows), None)

    def _draw(self, strategy: str) -> tuple[Query, Item] | None:
        """Draws an item at random. `strategy` is recorded on its query, unless it has one already."""
        rows = self._work.load(_NEXT_DRAW, Query, Item)
        if not rows:
            return None
        ((query, item),) = rows
        if query is None:
            query = Query(project_id=self._project.id, item_id=item.id, state=QueryState.READY, strategy=strategy)
            query.taken = query.answered = 0
            item.queued = True
            self._work.add(query)
            self._work.flush()
        query.shortlist = None  # or the model would be measured against answers that it had suggested
        return query, item

    def _start_query(self) -> tuple[Query, Item] | None:
        ready = self._first_ready()
        wants_draw = queue.wants_draw(self._project, ready=bool(ready))
        drawn = self._draw(UNIFORM if ready else FALLBACK) if wants_draw else None
        if drawn or ready:
            queue.count_new_query(self._project)
        return drawn or ready

    def _next_query(self, user_id: int) -> tuple[Query, Item] | None:
        """Started queries come first, then those that came back unanswered, and then new ones."""
        may_finish = self._project.held and slots.can_finish(self._project)
        if may_finish and (started := self._first_started(user_id)):
            return started
        if not self._project.can_start:
            return None
        returned = self._first_new_to(user_id, QueryState.RETURNED) if self._any_returned else None
        if self._project.goal_state == GoalState.REACHED:  # only what a researcher has asked for since
            return returned if returned and returned[0].rank == FIRST else None
        return returned or (self._start_query() if self._project.goal_state == GoalState.OPEN else None)

    def _lease(self, user_id: int, query: Query | None, item: Item, shortlist: list[int] | None) -> Task:
        """A person has one task for a query, so one whose lease expired is leased again, with its suggestion."""
        others = self._tasks[query.id] if query else []
        if query and query.id not in self._started:
            self._started[query.id] = (query, item)
            if query.state != QueryState.READY:
                others += tasks_of(self._work, query)
        task = next((task for task in others if task.user_id == user_id), None)
        if task is None:
            task = Task(project_id=self._project.id, query_id=query and query.id, item_id=item.id, user_id=user_id)
            task.slot = None
            if query:
                task.suggestion, task.withheld_suggestion = suggestion_for(self._work, query)
            self._work.add(task)
            others.append(task)
        vars(task).update(query=query, item=item)
        slots.take(self._project, task, others)
        task.state = TaskState.LEASED
        task.shortlist = shortlist if self._project.shortlist else None
        task.leased_at = now()
        task.expires_at = task.leased_at + timedelta(seconds=self._project.lease_seconds)
        self._leases[user_id] = task
        if self._first_ready() is None:
            self._project.revision += 1  # skips and newcomers can empty the queue with no answer to wake the worker
        return task

    def next_task(self, user_id: int) -> Task | NoTask:
        """A person gets the same task until it is answered, skipped or expired."""
        work, project = self._work, self._project
        if barred_or_leased := why_barred(project, user_id) or self._leases.get(user_id):
            return barred_or_leased
        capped = user_id in self._capped
        if project.remaining >= 1 and not capped:
            wants_gold = project.goal_state == GoalState.OPEN and gold.is_due(project)
            if wants_gold and (check := gold.check_for(work.connection(), project, user_id)):
                return self._lease(user_id, None, check.item, check.shortlist)
            if found := self._next_query(user_id):
                query, item = found
                return self._lease(user_id, query, item, None if query.selector == CHECK else query.shortlist)
        with Session(work.connection()) as db:
            return why_no_task(db, project, user_id, capped=capped)
