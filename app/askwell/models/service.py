"""The spaces and model versions in use, and predictions, which the worker computes."""

import time
from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from askwell.db import writing
from askwell.errors import Conflict, Unavailable
from askwell.models.tables import ModelVersion, Space
from askwell.monitoring import jobs
from askwell.monitoring.tables import Job, JobKind, JobState, Lane

PATIENCE_SECONDS = 300


def current_space(db: Session, project_id: int) -> Space:
    return db.scalars(select(Space).where(Space.project_id == project_id).order_by(Space.id.desc()).limit(1)).one()


def current_model(db: Session, project_id: int) -> ModelVersion | None:
    versions = select(ModelVersion).where(ModelVersion.project_id == project_id)
    return db.scalar(versions.order_by(ModelVersion.version.desc()).limit(1))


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
            raise Unavailable("predict_failed", error or "")
        _require_worker(db)
        db.rollback()  # so that the next read sees a new snapshot
        time.sleep(0.05)
    raise Unavailable("worker_busy", f"The worker did not answer in {PATIENCE_SECONDS} s. Try again with fewer items.")


def predict(db: Session, *, project_id: int, texts: list[str]) -> dict[str, Any]:
    if current_model(db, project_id) is None:
        raise Conflict("no_model", "There is no model yet. One is trained once two labels each have an example.")
    _require_worker(db)
    with writing(db):
        job_id = jobs.request(db, project_id=project_id, kind=JobKind.PREDICT, params={"texts": texts}).id
    try:
        return _await_result(db, job_id)
    finally:
        with writing(db):
            db.execute(delete(Job).where(Job.id == job_id))
