"""A project's settings, as the API and the forms take and show them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, AliasPath, BaseModel, Field

from askwell.kinds import Kind
from askwell.parameters import Parameters
from askwell.projects.tables import Role
from askwell.strategies import STRATEGIES
from askwell.text import Input, ModelName, Name, Note, Text, fold

MAX_LABELS = 1000


class LabelIn(Input):
    name: Name
    description: Note | None = None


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
    lease_seconds: LeaseSeconds = 600
    parameters: Parameters = Parameters()


class ProjectPatch(Input):
    """What is left out or null stays as it is, except that a null `fallback` follows the strategy again."""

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
    lease_seconds: LeaseSeconds | None = None
    parameters: Annotated[Parameters | None, Field(description="Only those that are named change.")] = None


class LabelOut(BaseModel, from_attributes=True):
    id: int
    name: str
    description: str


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
    lease_seconds: int
    parameters: Parameters


class MemberIn(Input):
    role: Role
    cap: Annotated[int | None, Field(ge=0, le=10**9, description="The most answers this person may give.")] = None


class MemberOut(BaseModel, from_attributes=True):
    user_id: int
    username: str = Field(validation_alias=AliasPath("user", "username"))
    role: Role
    cap: int | None
