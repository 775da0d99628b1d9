"""The list of items, and what is done to a selection of them. Every address here carries the list's filter."""

from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BeforeValidator, Field
from sqlalchemy.orm import Session

from askwell.db import MAX_ID
from askwell.errors import Invalid
from askwell.exports import service as exports
from askwell.exports.choice import Choice, Format, Rows
from askwell.items.service import imports_in
from askwell.items.tables import ImportState
from askwell.models.batch_predict import can_have_a_model
from askwell.models.predictions import published_batch
from askwell.pages.review import PAGE, LabelsForm, frame_of, rows_of
from askwell.projects.labels import label_named, labels_named
from askwell.projects.tables import Project
from askwell.review import bulk, search
from askwell.review.filters import ItemFilter, Show, file_columns
from askwell.text import IdOrBlank, Input, OrBlank
from askwell.themes.service import get_theme
from askwell.web.access import Me, ResearchProject
from askwell.web.cards import cards_of
from askwell.web.context import EXPORT_TURN, WORKER_TURN, AppDatabase, AppSettings, Db, PathId
from askwell.web.downloads import selection_download
from askwell.web.rendering import redirect, render

router = APIRouter(prefix="/projects/{project_id}")

Count = Annotated[int, Field(ge=0, le=MAX_ID)]


def _split(given: Any) -> Any:
    return [part for value in given for part in value.split(",") if part]


# Many ids come in one field, since a form may have only 1,000 fields.
ItemIds = Annotated[
    list[Annotated[int, Field(ge=1, le=MAX_ID)]], Field(max_length=bulk.MOST_AT_ONCE), BeforeValidator(_split)
]


class ListQuery(search.ItemSearch):
    """The filter, and what the page before has done."""

    done: IdOrBlank = None  # an action on many items
    undone: Count | None = None
    converted: Count | None = None  # answers, by accepting a proposal


class ReturnQuery(search.ItemSearch):
    back: Literal["items", "review"] = "items"

    @property
    def query(self) -> str:
        return urlencode(self.given | {"back": self.back, "cursor": self.cursor})

    def address(self, project: Project, **outcome: int | None) -> str:
        place = {"cursor": self.cursor or None} | outcome
        query = self.given | {name: value for name, value in place.items() if value is not None}
        return f"/projects/{project.id}/{self.back}?{urlencode(query)}"


class ExportQuery(ItemFilter):
    format: Literal[Format.CSV, Format.XLSX, Format.JSONL, Format.PARQUET] = Format.CSV
    rest: bool = False  # the model labels what people have not
    item_ids: ItemIds = Field(default=[])


class SelectionForm(LabelsForm):
    item_ids: ItemIds = Field(default=[])
    everything: bool = False  # that matches the filter
    most: Annotated[Annotated[int, Field(ge=0, le=bulk.MOST_AT_ONCE)] | None, OrBlank] = None
    added: bool = False
    cost: Count = 0

    def chosen_ids(self) -> list[int] | None:
        if not (self.everything or self.item_ids):
            raise Invalid("nothing_selected", "Tick some items first.")
        return None if self.everything else self.item_ids

    def new_labels(self, project: Project) -> bulk.NewLabels:
        names = self.ruling().names
        return bulk.NewLabels(None if names is None else labels_named(project, names), self.added and bool(names))


class QueueForm(Input):
    item_ids: ItemIds = Field(default=[])


Return = Annotated[ReturnQuery, Query()]
Selected = Annotated[SelectionForm, Form()]


def _predictions_state(db: Session, project: Project, file_ids: list[int]) -> str:
    if batch := published_batch(db, project.id):
        return "whole" if set(file_ids) <= set(batch.imports or ()) else "partial"
    return "coming" if can_have_a_model(db, project) else "no_model"


@router.get("/items", dependencies=WORKER_TURN)
@router.get("/review", dependencies=WORKER_TURN)
def list_page(request: Request, project: ResearchProject, wanted: Annotated[ListQuery, Query()], db: Db) -> Response:
    """Under Review it is the same list, below the links to what waits for a reviewer."""
    items, following = search.find_items(db, project, wanted.model_copy(update={"limit": PAGE}))
    like = cards_of(db, project, [search.get_item(db, project, wanted.like)])[wanted.like] if wanted.like else None
    files = imports_in(db, project.id, ImportState.DONE)
    return render(
        request,
        "review/approvals.html" if wanted.show == Show.UNAPPROVED else "review/items.html",
        wanted=wanted,
        following=following,
        like=like,
        theme=get_theme(db, project, wanted.theme) if wanted.theme else None,
        late=label_named(project, wanted.unknown) if wanted.unknown else None,
        files=[run for run in files if not run.superseded or run.id == wanted.import_id],
        columns=file_columns(db, project),
        predictions=_predictions_state(db, project, [run.id for run in files]),
        action=bulk.find_action(db, project, wanted.done) if wanted.done else None,
        **rows_of(db, project, items),
        **frame_of(db, project),
    )


@router.get("/selection/count", dependencies=WORKER_TURN)
def count_matches(request: Request, project: ResearchProject, wanted: Return, db: Db) -> Response:
    """The list asks for this once it is shown, since counting can take longer than finding a page."""
    return render(request, "review/_count.html", matches=search.Matches(db, project, wanted).count())


@router.post("/selection/queue/plan", dependencies=WORKER_TURN)
def plan_queueing(request: Request, project: ResearchProject, wanted: Return, form: Selected, db: Db) -> Response:
    plan = bulk.plan_queueing(db, project, wanted, form.chosen_ids(), most=form.most)
    return render(request, "review/_plan_queue.html", wanted=wanted, form=form, plan=plan, most=bulk.MOST_AT_ONCE)


@router.post("/selection/queue")
def queue_items(
    request: Request, project: ResearchProject, wanted: Return, form: Annotated[QueueForm, Form()], db: Db
) -> Response:
    done = bulk.queue_items(db, project_id=project.id, item_ids=form.item_ids)
    return redirect(request, wanted.address(project, done=done.action_id))


@router.post("/selection/label/plan", dependencies=WORKER_TURN)
def plan_labelling(
    request: Request, project: ResearchProject, wanted: Return, form: Selected, me: Me, db: Db
) -> Response:
    chosen, labels = bulk.selection(db, project, wanted, form.chosen_ids()), form.new_labels(project)
    plan = bulk.plan_labelling(db, project, chosen, labels, user_id=me.id)
    return render(request, "review/_plan_label.html", wanted=wanted, labels=labels, plan=plan)


@router.post("/selection/label")
def label_items(request: Request, project: ResearchProject, wanted: Return, form: Selected, me: Me, db: Db) -> Response:
    labels = form.new_labels(project)
    done = bulk.label_items(
        db, project_id=project.id, item_ids=form.item_ids, labels=labels, shown_cost=form.cost, user_id=me.id
    )
    return redirect(request, wanted.address(project, done=done.action_id))


@router.post("/selection/undo/{action_id}")
def undo(request: Request, project: ResearchProject, action_id: PathId, wanted: Return, me: Me, db: Db) -> Response:
    undone = bulk.undo(db, project_id=project.id, action_id=action_id, user_id=me.id)
    return redirect(request, wanted.address(project, undone=undone))


@router.get("/selection/export", dependencies=EXPORT_TURN)
def export_selection(
    project: ResearchProject,
    wanted: Annotated[ExportQuery, Query()],
    db: Db,
    database: AppDatabase,
    settings: AppSettings,
) -> Response:
    """With no `item_ids`, all that match."""
    only = bulk.selection(db, project, wanted, wanted.item_ids or None).all_ids()
    choice = Choice(format=wanted.format, rows=Rows.ALL if wanted.rest else Rows.LABELLED)
    spool = exports.export(db, database, settings, project=project, choice=choice, only=only)
    return selection_download(spool, project, choice.format)
