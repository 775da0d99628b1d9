"""The server's view of the worker: asking it for work, and seeing whether it lives."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.db import database_now, exists
from askwell.jobs.kinds import STANDING, JobKind, Lane
from askwell.jobs.tables import Job, JobState, Worker
from askwell.projects.tables import Project
from askwell.strategies import ENDPOINT_GENERATOR

HEARTBEAT = timedelta(seconds=2)
SILENCE = timedelta(seconds=10)  # after which a worker counts as dead


def live_workers(db: Session) -> Sequence[Worker]:
    """A heartbeat from the future was sent before the clock was set back, and a worker that lives replaces it."""
    moment = database_now(db)
    recent = Worker.seen_at.between(moment - SILENCE, moment + SILENCE)
    return db.scalars(select(Worker).where(recent).order_by(Worker.id)).all()


def worker_alive(db: Session, *lanes: Lane) -> bool:
    """Whether these lanes, or else all lanes, are served."""
    return set(lanes or Lane) <= {lane for worker in live_workers(db) for lane in worker.lanes}


def has_gpu(db: Session) -> bool:
    """A worker knows its device from ASKWELL_DEVICE, or else once it has loaded a model."""
    return any((worker.device or "").startswith(("cuda", "mps")) for worker in live_workers(db))


def request(db: Session, *, project_id: int, params: NamedTuple) -> Job:
    (kind,) = (kind for kind in JobKind if kind.params is type(params))
    job = Job(project_id=project_id, kind=kind, state=JobState.QUEUED, params=params._asdict())
    db.add(job)
    db.flush()
    return job


def add_standing_jobs(db: Session, project: Project) -> None:
    db.add_all(Job(project_id=project.id, kind=kind, state=JobState.DONE) for kind in STANDING)


def standing_jobs(db: Session, project: Project) -> dict[JobKind, Job]:
    found = db.scalars(select(Job).where(Job.project_id == project.id, Job.kind.in_(STANDING)).order_by(Job.id))
    return {job.kind: job for job in found}


def generating_kind(project: Project) -> JobKind:
    return JobKind.GENERATE_AT_ENDPOINT if project.language_model == ENDPOINT_GENERATOR else JobKind.GENERATE


def failures(db: Session, project: Project) -> list[Job]:
    return [job for job in standing_jobs(db, project).values() if job.error]


def caught_up(db: Session, project_id: int) -> bool:
    """In one statement, as each of the two jobs ends by making the other due."""
    embedding = (Job.kind == JobKind.EMBED) & (Job.state != JobState.DONE)
    behind = embedding | (Project.revision > Project.refilled_revision)
    return not exists(db, Project.id == project_id, Job.project_id == Project.id, behind)


def retry_and_refill(db: Session, project: Project) -> None:
    """Wakes the worker after a change that may cure a failed job or an exhausted generator. Needs the lock."""
    for job in failures(db, project):
        job.error = job.error_code = job.retry_at = None
        job.failures = 0
        if job.state == JobState.FAILED:
            job.state = JobState.DONE
    project.empty_batches = 0
    project.revision += 1
