from enum import StrEnum

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell.accounts.tables import User
from askwell.db import NEVER_REUSE_IDS, Base, Created, Id


class EntryKind(StrEnum):
    BUDGET = "budget"  # changes the total; every other kind is a charge
    LABEL = "label"
    REJECTION = "rejection"
    OVERLAP = "overlap"
    GOLD = "gold"
    ADJUDICATION = "adjudication"
    SEED = "seed"
    REFUND = "refund"  # of seeds whose file was removed: a negative charge


class LedgerEntry(Base):
    """A charge, or a change of the total. Entries are only ever appended."""

    __tablename__ = "ledger"
    __table_args__ = (UniqueConstraint("import_id", "kind"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    kind: Mapped[EntryKind]
    amount: Mapped[int]
    left: Mapped[int]  # total - spent, after it
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    task_id: Mapped[int | None] = mapped_column(ForeignKey("tasks.id"), unique=True)  # so no task is charged twice
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"))
    item_id: Mapped[int | None]  # of a reviewer's ruling. Undoing that is the same charge, negative
    created_at: Mapped[Created]

    user: Mapped[User | None] = relationship(lazy="joined")
