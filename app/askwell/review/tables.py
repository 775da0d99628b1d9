from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell.accounts.tables import User
from askwell.db import NEVER_REUSE_IDS, Base, Created, Id
from askwell.items.tables import Item


class RulingKind(StrEnum):
    CORRECTION = "correction"  # of a label or a rejection: free
    ADJUDICATION = "adjudication"
    LABEL = "label"  # of an item that had no answer


class Ruling(Base):
    """A reviewer's label for an item. Only ever appended, and the newest stands."""

    __tablename__ = "rulings"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    kind: Mapped[RulingKind]
    before_id: Mapped[int | None]
    label_id: Mapped[int | None]  # None rejects it
    created_at: Mapped[Created]

    user: Mapped[User] = relationship()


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
