"""Keeping an uploaded file, and checking that it can be imported."""

import hashlib
import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from functools import partial
from io import BytesIO
from os import fsync
from typing import Any, BinaryIO, TypeVar

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from askwell.accounts.trail import ACTOR
from askwell.db import now, writing
from askwell.errors import Invalid
from askwell.formats import isolation
from askwell.formats.drafts import draft_of
from askwell.formats.records import Options
from askwell.formats.suggestion_cells import MachineColumns
from askwell.items import posted
from askwell.items.contents import known_columns, machine_columns
from askwell.items.known_columns import with_known_columns
from askwell.items.language import language_of
from askwell.items.service import imports_in
from askwell.items.tables import Import, ImportState, Upload, Use
from askwell.kinds import Kind
from askwell.projects.tables import Project
from askwell.settings import Settings
from askwell.text import printable

NO_COLUMN = "(no column)"  # an empty form field would mean "work it out"
_LANGUAGE_TEXTS = 300

Value = TypeVar("Value")


def options_of(
    text_columns: list[str] | None,
    label_column: str | None,
    leave_out: list[str] | None,
    encoding: str | None,
    header: bool | None,
    sheet: str | None,
    header_row: int | None,
    machine: MachineColumns,
) -> Options:
    """The options for reading a file, from a form's fields."""
    texts, left_out = (tuple(filter(None, columns or ())) for columns in (text_columns, leave_out))
    label, suggestion, confidence = ("" if name == NO_COLUMN else name for name in (label_column, *machine))
    options = Options(texts, label, encoding, header, leave_out=left_out, sheet=sheet, header_row=header_row)
    return replace(options, suggestion_column=suggestion, confidence_column=confidence)


def store_upload(db: Session, settings: Settings, *, name: str, content: BinaryIO) -> Upload:
    upload = Upload(name=printable(name)[-200:], stored_as=uuid.uuid4().hex, user_id=db.info.get(ACTOR))
    digest = hashlib.sha256()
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
    """One of the caller's own. Ids are easy to guess, and the file may be of someone else's project."""
    upload = db.get(Upload, upload_id or 0)
    if upload and upload.user_id == db.info.get(ACTOR) and (settings.uploads_dir / upload.stored_as).exists():
        return upload
    raise Invalid("no_file", "Choose a file.")


def read_upload(settings: Settings, upload: Upload, read: Callable[..., Value], **more: Any) -> Value:
    """Gives `read(path, name=..., **more)`, from a child process, so that no file can harm the server."""
    return isolation.call(partial(read, settings.uploads_dir / upload.stored_as, name=upload.name, **more))


def for_project(db: Session, settings: Settings, upload: Upload, options: Options, project: Project) -> Options:
    """The options, with what the project knows. It may read the file, so no write may be open."""
    earlier = imports_in(db, project.id, ImportState.RUNNING, ImportState.DONE)
    columns = tuple(dict.fromkeys(run.label_column for run in earlier if run.label_column))
    labels = tuple(label.name for label in project.labels)
    options = replace(options, kind=project.kind, multiple=project.multiple, labels=labels, label_columns=columns)
    options = replace(options, known_machine_columns=machine_columns(earlier))
    known = known_columns(db, project)
    return read_upload(settings, upload, with_known_columns, options=options, known=known) if known.texts else options


def draft_import(settings: Settings, *, upload: Upload, use: Use, options: Options, user_id: int | None) -> Import:
    """Refuses at once a file that cannot be imported. It reads the file, so no write may be open."""
    draft = read_upload(settings, upload, draft_of, options=options, labelled=use != Use.POOL)
    return Import(
        upload_id=upload.id,
        user_id=user_id,
        use=use,
        options=asdict(draft.options),
        columns=draft.columns,
        separator=draft.separator,
        label_column=draft.label_column,
        labelled=draft.labelled,
        suggested=draft.suggested,
        warnings=draft.warnings,
        language=language_of(draft.texts),
    )


def draft_posted(
    db: Session,
    settings: Settings,
    *,
    project: Project,
    items: Sequence[posted.PostedItem],
    use: Use,
    machine: MachineColumns,
    user_id: int,
) -> Import:
    """An import without a file. It has no columns, so it leaves the project's as they are."""
    if project.kind != Kind.TEXT:
        raise Invalid("wrong_kind", "Only texts can be sent without a file. Import this project's items from one.")
    suggestion, confidence = posted.machine_columns_of(items, machine)
    labels = tuple(label.name for label in project.labels)
    options = Options(
        labels=labels, multiple=project.multiple, suggestion_column=suggestion, confidence_column=confidence
    )
    upload = store_upload(db, settings, name=posted.FILE_NAME, content=BytesIO(posted.as_upload(items)))
    labelled = sum(bool(item.label) or item.labels is not None for item in items)
    return Import(
        upload_id=upload.id,
        user_id=user_id,
        use=use,
        options=asdict(options),
        columns=[],
        posted=True,
        labelled=labelled,
        warnings=posted.ignored_labels(labelled, pool=use == Use.POOL),
        language=language_of(item.text for item in items[:_LANGUAGE_TEXTS]),
    )
