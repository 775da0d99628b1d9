from collections.abc import Sequence
from enum import StrEnum
from functools import cached_property
from typing import Any

from sqlalchemy import CheckConstraint, ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell import random_sample
from askwell.accounts.tables import User
from askwell.db import NEVER_REUSE_IDS, Base, Counter, Created, Id
from askwell.goal_kinds import DEFAULT_GOAL, GOAL_SPECS, GoalSpec
from askwell.kinds import Kind
from askwell.parameters import Parameters
from askwell.projects.label_sets import LabelSet, only_label
from askwell.strategies import MAX_EMPTY_BATCHES, STRATEGIES, Pipeline

MIN_LABELS = 2  # before anyone is asked


class Label(Base):
    __tablename__ = "labels"
    __table_args__ = (UniqueConstraint("project_id", "folded"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    folded: Mapped[str | None]  # None once it is merged or deleted, so that its name is free again
    description: Mapped[str]
    position: Mapped[int]
    key: Mapped[str | None]  # chosen for it; without one it gets a free digit
    merged_into: Mapped[int | None]  # the id of a label that is in use. The row stays, as answers name it
    deleted: Mapped[bool] = mapped_column(default=False)  # the row stays, as shortlists and old models name it


class LabelIndex:
    """A project's labels, with the ways to look one up. Each is worked out when first needed."""

    def __init__(self, every_label: Sequence[Label]) -> None:
        self._every_label = every_label

    @cached_property
    def in_use(self) -> list[Label]:
        return [label for label in self._every_label if label.merged_into is None and not label.deleted]

    @cached_property
    def by_folded_name(self) -> dict[str | None, Label]:
        return {label.folded: label for label in self.in_use}

    @cached_property
    def merged_into(self) -> dict[int, int]:
        return {label.id: label.merged_into for label in self._every_label if label.merged_into}

    @cached_property
    def names(self) -> dict[int, str]:
        """Names by any id that an answer or a model may hold: a merged label has the name of the one it went into."""
        own = {label.id: label.name for label in self._every_label}
        return {label_id: own[self.merged_into.get(label_id, label_id)] for label_id in own}

    @cached_property
    def oldest_ids(self) -> dict[int, int]:
        """For each label in use, the lowest id of it and those merged into it. Whoever knew one of them knows it."""
        oldest = {label.id: label.id for label in self.in_use}
        for gone_id, kept_id in self.merged_into.items():
            if kept_id in oldest:
                oldest[kept_id] = min(oldest[kept_id], gone_id)
        return oldest

    @cached_property
    def positions(self) -> dict[int, int]:
        return {label.id: label.position for label in self._every_label}

    @cached_property
    def newest_id(self) -> int:
        return max((label.id for label in self.in_use), default=0)

    def names_of(self, label_ids: LabelSet) -> list[str]:
        in_use = {self.merged_into.get(label_id, label_id) for label_id in label_ids}
        return [self.names[label_id] for label_id in sorted(in_use, key=self.positions.__getitem__)]


class ProjectState(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    ARCHIVED = "archived"
    DELETED = "deleted"  # nobody sees it, and the worker clears all but this row away


class GoalState(StrEnum):
    OPEN = "open"
    UNDECIDED = "undecided"  # only skipped or disputed items stand in its way, so nothing new is asked
    REACHED = "reached"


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
    owner_id: Mapped[int | None]  # the researcher who created it. None if an admin or a command did

    strategy: Mapped[str]
    encoder: Mapped[str]
    generator: Mapped[str]
    classifier: Mapped[str]
    left_out: Mapped[list[Any]]  # columns of a table
    shown_columns: Mapped[list[Any]] = mapped_column(server_default="[]")  # beside a text
    highlights: Mapped[list[Any]] = mapped_column(server_default="[]")
    generated_share: Mapped[float]
    generated_only: Mapped[bool]
    while_training: Mapped[str] = mapped_column(server_default="wait")
    stand_in: Mapped[str | None]  # the strategy that asks until the first generator is trained
    multiple: Mapped[bool] = mapped_column(server_default=false())  # an item can have several labels, or none
    fallback: Mapped[bool | None]  # None follows the strategy
    charge_seed: Mapped[bool]
    overlap: Mapped[int]
    overlap_share: Mapped[float]
    gold_share: Mapped[float]
    evaluation_share: Mapped[float | None]  # None follows the strategy and the test file
    fast_seconds: Mapped[float]
    shortlist: Mapped[bool]
    show_suggestions: Mapped[bool] = mapped_column(server_default=false())
    use_endpoint: Mapped[bool] = mapped_column(server_default=false())  # an admin agrees that its texts are sent there
    approve_generated: Mapped[bool]
    price: Mapped[float | None]
    currency: Mapped[str]
    focus_label_id: Mapped[int | None]
    stored_goal: Mapped[dict[str, Any] | None]  # None is a classifier
    goal_state: Mapped[GoalState] = mapped_column(default=GoalState.OPEN, server_default=GoalState.OPEN)
    state: Mapped[ProjectState] = mapped_column(default=ProjectState.ACTIVE)
    set_aside: Mapped[list[Any]] = mapped_column(default=list)  # ids of people whose answers do not count
    lease_seconds: Mapped[int]
    parameters: Mapped[dict[str, Any]]
    random_seed: Mapped[int]

    total: Mapped[Counter]
    spent: Mapped[Counter]
    reserved: Mapped[Counter]  # live leases
    held: Mapped[Counter]  # free slots of queries that someone has started
    disputed: Mapped[Counter]  # items that wait for adjudication, each of which will need a unit
    unfinished: Mapped[Counter]  # started queries of several slots that lack an answer, so may end in a dispute
    has_disagreed: Mapped[bool] = mapped_column(default=False)  # two people have answered one item differently

    chosen: Mapped[Counter]  # queries that were started while a uniform sample was wanted,
    drawn: Mapped[Counter]  # and those of them that were drawn at random
    tested: Mapped[bool] = mapped_column(default=False)  # it has a test file
    revision: Mapped[Counter]
    refilled_revision: Mapped[Counter]
    labels_revision: Mapped[Counter]  # rises whenever a label is added, changed, merged or deleted
    suggestions_revision: Mapped[int] = mapped_column(default=0, server_default="0")  # likewise, for suggestions
    item_count: Mapped[Counter]  # imported and published
    empty_batches: Mapped[Counter]

    every_label: Mapped[list[Label]] = relationship(order_by=Label.position)

    @property
    def budget(self) -> int:
        """The total, under its name as a setting."""
        return self.total

    @property
    def label_index(self) -> LabelIndex:
        """A new one, as a session may change the labels. A unit of work does not, and shares one between requests."""
        return vars(self).get("shared_label_index") or LabelIndex(self.every_label)

    @property
    def labels(self) -> list[Label]:
        return self.label_index.in_use

    @property
    def needs_labels(self) -> bool:
        """It began with none, and has too few to ask about or to learn."""
        return len(self.labels) < MIN_LABELS

    @property
    def label_names(self) -> dict[int, str]:
        return self.label_index.names

    def label_name(self, label_ids: LabelSet | None) -> str | None:
        """The item's one label. A project of several labels an item has only `names_of`."""
        label_id = None if self.multiple else only_label(label_ids)
        return None if label_id is None else self.label_names[label_id]

    def names_of(self, label_ids: LabelSet | None) -> list[str] | None:
        """In the project's order. None stays None: a rejection, or an item that is not labelled."""
        return None if label_ids is None else self.label_index.names_of(label_ids)

    @property
    def focus_label(self) -> str | None:
        return self.label_names[self.focus_label_id] if self.focus_label_id else None

    @property
    def goal(self) -> GoalSpec:
        """The label of `find_all` is the focus label, so it follows renaming and merging."""
        if self.stored_goal is None:
            return DEFAULT_GOAL
        searched = {"label": self.focus_label} if self.stored_goal["kind"] == "find_all" else {}
        return GOAL_SPECS.validate_python(self.stored_goal | searched)

    @property
    def uniform_share(self) -> float:
        """The share of queries that are drawn at random, so that the model can be measured."""
        if self.evaluation_share is None:
            goal = self.goal
            needless = self.tested and goal.sample_share is None
            return (
                0.0 if needless else random_sample.default_share(STRATEGIES[self.strategy], self.generated_share, goal)
            )
        return self.evaluation_share

    @property
    def ended(self) -> bool:
        """The budget has no room for another query, and none is open."""
        return self.reserved == self.held == 0 and not self.can_start

    @property
    def offers_labelling(self) -> bool:
        is_done = self.spent >= self.total or self.ended or self.goal_state == GoalState.REACHED
        return self.state == ProjectState.ACTIVE and not self.needs_labels and not is_done

    @property
    def remaining(self) -> int:
        return self.total - self.spent - self.reserved

    @property
    def cost(self) -> float | None:
        """The price of all that is spent, at today's rate."""
        return None if self.price is None else round(self.price * self.spent, 9)

    @property
    def unheld(self) -> int:
        """The units that nothing has a claim on. Disputes come first, then started queries, then possible disputes."""
        return self._unheld_with(self.unfinished)

    def _unheld_with(self, unfinished: int) -> int:
        return self.remaining - self.disputed - self.held - self.held_for_possible(unfinished)

    def held_for_possible(self, unfinished: int) -> int:
        """A unit is held for the dispute that each unfinished query may end in, so that all can be adjudicated.

        Holding the last one can leave a whole query's units unspent. That is worth it once people have disagreed,
        unless those units are over a tenth of the budget.
        """
        holds_last = self.has_disagreed and 10 * self.overlap <= self.total
        return unfinished if holds_last else max(0, unfinished - 1)

    def has_room(self, answers: int, *, may_be_disputed: bool) -> bool:
        """Whether so many more answers to one query can be paid for, and the dispute that they may end in."""
        return self._unheld_with(self.unfinished + may_be_disputed) >= answers

    def can_ask_again(self, items: int) -> bool:
        """Whether one more answer to each of so many finished items can be paid for, and their disputes."""
        return self._unheld_with(self.unfinished + items) >= items

    @property
    def least_slots(self) -> int:
        return self.overlap if self.overlap_share == 1 else 1

    @property
    def can_start(self) -> bool:
        return self.can_start_beside(self.unfinished)

    def can_start_beside(self, unfinished: int) -> bool:
        """Whether a new query could be paid for, if so many others were unfinished."""
        return self._unheld_with(unfinished + (self.least_slots > 1)) >= self.least_slots

    @property
    def strategy_in_use(self) -> str:
        return self.stand_in or self.strategy

    @property
    def real_pipeline(self) -> Pipeline | None:
        return STRATEGIES[self.strategy_in_use].real

    @property
    def generated_pipeline(self) -> Pipeline | None:
        return STRATEGIES[self.strategy_in_use].generated

    @property
    def blind(self) -> bool:
        """Whether its tasks include gold checks or generated sentences, which annotators must not be able to spot."""
        return self.gold_share > 0 or self.generated_pipeline is not None

    @property
    def trained_generator(self) -> str | None:
        """The kind that the chosen strategy trains, also while another strategy stands in."""
        pipeline = STRATEGIES[self.strategy].generated
        return pipeline.trained if pipeline else None

    @property
    def language_model(self) -> str | None:
        """The generator's name, while a pretrained one writes the sentences."""
        return self.generator if self.generated_pipeline and not self.generated_pipeline.trained else None

    @property
    def parsed_parameters(self) -> Parameters:
        return Parameters(**self.parameters)

    @property
    def falls_back(self) -> bool:
        return self.generated_pipeline is None if self.fallback is None else self.fallback

    @property
    def exhausted(self) -> bool:
        return self.generated_pipeline is not None and self.empty_batches >= MAX_EMPTY_BATCHES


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
