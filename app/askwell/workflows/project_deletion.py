"""Deleting a project. One commit hides it, and the worker then clears away all that it held."""

import shutil

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.accounts.tables import Change
from askwell.budget.tables import LedgerEntry
from askwell.db import delete_in_chunks, exists, writing
from askwell.endpoint.tables import EditedPrompt, Run
from askwell.errors import Invalid
from askwell.goals.tables import GoalCheck, GoalStatus
from askwell.items.tables import Import, ImportState, Item, SourceRow, Upload
from askwell.jobs import service as jobs
from askwell.jobs.kinds import JobKind, PurgeParams
from askwell.jobs.tables import Job, JobState
from askwell.labelling.tables import Answer, EarlierAnswer, Query, Ruling, Task
from askwell.models.tables import (
    Assessment,
    BatchPrediction,
    Finding,
    ModelRevision,
    ModelVersion,
    Prediction,
    Space,
    Training,
)
from askwell.projects.locking import locked
from askwell.projects.tables import Label, Membership, Project, ProjectState
from askwell.review.tables import BulkAction, Flag
from askwell.settings import Settings
from askwell.suggestions.tables import SuggestionSource
from askwell.text import fold
from askwell.themes.tables import Clustering, Theme


def delete_project(db: Session, *, project_id: int, confirm: str) -> None:
    with locked(db, project_id) as project:
        if fold(confirm) != fold(project.name):
            raise Invalid("not_confirmed", f"To delete this project, type its name: {project.name}")
        project.state, project.guidelines = ProjectState.DELETED, ""
        db.execute(update(Import).where(Import.project_id == project.id).values(state=ImportState.REMOVED))
        for table in (Membership, Job, Change, EditedPrompt, Run, Clustering):
            db.execute(delete(table).where(table.project_id == project.id))
        trail.record(db, project.id, "project deleted", name=project.name, spent=project.spent)
        jobs.request(db, project_id=project.id, params=PurgeParams())


def purge_again(db: Session, *, project_id: int | None) -> None:
    """A job that was running when its project was deleted may have written after the purge. With None, any project."""
    queued = select(Job.project_id).where(Job.kind == JobKind.PURGE, Job.state == JobState.QUEUED)
    deleted = select(Project.id).where(Project.state == ProjectState.DELETED, Project.id.not_in(queued))
    for deleted_id in db.scalars(deleted.where(Project.id == project_id) if project_id else deleted).all():
        with writing(db):
            jobs.request(db, project_id=deleted_id, params=PurgeParams())


def purge(db: Session, settings: Settings, *, project_id: int) -> None:
    """Deletes a deleted project's rows and files. It is safe to run again."""
    own = {table: select(table.id).where(table.project_id == project_id) for table in (Import, BatchPrediction, Task)}
    for sweep_id in db.scalars(own[BatchPrediction]).all():
        delete_in_chunks(db, Prediction.item_id, Prediction.sweep_id == sweep_id)
    delete_in_chunks(db, EarlierAnswer.task_id, EarlierAnswer.task_id.in_(own[Task]))
    delete_in_chunks(db, SourceRow.id, SourceRow.import_id.in_(own[Import]))
    keys = (Answer.task_id, Finding.item_id, Assessment.project_id, ModelRevision.project_id)
    of_goal = (GoalStatus.project_id, GoalCheck.id)
    tables = (LedgerEntry, Task, Query, Flag, Ruling, Item, BatchPrediction, ModelVersion, Training, Space, Label)
    for key in (*keys, *of_goal, *(table.id for table in tables), Theme.id, SuggestionSource.id, BulkAction.id):
        delete_in_chunks(db, key, key.class_.project_id == project_id)
    shutil.rmtree(settings.models_dir / f"project-{project_id}", ignore_errors=True)
    with writing(db):
        upload_ids = db.scalars(delete(Import).where(Import.project_id == project_id).returning(Import.upload_id))
        for upload in db.scalars(select(Upload).where(Upload.id.in_(upload_ids.all()))).all():
            if not exists(db, Import.upload_id == upload.id):
                (settings.uploads_dir / upload.stored_as).unlink(missing_ok=True)
                db.delete(upload)
