from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from askwell.db import NEVER_REUSE_IDS, Base, Counter, Created, Id
from askwell.jobs.kinds import JobKind


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


class Job(Base):
    """A request for work. The worker finds these rows and hands them to DBOS."""

    __tablename__ = "jobs"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    kind: Mapped[JobKind]
    state: Mapped[JobState] = mapped_column(index=True)
    urgent: Mapped[bool] = mapped_column(default=False)  # goes before the rest of its lane
    params: Mapped[dict[str, Any]] = mapped_column(default=dict)
    result: Mapped[dict[str, Any]] = mapped_column(default=dict)
    runs: Mapped[Counter]
    failures: Mapped[Counter]  # in a row
    kills: Mapped[Counter]  # how often this run was cut short by its worker's end
    error_code: Mapped[str | None]
    error: Mapped[str | None]
    retry_at: Mapped[datetime | None]
    updated_at: Mapped[Created]


class Worker(Base):
    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    lanes: Mapped[list[Any]]
    device: Mapped[str | None]  # known once it has loaded a model
    seen_at: Mapped[datetime]

    @property
    def fell_back(self) -> bool:
        """Whether it uses the CPU because its GPU failed. The reason then follows the device's name, in brackets."""
        return (self.device or "").startswith("cpu (")
