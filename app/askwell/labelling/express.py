"""The plain case of answering and of leasing, in a few prepared statements and with no ORM.

That is a text project with one person for each item, no gold checks and no cap, where nothing has lapsed or been
skipped. Anything else raises `NotPlain`, which undoes the transaction, and the general code serves the request.
So every refusal is the general code's. tests/test_express.py holds the two to the same results.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import BigInteger, Connection, bindparam, exists, insert, select, update

from askwell.accounts.credentials import digest
from askwell.accounts.tables import Credential, Purpose, User
from askwell.budget.tables import EntryKind, LedgerEntry
from askwell.db import now
from askwell.items.tables import Item, Origin, Use
from askwell.kinds import Kind
from askwell.labelling import queue
from askwell.labelling.answers import AnswerIn, parts_of, value_of
from askwell.labelling.tables import Answer, Query, QueryState, Task, TaskState
from askwell.projects.tables import Label, Membership, Project, ProjectState, Role
from askwell.strategies import FALLBACK, UNIFORM


class NotPlain(Exception):
    pass


@dataclass(frozen=True)
class Leased:
    """What the page and the API read of a `Task`."""

    id: int
    query_id: int
    expires_at: datetime
    shortlist: list[int] | None
    text: str
    answer: None = None


_PROJECT, _USER, _TASK = (bindparam(name, type_=BigInteger) for name in ("project", "user", "task"))
_COUNTERS = ("spent", "reserved", "revision", "chosen", "drawn")


def _asker(project_id: Any) -> Any:
    membership = (Membership.user_id == User.id) & (Membership.project_id == project_id)
    found = select(
        User.id, User.admin, Membership.role, Membership.cap, Credential.expires_at, project_id.label("project")
    )
    found = found.select_from(Credential).join(User).outerjoin(Membership, membership)
    return found.where(
        Credential.digest == bindparam("digest"), Credential.purpose == bindparam("purpose"), User.active
    )


_BY_PROJECT = _asker(select(Project.id).where(Project.id == _PROJECT).scalar_subquery())
_BY_TASK = _asker(select(Task.project_id).where(Task.id == _TASK).scalar_subquery())
_LOCK = select(Project.__table__).where(Project.id == _PROJECT).with_for_update(key_share=True)
_LABELS = select(Label.__table__).where(Label.project_id == _PROJECT).order_by(Label.position)
_OWN_LEASE = (
    select(Task.leased_at, Task.item_id, Item.origin)
    .join(Query, Query.id == Task.query_id)
    .join(Item, Item.id == Task.item_id)
    .where(Task.id == _TASK, Task.user_id == _USER, Task.state == TaskState.LEASED, Task.expires_at > bindparam("now"))
    .where(Query.slots == 1, Item.use == Use.POOL, Item.ruled.is_(None))
)
_LIVE = (Task.project_id == _PROJECT, Task.state == TaskState.LEASED)
_IN_THE_WAY = select(
    exists().where(*_LIVE, (Task.user_id == _USER) | (Task.expires_at <= bindparam("now")))
    | exists().where(Query.project_id == _PROJECT, Query.state == QueryState.RETURNED, queue.new_to(_USER))
)
_QUERY = select(Query.id, Query.item_id, Query.shortlist, Item.text).join(Item)
_READY = (
    _QUERY.where(Query.project_id == _PROJECT, Query.state == QueryState.READY).order_by(Query.rank, Query.id).limit(2)
)
_DRAW = queue.NEXT_DRAW.with_only_columns(Item.id, Item.text, Item.queued)
_QUERY_OF = select(Query.id).where(Query.item_id == bindparam("item"))
_ADD = {table: insert(table.__table__) for table in (Answer, LedgerEntry, Query, Task)}  # type: ignore[arg-type]
_SET = {table: update(table.__table__).where(table.id == bindparam("at")) for table in (Item, Project, Query, Task)}  # type: ignore[arg-type]


class Desk:
    """One person at one project, whose row it locks."""

    def __init__(
        self, connection: Connection, secret: str, purpose: Purpose, *, project_id: int = 0, task_id: int = 0
    ) -> None:
        self._db, self._now = connection, now()
        asked = {"digest": digest(secret), "purpose": purpose} | (
            {"task": task_id} if task_id else {"project": project_id}
        )
        asker = connection.execute(_BY_TASK if task_id else _BY_PROJECT, asked).first()
        if not (asker and asker.project and (asker.admin or asker.role)) or asker.cap is not None:
            raise NotPlain
        if asker.expires_at and asker.expires_at < self._now:
            raise NotPlain
        self.user_id, self.role = asker.id, Role.RESEARCHER if asker.admin else asker.role
        self._own = {"project": asker.project}
        self.project = project = Project(**connection.execute(_LOCK, self._own).one()._asdict())
        self._now = now()
        if project.kind != Kind.TEXT or project.state != ProjectState.ACTIVE or self.user_id in project.set_aside:
            raise NotPlain
        project.every_label = [Label(**row._asdict()) for row in connection.execute(_LABELS, self._own)]

    def _add(self, table: Any, **values: Any) -> int:
        added: Any = self._db.execute(_ADD[table], {"project_id": self.project.id} | values).inserted_primary_key
        return int(added[0])

    def _set(self, table: Any, at: int, **values: Any) -> None:
        self._db.execute(_SET[table], {"at": at} | values)

    def answer(self, task_id: int, given: AnswerIn) -> Answer:
        project, user_id = self.project, self.user_id
        lease = self._db.execute(_OWN_LEASE, {"task": task_id, "user": user_id, "now": self._now}).first()
        if lease is None:
            raise NotPlain
        seconds = (self._now - lease.leased_at).total_seconds() if given.seconds is None else given.seconds
        values = parts_of(value_of(project, given)) | {"task_id": task_id, "version": 1, "seconds": seconds}
        self._add(Answer, **values, user_id=user_id, generated=lease.origin == Origin.GENERATED, gold=False)
        project.reserved, project.spent, project.revision = (
            project.reserved - 1,
            project.spent + 1,
            project.revision + 1,
        )
        kind = EntryKind.LABEL if values["label_id"] else EntryKind.REJECTION
        self._add(
            LedgerEntry, kind=kind, amount=1, left=project.total - project.spent, user_id=user_id, task_id=task_id
        )
        self._set(Task, task_id, state=TaskState.ANSWERED)
        self._set(Item, lease.item_id, label_id=values["label_id"])
        return Answer(**values)

    def _query(self) -> tuple[int, int, str, list[int] | None]:
        """It is full from here on. Gives its id, item, text and shortlist."""
        project, full = self.project, {"state": QueryState.FULL, "slots": 1, "taken": 1}
        ready = self._db.execute(_READY, self._own).all()
        drawn = self._db.execute(_DRAW, self._own).first() if queue.wants_draw(project, ready=bool(ready)) else None
        if drawn and drawn.queued:
            query_id = self._db.execute(_QUERY_OF, {"item": drawn.id}).scalar_one()
            self._set(Query, query_id, **full, shortlist=None)
        elif drawn:
            query_id = self._add(Query, item_id=drawn.id, strategy=UNIFORM if ready else FALLBACK, **full)
            self._set(Item, drawn.id, queued=True)
        elif ready:
            self._set(Query, query_id := ready[0].id, **full)
        else:
            raise NotPlain
        queue.count_new_query(project)
        project.revision += all(query.id == query_id for query in ready)  # the queue is empty, so wake the worker
        if drawn:
            return query_id, drawn.id, drawn.text, None
        return query_id, ready[0].item_id, ready[0].text, ready[0].shortlist if project.shortlist else None

    def lease(self) -> Leased:
        project = self.project
        if project.overlap > 1 or project.held or project.gold_share or project.unheld < 1:
            raise NotPlain
        if self._db.scalar(_IN_THE_WAY, self._own | {"user": self.user_id, "now": self._now}):
            raise NotPlain
        query_id, item_id, text, shortlist = self._query()
        times = {"leased_at": self._now, "expires_at": self._now + timedelta(seconds=project.lease_seconds)}
        about = {"query_id": query_id, "item_id": item_id, "user_id": self.user_id, "shortlist": shortlist}
        task_id = self._add(Task, state=TaskState.LEASED, slot=0, **about, **times)
        project.reserved += 1
        return Leased(task_id, query_id, times["expires_at"], shortlist, text)

    def close(self) -> None:
        self._set(Project, self.project.id, **{name: getattr(self.project, name) for name in _COUNTERS})
