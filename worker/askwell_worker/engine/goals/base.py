"""What every goal has, and what it does unless it says otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from askwell_worker.engine.arrays import Labels
from askwell_worker.engine.classifiers import Classifier
from askwell_worker.engine.goals.check import Check
from askwell_worker.engine.state import LearningState
from askwell_worker.engine.view import Pick


@dataclass(frozen=True)
class Progress:
    reached: bool = False
    estimate: float | None = None  # of what the goal is about: an accuracy, a recall or a margin
    bound: float | None = None  # what can be claimed so far, at the goal's confidence
    answers_needed: int | None = None  # a forecast, in items
    undecided: int = 0  # skipped or disputed items that are all that stands in the way. Nothing new is asked then
    checks: tuple[Check, ...] = ()  # to be stored, and given to the next review
    checking: Sequence[int] = ()  # the items that a check asks about next, in place of the goal's own choice
    details: dict[str, Any] = field(default_factory=dict)  # JSON, for the report

    @property
    def asks(self) -> bool:
        return not self.reached and not self.undecided


class Goal:
    uses_classifier = True

    def __init__(self, spec: Any) -> None:
        self.spec = spec

    def review(self, state: LearningState, checks: Sequence[Check], count: int) -> Progress:
        """`checks` are those of the last review, and `count` is how many queries are wanted."""
        return Progress()

    def choose(
        self, state: LearningState, classifier: Classifier | None, checks: Sequence[Check], count: int
    ) -> list[Pick | int]:
        """The next queries while no check is under way."""
        return state.next_queries(classifier, count)

    def promised_labels(self, checks: Sequence[Check], classes: Labels) -> dict[int, tuple[frozenset[int], float]]:
        """By item id, the model's labels that the guarantee is about, with their confidences."""
        return {}

    def outcome(self, state: LearningState, progress: Progress, truth: Labels) -> dict[str, Any]:
        """For a simulation, which knows every item's labels by id: `achieved`, and whatever else the goal gives."""
        return {"achieved": None}
