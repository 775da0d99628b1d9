"""The plain case of answering and of leasing, for many people in one transaction and with no ORM.

That is a text project with one person for each item, no gold checks and no cap, where nothing has lapsed or been
skipped. Anything else raises `NotPlain` before it changes anything, and the general code serves the request.
So every refusal is the general code's. tests/test_express.py holds the two to the same results.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import BigInteger, Connection, Executable, bindparam, exists, insert, select, update
from sqlalchemy.orm import aliased

from askwell.accounts.tables import Credential, Purpose, User
from askwell.budget.tables import EntryKind, LedgerEntry
from askwell.db import now
from askwell.items.tables import Item, Origin, Use
from askwell.kinds import Kind
from askwell.labelling import history, queue
from askwell.labelling.answers import AnswerIn, parts_of, value_of
from askwell.labelling.tables import Answer, Query, QueryState, Task, TaskState
from askwell.projects.tables import Label, Membership, Project, ProjectState, Role
from askwell.strategies import FALLBACK, UNIFORM


class NotPlain(Exception):
    pass


@dataclass
class Leased:
    """What the page and the API read of a `Task`."""

    query_id: int
    expires_at: datetime
    shortlist: list[int] | None
    text: str
    id: int = 0  # until the desk closes
    answer: None = None


@dataclass
class Person:
    id: int
    role: Role
    lease: Any  # the row of their live task, if they have one
    blocked: bool  # a lease has lapsed, or a query has come back that they could take


_PROJECT = bindparam("project", type_=BigInteger)
_COUNTERS = ("spent", "reserved", "revision", "chosen", "drawn")
_PROJECT_OF = select(Task.project_id).where(Task.id == bindparam("task"))
_ASKERS = (
    select(Credential.digest, Credential.purpose, User.id, User.admin, Membership.role)
    .join_from(Credential, User)
    .outerjoin(Membership, (Membership.user_id == User.id) & (Membership.project_id == _PROJECT))
    .where(Credential.digest.in_(bindparam("digests")), User.active, Membership.cap.is_(None))
    .where(Credential.expires_at.is_(None) | (Credential.expires_at >= bindparam("now")))
)
_LOCK = select(Project.__table__).where(Project.id == _PROJECT).with_for_update(key_share=True)
_LABELS = select(Label.__table__).where(Label.project_id == _PROJECT).order_by(Label.position)


def _standing() -> Executable:
    task, query = aliased(Task), aliased(Query)
    lapsed = (Task.project_id == _PROJECT, Task.state == TaskState.LEASED, Task.expires_at <= bindparam("now"))
    returned = (Query.project_id == _PROJECT, Query.state == QueryState.RETURNED, queue.new_to(User.id.expression))
    plain = (task.expires_at > bindparam("now")) & (query.slots == 1) & (Item.use == Use.POOL) & Item.ruled.is_(None)
    found = select(
        User.id.label("user_id"),
        (exists().where(*lapsed) | exists().where(*returned)).label("blocked"),
        *(task.id, task.leased_at, task.item_id, Item.origin, plain.label("plain")),
    )
    own = (task.user_id == User.id) & (task.project_id == _PROJECT) & (task.state == TaskState.LEASED)
    found = found.select_from(User).outerjoin(task, own).outerjoin(query, query.id == task.query_id)
    return found.outerjoin(Item, Item.id == task.item_id).where(User.id.in_(bindparam("users")))


_STANDING = _standing()
_QUERY = select(Query.id, Query.item_id, Query.shortlist, Item.text).join(Item)
_READY = (
    _QUERY.where(Query.project_id == _PROJECT, Query.state == QueryState.READY)
    .order_by(Query.rank, Query.id)
    .limit(bindparam("count"))
)
_DRAW = queue.NEXT_DRAW.with_only_columns(Item.id, Item.text, Item.queued)
_QUERY_OF = select(Query.id).where(Query.item_id == bindparam("item"))
_ADD = {table: insert(table.__table__) for table in (Answer, LedgerEntry, Query, Task)}  # type: ignore[arg-type]
_SET = {table: update(table.__table__).where(table.id == bindparam("at")) for table in (Item, Project, Query, Task)}  # type: ignore[arg-type]


_ADD_QUERY, _ADD_TASKS = _ADD[Query].returning(Query.id), _ADD[Task].returning(Task.user_id, Task.id)

Key = tuple[str, Purpose]  # of a credential


def project_of(connection: Connection, task_id: int) -> int | None:
    found: int | None = connection.scalar(_PROJECT_OF, {"task": task_id})
    return found


class Desk:
    """Serves each of some people once, at one project whose row it locks. Most writes wait until it closes."""

    def __init__(self, connection: Connection, project_id: int, keys: list[Key]) -> None:
        self._db, self._own = connection, {"project": project_id}
        found = connection.execute(_ASKERS, self._own | {"digests": [key[0] for key in keys], "now": now()})
        self._askers = {(row.digest, row.purpose): row for row in found if row.admin or row.role}
        if not (self._askers.keys() & keys and (locked := connection.execute(_LOCK, self._own).first())):
            raise NotPlain
        self.project, self._now = Project(**locked._asdict()), now()
        if self.project.kind != Kind.TEXT or self.project.state != ProjectState.ACTIVE:
            raise NotPlain
        self.project.every_label = [Label(**row._asdict()) for row in connection.execute(_LABELS, self._own)]
        users = [asker.id for asker in self._askers.values() if asker.id not in self.project.set_aside]
        standing = connection.execute(_STANDING, self._own | {"users": users, "now": self._now})
        self._unserved = {row.user_id: row for row in standing}
        self._ready: list[Any] | None = None
        self._leases: dict[int, Leased] = {}
        self._writes: dict[Executable, list[dict[str, Any]]] = defaultdict(list)

    def person(self, key: Key) -> Person:
        asker = self._askers.get(key)
        if asker is None or (row := self._unserved.pop(asker.id, None)) is None:
            raise NotPlain
        return Person(asker.id, Role.RESEARCHER if asker.admin else asker.role, row if row.id else None, row.blocked)

    def _add(self, table: Any, **values: Any) -> None:
        self._writes[_ADD[table]].append({"project_id": self.project.id} | values)

    def _set(self, table: Any, at: int, **values: Any) -> None:
        self._writes[_SET[table]].append({"at": at} | values)

    def _write(self, *statements: Executable) -> None:
        for statement in statements:
            if rows := self._writes.pop(statement, None):
                self._db.execute(statement, rows)

    def answer(self, person: Person, task_id: int, given: AnswerIn) -> Answer:
        project, lease = self.project, person.lease
        if not (lease and lease.id == task_id and lease.plain):
            raise NotPlain
        seconds = (self._now - lease.leased_at).total_seconds() if given.seconds is None else given.seconds
        values = parts_of(value_of(project, given)) | {"task_id": task_id, "version": 1, "seconds": seconds}
        self._add(Answer, **values, user_id=person.id, generated=lease.origin == Origin.GENERATED, gold=False)
        project.reserved -= 1
        project.spent += 1
        project.revision += 1
        kind = EntryKind.LABEL if values["label_id"] else EntryKind.REJECTION
        left = project.total - project.spent
        self._add(LedgerEntry, kind=kind, amount=1, left=left, user_id=person.id, task_id=task_id)
        self._set(Task, task_id, state=TaskState.ANSWERED)
        self._set(Item, lease.item_id, label_id=values["label_id"])
        person.lease = None
        return Answer(**values)

    def _draw(self) -> Any:
        self._write(_SET[Query])  # or it could draw one that has just been leased
        return self._db.execute(_DRAW, self._own).first()

    def _query(self) -> tuple[int, int, str, list[int] | None]:
        """It is full from here on. Gives its id, item, text and shortlist."""
        project, full = self.project, {"state": QueryState.FULL, "slots": 1, "taken": 1}
        if self._ready is None:
            self._ready = [*self._db.execute(_READY, self._own | {"count": len(self._unserved) + 2})]
        ready = self._ready
        drawn = self._draw() if queue.wants_draw(project, ready=bool(ready)) else None
        if drawn and drawn.queued:
            query_id = self._db.execute(_QUERY_OF, {"item": drawn.id}).scalar_one()
            self._db.execute(_SET[Query], full | {"at": query_id, "shortlist": None})
        elif drawn:
            new = full | {"project_id": project.id, "item_id": drawn.id, "strategy": UNIFORM if ready else FALLBACK}
            query_id = self._db.execute(_ADD_QUERY, new).scalar_one()
            self._db.execute(_SET[Item], {"at": drawn.id, "queued": True})
        elif ready:
            self._set(Query, query_id := ready[0].id, **full)
        else:
            raise NotPlain
        queue.count_new_query(project)
        self._ready = [query for query in ready if query.id != query_id]
        project.revision += not self._ready  # wakes the worker
        if drawn:
            return query_id, drawn.id, drawn.text, None
        return query_id, ready[0].item_id, ready[0].text, ready[0].shortlist if project.shortlist else None

    def lease(self, person: Person) -> Leased:
        project = self.project
        if project.overlap > 1 or project.held or project.gold_share or project.unheld < 1:
            raise NotPlain
        if person.lease or person.blocked:
            raise NotPlain
        query_id, item_id, text, shortlist = self._query()
        times = {"leased_at": self._now, "expires_at": self._now + timedelta(seconds=project.lease_seconds)}
        about = {"query_id": query_id, "item_id": item_id, "user_id": person.id, "shortlist": shortlist}
        self._add(Task, state=TaskState.LEASED, slot=0, **about, **times)
        project.reserved += 1
        return self._leases.setdefault(person.id, Leased(query_id, times["expires_at"], shortlist, text))

    def last_task_id(self, person: Person) -> int | None:
        return self._db.scalar(history.newest_first(self.project, person.id).with_only_columns(Task.id).limit(1))

    def close(self) -> None:
        if not self._writes:
            return
        self._set(Project, self.project.id, **{name: getattr(self.project, name) for name in _COUNTERS})
        self._write(_ADD[Answer], _ADD[LedgerEntry], *_SET.values())
        if self._leases:  # last, as a person can have only one live task
            for user_id, task_id in self._db.execute(_ADD_TASKS, self._writes[_ADD[Task]]):
                self._leases[user_id].id = task_id
