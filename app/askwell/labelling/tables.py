from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell.accounts.tables import User
from askwell.db import NEVER_REUSE_IDS, Base, Counter, Created, Id, partial_index
from askwell.items.tables import Item
from askwell.projects.label_sets import OptionalLabels


class QueryState(StrEnum):
    UNAPPROVED = "unapproved"  # a generated sentence that waits for an insider
    CANDIDATE = "candidate"  # a generated sentence in stock
    READY = "ready"  # never leased, so the worker may replace it
    STARTED = "started"  # some slots are taken and some are free
    FULL = "full"
    RETURNED = "returned"  # skipped or expired, with no slot taken
    WITHDRAWN = "withdrawn"  # must not be asked any more


FIRST = -1  # the rank of a query that a reviewer has sent to the queue
UNASKED = (QueryState.CANDIDATE, QueryState.READY)
OPEN = (QueryState.STARTED, QueryState.RETURNED, QueryState.READY)  # in the order in which they are served


class Query(Base):
    __tablename__ = "queries"
    __table_args__ = (
        Index(None, "project_id", "state", "rank", "id"),
        Index(None, "project_id", "id"),
        CheckConstraint("taken BETWEEN 0 AND slots", name="within_slots"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), unique=True)
    state: Mapped[QueryState]
    rank: Mapped[Counter]
    slots: Mapped[int] = mapped_column(default=1)
    taken: Mapped[Counter]  # slots that are leased or answered
    answered: Mapped[Counter]
    extra_slots: Mapped[int] = mapped_column(default=0, server_default="0")  # that a reviewer added by asking again
    shortlist: Mapped[list[Any] | None]  # ids of the labels that the model thought likeliest
    created_at: Mapped[Created]

    strategy: Mapped[str]
    selector: Mapped[str | None]  # differs from the strategy's own until that has the labels it needs
    generator: Mapped[str | None]
    space_id: Mapped[int | None] = mapped_column(ForeignKey("spaces.id"))
    model_version: Mapped[int | None]  # its number, as old versions are pruned
    training_id: Mapped[int | None] = mapped_column(ForeignKey("trainings.id"))  # of the generator that wrote it
    walk: Mapped[str | None]
    point: Mapped[bytes | None] = mapped_column(deferred=True)  # little-endian float32
    basis: Mapped[list[Any]] = mapped_column(default=list)  # ids of the items behind the point or in the prompt
    between: Mapped[list[Any]] = mapped_column(default=list)  # ids of the labels whose centroids the point is between

    item: Mapped[Item] = relationship()


# The queries that `Project.unfinished` counts.
UNFINISHED = Query.state.in_([QueryState.STARTED, QueryState.FULL]) & (Query.slots > 1) & (Query.answered < Query.slots)


class TaskState(StrEnum):
    LEASED = "leased"
    ANSWERED = "answered"
    SKIPPED = "skipped"
    EXPIRED = "expired"


class Task(Base):
    """A person has one task for a query, however often it is leased to them. A gold check has no query."""

    __tablename__ = "tasks"
    __table_args__ = (
        UniqueConstraint("query_id", "user_id"),
        UniqueConstraint("query_id", "slot"),
        partial_index("uq_tasks_one_lease", "project_id", "user_id", where="state = 'leased'", unique=True),
        Index(None, "project_id", "state", "user_id"),
        Index(None, "item_id", "user_id"),
        Index(None, "project_id", "user_id", "leased_at"),
        partial_index(
            "ix_tasks_suggested",
            *("project_id", "state"),
            where="suggestion IS NOT NULL OR withheld_suggestion IS NOT NULL",
        ),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    query_id: Mapped[int | None] = mapped_column(ForeignKey("queries.id"))
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"))
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    state: Mapped[TaskState]
    slot: Mapped[int | None]  # None once skipped or expired
    leased_at: Mapped[datetime]
    expires_at: Mapped[datetime]

    shortlist: Mapped[list[Any] | None]  # as it was shown
    suggestion: Mapped[OptionalLabels]  # a machine's, as it was shown
    withheld_suggestion: Mapped[OptionalLabels]  # one that only chance kept from being shown, to compare with

    query: Mapped[Query | None] = relationship()
    item: Mapped[Item] = relationship()
    answer: Mapped["Answer | None"] = relationship()


class Answer(Base):
    """The current answer to a task."""

    __tablename__ = "answers"
    __table_args__ = (
        Index("ix_answers_tallies", "project_id", "generated", "user_id", "gold", "label_ids", "seconds"),
        partial_index("ix_answers_proposals", "project_id", "proposal", where="proposal IS NOT NULL"),
    )

    task_id: Mapped[int] = mapped_column(ForeignKey("tasks.id"), primary_key=True)
    value: Mapped[dict[str, Any]]  # {"labels": [ids]} or {"rejected": true, "reason": ...}. Also a "proposal"
    version: Mapped[int]
    seconds: Mapped[float]  # for the first version
    newest_label_id: Mapped[int | None]  # of the labels that the person could choose from. None if none came later
    created_at: Mapped[Created]
    updated_at: Mapped[Created]

    # The rest follows from the value and the task. It is here so that a dashboard can count from one index.
    project_id: Mapped[int]
    user_id: Mapped[int]
    label_ids: Mapped[OptionalLabels]  # None is a rejection. These are in use: the value may name a merged label
    generated: Mapped[bool]
    gold: Mapped[bool]
    proposal: Mapped[str | None]  # folded, until an admin accepts or dismisses it


class EarlierAnswer(Base):
    __tablename__ = "earlier_answers"

    task_id: Mapped[int] = mapped_column(ForeignKey("answers.task_id"), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    value: Mapped[dict[str, Any]]
    created_at: Mapped[datetime]


class RulingKind(StrEnum):
    CORRECTION = "correction"  # of a label or a rejection: free
    ADJUDICATION = "adjudication"
    LABEL = "label"  # of an item that had no answer


class Ruling(Base):
    """A reviewer's label for an item. The newest stands. Only undoing it deletes one."""

    __tablename__ = "rulings"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    kind: Mapped[RulingKind]
    newest_import_id: Mapped[int]  # of the project's finished imports at the time, to tell which files came later
    newest_label_id: Mapped[int | None]  # as for an answer
    label_ids_before: Mapped[OptionalLabels]
    label_ids: Mapped[OptionalLabels]  # None rejects the item
    created_at: Mapped[Created]

    user: Mapped[User] = relationship()
