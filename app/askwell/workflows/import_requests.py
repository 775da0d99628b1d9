"""Asking the worker to import a file."""

from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.errors import Conflict
from askwell.items.columns import require_columns
from askwell.items.tables import Import
from askwell.jobs import service as jobs
from askwell.jobs.kinds import ImportParams
from askwell.kinds import Kind
from askwell.projects.locking import editing, locked
from askwell.workflows import labels

_OF_THE_FILE = (
    *("upload_id", "use", "options", "columns", "label_column", "posted", "language"),
    *("labelled", "suggested", "warnings", "separator"),
)


def start_import(db: Session, *, project_id: int, draft: Import) -> Import:
    with editing(db, project_id) as project:
        if project.kind == Kind.TABLE:
            require_columns(db, project, draft)
        draft.project_id = project_id
        db.add(draft)
        db.flush()
        trail.record(db, project_id, "file added", file=draft.upload.name, use=draft.use)
        jobs.request(db, project_id=project_id, params=ImportParams(draft.id))
    return draft


def import_again(db: Session, *, run: Import, user_id: int) -> Import:
    """Adds the labels that the project lacked, and imports the file again. Once done, the new import replaces this."""
    with locked(db, run.project_id) as project:
        if not run.unknown_labels:
            raise Conflict("no_unknown_labels", "This file has no labels that the project lacks.")
        labels.add_missing(db, project, run.unknown_labels)
        run.unknown_labels = []
        draft = Import(user_id=user_id, **{name: getattr(run, name) for name in _OF_THE_FILE})
        return start_import(db, project_id=project.id, draft=draft)
