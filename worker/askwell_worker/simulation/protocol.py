"""Everything that decides which questions a simulated run asks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from askwell import random_sample
from askwell.errors import Invalid
from askwell.goal_kinds import GOAL_KINDS, ClassifierGoal, GoalSpec
from askwell.parameters import Parameters, parse_assignments
from askwell.strategies import Strategy
from askwell.text import ModelName, Name, validated


class SimulationParameters(Parameters):
    """What `--set` takes."""

    generator: ModelName
    generated_share: Annotated[float, Field(ge=0, le=1)] = 0.5
    focus_label: Name | None = None
    evaluation_share: Annotated[float, Field(ge=0, le=1)] = random_sample.DEFAULT_SHARE
    clusters: Annotated[int | None, Field(ge=1, le=20_000)] = None
    filters: Literal["askwell", "paper"] = "askwell"
    reject_below: Annotated[float, Field(ge=0, le=1)] = 0.7


@dataclass(frozen=True)
class Protocol:
    parameters: SimulationParameters
    encoder: str
    labeller: str | None
    budget: int
    seed_size: int
    batch_size: int
    random_seed: int
    goal: GoalSpec = field(default_factory=ClassifierGoal)

    @classmethod
    def of(cls, assignments: Sequence[str], *, generator: str, goal: str = "classifier", **given: Any) -> Self:
        if given["seed_size"] > given["budget"]:
            raise Invalid("invalid", "The seed is charged to the budget, so --seed-size cannot be more than --budget.")
        if goal not in GOAL_KINDS:
            raise Invalid("unknown_goal", f"There is no goal {goal!r}. Choose among {', '.join(GOAL_KINDS)}.")
        values = {"generator": generator} | parse_assignments(assignments)
        of_goal = {name: values.pop(name) for name in GOAL_KINDS[goal].model_fields if name in values}
        if stray := values.keys() & {name for kind in GOAL_KINDS.values() for name in kind.model_fields}:
            raise Invalid("invalid", f"{min(stray)} is no setting of the goal {goal}. Name its goal with --goal.")
        if "label" in of_goal:
            values["focus_label"] = of_goal["label"]
        spec: Any = validated(GOAL_KINDS[goal], of_goal)
        return cls(validated(SimulationParameters, values), goal=spec, **given)

    @property
    def has_goal(self) -> bool:
        """Whether a run can end before its budget does. The whole file is then the pool."""
        return not isinstance(self.goal, ClassifierGoal)

    @property
    def sets_evaluation_share(self) -> bool:
        return "evaluation_share" in self.parameters.model_fields_set

    def evaluation_share(self, strategy: Strategy) -> float:
        """Unless the share is set, it is that of a project with no test file."""
        if self.sets_evaluation_share:
            return self.parameters.evaluation_share
        return random_sample.default_share(strategy, self.parameters.generated_share, self.goal)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"parameters": self.parameters.model_dump(), "goal": self.goal.model_dump()}
