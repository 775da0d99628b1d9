"""Renaming and merging the labels of a project that has answers."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from askwell.budget.service import editing
from askwell.db import exists
from askwell.errors import Conflict
from askwell.items.tables import Import, ImportState, Item, SourceRow
from askwell.labelling.tables import Answer, Query
from askwell.labelling.verdicts import decide_all
from askwell.monitoring import jobs
from askwell.projects.labels import find_label, get_label, label_named, require_free_key
from askwell.projects.schemas import LabelPatch
from askwell.projects.tables import Label
from askwell.text import fold
from askwell.trail import service as trail


def change_label(db: Session, *, project_id: int, label_id: int, patch: LabelPatch) -> Label:
    with editing(db, project_id) as project:
        label, wanted = get_label(project, label_id), patch.model_dump(exclude_none=True)
        if patch.name and find_label(project, patch.name) not in (None, label):
            raise Conflict("label_exists", f"This project already has the label {patch.name!r}. Merge the two instead.")
        require_free_key(project, patch.key, label)
        if changed := trail.differences(label, wanted | ({"key": None} if patch.key == "" else {})):
            trail.record(db, project.id, "label changed", label=label.name, **changed)
            for name, change in changed.items():
                setattr(label, name, change["to"])
            label.folded = fold(label.name)
            jobs.start_afresh(db, project)
        return label


def merge_label(db: Session, *, project_id: int, label_id: int, into: str) -> Label:
    """Each answer keeps the value that was given, and counts for the label that stays."""
    with editing(db, project_id) as project:
        gone, kept = get_label(project, label_id), label_named(project, into)
        if gone is kept or len(project.labels) <= 2:
            raise Conflict("cannot_merge", "Merge a label into another one, and leave at least two.")
        if exists(db, Import.project_id == project.id, Import.state == ImportState.RUNNING):
            raise Conflict("importing", "A file is being imported. Merge the labels when that is done.")
        files = select(Import.id).where(Import.project_id == project.id)
        for table, own in (
            (Answer, Answer.project_id == project.id),
            (Item, Item.project_id == project.id),
            (SourceRow, SourceRow.import_id.in_(files)),
        ):
            db.connection().execute(update(table).where(own, table.label_id == gone.id).values(label_id=kept.id))
        for label in project.every_label:
            if gone.id in (label.id, label.merged_into):
                label.merged_into, label.folded, label.key = kept.id, None, None
        if project.focus_label_id == gone.id:
            project.focus_label_id = kept.id
        trail.record(db, project.id, "labels merged", label=gone.name, into=kept.name)
        decide_all(db, project, Query.votes.is_not(None))
        jobs.start_afresh(db, project)
        return kept
