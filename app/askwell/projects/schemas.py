"""Labels and members, as the API and the forms take and show them."""

from typing import Annotated, Self

from pydantic import AfterValidator, AliasPath, BaseModel, Field, model_validator

from askwell.projects.keys import KEYS
from askwell.projects.tables import MIN_LABELS, Role
from askwell.text import IdOrBlank, Input, Name, Note, fold

MAX_LABELS = 1000


def _usable_key(key: str) -> str:
    if (key := key.strip().lower()) not in ("", *KEYS):
        raise ValueError("Must be a digit, or a letter from a to z other than b, f, n, r, s and x")
    return key


Key = Annotated[Annotated[str, AfterValidator(_usable_key)] | None, Field(description="Empty takes a free digit.")]


class GivenLabels(Input):
    """What an answer and a ruling have in common."""

    label: Name | None = None
    labels: Annotated[
        list[Name] | None, Field(max_length=MAX_LABELS, description="In place of `label`. Empty: no label applies.")
    ] = None
    rejected: bool = False
    newest_label_id: Annotated[
        IdOrBlank, Field(description="The highest id among the labels that you were shown. By default, you saw all.")
    ] = None

    @model_validator(mode="after")
    def _label_or_labels(self) -> Self:
        if self.label is not None and self.labels is not None:
            raise ValueError('Give either a "label" or "labels"')
        return self

    @property
    def names(self) -> list[str] | None:
        return self.labels if self.label is None else [self.label]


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


def distinct_labels(labels: list[LabelIn]) -> list[LabelIn]:
    if labels and not MIN_LABELS <= len(labels) <= MAX_LABELS:
        raise ValueError(f"A project starts with none or at least two labels, and may have {MAX_LABELS:,}")
    seen = set()
    for label in labels:
        if fold(label.name) in seen:
            raise ValueError(f"{label.name!r} is there twice (letter case does not count)")
        seen.add(fold(label.name))
    if len(keys := [label.key for label in labels if label.key]) > len(set(keys)):
        raise ValueError("Two labels have the same key")
    return labels


class LabelOut(BaseModel, from_attributes=True):
    id: int
    name: str
    description: str
    key: str | None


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
