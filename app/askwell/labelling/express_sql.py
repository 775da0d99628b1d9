"""The statements of `express.py`, built once: building one takes longer than running it."""

from typing import Any

from sqlalchemy import BigInteger, Executable, bindparam, exists, insert, select, update
from sqlalchemy.orm import aliased

from askwell.accounts.tables import Credential, User
from askwell.budget.tables import LedgerEntry
from askwell.items.tables import Item, Use
from askwell.labelling import queue
from askwell.labelling.tables import Answer, Query, QueryState, Task, TaskState
from askwell.projects.tables import Label, Membership, Project

_PROJECT = bindparam("project", type_=BigInteger)
PROJECT_OF = select(Task.project_id).where(Task.id == bindparam("task"))
ASKERS = (
    select(Credential.digest, Credential.purpose, User.id, User.admin, Membership.role, Membership.cap)
    .join_from(Credential, User)
    .outerjoin(Membership, (Membership.user_id == User.id) & (Membership.project_id == _PROJECT))
    .where(Credential.digest.in_(bindparam("digests")), User.active)
    .where(Credential.expires_at.is_(None) | (Credential.expires_at >= bindparam("now")))
)
LOCK = select(Project.__table__).where(Project.id == _PROJECT).with_for_update(key_share=True)
LABELS = select(Label.__table__).where(Label.project_id == _PROJECT).order_by(Label.position)


def _standing() -> Executable:
    task, query = aliased(Task), aliased(Query)
    lapsed = (Task.project_id == _PROJECT, Task.state == TaskState.LEASED, Task.expires_at <= bindparam("now"))
    returned = (Query.project_id == _PROJECT, Query.state == QueryState.RETURNED, queue.new_to(User.id.expression))
    undecided = query.disputed.is_(None) & (Item.use == Use.POOL) & Item.ruled.is_(None)
    plain = (task.expires_at > bindparam("now")) & (task.query_id.is_(None) | undecided)
    found = select(
        User.id.label("user_id"),
        (exists().where(*lapsed) | exists().where(*returned)).label("blocked"),
        *(task.id, task.leased_at, task.item_id, task.query_id, query.slots, Item.origin, plain.label("plain")),
    )
    own = (task.user_id == User.id) & (task.project_id == _PROJECT) & (task.state == TaskState.LEASED)
    found = found.select_from(User).outerjoin(task, own).outerjoin(query, query.id == task.query_id)
    return found.outerjoin(Item, Item.id == task.item_id).where(User.id.in_(bindparam("users")))


STANDING = _standing()
_QUERIES = (
    select(Query.id, Query.item_id, Query.state, Query.slots, Query.taken, Query.shortlist, Item.text)
    .join(Item)
    .where(Query.project_id == _PROJECT)
    .order_by(Query.rank, Query.id)
)
READY = _QUERIES.where(Query.state == QueryState.READY).limit(bindparam("count"))
STARTED = _QUERIES.where(Query.state == QueryState.STARTED, queue.new_to(bindparam("user"))).limit(1)
HOLDERS = select(Task.user_id, Task.slot).where(Task.query_id == bindparam("query"))
DRAW = queue.NEXT_DRAW.with_only_columns(Item.id, Item.text, Item.queued)
QUERY_OF = select(Query.id).where(Query.item_id == bindparam("item"))


def _setting(table: Any) -> Executable:
    return update(table.__table__).where(table.id == bindparam("at"))


ADD = {table: insert(table.__table__) for table in (Answer, LedgerEntry, Query, Task)}  # type: ignore[arg-type]
SET = {table: _setting(table) for table in (Item, Project, Query, Task)}
SET_VERDICT = _setting(Query)  # apart, as all rows of a statement must name the same columns
ADD_QUERY, ADD_TASKS = ADD[Query].returning(Query.id), ADD[Task].returning(Task.user_id, Task.id)
