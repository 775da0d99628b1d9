"""What is asked of an export, and the conditions that this comes to."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator
from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from askwell.accounts.service import annotator_named
from askwell.errors import Invalid
from askwell.items.service import imports_in
from askwell.items.tables import Import, ImportState, Item, Origin, SourceRow, Use, labelled_in
from askwell.kinds import Kind
from askwell.labelling.tables import Answer, Query, Task, TaskState
from askwell.projects.label_sets import has_label
from askwell.projects.labels import label_named
from askwell.projects.tables import Project
from askwell.suggestions.store import find_source, sources_of
from askwell.suggestions.tables import SuggestionSource
from askwell.text import IdOrBlank, Input, Name, Note, OrBlank


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"
    CSV_RAW = "csv-raw"
    XLSX = "xlsx"
    PARQUET = "parquet"
    HUGGINGFACE = "huggingface"
    AUDIT = "audit"
    ZIP = "zip"
    RIS = "ris"
    ORIGINAL = "original"


class Rows(StrEnum):
    LABELLED = "labelled"
    SOURCE = "source"
    ALL = "all"


def _without_blanks(names: list[str]) -> list[str]:
    """A form sends an empty name for "any label"."""
    return [name for name in names if name]


class Choice(Input):
    format: Format = Format.JSONL
    rows: Annotated[
        Rows, Field(description="A row for each labelled item, for each source row of one, or for every source row.")
    ] = Rows.LABELLED
    origin: Annotated[Origin | None, OrBlank] = None
    label: Annotated[list[Note], AfterValidator(_without_blanks)] = Field(
        default_factory=list, max_length=1000, description="Only these labels."
    )
    annotator: Annotated[Name | None, OrBlank, Field(description="Only what this username answered.")] = None
    min_confidence: Annotated[
        float, Field(ge=0, le=1, description="With rows=all, the model leaves out less sure rows.")
    ] = 0
    import_id: Annotated[IdOrBlank, Field(description="Only this file.")] = None
    suggestions: Annotated[bool, Field(description="Add each source's suggestion, and its confidence.")] = False
    fill_from: Annotated[
        Name | None, OrBlank, Field(description="With rows=all, this source labels the rest in place of the model.")
    ] = None

    @model_validator(mode="after")
    def _give_an_original_whole(self) -> Self:
        if self.format == Format.ORIGINAL and self.rows == Rows.LABELLED:
            self.rows = Rows.ALL
        return self


@dataclass(frozen=True)
class Selection:
    project: Project
    rows: Rows
    min_confidence: float
    files: dict[int, Import]  # whose source rows are given
    items: list[ColumnElement[bool]]
    answers: list[ColumnElement[bool]]  # the audit log's filters, on a task with its answer and item
    sources: Sequence[SuggestionSource] | None  # whose suggestions are given. None if they were not asked for
    fill_from: SuggestionSource | None
    only: list[ColumnElement[bool]]  # of the items that were selected in the list, for rows=all


def shown_files(db: Session, project: Project) -> list[Import]:
    """The imports whose rows are exported. A file that was imported again, and read alike, counts once."""

    def reading(run: Import) -> tuple[Any, ...]:
        return (
            run.upload.digest,
            run.use == Use.TEST,
            *(str(run.options.get(key)) for key in ("sheet", "text_columns", "encoding", "header", "header_row")),
        )

    fullest = sorted(imports_in(db, project.id, ImportState.DONE), key=lambda run: run.added + run.duplicates)
    return sorted({reading(run): run for run in fullest}.values(), key=lambda run: run.id)


def _refuse_misfits(project: Project, choice: Choice) -> None:
    if choice.format == Format.ZIP and project.kind != Kind.IMAGE:
        raise Invalid("wrong_kind", "Only an image project is exported as a zip. Use jsonl or csv.")
    if choice.format in (Format.ZIP, Format.AUDIT) and choice.rows != Rows.LABELLED:
        raise Invalid("invalid", f"The format {choice.format} has its own rows, so it cannot have rows={choice.rows}.")
    if choice.format == Format.RIS and (choice.rows == Rows.SOURCE or choice.fill_from):
        raise Invalid("invalid", "RIS has one record a paper, with people's labels. Drop rows=source and fill_from.")
    if choice.format == Format.ORIGINAL and (choice.rows == Rows.SOURCE or choice.suggestions):
        raise Invalid("invalid", "The format original has a file's own rows. Drop rows=source and suggestions.")
    if choice.rows == Rows.ALL and (choice.origin or choice.label or choice.annotator):
        raise Invalid("invalid", "rows=all gives whole files, so it cannot be filtered by origin, label or annotator.")
    if choice.fill_from and choice.rows != Rows.ALL:
        raise Invalid("invalid", "fill_from labels the rows that nobody has labelled, so it needs rows=all.")


def selection_of(db: Session, project: Project, choice: Choice, only: Select[Any] | None = None) -> Selection:
    """`only` selects the ids of items, which are then given whether they are labelled or not."""
    _refuse_misfits(project, choice)
    files = shown_files(db, project)
    either: list[ColumnElement[bool]] = []
    answers: list[ColumnElement[bool]] = []
    chosen: list[ColumnElement[bool]] = [] if only is None else [Item.id.in_(only)]
    items = [*chosen] or [labelled_in(project.id)]
    if choice.import_id:
        files = [run for run in imports_in(db, project.id, ImportState.DONE) if run.id == choice.import_id]
        if not files:
            raise Invalid("unknown_import", f"This project has no finished import with the id {choice.import_id}.")
        either.append(Item.id.in_(select(SourceRow.item_id).where(SourceRow.import_id == choice.import_id)))
    elif only is None:
        files = [run for run in files if run.use != Use.TEST]
    if choice.format == Format.ORIGINAL and len(files) != 1:
        raise Invalid("choose_import", "The format original gives one file. Name it with import_id.")
    if choice.origin:
        either.append(Item.origin == choice.origin)
    if label_ids := [label_named(project, name).id for name in choice.label]:
        items.append(has_label(Item.label_ids, *label_ids))
        answers.append(has_label(Answer.label_ids, *label_ids))
    if choice.annotator:
        user = annotator_named(db, choice.annotator)
        own = (Task.project_id == project.id, Task.state == TaskState.ANSWERED, Task.user_id == user.id)
        items.append(Item.id.in_(select(Query.item_id).join(Task).where(*own)))
        answers.append(Task.user_id == user.id)
    return Selection(
        project,
        choice.rows,
        choice.min_confidence,
        files={run.id: run for run in files},
        items=items + either,
        answers=answers + either,
        sources=sources_of(db, project.id) if choice.suggestions else None,
        fill_from=find_source(db, project, choice.fill_from) if choice.fill_from else None,
        only=chosen,
    )
