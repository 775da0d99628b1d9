import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from askwell.errors import Conflict
from askwell.exports import service
from askwell.exports.choice import Choice, Format, Rows
from askwell.models import rest
from askwell.models.service import NO_MODEL
from askwell.web.access import ResearchProject
from askwell.web.context import AppDatabase, AppSettings, Db

router = APIRouter(tags=["exports"])
_FILES = {
    Format.JSONL: (".jsonl", "application/x-ndjson"),
    Format.AUDIT: ("-audit.jsonl", "application/x-ndjson"),
    Format.CSV: (".csv", "text/csv"),
    Format.CSV_RAW: ("-raw.csv", "text/csv"),
    Format.XLSX: (".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    Format.PARQUET: (".parquet", "application/vnd.apache.parquet"),
    Format.HUGGINGFACE: ("-dataset.zip", "application/zip"),
    Format.ZIP: (".zip", "application/zip"),
}
Chosen = Annotated[Choice, Query()]


class RestOut(BaseModel):
    done: bool
    model_version: int | None
    thresholds: list[rest.Passing]


class CountOut(BaseModel):
    rows: int


async def _turn() -> AsyncIterator[None]:
    """An export keeps a connection for as long as it takes. Only a few may, so that annotators always get one."""
    yield


EXPORT_TURN = [Depends(_turn, max_concurrency=4)]


@router.get(
    "/projects/{project_id}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {media_type: {} for _, media_type in _FILES.values()}}},
    dependencies=EXPORT_TURN,
)
def export_project(
    project: ResearchProject, choice: Chosen, db: Db, database: AppDatabase, settings: AppSettings
) -> StreamingResponse:
    """With `rows=all` it waits for the worker to label the rest: 503 if there is none, or if that takes too long."""
    ending, media_type = _FILES[choice.format]
    name = "-".join(re.findall(r"[a-z0-9]+", project.name.lower())[:8]) or "askwell"
    name += f"-{project.id}{'-all' * (choice.rows == Rows.ALL)}{ending}"
    return StreamingResponse(
        service.export(db, database, settings, project=project, choice=choice),
        media_type=media_type,
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
    )


@router.get("/projects/{project_id}/export/count")
def count_export(project: ResearchProject, choice: Chosen, db: Db) -> CountOut:
    """How many rows the same export would have."""
    return CountOut(rows=service.count_export(db, project=project, choice=choice))


@router.post("/projects/{project_id}/export/rest")
def label_the_rest(project: ResearchProject, db: Db) -> RestOut:
    """Has the model label the rest, unless it has. Ask again until it is `done`, to see what each threshold leaves."""
    if (sweep := rest.request(db, project_id=project.id)) is None:
        raise Conflict("no_model", NO_MODEL)
    thresholds = rest.passing(sweep, range(100)) if sweep.done else []
    return RestOut(done=sweep.done, model_version=sweep.model.version if sweep.model else None, thresholds=thresholds)
