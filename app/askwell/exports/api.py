import re
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from askwell.exports import service
from askwell.exports.service import Format
from askwell.web.access import ResearchProject
from askwell.web.context import AppDatabase

router = APIRouter(tags=["exports"])


@router.get(
    "/projects/{project_id}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/x-ndjson": {}, "text/csv": {}}}},
)
def export_project(
    project: ResearchProject,
    database: AppDatabase,
    format: Format = Format.JSONL,
    rows: Literal["labelled"] = "labelled",
) -> StreamingResponse:
    """A row for each labelled item, or with `audit`, for each current answer."""
    ending = {Format.JSONL: ".jsonl", Format.CSV: ".csv", Format.CSV_RAW: "-raw.csv", Format.AUDIT: "-audit.jsonl"}
    name = "-".join(re.findall(r"[a-z0-9]+", project.name.lower())[:8]) or "askwell"
    return StreamingResponse(
        service.export(database, project_id=project.id, format=format),
        media_type="text/csv" if format.is_csv else "application/x-ndjson",
        headers={"Content-Disposition": f'attachment; filename="{name}-{project.id}{ending[format]}"'},
    )
