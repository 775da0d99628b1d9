"""A project's settings, as the API and the forms take and show them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, AliasPath, BaseModel, Field

from askwell.kinds import Kind
from askwell.parameters import Parameters
from askwell.projects.keys import KEYS
from askwell.projects.tables import ProjectState, Role
from askwell.strategies import STRATEGIES
from askwell.text import Input, ModelName, Name, Note, Text, fold

MAX_LABELS = 1000


def _usable_key(key: str) -> str:
    if (key := key.strip().lower()) not in ("", *KEYS):
        raise ValueError("Must be a digit, or a letter from a to z other than b, f, n, r, s and x")
    return key


Key = Annotated[Annotated[str, AfterValidator(_usable_key)] | None, Field(description="Empty takes a free digit.")]


class LabelIn(Input):
    name: Name
    description: Note | None = None
    key: Key = None


class LabelPatch(Input):
    name: Name | None = None
    description: Note | None = None
    key: Key = None


class MergeIn(Input):
    into: Annotated[Name, Field(description="The name of the label that stays.")]


def _known_strategy(name: str) -> str:
    if name not in STRATEGIES:
        raise ValueError(f"Must be one of {', '.join(STRATEGIES)}")
    return name


def _distinct_labels(labels: list[LabelIn]) -> list[LabelIn]:
    if not 2 <= len(labels) <= MAX_LABELS:
        raise ValueError(f"A project needs at least two labels, and may have {MAX_LABELS:,}")
    seen = set()
    for label in labels:
        if fold(label.name) in seen:
            raise ValueError(f"{label.name!r} is there twice (letter case does not count)")
        seen.add(fold(label.name))
    if len(keys := [label.key for label in labels if label.key]) > len(set(keys)):
        raise ValueError("Two labels have the same key")
    return labels


Classifier = Literal["linear", "nearest", "finetuned"]
LeftOut = Annotated[
    list[Note], Field(max_length=5000, description="Columns of a table that are not shown or learnt from.")
]
Total = Annotated[int, Field(ge=0, le=10**9, description="How many answers may be charged.")]
StrategyName = Annotated[str, AfterValidator(_known_strategy), Field(json_schema_extra={"enum": [*STRATEGIES]})]
Fallback = Annotated[
    bool | None, Field(description="Serve a random item while no query is ready. Null follows the strategy.")
]
Share = Annotated[float, Field(ge=0, le=1, description="The share of generated sentences under `mixed`.")]
Overlap = Annotated[int, Field(ge=1, le=20, description="How many people answer each query.")]
OverlapShare = Annotated[float, Field(gt=0, le=1, description="The share of queries that `overlap` people answer.")]
GoldShare = Annotated[float, Field(ge=0, le=1, description="The share of tasks that are gold checks.")]
EvaluationShare = Annotated[
    float | None,
    Field(ge=0, le=1, description="The share of queries drawn at random. Null is 0.2, or 0 with a test file."),
]
FastSeconds = Annotated[float, Field(ge=0, le=3600, description="An answer that took less is very fast.")]
Price = Annotated[float | None, Field(ge=0, le=1e9, description="Of one answer.")]
Currency = Annotated[Note, Field(max_length=8)]
FocusLabel = Annotated[Name | None, Field(description="The name of the label that matters most.")]
LeaseSeconds = Annotated[int, Field(ge=1, le=7 * 24 * 3600)]


class ProjectIn(Input):
    name: Name
    labels: Annotated[list[LabelIn], AfterValidator(_distinct_labels)]
    budget: Total
    kind: Kind = Kind.TEXT
    guidelines: Text = ""
    strategy: Annotated[StrategyName | None, Field(description="`auto`, or `lm-boundary` if generated only.")] = None
    encoder: ModelName | None = None
    generator: ModelName | None = None
    classifier: Classifier = "linear"
    left_out: LeftOut = Field(default_factory=list)
    generated_share: Share = 0.5
    generated_only: bool = False
    fallback: Fallback = None
    charge_seed: bool = False
    overlap: Overlap = 1
    overlap_share: OverlapShare = 1.0
    gold_share: GoldShare = 0.0
    evaluation_share: EvaluationShare = None
    fast_seconds: FastSeconds = 1.0
    shortlist: bool = False
    approve_generated: bool = False
    price: Price = None
    currency: Currency = ""
    focus_label: FocusLabel = None
    lease_seconds: LeaseSeconds = 600
    parameters: Parameters = Parameters()


CLEARABLE = {"fallback", "evaluation_share", "price", "focus_label"}


class ProjectPatch(Input):
    """What is left out or null stays, but null clears `fallback`, `evaluation_share`, `price` and `focus_label`."""

    name: Name | None = None
    budget: Total | None = None
    guidelines: Text | None = None
    strategy: StrategyName | None = None
    encoder: ModelName | None = None
    generator: ModelName | None = None
    classifier: Classifier | None = None
    left_out: LeftOut | None = None
    generated_share: Share | None = None
    generated_only: bool | None = None
    fallback: Fallback = None
    charge_seed: bool | None = None
    overlap: Overlap | None = None
    overlap_share: OverlapShare | None = None
    gold_share: GoldShare | None = None
    evaluation_share: EvaluationShare = None
    fast_seconds: FastSeconds | None = None
    shortlist: bool | None = None
    approve_generated: bool | None = None
    price: Price = None
    currency: Currency | None = None
    focus_label: FocusLabel = None
    state: Literal["active", "paused", "archived"] | None = None
    lease_seconds: LeaseSeconds | None = None
    parameters: Annotated[Parameters | None, Field(description="Only those that are named change.")] = None


class LabelOut(BaseModel, from_attributes=True):
    id: int
    name: str
    description: str
    key: str | None


class ProjectOut(BaseModel, from_attributes=True):
    id: int
    name: str
    kind: Kind
    labels: list[LabelOut]
    budget: int = Field(validation_alias="total")
    guidelines: str
    strategy: str
    encoder: str
    generator: str
    classifier: str
    left_out: list[str]
    generated_share: float
    generated_only: bool
    fallback: bool = Field(validation_alias="falls_back")
    charge_seed: bool
    overlap: int
    overlap_share: float
    gold_share: float
    evaluation_share: float = Field(validation_alias="uniform_share")
    fast_seconds: float
    shortlist: bool
    approve_generated: bool
    price: float | None
    currency: str
    focus_label: str | None
    state: ProjectState
    lease_seconds: int
    parameters: Parameters


class Confirmation(Input):
    confirm: Annotated[Name, Field(description="The project's name.")]


class MemberIn(Input):
    role: Role
    cap: Annotated[int | None, Field(ge=0, le=10**9, description="The most answers this person may give.")] = None


class MemberOut(BaseModel, from_attributes=True):
    user_id: int
    username: str = Field(validation_alias=AliasPath("user", "username"))
    role: Role
    cap: int | None
