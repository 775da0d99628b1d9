"""The page of one file: what it holds, sending its doubtful rows to people, and its download."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Form, Query, Request, Response
from pydantic import Field
from sqlalchemy.orm import Session

from askwell import file_comparison
from askwell.db import MAX_ID
from askwell.errors import NotFound
from askwell.exports import original
from askwell.exports.choice import shown_files
from askwell.file_comparison import Likeness
from askwell.items.tables import Import, ImportState, Use
from askwell.models.file_summaries import FileSummary, label_shares, summaries_of
from askwell.models.predictions import published_batch
from askwell.models.service import serving_model
from askwell.pages.exports import prediction_progress
from askwell.projects.tables import Project
from askwell.review import bulk
from askwell.review.filters import ItemFilter, Show
from askwell.review.search import Matches, items_by_id
from askwell.suggestions.tables import SuggestionSource
from askwell.web.access import Me, ResearchImport, ResearchProject
from askwell.web.cards import cards_of
from askwell.web.context import Db, OptionalId
from askwell.web.rendering import redirect, render

FILES_COMPARED = 6  # side by side
MOST_SENT = 500  # each is a field of the form

Id = Annotated[int, Field(ge=1, le=MAX_ID)]

router = APIRouter(prefix="/projects/{project_id}/files/{import_id}")


def _own_file(project: ResearchProject, run: ResearchImport) -> Import:
    if run.project_id != project.id:
        raise NotFound("file")
    return run


OwnFile = Annotated[Import, Depends(_own_file)]


def _shares(db: Session, project: Project, run: Import, summaries: dict[int, FileSummary]) -> dict[str, Any]:
    others = (other for other in shown_files(db, project) if other.id < run.id and other.use != Use.TEST)
    earlier = [other for other in others if other.id in summaries]
    own = label_shares(project, [summaries[run.id]] if run.id in summaries else [])
    recent = [(other, label_shares(project, [summaries[other.id]])) for other in earlier[1 - FILES_COMPARED :]]
    return {
        "shares": own,
        "labels": sorted(project.labels, key=lambda label: -own.get(label.id, 0)),
        "earlier_shares": label_shares(project, (summaries[other.id] for other in earlier)),
        "recent": [(other, shares) for other, shares in recent if shares],
    }


def _unusual(db: Session, project: Project, summary: FileSummary | None) -> dict[str, Any]:
    comparison = summary.comparison if summary else None
    items = items_by_id(db, comparison.unusual_ids) if comparison and comparison.likeness == Likeness.UNLIKE else []
    return {"comparison": comparison, "unusual": cards_of(db, project, items), "limits": file_comparison}


@router.get("")
def file_page(
    request: Request,
    project: ResearchProject,
    run: OwnFile,
    db: Db,
    sure: Annotated[int, Query(ge=1, le=100)] = 70,
    most: Annotated[int, Query(ge=1, le=MOST_SENT)] = 50,
    sent: OptionalId = None,
) -> Response:
    """Rows are doubtful up to `sure` percent. `sent` is the action that has just queued some, and can be undone."""
    batch = published_batch(db, project.id)
    summaries = summaries_of(batch)
    predicted = batch is not None and run.id in (batch.imports or ()) and run.id in summaries
    doubtful = ItemFilter(import_id=run.id, max_confidence=sure / 100, sort="confidence")
    can_ask = predicted and run.use != Use.TEST and not project.generated_only
    queued = ItemFilter(import_id=run.id, show=Show.QUEUED)
    return render(
        request,
        "items/file.html",
        run=run,
        predicted=predicted,
        current=batch is not None and batch.model is serving_model(db, project),
        summary=summaries.get(run.id),
        sure=sure,
        most=most,
        most_sent=MOST_SENT,
        plan=bulk.plan_queueing(db, project, doubtful, most=most) if can_ask else None,
        queued=Matches(db, project, queued).count() if run.state == ImportState.DONE else 0,
        sent=bulk.find_action(db, project, sent) if sent else None,
        source=db.get(SuggestionSource, run.suggestion_source_id or 0),
        suffix=original.suffix_for(run),
        added_columns=original.added_columns(run),
        **_shares(db, project, run, summaries),
        **_unusual(db, project, summaries.get(run.id)),
        **prediction_progress(db, project),
    )


@router.post("/queue")
def send_to_people(
    request: Request, run: OwnFile, db: Db, item_id: Annotated[list[Id], Form(max_length=MOST_SENT)]
) -> Response:
    """The form names the items, so that it costs no more than the page said."""
    done = bulk.queue_items(db, project_id=run.project_id, item_ids=item_id)
    sent = f"?sent={done.action_id}" if done.action_id else ""
    return redirect(request, f"/projects/{run.project_id}/files/{run.id}{sent}")


@router.post("/undo")
def take_back(request: Request, run: OwnFile, me: Me, db: Db, action_id: Annotated[Id, Form()]) -> Response:
    bulk.undo(db, project_id=run.project_id, action_id=action_id, user_id=me.id)
    return redirect(request, f"/projects/{run.project_id}/files/{run.id}")
