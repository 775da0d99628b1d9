"""The plain case of answering and of leasing, for many people in one transaction and with no ORM session.

That is an active project where nothing has lapsed, been skipped or been ruled on, and that has a task to give.
Anything else raises `NotPlain` before it changes anything, and the general code serves the request.
So every refusal is the general code's. tests/test_express.py holds the two to the same results.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Executable

from askwell.accounts.tables import Purpose
from askwell.budget.tables import LedgerEntry
from askwell.db import now
from askwell.items.tables import Item, Origin
from askwell.labelling import express_sql as sql
from askwell.labelling import gold, history, queue, slots
from askwell.labelling.answers import AnswerIn, entry_kind, parts_of, value_of
from askwell.labelling.tables import Answer, Query, QueryState, Task, TaskState
from askwell.labelling.verdicts import Given, answers_to, verdict_of
from askwell.projects.tables import Label, Project, ProjectState, Role
from askwell.strategies import FALLBACK, UNIFORM

_COUNTERS = ("spent", "reserved", "held", "disputed", "revision", "chosen", "drawn")

Key = tuple[str, Purpose]  # of a credential


class NotPlain(Exception):
    pass


@dataclass
class Leased:
    """What the page and the API read of a `Task`."""

    item: Item
    shortlist: list[int] | None
    query_id: int | None = None
    slot: int | None = None
    expires_at: datetime = field(init=False)
    id: int = field(init=False)  # once the desk has closed
    answer: None = None


@dataclass
class Person:
    id: int
    role: Role
    cap: int | None
    lease: Any  # the row of their live task, if they have one
    blocked: bool  # a lease has lapsed, or a query has come back that they could take


def project_of(connection: Connection, task_id: int) -> int | None:
    found: int | None = connection.scalar(sql.PROJECT_OF, {"task": task_id})
    return found


class Desk:
    """Serves each of some people once, at one project whose row it locks. Most writes wait until it closes."""

    def __init__(self, connection: Connection, project_id: int, keys: list[Key]) -> None:
        self._db, self._own = connection, {"project": project_id}
        found = connection.execute(sql.ASKERS, self._own | {"digests": [key[0] for key in keys], "now": now()})
        self._askers = {(row.digest, row.purpose): row for row in found if row.admin or row.role}
        if not (self._askers.keys() & keys and (locked := connection.execute(sql.LOCK, self._own).first())):
            raise NotPlain
        self.project, self._now = Project(**locked._asdict()), now()
        if self.project.state != ProjectState.ACTIVE:
            raise NotPlain
        self.project.every_label = [Label(**row._asdict()) for row in connection.execute(sql.LABELS, self._own)]
        users = [asker.id for asker in self._askers.values() if asker.id not in self.project.set_aside]
        standing = connection.execute(sql.STANDING, self._own | {"users": users, "now": self._now})
        self._unserved = {row.user_id: row for row in standing}
        self._ready: list[Any] | None = None
        self._given: dict[int, list[Given]] = {}  # by query
        self._leases: dict[int, Leased] = {}
        self._writes: dict[Executable, list[dict[str, Any]]] = defaultdict(list)

    def person(self, key: Key) -> Person:
        asker = self._askers.get(key)
        if asker is None or (row := self._unserved.pop(asker.id, None)) is None:
            raise NotPlain
        role = Role.RESEARCHER if asker.admin else asker.role
        return Person(asker.id, role, asker.cap, row if row.id else None, row.blocked)

    def _add(self, table: Any, **values: Any) -> None:
        self._writes[sql.ADD[table]].append({"project_id": self.project.id} | values)

    def _set(self, table: Any, at: int, **values: Any) -> None:
        self._writes[sql.SET[table]].append({"at": at} | values)

    def _write(self, *statements: Executable) -> None:
        for statement in statements:
            if rows := self._writes.pop(statement, None):
                self._db.execute(statement, rows)

    def _decide(self, lease: Any, given: Given) -> bool:
        """Gives whether others had answered its query."""
        if lease.query_id not in self._given:
            self._given[lease.query_id] = answers_to(self._db, lease.query_id) if lease.slots > 1 else []
        (answers := self._given[lease.query_id]).append(given)
        label_id, disputed, votes = verdict_of(self.project, answers, lease.slots)
        self.project.disputed += bool(disputed)
        self._set(Item, lease.item_id, label_id=label_id)
        if len(answers) > 1:
            self._writes[sql.SET_VERDICT].append({"at": lease.query_id, "disputed": disputed, "votes": votes})
        return len(answers) > 1

    def answer(self, person: Person, task_id: int, given: AnswerIn) -> Answer:
        project, lease = self.project, person.lease
        if not (lease and lease.id == task_id and lease.plain):
            raise NotPlain
        seconds = (self._now - lease.leased_at).total_seconds() if given.seconds is None else given.seconds
        values = parts_of(value_of(project, given))
        values |= {"task_id": task_id, "version": 1, "seconds": seconds}
        is_gold = lease.query_id is None
        self._add(Answer, **values, user_id=person.id, generated=lease.origin == Origin.GENERATED, gold=is_gold)
        again = not is_gold and self._decide(lease, (person.id, values["label_id"]))
        project.reserved -= 1
        project.spent += 1
        project.revision += 1
        kind, left = entry_kind(values["value"], gold=is_gold, again=again), project.total - project.spent
        self._add(LedgerEntry, kind=kind, amount=1, left=left, user_id=person.id, task_id=task_id)
        self._set(Task, task_id, state=TaskState.ANSWERED)
        person.lease = None
        return Answer(**values)

    def _gold_check(self, person: Person) -> Leased | None:
        if not gold.is_due(self.project):
            return None
        self._write(sql.SET[Query])
        if (check := gold.check_for(self._db, self.project, person.id)) is None:
            return None
        slots.shift(self.project, None, +1)
        return Leased(Item(id=check.item_id, text=check.text), check.shortlist)

    def _take(self, query: Query, item: Item, used: set[int | None]) -> Leased:
        slots.shift(self.project, query, +1)
        self._set(Query, query.id, state=query.state, slots=query.slots, taken=query.taken)
        shortlist = query.shortlist if self.project.shortlist else None
        return Leased(item, shortlist, query.id, min(set(range(query.slots)) - used))

    def _take_row(self, row: Any, used: set[int | None]) -> Leased:
        query = Query(id=row.id, state=row.state, slots=row.slots, taken=row.taken, shortlist=row.shortlist)
        return self._take(query, Item(id=row.item_id, text=row.text), used)

    def _started(self, person: Person) -> Leased | None:
        if not self.project.held:
            return None
        self._write(sql.SET[Query])
        if (row := self._db.execute(sql.STARTED, self._own | {"user": person.id}).first()) is None:
            return None
        holders = dict(self._db.execute(sql.HOLDERS, {"query": row.id}).all())
        if person.id in holders:  # their lease of it lapsed, and that task is to be used again
            raise NotPlain
        unwritten = (task.slot for task in self._leases.values() if task.query_id == row.id)
        return self._take_row(row, {*holders.values(), *unwritten})

    def _drawn(self, strategy: str) -> Leased | None:
        self._write(sql.SET[Query])  # or it could draw one that has just been leased
        if (item := self._db.execute(sql.DRAW, self._own).first()) is None:
            return None
        if item.queued:
            query_id = self._db.execute(sql.QUERY_OF, {"item": item.id}).scalar_one()
            self._db.execute(sql.SET[Query], {"at": query_id, "shortlist": None})
        else:
            new = {"project_id": self.project.id, "item_id": item.id, "state": QueryState.READY, "strategy": strategy}
            query_id = self._db.execute(sql.ADD_QUERY, new).scalar_one()
            self._db.execute(sql.SET[Item], {"at": item.id, "queued": True})
        return self._take(Query(id=query_id, state=QueryState.READY, taken=0), Item(id=item.id, text=item.text), set())

    def _new(self, ready: list[Any]) -> Leased:
        if not slots.can_start(self.project):
            raise NotPlain
        wanted = queue.wants_draw(self.project, ready=bool(ready))
        drawn = self._drawn(UNIFORM if ready else FALLBACK) if wanted else None
        if not (drawn or ready):
            raise NotPlain
        queue.count_new_query(self.project)
        return drawn or self._take_row(ready[0], set())

    def lease(self, person: Person) -> Leased:
        project = self.project
        if person.lease or person.blocked or project.remaining < 1:
            raise NotPlain
        if slots.reached(self._db, project, person.id, person.cap):
            raise NotPlain
        if self._ready is None:
            self._ready = [*self._db.execute(sql.READY, self._own | {"count": len(self._unserved) + 2})]
        task = self._gold_check(person) or self._started(person) or self._new(self._ready)
        self._ready = [query for query in self._ready if query.id != task.query_id]
        project.revision += not self._ready  # wakes the worker
        task.expires_at = self._now + timedelta(seconds=project.lease_seconds)
        about = {name: getattr(task, name) for name in ("query_id", "slot", "shortlist", "expires_at")}
        self._add(Task, state=TaskState.LEASED, item_id=task.item.id, user_id=person.id, leased_at=self._now, **about)
        return self._leases.setdefault(person.id, task)

    def last_task_id(self, person: Person) -> int | None:
        return self._db.scalar(history.newest_first(self.project, person.id).with_only_columns(Task.id).limit(1))

    def close(self) -> None:
        if not self._writes:
            return
        self._set(Project, self.project.id, **{name: getattr(self.project, name) for name in _COUNTERS})
        self._write(sql.ADD[Answer], sql.ADD[LedgerEntry], *sql.SET.values(), sql.SET_VERDICT)
        if self._leases:  # last, as a person can have only one live task
            for user_id, task_id in self._db.execute(sql.ADD_TASKS, self._writes[sql.ADD[Task]]):
                self._leases[user_id].id = task_id
