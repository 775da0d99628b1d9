from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell.db import NEVER_REUSE_IDS, Base, Counter, Created, Id
from askwell.endpoint.failures import Failure
from askwell.projects.label_sets import OptionalLabels
from askwell.suggestions.tables import SuggestionSource


class EditedPrompt(Base):
    """A project with no such row uses the default template."""

    __tablename__ = "endpoint_prompts"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    template: Mapped[str | None]  # None follows the default
    examples: Mapped[int]


class RunState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Run(Base):
    """The endpoint labelling some items with one prompt. A trial has no source: its replies are only looked at."""

    __tablename__ = "endpoint_runs"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    source_id: Mapped[int | None] = mapped_column(ForeignKey("suggestion_sources.id", ondelete="CASCADE"))
    host: Mapped[str]  # where the admin who started it was told that the texts go
    prompt: Mapped[dict[str, Any]]  # a prompts.Prompt
    limit: Mapped[int]
    total: Mapped[int | None]  # how many items the worker has chosen, once it has
    state: Mapped[RunState] = mapped_column(default=RunState.RUNNING)
    labelled: Mapped[Counter]
    failures: Mapped[dict[str, Any]] = mapped_column(default=dict)  # by cause: its count, and the first one's detail
    prompt_tokens: Mapped[Counter]
    completion_tokens: Mapped[Counter]
    refused_parameters: Mapped[list[Any]] = mapped_column(default=list)  # which its requests now leave out
    stalls: Mapped[Counter]  # slices in a row in which the server gave no reply
    waiting_for: Mapped[str | None]  # why it pauses
    error: Mapped[str | None]
    published_at: Mapped[Created]  # when its replies last became suggestions
    created_at: Mapped[Created]
    ended_at: Mapped[datetime | None]

    source: Mapped[SuggestionSource | None] = relationship()

    @property
    def is_trial(self) -> bool:
        return self.source_id is None

    @property
    def failed(self) -> int:
        return sum(failure["count"] for failure in self.failures.values())


class CallState(StrEnum):
    WAITING = "waiting"
    LABELLED = "labelled"
    FAILED = "failed"


class Call(Base):
    """An item of a run, with its reply once that has arrived. The row goes when the reply becomes a suggestion."""

    __tablename__ = "endpoint_calls"
    __table_args__ = (Index(None, "run_id", "state", "attempts", "position"), {"sqlite_with_rowid": False})

    run_id: Mapped[int] = mapped_column(ForeignKey("endpoint_runs.id", ondelete="CASCADE"), primary_key=True)
    position: Mapped[int] = mapped_column(primary_key=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id", ondelete="CASCADE"), index=True)
    state: Mapped[CallState]
    attempts: Mapped[int]  # that failed, and may have failed because of the item
    label_ids: Mapped[OptionalLabels]
    confidence: Mapped[float | None]
    failure: Mapped[Failure | None]
    reply: Mapped[str | None]  # the start of what the model or the server said, without the key
