from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell.accounts.tables import User
from askwell.db import NEVER_REUSE_IDS, Base, Created, Id
from askwell.items.tables import Item
from askwell.projects.label_sets import LabelSet, LabelSetType


class Flag(Base):
    __tablename__ = "flags"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id", ondelete="CASCADE"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    comment: Mapped[str]
    created_at: Mapped[Created]
    resolved_at: Mapped[datetime | None]

    user: Mapped[User] = relationship()
    item: Mapped[Item] = relationship()


class BulkAction(Base):
    """Items that were queued or labelled together. It is kept until it is undone."""

    __tablename__ = "bulk_actions"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    queued_ids: Mapped[list[Any]] = mapped_column(default=list)  # of items
    ruling_ids: Mapped[list[Any]] = mapped_column(default=list)
    created_at: Mapped[Created]


class Verdict(Base):
    """What a reviewer found a likely error to be. The estimate of those that remain learns from these."""

    __tablename__ = "verdicts"

    ruling_id: Mapped[int] = mapped_column(
        ForeignKey("rulings.id", ondelete="CASCADE"), primary_key=True, autoincrement=False
    )
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    old_label: Mapped[bool]  # it was a file's label that came in to be checked, and not the item's own
    label_ids: Mapped[LabelSet] = mapped_column(LabelSetType)  # that were in doubt
    model_label_ids: Mapped[LabelSet] = mapped_column(LabelSetType)
    label_probability: Mapped[float]  # that the model gave those in doubt
    wrong: Mapped[bool]
