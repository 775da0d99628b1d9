from fastapi import APIRouter, Request, Response

from askwell.exports import api, service
from askwell.web.access import ResearchProject
from askwell.web.context import Db
from askwell.web.rendering import render

router = APIRouter()
router.add_api_route("/projects/{project_id}/export/download", api.export_project)


@router.get("/projects/{project_id}/export")
def export_page(request: Request, project: ResearchProject, db: Db) -> Response:
    labelled, answers = service.count_labelled(db, project.id), service.count_answers(db, project.id)
    return render(request, "exports/export.html", project=project, labelled=labelled, answers=answers)
