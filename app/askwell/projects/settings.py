"""A project's settings. Each is declared once here, and the schemas that create, change and show a project follow."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

from pydantic import AfterValidator, BaseModel, Field, create_model
from pydantic.fields import FieldInfo

from askwell.goal_kinds import DEFAULT_GOAL, GoalSpec
from askwell.kinds import Kind
from askwell.parameters import Parameters
from askwell.projects.schemas import LabelIn, LabelOut, distinct_labels
from askwell.projects.tables import Project, ProjectState, Role
from askwell.strategies import STRATEGIES
from askwell.text import Input, ModelName, Name, Note, Text


class Trait(Enum):
    CLEARABLE = auto()  # null in a PATCH clears it, where for the others null changes nothing
    FOR_ANNOTATORS = auto()  # labelling needs it, so an annotator may read it


@dataclass(frozen=True)
class InEffect:
    """Marks a setting whose null follows other settings. A reply gives this attribute of the project for it."""

    attribute: str


def _known_strategy(name: str) -> str:
    if name not in STRATEGIES:
        raise ValueError(f"Must be one of {', '.join(STRATEGIES)}")
    return name


_Strategy = Annotated[str, AfterValidator(_known_strategy), Field(json_schema_extra={"enum": [*STRATEGIES]})]


class ProjectSettings(Input):
    """A new setting is a line here, a column of `Project`, and a row in docs/settings.md."""

    name: Annotated[Name, Trait.FOR_ANNOTATORS]
    budget: Annotated[int, Trait.FOR_ANNOTATORS] = Field(ge=0, le=10**9, description="How many answers may be charged.")
    goal: GoalSpec = Field(default=DEFAULT_GOAL, description="What the work is for, and so when it stops.")
    multiple: Annotated[bool, Trait.FOR_ANNOTATORS] = Field(
        default=False, description="An item can have several labels, or none. It can be turned on later, but not off."
    )
    guidelines: Annotated[Text, Trait.FOR_ANNOTATORS] = ""
    strategy: _Strategy | None = Field(
        default=None, description="By default `auto`, or `lm-boundary` if generated only."
    )
    encoder: ModelName | None = None
    generator: ModelName | None = None
    classifier: Literal["linear", "nearest", "finetuned"] = "linear"
    left_out: list[Note] = Field(
        default=[], max_length=5000, description="Columns of a table that are not shown or learnt from."
    )
    shown_columns: list[Note] = Field(
        default=[], max_length=20, description="Other columns of the file that annotators see beside a text."
    )
    highlights: Annotated[list[Name], Trait.FOR_ANNOTATORS] = Field(
        default=[], max_length=200, description="Words and phrases to mark in a text. A last `*` matches any ending."
    )
    generated_share: float = Field(
        default=0.5, ge=0, le=1, description="The share of generated sentences under `mixed`."
    )
    generated_only: bool = False
    while_training: Literal["wait", "real", "generated"] = Field(
        default="wait", description="What annotators get until the strategy's first generator is trained."
    )
    fallback: Annotated[bool | None, Trait.CLEARABLE, InEffect("falls_back")] = Field(
        default=None, description="Serve a random item while no query is ready. Null follows the strategy."
    )
    charge_seed: bool = False
    overlap: int = Field(default=1, ge=1, le=20, description="How many people answer each query.")
    overlap_share: float = Field(
        default=1.0, gt=0, le=1, description="The share of queries that `overlap` people answer."
    )
    gold_share: float = Field(default=0.0, ge=0, le=1, description="The share of tasks that are gold checks.")
    evaluation_share: Annotated[float | None, Trait.CLEARABLE, InEffect("uniform_share")] = Field(
        default=None,
        ge=0,
        le=1,
        description="The share of queries drawn at random. Null is 0.2 until 50 are drawn, or 0 with a test file.",
    )
    fast_seconds: float = Field(default=1.0, ge=0, le=3600, description="An answer that took less is very fast.")
    shortlist: Annotated[bool, Trait.FOR_ANNOTATORS] = False
    show_suggestions: bool = Field(
        default=False, description="Show annotators a machine's suggestion, but never for gold or the random sample."
    )
    use_endpoint: bool = Field(
        default=False, description="The project's texts may be sent to the operator's language model endpoint."
    )
    approve_generated: bool = False
    price: Annotated[float | None, Trait.CLEARABLE] = Field(
        default=None, ge=0, le=1e9, description="The price of one answer."
    )
    currency: Note = Field(default="", max_length=8)
    focus_label: Annotated[Name | None, Trait.CLEARABLE] = Field(
        default=None, description="The label that matters most."
    )
    lease_seconds: Annotated[int, Trait.FOR_ANNOTATORS] = Field(default=600, ge=1, le=7 * 24 * 3600)
    parameters: Parameters = Field(default=Parameters(), description="A PATCH changes only those that it names.")


SETTINGS = ProjectSettings.model_fields
CLEARABLE = {name for name, setting in SETTINGS.items() if Trait.CLEARABLE in setting.metadata}


class ProjectIn(ProjectSettings):
    """Only `name` and `budget` are needed. Nobody is asked until the project has two labels."""

    labels: Annotated[list[LabelIn], AfterValidator(distinct_labels)] = Field(default=[])
    kind: Kind = Kind.TEXT


def _as_optional(setting: FieldInfo) -> tuple[Any, Any]:
    return setting.rebuild_annotation() | None, Field(default=None, description=setting.description)


def _in_effect(setting: FieldInfo) -> str | None:
    return next((mark.attribute for mark in setting.metadata if isinstance(mark, InEffect)), None)


def _shown_type(setting: FieldInfo) -> Any:
    """The plain type in a reply. It is null only for a setting that can be left without a value."""
    kind: Any = setting.annotation
    if setting is SETTINGS["goal"]:
        return GoalSpec
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    if get_origin(kind) is Annotated:
        kind = get_args(kind)[0]
    return kind | None if Trait.CLEARABLE in setting.metadata and not _in_effect(setting) else kind


if TYPE_CHECKING:  # a type checker cannot follow `create_model`
    _OptionalSettings = BaseModel
    _ShownSettings = BaseModel
else:
    _OptionalSettings = create_model(
        "OptionalSettings", __base__=Input, **{name: _as_optional(setting) for name, setting in SETTINGS.items()}
    )
    _ShownSettings = create_model("ShownSettings", **{name: _shown_type(setting) for name, setting in SETTINGS.items()})


class ProjectPatch(_OptionalSettings):
    """What is left out or null stays, but null clears `fallback`, `evaluation_share`, `price` and `focus_label`."""

    state: Literal["active", "paused", "archived"] | None = None

    def changes(self) -> dict[str, Any]:
        sent = self.model_dump(exclude_unset=True)
        sent |= self.model_dump(include={"goal"})  # with its defaults, as a goal is replaced whole
        return {name: value for name, value in sent.items() if value is not None or name in CLEARABLE}


def _shown_value(project: Project, name: str, role: Role | None) -> Any:
    setting = SETTINGS[name]
    if role == Role.RESEARCHER or Trait.FOR_ANNOTATORS in setting.metadata:
        return getattr(project, _in_effect(setting) or name)
    kind = _shown_type(setting)
    return kind() if setting.default is None and isinstance(kind, type) else setting.default


class ProjectOut(_ShownSettings):
    """For an annotator, a setting that labelling does not need has its default, or else an empty value."""

    id: int
    kind: Kind
    labels: list[LabelOut]
    state: ProjectState

    @classmethod
    def of(cls, project: Project, role: Role | None) -> "ProjectOut":
        fixed = {"id": project.id, "kind": project.kind, "labels": project.labels, "state": project.state}
        return cls.model_validate(fixed | {name: _shown_value(project, name, role) for name in SETTINGS})
