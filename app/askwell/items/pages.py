from dataclasses import dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile

from askwell.db import MAX_ID
from askwell.errors import Invalid
from askwell.formats.guessing import guess_kind
from askwell.formats.pictures import TINY_SIDE
from askwell.formats.preview import preview
from askwell.formats.records import Options, Reading
from askwell.formats.tables import TableReading, read_table
from askwell.items import api, service
from askwell.items.cards import column_profile
from askwell.items.tables import ImportState, Upload, Use
from askwell.kinds import Kind
from askwell.monitoring.jobs import worker_alive
from askwell.projects.tables import Project
from askwell.settings import Settings
from askwell.text import Note
from askwell.web.access import Admin, AdminProject, Me, ResearchProject
from askwell.web.context import AppSettings, Db
from askwell.web.guard import MAX_UPLOAD_BYTES
from askwell.web.rendering import redirect, render

router = APIRouter()
router.add_api_route("/projects/{project_id}/items/{item_id}/image", api.get_item_image)
FormId = Annotated[int | None, Form(ge=0, le=MAX_ID)]


@dataclass(frozen=True)
class _FileChoice:
    upload_id: int | None
    use: Use
    options: Options


def _file_choice(
    upload_id: FormId = None,
    kind: Annotated[Kind, Form()] = Kind.TEXT,
    use: Annotated[Use, Form()] = Use.POOL,
    text_column: Annotated[list[str] | None, Form()] = None,
    label_column: Annotated[str | None, Form()] = None,
    leave_out: Annotated[list[str] | None, Form()] = None,
    encoding: Annotated[Note | None, Form()] = None,
    header: Annotated[bool | None, Form()] = None,
) -> _FileChoice:
    options = service.options_of(text_column, label_column, leave_out, encoding, header)
    return _FileChoice(upload_id, use, replace(options, kind=kind))


FileChoice = Annotated[_FileChoice, Depends(_file_choice)]


def _read(settings: Settings, upload: Upload, options: Options) -> Reading:
    """A doubt about the label column is no reason to show nothing: the form has a control for it."""
    try:
        return service.read_upload(settings, upload, options)
    except Invalid as refusal:
        if refusal.code != "choose_label_column":
            raise
        return service.read_upload(settings, upload, replace(options, label_column=""))


def _preview(
    request: Request, settings: Settings, upload: Upload, options: Options, project: Project | None, *, afresh: bool
) -> Response:
    """A file that cannot be read still gets its controls, since another encoding may be all it needs."""
    reading = found = error = None
    try:
        reading = _read(settings, upload, options)
        if afresh and not (project and project.item_count) and isinstance(reading, TableReading):
            reading = read_table(
                reading.sheet,
                replace(options, label_column=reading.label_column or "", leave_out=tuple(reading.likely_ids())),
                b"",
            )
        found = preview(reading)
    except Invalid as refusal:
        error = refusal.detail
    pictures = [record.picture for record in (found.records if found else ()) if record.picture]
    return render(
        request,
        "items/_preview.html",
        upload=upload,
        options=options,
        project=project,
        reading=reading,
        found=found,
        error=error,
        columns=reading.sheet.columns if reading else [],
        label_column=reading.label_column if reading else None,
        chosen_out=reading.left_out if isinstance(reading, TableReading) else [],
        no_column=service.NO_COLUMN,
        photographs=any(picture.side > TINY_SIDE for picture in pictures),
    )


@router.post("/uploads", max_body_size=MAX_UPLOAD_BYTES)
def upload_file(
    request: Request, _: Admin, file: UploadFile, db: Db, settings: AppSettings, project_id: FormId = None
) -> Response:
    upload = service.store_upload(db, settings, name=file.filename or "", content=file.file)
    project = db.get(Project, project_id or 0)
    path = settings.uploads_dir / upload.stored_as
    options = (
        service.for_project(db, Options(), project) if project else Options(kind=guess_kind(path, name=upload.name))
    )
    return _preview(request, settings, upload, options, project, afresh=True)


@router.post("/uploads/preview")
def preview_again(
    request: Request,
    _: Admin,
    file: FileChoice,
    db: Db,
    settings: AppSettings,
    project_id: FormId = None,
    afresh: bool = False,
) -> Response:
    """`afresh` forgets the chosen columns, since another kind, encoding or header changes what they are."""
    options = replace(file.options, text_columns=(), label_column=None, leave_out=()) if afresh else file.options
    if options.label_column in options.text_columns:
        options = replace(options, label_column=None)
    upload, project = service.get_upload(db, file.upload_id), db.get(Project, project_id or 0)
    options = service.for_project(db, options, project) if project else options
    return _preview(request, settings, upload, options, project, afresh=afresh)


@router.get("/projects/{project_id}/data")
def data_page(request: Request, project: ResearchProject, db: Db) -> Response:
    imports = db.scalars(service.project_imports(project.id)).all()
    running = any(run.state == ImportState.RUNNING for run in imports)
    return render(
        request,
        "items/data.html",
        project=project,
        imports=imports,
        running=running,
        columns=column_profile(db, project).values(),
        worker_alive=worker_alive(db),
    )


@router.post("/projects/{project_id}/data")
def add_file(
    request: Request, project: AdminProject, me: Me, file: FileChoice, db: Db, settings: AppSettings
) -> Response:
    upload = service.get_upload(db, file.upload_id)
    options = service.for_project(db, file.options, project)
    draft = service.draft_import(settings, upload=upload, use=file.use, options=options, user_id=me.id)
    service.start_import(db, project_id=project.id, draft=draft)
    return redirect(request, f"/projects/{project.id}/data")
