from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from askwell.goals.report import report_of
from askwell.web.access import ResearchProject
from askwell.web.context import Db

router = APIRouter()


@router.get("/projects/{project_id}/goal/report")
def download_report(project: ResearchProject, db: Db) -> Response:
    disposition = f'attachment; filename="askwell-{project.id}-report.txt"'
    return PlainTextResponse(report_of(db, project), headers={"Content-Disposition": disposition})
