"""What the worker has found out about a project's model and labels. It can all be worked out again."""

from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from askwell.db import Base, Created


class Assessment(Base):
    __tablename__ = "assessments"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    revision: Mapped[int]
    report: Mapped[dict[str, Any]]  # of engine.assessment.Assessor
    updated_at: Mapped[Created]


class Finding(Base):
    """About a labelled item, from a model that was trained without it."""

    __tablename__ = "findings"
    __table_args__ = (Index(None, "project_id", "rank"), {"sqlite_with_rowid": False})

    item_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    label_id: Mapped[int]  # that it had then
    chance: Mapped[float]  # of that label
    likeliest: Mapped[list[Any]]  # label ids, best first
    rank: Mapped[int | None]  # among the likely errors, from 1
    probability: Mapped[float | None]  # with which it came into the uniform sample, if it is in it
