"""The spaces and model versions in use, and predictions, which the worker computes."""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, delete, func, select, update
from sqlalchemy.orm import Session

from askwell.db import writing
from askwell.errors import Conflict, NotFound, Unavailable
from askwell.models.inputs import PredictItem, for_worker
from askwell.models.tables import FINETUNED, LINEAR, NEAREST, ModelVersion, Space, Training, TrainingState
from askwell.monitoring import jobs
from askwell.monitoring.tables import Job, JobKind, JobState, Lane
from askwell.projects.tables import Project

PATIENCE_SECONDS = 300
NO_MODEL = "There is no model yet. One is trained once two labels each have an example, and those are embedded."
Result = TypeVar("Result")


def current_space(db: Session, project_id: int) -> Space:
    return db.scalars(select(Space).where(Space.project_id == project_id).order_by(Space.id.desc()).limit(1)).one()


def _newest(db: Session, project_id: int, *conditions: ColumnElement[bool]) -> ModelVersion | None:
    versions = select(ModelVersion).where(ModelVersion.project_id == project_id, ~ModelVersion.retired, *conditions)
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
    before = db.scalar(select(func.max(ModelVersion.version)).where(ModelVersion.project_id == model.project_id))
    model.version = (before or 0) + 1
    db.add(model)


def retire_models(db: Session, project: Project) -> None:
    db.execute(update(ModelVersion).where(ModelVersion.project_id == project.id).values(retired=True))


def require_worker(db: Session, *lanes: Lane) -> None:
    if not jobs.worker_alive(db, *lanes):
        raise Unavailable("no_worker", "No worker is running. Start one with `askwell worker` or `askwell up`.")


def await_worker(db: Session, result: Callable[[], Result | None], *lanes: Lane, advice: str) -> Result:
    start = time.monotonic()
    while (waited := time.monotonic() - start) < PATIENCE_SECONDS:
        if (found := result()) is not None:
            return found
        require_worker(db, *lanes)
        db.rollback()  # so that the next read sees a new snapshot
        time.sleep(min(0.5, 0.05 + waited / 20))
    raise Unavailable("worker_busy", f"The worker did not finish in {PATIENCE_SECONDS} s. {advice}")


def _result_of(db: Session, job_id: int) -> dict[str, Any] | None:
    job = db.execute(select(Job.state, Job.result, Job.error_code, Job.error).where(Job.id == job_id)).first()
    if job is None:
        raise NotFound("project")  # it was deleted meanwhile
    if job.state == JobState.FAILED:
        raise (
            Conflict(job.error_code, job.error) if job.error_code == "pruned" else Unavailable("job_failed", job.error)
        )
    return job.result if job.state == JobState.DONE else None


def ask_worker(db: Session, *, project_id: int, kind: JobKind, params: dict[str, Any]) -> dict[str, Any]:
    require_worker(db, Lane.REQUEST)
    with writing(db):
        job_id = jobs.request(db, project_id=project_id, kind=kind, params=params).id
    try:
        return await_worker(db, lambda: _result_of(db, job_id), Lane.REQUEST, advice="Try again with fewer items.")
    finally:
        with writing(db):
            db.execute(delete(Job).where(Job.id == job_id))


def predict(db: Session, *, project: Project, items: Sequence[PredictItem]) -> dict[str, Any]:
    given = for_worker(db, project, items)
    if serving_model(db, project) is None:
        raise Conflict("no_model", NO_MODEL)
    return ask_worker(db, project_id=project.id, kind=JobKind.PREDICT, params={"items": given})
