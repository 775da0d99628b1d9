from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell.accounts.tables import User
from askwell.db import NEVER_REUSE_IDS, Base, Created, Id


class Change(Base):
    """The audit trail. Only ever appended, but for a project that is deleted."""

    __tablename__ = "changes"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"), index=True)  # None for an account
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # None for a command
    action: Mapped[str]
    details: Mapped[dict[str, Any]]
    created_at: Mapped[Created]

    user: Mapped[User | None] = relationship(lazy="joined")
