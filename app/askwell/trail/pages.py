from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from askwell.projects.tables import Project
from askwell.trail import api
from askwell.web.access import Admin, ResearchProject
from askwell.web.context import Db
from askwell.web.paging import Window
from askwell.web.rendering import render

router = APIRouter()


@router.get("/projects/{project_id}/changes")
def project_changes_page(request: Request, project: ResearchProject, window: Window, db: Db) -> Response:
    return render(request, "trail/project.html", project=project, page=api.list_project_changes(project, window, db))


@router.get("/changes")
def changes_page(request: Request, me: Admin, window: Window, db: Db) -> Response:
    names = dict(db.execute(select(Project.id, Project.name)).all())
    return render(request, "trail/all.html", page=api.list_changes(me, window, db), names=names)
