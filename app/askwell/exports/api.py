import re
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from askwell.exports import service
from askwell.exports.service import Format
from askwell.web.access import ResearchProject
from askwell.web.context import AppDatabase, AppSettings

router = APIRouter(tags=["exports"])
_FILES = {
    Format.JSONL: (".jsonl", "application/x-ndjson"),
    Format.AUDIT: ("-audit.jsonl", "application/x-ndjson"),
    Format.CSV: (".csv", "text/csv"),
    Format.CSV_RAW: ("-raw.csv", "text/csv"),
    Format.ZIP: (".zip", "application/zip"),
}


@router.get(
    "/projects/{project_id}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"application/x-ndjson": {}, "text/csv": {}, "application/zip": {}}}},
)
def export_project(
    project: ResearchProject,
    database: AppDatabase,
    settings: AppSettings,
    format: Format = Format.JSONL,
    rows: Literal["labelled"] = "labelled",
) -> StreamingResponse:
    """A row for each labelled item, or with `audit`, for each current answer."""
    ending, media_type = _FILES[format]
    name = "-".join(re.findall(r"[a-z0-9]+", project.name.lower())[:8]) or "askwell"
    return StreamingResponse(
        service.export(database, settings, project=project, format=format),
        media_type=media_type,
        headers={"Content-Disposition": f'attachment; filename="{name}-{project.id}{ending}"'},
    )
