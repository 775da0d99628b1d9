from enum import StrEnum
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell.accounts.tables import User
from askwell.db import NEVER_REUSE_IDS, Base, Counter, Created, Id
from askwell.kinds import Kind
from askwell.parameters import Parameters
from askwell.strategies import MAX_EMPTY_BATCHES, STRATEGIES, Route


class Label(Base):
    __tablename__ = "labels"
    __table_args__ = (UniqueConstraint("project_id", "folded"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    folded: Mapped[str]
    description: Mapped[str]
    position: Mapped[int]


class Project(Base):
    __tablename__ = "projects"
    __table_args__ = (
        CheckConstraint("spent + reserved <= total", name="within_budget"),
        CheckConstraint("spent >= 0 AND reserved >= 0 AND held >= 0", name="counters_not_negative"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    name: Mapped[str]
    kind: Mapped[Kind]
    guidelines: Mapped[str]
    created_at: Mapped[Created]

    strategy: Mapped[str]
    encoder: Mapped[str]
    generator: Mapped[str]
    classifier: Mapped[str]
    left_out: Mapped[list[Any]]  # columns of a table
    generated_share: Mapped[float]
    generated_only: Mapped[bool]
    fallback: Mapped[bool | None]  # None follows the strategy
    charge_seed: Mapped[bool]
    overlap: Mapped[int]
    lease_seconds: Mapped[int]
    parameters: Mapped[dict[str, Any]]
    random_seed: Mapped[int]

    total: Mapped[Counter]
    spent: Mapped[Counter]
    reserved: Mapped[Counter]  # live leases
    held: Mapped[Counter]  # free slots of queries that someone has started

    revision: Mapped[Counter]
    refilled_revision: Mapped[Counter]
    item_count: Mapped[Counter]  # imported and published
    empty_batches: Mapped[Counter]

    labels: Mapped[list[Label]] = relationship(order_by=Label.position)

    @property
    def remaining(self) -> int:
        return self.total - self.spent - self.reserved

    @property
    def unheld(self) -> int:
        """What new queries may use."""
        return self.remaining - self.held

    @property
    def real_route(self) -> Route | None:
        return STRATEGIES[self.strategy].real

    @property
    def generated_route(self) -> Route | None:
        return STRATEGIES[self.strategy].generated

    @property
    def trained_generator(self) -> str | None:
        return self.generated_route.trained if self.generated_route else None

    @property
    def methods(self) -> Parameters:
        return Parameters(**self.parameters)

    @property
    def falls_back(self) -> bool:
        return self.generated_route is None if self.fallback is None else self.fallback

    @property
    def exhausted(self) -> bool:
        return self.generated_route is not None and self.empty_batches >= MAX_EMPTY_BATCHES


class Role(StrEnum):
    ANNOTATOR = "annotator"
    RESEARCHER = "researcher"


class Membership(Base):
    __tablename__ = "memberships"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True, index=True)
    role: Mapped[Role]
    cap: Mapped[int | None]  # the most answers that this person may give

    user: Mapped[User] = relationship()
