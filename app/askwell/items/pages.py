from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile

from askwell.db import MAX_ID
from askwell.errors import Invalid
from askwell.formats.preview import preview
from askwell.formats.reading import Options
from askwell.items import service
from askwell.items.tables import ImportState, Upload, Use
from askwell.monitoring.jobs import worker_alive
from askwell.settings import Settings
from askwell.text import Note
from askwell.web.access import Admin, AdminProject, Me, ResearchProject
from askwell.web.context import AppSettings, Db
from askwell.web.guard import MAX_UPLOAD_BYTES
from askwell.web.rendering import redirect, render

router = APIRouter()
NO_COLUMN = "(no column)"  # an empty field would mean "work it out"


@dataclass(frozen=True)
class _FileChoice:
    upload_id: int | None
    use: Use
    options: Options


def _file_choice(
    upload_id: Annotated[int | None, Form(ge=0, le=MAX_ID)] = None,
    use: Annotated[Use, Form()] = Use.POOL,
    text_column: Annotated[list[str] | None, Form()] = None,
    label_column: Annotated[str | None, Form()] = None,
    encoding: Annotated[Note | None, Form()] = None,
    header: Annotated[bool | None, Form()] = None,
) -> _FileChoice:
    label_column = "" if label_column == NO_COLUMN else label_column
    return _FileChoice(upload_id, use, Options(tuple(text_column or ()), label_column, encoding, header))


FileChoice = Annotated[_FileChoice, Depends(_file_choice)]


def _preview(request: Request, settings: Settings, upload: Upload, options: Options) -> Response:
    """A file that cannot be read still gets its controls, since another encoding may be all it needs."""
    reading = found = error = None
    try:
        reading = service.read_upload(settings, upload, options)
        found = preview(reading)
    except Invalid as refusal:
        error = refusal.detail
    return render(
        request,
        "items/_preview.html",
        upload=upload,
        options=options,
        reading=reading,
        found=found,
        error=error,
        no_column=NO_COLUMN,
    )


@router.post("/uploads", max_body_size=MAX_UPLOAD_BYTES)
def upload_file(request: Request, _: Admin, file: UploadFile, db: Db, settings: AppSettings) -> Response:
    upload = service.store_upload(db, settings, name=file.filename or "", content=file.file)
    return _preview(request, settings, upload, Options())


@router.post("/uploads/preview")
def preview_again(
    request: Request, _: Admin, file: FileChoice, db: Db, settings: AppSettings, afresh: bool = False
) -> Response:
    """`afresh` forgets the chosen columns, since another encoding or header changes their names."""
    options = replace(file.options, text_columns=(), label_column=None) if afresh else file.options
    if options.label_column in options.text_columns:
        options = replace(options, label_column=None)
    return _preview(request, settings, service.get_upload(db, file.upload_id), options)


@router.get("/projects/{project_id}/data")
def data_page(request: Request, project: ResearchProject, db: Db) -> Response:
    imports = db.scalars(service.project_imports(project.id)).all()
    running = any(run.state == ImportState.RUNNING for run in imports)
    return render(
        request, "items/data.html", project=project, imports=imports, running=running, worker_alive=worker_alive(db)
    )


@router.post("/projects/{project_id}/data")
def add_file(
    request: Request, project: AdminProject, me: Me, file: FileChoice, db: Db, settings: AppSettings
) -> Response:
    upload = service.get_upload(db, file.upload_id)
    draft = service.draft_import(settings, upload=upload, use=file.use, options=file.options, user_id=me.id)
    service.start_import(db, project_id=project.id, draft=draft)
    return redirect(request, f"/projects/{project.id}/data")
