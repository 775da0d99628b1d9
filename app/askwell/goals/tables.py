from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from askwell.db import NEVER_REUSE_IDS, Base, Created, Id


class GoalCheck(Base):
    """An engine.goals.check.Check. It cannot be made again, so it is here and not among the artifacts."""

    __tablename__ = "goal_checks"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    promise: Mapped[str]  # see `promise_of`. Going back to an earlier goal resumes its checks, so it draws no new luck
    content: Mapped[bytes] = mapped_column(deferred=True)  # safetensors


class GoalStatus(Base):
    """The worker's last review of a project's goal."""

    __tablename__ = "goal_statuses"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    promise: Mapped[str]
    imports: Mapped[list[Any]]  # the ids of those that it is about
    item_count: Mapped[int]  # undoing a match adds an item without an import
    estimate: Mapped[float | None]
    bound: Mapped[float | None]
    items_needed: Mapped[int | None]
    undecided: Mapped[int]
    details: Mapped[dict[str, Any]]
    history: Mapped[list[Any]]  # of [items decided, estimate, bound, items found]
    updated_at: Mapped[Created]
