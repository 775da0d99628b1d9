"""Keeping an uploaded file, and asking the worker to import it."""

import shutil
import uuid
from dataclasses import asdict, replace
from datetime import timedelta
from os import fsync
from typing import BinaryIO

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session, joinedload

from askwell.budget.service import locked
from askwell.db import exists, now, writing
from askwell.errors import Invalid
from askwell.formats.reading import read_file
from askwell.formats.records import Options, Reading
from askwell.formats.tables import TableReading
from askwell.items.contents import imports_in
from askwell.items.fit import require_columns
from askwell.items.tables import Import, ImportState, Item, Upload, Use
from askwell.kinds import Kind
from askwell.monitoring import jobs
from askwell.monitoring.tables import JobKind
from askwell.projects.tables import Project
from askwell.settings import Settings
from askwell.text import printable

NO_COLUMN = "(no column)"  # an empty form field would mean "work it out"


def options_of(
    text_columns: list[str] | None,
    label_column: str | None,
    leave_out: list[str] | None,
    encoding: str | None,
    header: bool | None,
) -> Options:
    """From a form's fields."""
    texts, left_out = (tuple(filter(None, columns or ())) for columns in (text_columns, leave_out))
    return Options(texts, "" if label_column == NO_COLUMN else label_column, encoding, header, leave_out=left_out)


def store_upload(db: Session, settings: Settings, *, name: str, content: BinaryIO) -> Upload:
    upload = Upload(name=printable(name)[-200:], stored_as=uuid.uuid4().hex)
    settings.uploads_dir.mkdir(exist_ok=True)
    with (settings.uploads_dir / upload.stored_as).open("wb") as stored:
        shutil.copyfileobj(content, stored)
        stored.flush()
        fsync(stored.fileno())
    abandoned = (Upload.created_at < now() - timedelta(days=1)) & Upload.id.not_in(select(Import.upload_id))
    with writing(db):
        db.add(upload)
        forgotten = db.scalars(delete(Upload).where(abandoned).returning(Upload.stored_as)).all()
    for stored_as in forgotten:
        (settings.uploads_dir / stored_as).unlink(missing_ok=True)
    return upload


def get_upload(db: Session, upload_id: int | None) -> Upload:
    if upload_id and (upload := db.get(Upload, upload_id)):
        return upload
    raise Invalid("no_file", "Choose a file.")


def read_upload(settings: Settings, upload: Upload, options: Options) -> Reading:
    return read_file(settings.uploads_dir / upload.stored_as, name=upload.name, options=options)


def for_project(db: Session, options: Options, project: Project) -> Options:
    earlier = imports_in(db, project.id, ImportState.RUNNING, ImportState.DONE)
    columns = tuple(dict.fromkeys(run.label_column for run in earlier if run.label_column))
    return replace(
        options, kind=project.kind, labels=tuple(label.name for label in project.labels), label_columns=columns
    )


def draft_import(settings: Settings, *, upload: Upload, use: Use, options: Options, user_id: int | None) -> Import:
    """Refuses at once a file that cannot be imported. It reads the file, so no write may be open."""
    reading = read_upload(settings, upload, options)
    reading.require_content()
    if use != Use.POOL:
        reading.require_labels()
    options = replace(options, encoding=reading.sheet.encoding)
    if isinstance(reading, TableReading):
        options = replace(options, label_column=reading.label_column or "", leave_out=tuple(reading.left_out))
    return Import(upload_id=upload.id, user_id=user_id, use=use, options=asdict(options), columns=reading.sheet.columns)


def start_import(db: Session, *, project_id: int, draft: Import) -> Import:
    with locked(db, project_id) as project:
        if project.kind == Kind.TABLE:
            require_columns(db, project, draft)
        draft.project_id = project_id
        db.add(draft)
        db.flush()
        jobs.request(db, project_id=project_id, kind=JobKind.IMPORT, params={"import_id": draft.id})
    return draft


def project_imports(project_id: int) -> Select[Import]:
    return select(Import).where(Import.project_id == project_id).options(joinedload(Import.upload)).order_by(Import.id)


def has_corpus(db: Session, project_id: int) -> bool:
    """Whether there is imported text to ask about or to write from. Test items are neither."""
    done = select(Import.id).where(Import.project_id == project_id, Import.state == ImportState.DONE)
    return exists(db, Item.import_id.in_(done), Item.use.in_([Use.POOL, Use.SEED]))
