from dataclasses import replace

from fastapi import APIRouter, Request, Response, UploadFile
from sqlalchemy.orm import Session

from askwell.errors import Invalid
from askwell.formats.form_preview import FormPreview, preview_for_form
from askwell.formats.pictures import TINY_SIDE
from askwell.formats.records import Options
from askwell.items import service, uploads
from askwell.items.contents import text_columns
from askwell.items.language import encoder_choices, language_of
from askwell.items.tables import ImportState, Upload
from askwell.jobs.service import has_gpu, worker_alive
from askwell.models.service import count_long
from askwell.pages.file_form import NOTHING_TICKED, FileChoice
from askwell.projects.locking import locked
from askwell.projects.tables import Project
from askwell.settings import Settings
from askwell.suggestions.service import delete_source
from askwell.suggestions.store import sources_of
from askwell.suggestions.views import sources_out
from askwell.text import fold
from askwell.web.access import AdminImport, AdminProject, Me, ResearchProject, Uploader
from askwell.web.cards import column_profile
from askwell.web.context import READING_TURN, AppSettings, Db, FormId, PathId
from askwell.web.guard import MAX_UPLOAD_BYTES
from askwell.web.rendering import redirect, render
from askwell.workflows import import_removal, import_requests
from askwell.workflows.labels import add_missing

router = APIRouter()


def _read(
    db: Session, settings: Settings, upload: Upload, options: Options | None, project: Project | None, *, afresh: bool
) -> FormPreview:
    leave_out_ids = afresh and not (project and project.item_count)
    try:
        if project:
            options = uploads.for_project(db, settings, upload, options or Options(), project)
        return uploads.read_upload(
            settings, upload, preview_for_form, options=options, leave_out_ids=leave_out_ids, afresh=afresh
        )
    except Invalid as refusal:
        return FormPreview(options or Options(), error=refusal.detail)


def _preview(
    request: Request, db: Session, settings: Settings, upload: Upload, shown: FormPreview, project: Project | None
) -> Response:
    found = shown.contents
    known = set(map(fold, shown.options.labels))
    texts = found.texts if found and not project else []
    language = language_of(texts)
    on_gpu = bool(texts) and has_gpu(db)
    return render(
        request,
        "items/_preview.html",
        language=language,
        encoders=encoder_choices(settings, language, texts, found.rows, on_gpu=on_gpu) if found and texts else [],
        upload=upload,
        options=shown.options,
        project=project,
        layout=shown.layout,
        found=found,
        error=shown.error,
        parts=shown.parts,
        lacking=[label for label in found.labels if fold(label) not in known] if found and project else [],
        nothing_ticked=NOTHING_TICKED,
        no_column=uploads.NO_COLUMN,
        photographs=found and any(one.picture and one.picture.side > TINY_SIDE for one in found.excerpts),
    )


@router.post("/uploads", max_body_size=MAX_UPLOAD_BYTES, dependencies=READING_TURN)
def upload_file(
    request: Request, _: Uploader, file: UploadFile, db: Db, settings: AppSettings, project_id: FormId = None
) -> Response:
    upload = uploads.store_upload(db, settings, name=file.filename or "", content=file.file)
    project = db.get(Project, project_id or 0)
    return _preview(request, db, settings, upload, _read(db, settings, upload, None, project, afresh=True), project)


@router.post("/uploads/preview", dependencies=READING_TURN)
def preview_again(
    request: Request,
    _: Uploader,
    file: FileChoice,
    db: Db,
    settings: AppSettings,
    project_id: FormId = None,
    afresh: bool = False,
) -> Response:
    """`afresh` forgets the chosen columns, since another kind, sheet or header changes what they are."""
    upload = uploads.get_upload(db, settings, file.upload_id)
    project = db.get(Project, project_id or 0)
    chosen = file.options
    if chosen.label_column and chosen.label_column in (*chosen.text_columns, chosen.suggestion_column):
        chosen = replace(chosen, label_column=None)
    shown = None if afresh else _read(db, settings, upload, chosen, project, afresh=False)
    if shown is None or shown.layout is None:  # in another encoding, the columns can have other names
        unchosen = replace(chosen, text_columns=(), label_column=None, leave_out=())
        unchosen = replace(unchosen, suggestion_column=None, confidence_column=None)
        shown = _read(db, settings, upload, unchosen, project, afresh=True)
    elif file.unticked:
        shown = replace(shown, layout=replace(shown.layout, text_columns=[]), contents=None, error=NOTHING_TICKED)
    return _preview(request, db, settings, upload, shown, project)


@router.get("/projects/{project_id}/data")
def data_page(request: Request, project: ResearchProject, db: Db) -> Response:
    imports = db.scalars(service.project_imports(project.id)).all()
    running = any(run.state == ImportState.RUNNING for run in imports)
    return render(
        request,
        "items/data.html",
        imports=imports,
        running=running,
        sources=sources_out(db, project, sources_of(db, project.id)),
        text_columns=text_columns(db, project),
        columns=column_profile(db, project).values(),
        long_texts=count_long(db, project),
        worker_alive=worker_alive(db),
    )


@router.post("/projects/{project_id}/data", dependencies=READING_TURN)
def add_file(
    request: Request, project: AdminProject, me: Me, file: FileChoice, db: Db, settings: AppSettings
) -> Response:
    upload = uploads.get_upload(db, settings, file.upload_id)
    file.require_text_column()
    options = uploads.for_project(db, settings, upload, file.options, project)
    draft = file.draft(settings, upload, options, user_id=me.id)
    with locked(db, project.id) as project:
        add_missing(db, project, file.new_labels)
        run = import_requests.start_import(db, project_id=project.id, draft=draft)
    return redirect(request, f"/projects/{project.id}/files/{run.id}")


@router.post("/projects/{project_id}/data/sources/{source_id}/delete")
def delete_suggestions(request: Request, project: AdminProject, source_id: PathId, db: Db) -> Response:
    delete_source(db, project_id=project.id, source_id=source_id)
    return redirect(request, f"/projects/{project.id}/data")


@router.post("/imports/{import_id}/labels")
def add_unknown_labels(request: Request, run: AdminImport, me: Me, db: Db) -> Response:
    again = import_requests.import_again(db, run=run, user_id=me.id)
    return redirect(request, f"/projects/{run.project_id}/files/{again.id}")


@router.post("/imports/{import_id}/remove")
def remove_import(request: Request, run: AdminImport, me: Me, db: Db) -> Response:
    import_removal.remove_import(db, run=run, user_id=me.id)
    return redirect(request, f"/projects/{run.project_id}/data")
