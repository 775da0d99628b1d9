"""Keeping an uploaded file, and asking the worker to import it."""

import hashlib
import uuid
from dataclasses import asdict, replace
from datetime import timedelta
from itertools import islice
from os import fsync
from typing import BinaryIO

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session, joinedload

from askwell.budget.service import editing, locked
from askwell.db import count, exists, now, writing
from askwell.errors import Conflict, Invalid
from askwell.formats.reading import read_file
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import sample_size
from askwell.formats.tables import TableReading
from askwell.formats.texts import TextReading
from askwell.items.contents import imports_in
from askwell.items.fit import require_columns
from askwell.items.language import language_of
from askwell.items.tables import Import, ImportState, Item, Upload, Use, published
from askwell.kinds import Kind
from askwell.models.service import current_space
from askwell.monitoring import jobs
from askwell.monitoring.tables import JobKind
from askwell.projects import labels
from askwell.projects.tables import Project
from askwell.settings import Settings
from askwell.text import printable
from askwell.trail import service as trail

NO_COLUMN = "(no column)"  # an empty form field would mean "work it out"


def options_of(
    text_columns: list[str] | None,
    label_column: str | None,
    leave_out: list[str] | None,
    encoding: str | None,
    header: bool | None,
    sheet: str | None,
) -> Options:
    """From a form's fields."""
    texts, left_out = (tuple(filter(None, columns or ())) for columns in (text_columns, leave_out))
    label_column = "" if label_column == NO_COLUMN else label_column
    return Options(texts, label_column, encoding, header, leave_out=left_out, sheet=sheet)


def store_upload(db: Session, settings: Settings, *, name: str, content: BinaryIO) -> Upload:
    upload, digest = Upload(name=printable(name)[-200:], stored_as=uuid.uuid4().hex), hashlib.sha256()
    settings.uploads_dir.mkdir(exist_ok=True)
    try:
        with (settings.uploads_dir / upload.stored_as).open("wb") as stored:
            while block := content.read(2**20):
                stored.write(block)
                digest.update(block)
            stored.flush()
            fsync(stored.fileno())
    except OSError:
        (settings.uploads_dir / upload.stored_as).unlink(missing_ok=True)  # or it would keep a full disk full
        raise
    upload.digest = digest.digest()
    abandoned = (Upload.created_at < now() - timedelta(days=1)) & Upload.id.not_in(select(Import.upload_id))
    with writing(db):
        db.add(upload)
        forgotten = db.scalars(delete(Upload).where(abandoned).returning(Upload.stored_as)).all()
    for stored_as in forgotten:
        (settings.uploads_dir / stored_as).unlink(missing_ok=True)
    return upload


def get_upload(db: Session, settings: Settings, upload_id: int | None) -> Upload:
    if upload_id and (upload := db.get(Upload, upload_id)) and (settings.uploads_dir / upload.stored_as).exists():
        return upload
    raise Invalid("no_file", "Choose a file.")


def read_upload(settings: Settings, upload: Upload, options: Options) -> Reading:
    return read_file(settings.uploads_dir / upload.stored_as, name=upload.name, options=options)


def first_texts(reading: Reading) -> list[str]:
    records = islice(reading.records(), 300) if isinstance(reading, TextReading) else ()
    return [record.text for record in records if isinstance(record, Record)]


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
    reading.require_no_doubt()
    if use != Use.POOL:
        reading.require_labels()
        for record in islice(reading.records(glancing=True), sample_size(len(reading.sheet.columns))):
            if isinstance(record, Record):
                record.require_one_label()
    options = replace(options, encoding=reading.sheet.encoding, sheet=reading.sheet.part)
    if isinstance(reading, TextReading):
        options = replace(options, text_columns=tuple(reading.text_columns))
    if isinstance(reading, TableReading):
        options = replace(options, label_column=reading.label_column or "", leave_out=tuple(reading.left_out))
    language, columns = language_of(first_texts(reading)), reading.sheet.columns
    return Import(
        upload_id=upload.id, user_id=user_id, use=use, options=asdict(options), columns=columns, language=language
    )


def start_import(db: Session, *, project_id: int, draft: Import) -> Import:
    with editing(db, project_id) as project:
        if project.kind == Kind.TABLE:
            require_columns(db, project, draft)
        draft.project_id = project_id
        db.add(draft)
        db.flush()
        trail.record(db, project_id, "file added", file=draft.upload.name, use=draft.use)
        jobs.request(db, project_id=project_id, kind=JobKind.IMPORT, params={"import_id": draft.id})
    return draft


def import_again(db: Session, *, run: Import, user_id: int) -> Import:
    """With the labels that the project lacked added to it. The rows that came in the first time count as repeats."""
    with locked(db, run.project_id) as project:
        if not run.unknown_labels:
            raise Conflict("no_unknown_labels", "This file has no labels that the project lacks.")
        labels.add_missing(db, project, run.unknown_labels)
        run.unknown_labels = []
        draft = Import(upload_id=run.upload_id, user_id=user_id, use=run.use, options=run.options, columns=run.columns)
        return start_import(db, project_id=project.id, draft=draft)


def project_imports(project_id: int) -> Select[Import]:
    kept = select(Import).where(Import.project_id == project_id, Import.state != ImportState.REMOVED)
    return kept.options(joinedload(Import.upload)).order_by(Import.id)


def count_long(db: Session, project: Project) -> int:
    long = (Item.too_long.is_not(None), Item.too_long == current_space(db, project.id).id)
    return count(db, Item, Item.project_id == project.id, *long, published())


def has_corpus(db: Session, project_id: int) -> bool:
    """Whether there is imported text to ask about or to write from. Test items are neither."""
    done = select(Import.id).where(Import.project_id == project_id, Import.state == ImportState.DONE)
    return exists(db, Item.import_id.in_(done), Item.use.in_([Use.POOL, Use.SEED]))
