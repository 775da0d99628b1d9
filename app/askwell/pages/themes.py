from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.db import exists
from askwell.items.tables import Import, ImportState, Item
from askwell.jobs.kinds import Lane
from askwell.jobs.service import worker_alive
from askwell.projects.tables import Project
from askwell.themes import service, views
from askwell.themes.tables import Among, Clustering
from askwell.themes.views import FindIn, ThemeLabelIn
from askwell.web.access import AdminProject, ResearchProject
from askwell.web.cards import cards_of
from askwell.web.context import Db, PathId
from askwell.web.rendering import redirect, render
from askwell.workflows.theme_labels import name_theme, unname_theme

router = APIRouter(prefix="/projects/{project_id}/themes")


def _page(request: Request, db: Session, project: Project, among: Among, changed: int | None = None) -> Response:
    found = views.themes_of(db, project, among)
    example_ids = [example.id for theme in found.results for example in theme.examples]
    return render(
        request,
        "themes/themes.html",
        among=among,
        found=found,
        names={theme.id: views.proposed_name(theme) for theme in found.results},
        cards=cards_of(db, project, db.scalars(select(Item).where(Item.id.in_(example_ids))).all()),
        clustering=db.get(Clustering, (project.id, among)),
        max_themes=service.MAX_THEMES,
        importing=exists(db, Import.project_id == project.id, Import.state == ImportState.RUNNING),
        worker_alive=worker_alive(db, Lane.REQUEST, Lane.IMPORT),
        changed=changed,
    )


@router.get("")
def themes_page(request: Request, project: ResearchProject, db: Db, among: Among = Among.ALL) -> Response:
    service.request_if_due(db, project, among)
    return _page(request, db, project, among)


@router.post("")
def find_again(request: Request, project: ResearchProject, given: Annotated[FindIn, Form()], db: Db) -> Response:
    service.find_again(db, project_id=project.id, among=given.among, count=given.count)
    return redirect(request, f"/projects/{project.id}/themes?among={given.among}")


@router.post("/{theme_id}/labels")
def give_label(
    request: Request, project: AdminProject, theme_id: PathId, given: Annotated[ThemeLabelIn, Form()], db: Db
) -> Response:
    """Gives the page and no redirect, so that the user keeps their place on it."""
    name_theme(db, project_id=project.id, theme_id=theme_id, name=given.name)
    return _page(request, db, project, service.get_theme(db, project, theme_id).among, theme_id)


@router.post("/{theme_id}/undo")
def take_back_labels(request: Request, project: AdminProject, theme_id: PathId, db: Db) -> Response:
    unname_theme(db, project_id=project.id, theme_id=theme_id)
    return _page(request, db, project, service.get_theme(db, project, theme_id).among, theme_id)
