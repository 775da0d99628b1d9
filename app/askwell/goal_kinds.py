"""The table of goals: what a user can ask for. The engine finds each one's rule by its kind, in engine/goals/."""

from typing import Annotated, Any, ClassVar, Literal, get_args

from pydantic import BaseModel, Discriminator, Field, Tag, TypeAdapter

from askwell.text import Input, Name

_Confidence = Annotated[float, Field(ge=0.5, le=0.999, description="How sure the promise is.")]
_Share = Annotated[float, Field(ge=0.5, le=1)]


class _Goal(Input):
    # The share of the queries that are drawn for the random sample. None leaves that to the strategy.
    sample_share: ClassVar[float | None] = None
    keeps_sampling: ClassVar[bool] = True  # now and then, once the sample is large enough for a first estimate


class ClassifierGoal(_Goal):
    """A classifier, as good as the budget allows. It is never reached by itself."""

    kind: Literal["classifier"] = "classifier"


class LabelAllGoal(_Goal):
    """Every item gets a label, from people or the model, and this share of them is the one that people would give."""

    keeps_sampling = False  # its check has a sample of its own
    kind: Literal["label_all"] = "label_all"
    accuracy: _Share = 0.95
    confidence: _Confidence = 0.95


class FindAllGoal(_Goal):
    """This share of one label's items is found."""

    sample_share = 0.0
    kind: Literal["find_all"] = "find_all"
    label: Name
    recall: _Share = 0.95
    confidence: _Confidence = 0.95


class SharesGoal(_Goal):
    """Every label's share is known to within this margin, either way."""

    sample_share = 1.0
    kind: Literal["shares"] = "shares"
    margin: float = Field(default=0.03, ge=0.001, le=0.5)
    confidence: _Confidence = 0.95


def _kind(goal: Any) -> Any:
    return goal.get("kind") if isinstance(goal, dict) else getattr(goal, "kind", None)


GoalSpec = Annotated[
    Annotated[ClassifierGoal, Tag("classifier")]
    | Annotated[LabelAllGoal, Tag("label_all")]
    | Annotated[FindAllGoal, Tag("find_all")]
    | Annotated[SharesGoal, Tag("shares")],
    Discriminator(_kind, "unknown_goal", "Its kind must be classifier, label_all, find_all or shares"),
]
GOAL_KINDS: dict[str, type[BaseModel]] = {tag.tag: goal for goal, tag in map(get_args, get_args(get_args(GoalSpec)[0]))}
GOAL_SPECS: TypeAdapter[GoalSpec] = TypeAdapter(GoalSpec)


DEFAULT_GOAL = ClassifierGoal()
