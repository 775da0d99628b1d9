"""How good is the machine: each source's accuracy, its doubtful labels, and two sources side by side."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.db import MAX_ID
from askwell.items.tables import Item
from askwell.paging import Paging
from askwell.projects.settings import ProjectPatch
from askwell.projects.tables import Project
from askwell.quality.source_accuracy import MIN_ITEMS, get_source, source_reports
from askwell.quality.source_comparison import compare, differences
from askwell.review import disagreements
from askwell.strategies import CHECKING
from askwell.text import validated
from askwell.web.access import AdminProject, Me, ResearchProject
from askwell.web.cards import Card, cards_of
from askwell.web.context import Db, OptionalId
from askwell.web.rendering import redirect, render
from askwell.workflows.project_settings import change_project

router = APIRouter(prefix="/projects/{project_id}/suggestions")
PAGE = 20
SourceId = Annotated[int, Query(ge=1, le=MAX_ID)]


def _cards(db: Session, project: Project, item_ids: list[int]) -> dict[int, Card]:
    return cards_of(db, project, db.scalars(select(Item).where(Item.id.in_(item_ids))).all())


def _sources(
    request: Request, db: Session, project: Project, source_id: int | None, queued: int | None = None
) -> Response:
    reports = source_reports(db, project)
    if not reports:
        return render(request, "suggestions/empty.html")
    chosen = get_source(db, project, source_id)
    doubted = disagreements.find(db, project, chosen)
    return render(
        request,
        "suggestions/sources.html",
        reports=reports,
        report=next(report for report in reports if report.id == chosen.id),
        min_items=MIN_ITEMS,
        doubted=doubted,
        queued=queued,
        cards=_cards(db, project, [item.item_id for item in doubted.items[:PAGE]]),
        checking=project.strategy == CHECKING,
    )


@router.get("")
def suggestions_page(request: Request, project: ResearchProject, db: Db, source: OptionalId = None) -> Response:
    return _sources(request, db, project, source)


@router.get("/comparison")
def comparison_page(
    request: Request, project: ResearchProject, db: Db, first: SourceId, second: SourceId, cursor: OptionalId = None
) -> Response:
    one, other = get_source(db, project, first), get_source(db, project, second)
    differing = differences(db, project, one, other, Paging(cursor=cursor or 0, limit=PAGE))
    return render(
        request,
        "suggestions/comparison.html",
        first=one,
        second=other,
        comparison=compare(db, project, one, other),
        differing=differing,
        cards=_cards(db, project, [item.item_id for item in differing.results]),
    )


@router.post("")
def queue_doubted(
    request: Request,
    project: ResearchProject,
    source: SourceId,
    given: Annotated[disagreements.DisagreementsIn, Form()],
    db: Db,
) -> Response:
    """Gives the page again, and no redirect, so that someone who goes down the list keeps their place."""
    queued = disagreements.queue(db, project_id=project.id, item_ids=given.item_ids)
    return _sources(request, db, project, source, queued)


@router.post("/check")
def check_suggestions_first(request: Request, project: AdminProject, me: Me, db: Db) -> Response:
    change_project(db, project_id=project.id, patch=validated(ProjectPatch, {"strategy": CHECKING}), user_id=me.id)
    return redirect(request, f"/projects/{project.id}/suggestions?saved")
