from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell.db import NEVER_REUSE_IDS, Base, Counter, Created, Id


class Space(Base):
    """One version of a project's vectors. The newest is the one in use."""

    __tablename__ = "spaces"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    encoder: Mapped[str]
    embedded: Mapped[Counter]  # imported items
    fitted_on: Mapped[int | None]  # how many pool and seed items there were when its encoder was learnt
    created_at: Mapped[Created]


class ModelVersion(Base):
    __tablename__ = "model_versions"
    __table_args__ = (UniqueConstraint("project_id", "version"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    version: Mapped[int]
    kind: Mapped[str]
    space_id: Mapped[int] = mapped_column(ForeignKey("spaces.id"))
    revision: Mapped[int]
    trained_on: Mapped[int]
    fingerprint: Mapped[str]  # of what it was trained and scored on; also names its file
    label_ids: Mapped[list[Any]]  # its classes, in order
    settings: Mapped[dict[str, Any]]
    scores: Mapped[dict[str, Any]]
    created_at: Mapped[Created]

    space: Mapped[Space] = relationship()
