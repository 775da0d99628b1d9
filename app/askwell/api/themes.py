from contextlib import suppress

from fastapi import APIRouter

from askwell.errors import Unavailable
from askwell.jobs.kinds import Lane
from askwell.jobs.waiting import await_worker
from askwell.themes import service, views
from askwell.themes.tables import Among
from askwell.themes.views import FindIn, ThemeLabelIn, ThemesOut
from askwell.web.access import AdminProject, ResearchProject
from askwell.web.context import WORKER_TURN, Db, PathId
from askwell.workflows.theme_labels import name_theme, unname_theme

router = APIRouter(prefix="/projects/{project_id}/themes", tags=["themes"])


@router.get("", dependencies=WORKER_TURN)
def list_themes(project: ResearchProject, db: Db, among: Among = Among.ALL) -> ThemesOut:
    """Waits while a worker finds them."""
    service.request_if_due(db, project, among)
    with suppress(Unavailable):  # the reply then says that they are still being found
        await_worker(db, lambda: None if views.is_finding(db, project, among) else True, Lane.REQUEST, advice="")
    return views.themes_of(db, project, among)


@router.post("", status_code=204)
def find_themes_again(project: ResearchProject, db: Db, given: FindIn | None = None) -> None:
    """The themes that have a label stay. The other items are grouped anew."""
    given = given or FindIn()
    service.find_again(db, project_id=project.id, among=given.among, count=given.count)


@router.post("/{theme_id}/labels", status_code=204)
def give_theme_a_label(project: AdminProject, theme_id: PathId, given: ThemeLabelIn, db: Db) -> None:
    """Its items get the label as a suggestion."""
    name_theme(db, project_id=project.id, theme_id=theme_id, name=given.name)


@router.delete("/{theme_id}/labels", status_code=204)
def take_back_theme_labels(project: AdminProject, theme_id: PathId, db: Db) -> None:
    unname_theme(db, project_id=project.id, theme_id=theme_id)
