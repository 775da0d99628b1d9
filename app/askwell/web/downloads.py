"""Routes that send a file. A page links to them with its cookie, and the API has them with a token."""

import asyncio
import unicodedata
from contextlib import closing, suppress
from pathlib import PurePath
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse, StreamingResponse
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.types import Message, Receive, Scope, Send

from askwell.errors import NotFound
from askwell.exports import original
from askwell.exports import service as exports
from askwell.exports.choice import Choice, Format, Rows, selection_of
from askwell.exports.spooling import Spool
from askwell.items.tables import Item, StoredPicture, published
from askwell.models import downloads
from askwell.progress import shares
from askwell.projects.tables import Project
from askwell.web.access import OwnTask, ResearchModel, ResearchProject
from askwell.web.context import EXPORT_TURN, WORKER_TURN, AppDatabase, AppSettings, Db, PathId

STALL_SECONDS = 600


def _attachment(name: str) -> str:
    """As RFC 6266 has it: the name in UTF-8, and without its accents for a client that reads only ASCII."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lstrip("-")
    return f'attachment; filename="{plain}"' + ("" if plain == name else f"; filename*=UTF-8''{quote(name)}")


def _as_file_name(title: str) -> str:
    """Its first words, in any script. Fifty characters of four bytes leave room for the ending on every system."""
    letters = (one if unicodedata.category(one)[0] in "LMN" else " " for one in unicodedata.normalize("NFKC", title))
    return "-".join("".join(letters).lower()[:50].split()[:8]) or "askwell"


class _Download(StreamingResponse):
    """It ends if the client takes nothing for STALL_SECONDS. However it ends, its file is deleted."""

    def __init__(self, spool: Spool, *, name: str, media_type: str) -> None:
        super().__init__(spool, media_type=media_type, headers={"Content-Disposition": _attachment(name)})
        self._spool = spool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            await asyncio.wait_for(send(message), STALL_SECONDS)

        # The server breaks off a response that was left unfinished, so the client knows that the file is not whole.
        with closing(self._spool), suppress(TimeoutError):
            await super().__call__(scope, receive, send_in_time)


def image_response(db: Session, *, project_id: int, item_id: int) -> Response:
    picture = db.scalar(
        select(StoredPicture).join(Item).where(Item.id == item_id, Item.project_id == project_id, published())
    )
    if picture is None:
        raise NotFound("image")
    return Response(picture.content, media_type=picture.media_type)


IMAGE_REPLY: dict[int | str, dict[str, Any]] = {200: {"content": {"image/png": {}, "image/jpeg": {}}}}

router = APIRouter(tags=["files"])


@router.get("/projects/{project_id}/items/{item_id}/image", response_class=Response, responses=IMAGE_REPLY)
def get_item_image(project: ResearchProject, item_id: PathId, db: Db) -> Response:
    return image_response(db, project_id=project.id, item_id=item_id)


@router.get("/tasks/{task_id}/image", response_class=Response, responses=IMAGE_REPLY)
def get_task_image(task: OwnTask, db: Db) -> Response:
    """By task, so that an annotator can fetch no image but those that were put to them."""
    return image_response(db, project_id=task.project_id, item_id=task.item_id)


@router.get(
    "/projects/{project_id}/ledger/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}}}},
    dependencies=EXPORT_TURN,
)
def export_ledger(project: ResearchProject, database: AppDatabase, settings: AppSettings) -> StreamingResponse:
    """All of it as CSV, oldest first."""
    spool = exports.export_ledger(database, settings, project_id=project.id)
    return _Download(spool, name=f"ledger-{project.id}.csv", media_type="text/csv")


@router.get(
    "/projects/{project_id}/shares/export",
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
    dependencies=WORKER_TURN,
)
def export_shares(project: ResearchProject, db: Db, by: str | None = None) -> Response:
    """The labels' shares as CSV."""
    content = "".join(shares.as_csv(shares.shares_of(db, project, by)))
    headers = {"Content-Disposition": _attachment(f"shares-{project.id}.csv")}
    return Response(content, media_type="text/csv", headers=headers)


@router.get(
    "/models/{model_id}/download",
    response_class=FileResponse,
    responses={200: {"content": {"application/zip": {}}}},
    dependencies=WORKER_TURN,
)
def download_model(model: ResearchModel, db: Db, settings: AppSettings) -> FileResponse:
    """A zip, which the worker makes. 409 for an old version that was not pinned."""
    name = f"askwell-{model.project_id}-version-{model.version}.zip"
    return FileResponse(downloads.packaged(db, settings, model), media_type="application/zip", filename=name)


_FILES = {
    Format.JSONL: (".jsonl", "application/x-ndjson"),
    Format.AUDIT: ("-audit.jsonl", "application/x-ndjson"),
    Format.CSV: (".csv", "text/csv"),
    Format.CSV_RAW: ("-raw.csv", "text/csv"),
    Format.XLSX: (".xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    Format.PARQUET: (".parquet", "application/vnd.apache.parquet"),
    Format.HUGGINGFACE: ("-dataset.zip", "application/zip"),
    Format.ZIP: (".zip", "application/zip"),
    Format.RIS: (".ris", "application/x-research-info-systems"),
}
_CONTENT: dict[str, Any] = {media_type: {} for _, media_type in _FILES.values()}
_CONTENT |= {media_type: {} for media_type in original.MEDIA_TYPES.values()}
_CONTENT["application/json"] = {"schema": {"type": "array", "items": {"type": "object"}}}  # a JSON file's own rows
EXPORT_REPLY: dict[int | str, dict[str, Any]] = {200: {"content": _CONTENT}}


def _name_and_type(db: Session, project: Project, choice: Choice) -> tuple[str, str]:
    if choice.format == Format.ORIGINAL:
        (run,) = selection_of(db, project, choice).files.values()
        suffix = original.suffix_for(run)
        stem = PurePath(run.upload.name.removesuffix(".gz")).stem
        return f"{_as_file_name(stem)}-labelled{suffix}", original.MEDIA_TYPES[suffix]
    ending, media_type = _FILES[choice.format]
    return f"{_as_file_name(project.name)}-{project.id}{'-all' * (choice.rows == Rows.ALL)}{ending}", media_type


def selection_download(spool: Spool, project: Project, format: Format) -> StreamingResponse:
    ending, media_type = _FILES[format]
    return _Download(spool, name=f"{_as_file_name(project.name)}-{project.id}-selection{ending}", media_type=media_type)


# The API and the pages each give this one an address, as the API's is that of the Export page.
def export_project(
    project: ResearchProject, choice: Annotated[Choice, Query()], db: Db, database: AppDatabase, settings: AppSettings
) -> StreamingResponse:
    """With `rows=all` it waits for the worker to label the rest: 503 if there is none, or if that takes too long."""
    name, media_type = _name_and_type(db, project, choice)
    spool = exports.export(db, database, settings, project=project, choice=choice)
    return _Download(spool, name=name, media_type=media_type)
