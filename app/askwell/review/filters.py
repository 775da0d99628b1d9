"""A filter of items, and the conditions that it comes to."""

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field
from sqlalchemy import ColumnElement, Select, exists, select
from sqlalchemy.orm import Session

from askwell.accounts.service import annotator_named
from askwell.errors import Invalid
from askwell.formats.columns import find_column
from askwell.items.service import import_ids, imports_in
from askwell.items.tables import (
    FROM_A_FILE,
    GENERATED,
    HAS_A_STATUS,
    LABELLED,
    Decider,
    ImportState,
    Item,
    Origin,
    SourceRow,
    Status,
    Use,
    has_status,
    published,
)
from askwell.kinds import Kind
from askwell.labelling.late_labels import unknown_for
from askwell.labelling.tables import UNASKED, Query, QueryState, Task, TaskState
from askwell.models.findings import SUSPECTED
from askwell.models.predictions import published_id
from askwell.models.tables import Finding, Prediction
from askwell.projects.label_sets import NO_LABELS, has_label
from askwell.projects.labels import label_named
from askwell.projects.tables import Project
from askwell.review.matching import any_cell_contains, cell_contains, cell_is, contains, words_of
from askwell.review.tables import Flag
from askwell.text import IdOrBlank, Name, Note, OrBlank
from askwell.themes.service import get_theme
from askwell.themes.tables import ThemeItem

Confidence = Annotated[
    Annotated[float, Field(ge=0, le=1)] | None, BeforeValidator(lambda given: None if given == "" else given)
]


class Show(StrEnum):
    LABELLED = "labelled"
    UNLABELLED = "unlabelled"
    NONE_APPLIES = "none_applies"
    REJECTED = "rejected"
    DISPUTED = "disputed"
    UNDECIDED = "undecided"
    QUEUED = "queued"
    SUSPECT = "suspect"
    FLAGGED = "flagged"
    GOLD = "gold"
    UNAPPROVED = "unapproved"


class CommonFilter(BaseModel):
    """What items and answers are both filtered by."""

    q: Annotated[Note, Field(description="Words that must all be in it, in any letter case.")] = ""
    label: Annotated[Name | None, OrBlank] = None
    annotator: Annotated[Name | None, OrBlank, Field(description="A username.")] = None
    origin: Annotated[Origin | None, OrBlank] = None


class ItemFilter(CommonFilter):
    """Which items, and in which order. A new field needs a rule in `rules_for`."""

    show: Annotated[Show | None, OrBlank, Field(description="`suspect` lists the likeliest errors first.")] = None
    use: Annotated[Use | None, OrBlank] = None
    import_id: Annotated[IdOrBlank, Field(description="The items that this file has a row for.")] = None
    theme: Annotated[IdOrBlank, Field(description="The items of the theme with this id.")] = None
    column: Annotated[Note | None, OrBlank, Field(description="A column of the files, to compare with `value`.")] = None
    match: Annotated[Literal["is", "contains"] | None, OrBlank, Field(description="By default, `is`.")] = None
    value: Annotated[Note, Field(description="In any letter case.")] = ""
    predicted: Annotated[Name | None, OrBlank, Field(description="A label that the model gives it.")] = None
    min_confidence: Confidence = None
    max_confidence: Confidence = None
    sort: Annotated[
        Literal["confidence", "-confidence"] | None,
        OrBlank,
        Field(description="`confidence` lists the model's least confident first, and `-confidence` its most."),
    ] = None
    like: Annotated[IdOrBlank, Field(description="The items most like the one with this id, nearest first.")] = None
    like_label: Annotated[Name | None, OrBlank, Field(description="Items most like this label's, without it.")] = None
    unknown: Annotated[Name | None, OrBlank, Field(description="Items labelled before this label was added.")] = None

    @property
    def needs_predictions(self) -> bool:
        return any(given is not None for given in (self.predicted, self.min_confidence, self.max_confidence, self.sort))

    @property
    def given(self) -> dict[str, Any]:
        """The filter as the query of an address."""
        return self.model_dump(mode="json", include=set(ItemFilter.model_fields), exclude_defaults=True)


class Rule(NamedTuple):
    """One part of a filter. The database can test it item by item, or start from all the items that meet it."""

    holds: ColumnElement[bool]  # of one item. It must not compare `Item.project_id`, or SQLite would start from it
    ids: Select[Any] | None = None  # of all such items, and perhaps more. None if only reading all items finds them
    scans: bool = False  # finding them reads much more than what is found


def _on_the_item(project: Project, condition: ColumnElement[bool]) -> Rule:
    """For a condition that one of the partial indexes of `items` has."""
    return Rule(condition, select(Item.id).where(Item.project_id == project.id, condition).correlate(None))


def has_row(
    item_id: Any, *conditions: ColumnElement[bool], within: ColumnElement[bool] | None = None, scans: bool = False
) -> Rule:
    """The rule that a row of another table names the item in the column `item_id`, and meets these conditions.

    `within` leads to an index of the project's rows. It is left out of the test of one item, which has a better one.
    """
    own = exists().where(item_id == Item.id, *conditions).correlate(Item)
    ids = select(item_id).where(*conditions).correlate(None)
    return Rule(own, ids if within is None else ids.where(within), scans)


def _has_query(project: Project, condition: ColumnElement[bool]) -> Rule:
    return has_row(Query.item_id, condition, within=Query.project_id == project.id)


def _shown(project: Project, show: Show) -> Iterator[Rule]:
    match show:
        case Show.LABELLED | Show.REJECTED | Show.DISPUTED:
            yield _on_the_item(project, has_status(Status(show)))
        case Show.UNLABELLED:
            yield Rule((Item.status != Status.LABELLED) & (Item.use == Use.POOL))
        case Show.NONE_APPLIES:
            yield _on_the_item(project, Item.label_ids == NO_LABELS)
        case Show.GOLD:
            yield _on_the_item(project, Item.gold.is_not(None))
        case Show.UNDECIDED:
            yield _has_query(project, Query.state.not_in(UNASKED))
            yield Rule(Item.status.not_in([Status.LABELLED, Status.REJECTED]))
        case Show.QUEUED:
            yield _has_query(project, Query.state.in_([QueryState.STARTED, QueryState.RETURNED]))
        case Show.UNAPPROVED:
            yield _has_query(project, Query.state == QueryState.UNAPPROVED)
        case Show.FLAGGED:
            yield has_row(Flag.item_id, Flag.resolved_at.is_(None), within=Flag.project_id == project.id)
        case Show.SUSPECT:
            ranked = select(Finding.item_id).where(Finding.project_id == project.id, Finding.rank.is_not(None))
            yield Rule(exists().where(SUSPECTED).correlate(Item), ranked.correlate(None))


def words_rules(project: Project, wanted: CommonFilter) -> Iterator[Rule]:
    """A table's row and an image have no text, so their cells are searched."""
    words = words_of(wanted.q)
    if project.kind == Kind.TEXT:
        yield from (Rule(contains(Item.text, word), scans=True) for word in words)
    elif words:
        yield has_row(SourceRow.item_id, *map(any_cell_contains, words), scans=True)


def file_columns(db: Session, project: Project) -> list[str]:
    files = imports_in(db, project.id, ImportState.DONE)
    return list(dict.fromkeys(column for run in files for column in run.columns))


def _file_rules(db: Session, project: Project, wanted: ItemFilter) -> Iterator[Rule]:
    """With a file and a column, the value must be in that file's row."""
    if wanted.value and not wanted.column:
        raise Invalid("invalid", "Choose the column that is to have this value.")
    if not (wanted.import_id or wanted.column):
        return
    files = import_ids(db, project.id)
    if wanted.import_id and wanted.import_id not in files:
        raise Invalid("unknown_import", f"This project has no finished import with the id {wanted.import_id}.")
    files = [wanted.import_id] if wanted.import_id else files
    compare = cell_contains if wanted.match == "contains" else cell_is
    cells = [compare(find_column(file_columns(db, project), wanted.column), wanted.value)] if wanted.column else []
    # With + 0, the database goes from an item to its rows, and not through all the rows of the files.
    in_files = (SourceRow.import_id + 0).in_(files)
    yield has_row(SourceRow.item_id, in_files, *cells, within=SourceRow.import_id.in_(files), scans=bool(cells))


def _prediction_rules(project: Project, wanted: ItemFilter) -> Iterator[Rule]:
    conditions = []
    if wanted.predicted:
        label = label_named(project, wanted.predicted)
        merged = [gone for gone, kept in project.label_index.merged_into.items() if kept == label.id]
        if project.multiple or merged:
            conditions.append(has_label(Prediction.label_ids, label.id, *merged))
        else:  # which is much quicker to test
            conditions.append(Prediction.label_ids == frozenset([label.id]))
    if wanted.min_confidence is not None:
        conditions.append(Prediction.confidence >= wanted.min_confidence)
    if wanted.max_confidence is not None:
        conditions.append(Prediction.confidence <= wanted.max_confidence)
    if conditions:
        own = Prediction.sweep_id == published_id(project.id)
        yield has_row(Prediction.item_id, own, *conditions, scans=bool(wanted.predicted))


def rules_for(db: Session, project: Project, wanted: ItemFilter) -> Iterator[Rule]:
    """All but `like` and `like_label`, which need the worker."""
    yield Rule((Item.project_id + 0 == project.id) & published())
    if wanted.show != Show.UNAPPROVED:  # generated sentences that nobody was asked about are only stock
        yield Rule(FROM_A_FILE | (Item.decided_by == Decider.REVIEWER) | exists().where(Task.item_id == Item.id))
    if wanted.show:
        yield from _shown(project, wanted.show)
    if wanted.origin:
        yield _on_the_item(project, GENERATED) if wanted.origin == Origin.GENERATED else Rule(~GENERATED)
    if wanted.use == Use.POOL:
        yield Rule(Item.use == Use.POOL)
    elif wanted.use:  # a seed or a test item is labelled, or a reviewer has rejected it
        yield Rule(Item.use == wanted.use, _on_the_item(project, HAS_A_STATUS & (Item.use == wanted.use)).ids)
    if wanted.label:
        yield _on_the_item(project, LABELLED & has_label(Item.label_ids, label_named(project, wanted.label).id))
    if wanted.theme:
        yield has_row(ThemeItem.item_id, ThemeItem.theme_id == get_theme(db, project, wanted.theme).id)
    if wanted.unknown:
        unknown = select(Item.id).where(unknown_for(project, label_named(project, wanted.unknown))).correlate(None)
        yield Rule((Item.id + 0).in_(unknown), unknown)
    if wanted.annotator:
        answered = (Task.user_id == annotator_named(db, wanted.annotator).id, Task.state == TaskState.ANSWERED)
        yield has_row(Task.item_id, *answered, within=Task.project_id == project.id)
    yield from _prediction_rules(project, wanted)
    yield from words_rules(project, wanted)
    yield from _file_rules(db, project, wanted)
