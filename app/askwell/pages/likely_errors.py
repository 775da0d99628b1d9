"""The queue of likely errors, an item at a time."""

from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from askwell.db import MAX_ID
from askwell.exports.choice import Format, Rows, shown_files
from askwell.items.tables import Use
from askwell.jobs.service import failures, worker_alive
from askwell.models.batch_predict import can_have_a_model
from askwell.models.service import current_space
from askwell.pages.review import LabelsForm, rows_of
from askwell.projects.labels import labels_named
from askwell.projects.schemas import MAX_LABELS, GivenLabels
from askwell.projects.tables import Project
from askwell.review import likely_errors
from askwell.review.likely_errors import Doubted
from askwell.review.search import get_item
from askwell.text import Name
from askwell.web.access import Me, ResearchItem, ResearchProject
from askwell.web.context import Db, PathId
from askwell.web.rendering import render

router = APIRouter(prefix="/projects/{project_id}/likely-errors")

MAX_SKIPPED = 200


class Place(BaseModel):
    """Where in the queue someone is. It is in the address, as skipping changes nothing for anyone else."""

    skip: list[Annotated[int, Field(ge=1, le=MAX_ID)]] = Field(default=[], max_length=MAX_SKIPPED)
    more: bool = False  # it goes on to the less likely errors


class DecisionForm(LabelsForm):
    """The choice, with what the page showed."""

    decision: Literal["keep", "take", "other"] = "other"
    old_label: bool = False
    own: list[Name] = Field(default=[], max_length=MAX_LABELS)
    model: list[Name] = Field(default=[], max_length=MAX_LABELS)
    probability: float = Field(ge=0, le=1)


Here = Annotated[Place, Query()]


def _download(db: Session, project: Project, old_labels: str | None) -> str:
    """The query of an export with the corrections. A project of one file gets that file back as it was."""
    files = [run for run in shown_files(db, project) if run.use != Use.TEST]
    query = {"format": Format.ORIGINAL, "import_id": files[0].id} if len(files) == 1 else {"format": Format.CSV}
    return urlencode(query | {"rows": Rows.ALL} | ({"fill_from": old_labels} if old_labels else {}))


def _page(
    request: Request, db: Session, project: Project, place: Place, user_id: int, first: Doubted | None = None
) -> Response:
    queue = likely_errors.queue_of(db, project)
    offered = queue.likely + (queue.less_likely if place.more else [])
    doubted = first or next((one for one in offered if one.item_id not in place.skip), None)
    sources = likely_errors.old_label_sources(db, project)
    return render(
        request,
        "review/likely_errors.html",
        queue=queue,
        offered=len(offered),
        doubted=doubted,
        place=place,
        max_skipped=MAX_SKIPPED,
        looked_at=likely_errors.count_verdicts(db, project),
        corrected=likely_errors.count_corrected(db, project),
        last=likely_errors.last_decided(db, project, user_id=user_id),
        download=None if doubted else _download(db, project, sources[-1].name if sources else None),
        embedded=current_space(db, project.id).embedded,
        too_few_labels=likely_errors.has_too_few_labels(db, project),
        can_check=bool(sources) or can_have_a_model(db, project),
        up_to_date=likely_errors.is_up_to_date(db, project),
        worker_alive=worker_alive(db),
        failures=failures(db, project),
        **rows_of(db, project, [get_item(db, project, doubted.item_id)] if doubted else []),
    )


@router.get("")
def likely_errors_page(request: Request, project: ResearchProject, place: Here, me: Me, db: Db) -> Response:
    return _page(request, db, project, place, me.id)


@router.post("/items/{item_id}")
def decide(
    request: Request,
    project: ResearchProject,
    item: ResearchItem,
    place: Here,
    form: Annotated[DecisionForm, Form()],
    me: Me,
    db: Db,
) -> Response:
    """Gives the next item, and no redirect, so that a key takes one round trip."""
    own, model = labels_named(project, form.own), labels_named(project, form.model)
    if form.decision == "keep":  # labels that were added later stay unknown
        given = GivenLabels(labels=form.own, newest_label_id=item.newest_label_id or form.newest_label_id)
    elif form.decision == "take":
        given = GivenLabels(labels=form.model, newest_label_id=form.newest_label_id)
    else:
        given = form.ruling()
    shown = Doubted(item.id, form.old_label, own, model, form.probability)
    likely_errors.decide(db, item=item, shown=shown, given=given, user_id=me.id)
    return _page(request, db, project, place, me.id)


@router.post("/undo/{ruling_id}")
def undo(request: Request, project: ResearchProject, ruling_id: PathId, place: Here, me: Me, db: Db) -> Response:
    again = likely_errors.undo(db, project_id=project.id, ruling_id=ruling_id, user_id=me.id)
    return _page(request, db, project, place, me.id, again)
