"""The spaces and model versions in use, and predictions, which the worker computes."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from askwell.db import writing
from askwell.errors import Conflict, Unavailable
from askwell.models.inputs import PredictItem, for_worker
from askwell.models.tables import FINETUNED, LINEAR, NEAREST, ModelVersion, Space, Training, TrainingState
from askwell.monitoring import jobs
from askwell.monitoring.tables import Job, JobKind, JobState, Lane
from askwell.projects.tables import Project

PATIENCE_SECONDS = 300


def current_space(db: Session, project_id: int) -> Space:
    return db.scalars(select(Space).where(Space.project_id == project_id).order_by(Space.id.desc()).limit(1)).one()


def _newest(db: Session, project_id: int, *conditions: ColumnElement[bool]) -> ModelVersion | None:
    versions = select(ModelVersion).where(ModelVersion.project_id == project_id, *conditions)
    return db.scalar(versions.order_by(ModelVersion.version.desc()).limit(1))


def current_model(db: Session, project_id: int, kind: str = LINEAR) -> ModelVersion | None:
    """By default the fast classifier, which steers selection."""
    return _newest(db, project_id, ModelVersion.kind == kind)


def refitted_model(db: Session, project: Project) -> ModelVersion | None:
    """The one that follows every answer and is the project's choice."""
    nearest = current_model(db, project.id, NEAREST) if project.classifier == NEAREST else None
    return nearest or current_model(db, project.id)


def finetuned_model(db: Session, project_id: int) -> ModelVersion | None:
    kept = select(Training.id).where(Training.project_id == project_id, Training.state == TrainingState.DONE)
    return _newest(db, project_id, ModelVersion.training_id.in_(kept))


def serving_model(db: Session, project: Project) -> ModelVersion | None:
    finetuned = finetuned_model(db, project.id) if project.classifier == FINETUNED else None
    return finetuned or refitted_model(db, project)


def add_model(db: Session, model: ModelVersion) -> None:
    """The project must be locked."""
    before = _newest(db, model.project_id)
    model.version = before.version + 1 if before else 1
    db.add(model)


def _require_worker(db: Session) -> None:
    if not jobs.worker_alive(db, Lane.REQUEST):
        raise Unavailable("no_worker", "No worker is running. Start one with `askwell worker` or `askwell up`.")


def _await_result(db: Session, job_id: int) -> dict[str, Any]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        state, result, error = db.execute(select(Job.state, Job.result, Job.error).where(Job.id == job_id)).one()
        if state == JobState.DONE:
            return result
        if state == JobState.FAILED:
            raise Unavailable("job_failed", error or "")
        _require_worker(db)
        db.rollback()  # so that the next read sees a new snapshot
        time.sleep(0.05)
    raise Unavailable("worker_busy", f"The worker did not answer in {PATIENCE_SECONDS} s. Try again with fewer items.")


def ask_worker(db: Session, *, project_id: int, kind: JobKind, params: dict[str, Any]) -> dict[str, Any]:
    _require_worker(db)
    with writing(db):
        job_id = jobs.request(db, project_id=project_id, kind=kind, params=params).id
    try:
        return _await_result(db, job_id)
    finally:
        with writing(db):
            db.execute(delete(Job).where(Job.id == job_id))


def predict(db: Session, *, project: Project, items: Sequence[PredictItem]) -> dict[str, Any]:
    given = for_worker(db, project, items)
    if current_model(db, project.id) is None:
        raise Conflict("no_model", "There is no model yet. One is trained once two labels each have an example.")
    return ask_worker(db, project_id=project.id, kind=JobKind.PREDICT, params={"items": given})
