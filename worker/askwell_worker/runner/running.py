"""Running one job, and keeping its row true."""

import logging
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from datetime import timedelta
from typing import Any, NoReturn

from sqlalchemy import ColumnElement, Select, select

from askwell.db import now, writing
from askwell.endpoint import runs
from askwell.errors import AskwellError, TryLater
from askwell.jobs.kinds import STANDING, ImportParams, JobKind, Runs, SuggestParams
from askwell.jobs.tables import Job, JobState
from askwell.projects.locking import locked
from askwell.projects.tables import Project
from askwell.text import printable
from askwell.workflows.importing import fail_import
from askwell_worker.context import WorkerContext
from askwell_worker.engine.devices import first_line, is_out_of_memory
from askwell_worker.runner.planning import plan

log = logging.getLogger(__name__)

MAX_KILLS = 3  # a job that takes its worker down this often is not simply started again
MAX_PAUSE_SECONDS = 300
MAX_ASKED_PAUSE_SECONDS = 3600
USE_NO_DEVICE = (
    JobKind.REFILL,
    JobKind.ASSESS,
    JobKind.SHARES,
    JobKind.THEMES,
    JobKind.IMPORT,
    JobKind.PURGE,
    JobKind.SUGGEST,
    JobKind.GENERATE_AT_ENDPOINT,
)

Handler = Callable[[WorkerContext, Job], dict[str, Any] | None]  # gives the job's result


def due_jobs(*conditions: ColumnElement[bool]) -> Select[Job]:
    """A running job counts, since its worker may be gone."""
    idle_refill = (Job.kind == JobKind.REFILL) & (Job.state == JobState.DONE)
    behind = idle_refill & (Project.revision > Project.refilled_revision)
    # A rest that began in the future is over too: the clock has been set back.
    rested = Job.retry_at.is_(None) | (Job.retry_at <= now()) | (Job.updated_at > now())
    waiting = (Job.state == JobState.QUEUED) | ((Job.state == JobState.FAILED) & Job.retry_at.is_not(None))
    return select(Job).join(Project).where((Job.state == JobState.RUNNING) | ((waiting | behind) & rested), *conditions)


def _start(context: WorkerContext, job_id: int) -> Job | None:
    with context.database.session() as db, writing(db):
        job = db.scalar(due_jobs(Job.id == job_id).with_for_update(of=Job))
        if job:
            job.kills = job.kills + 1 if job.state == JobState.RUNNING else 0
            job.state = JobState.RUNNING
            job.updated_at = now()
        return job


def _pause_after(error: AskwellError, failures: int) -> float:
    asked = min(error.seconds, MAX_ASKED_PAUSE_SECONDS) if isinstance(error, TryLater) else 0
    return max(asked, min(MAX_PAUSE_SECONDS, 5 << min(failures, 10)))


def _finish(context: WorkerContext, started: Job, result: dict[str, Any] | None, error: AskwellError | None) -> None:
    with context.database.session() as db:
        if error and started.kind == JobKind.IMPORT:
            fail_import(db, import_id=ImportParams(**started.params).import_id, error=printable(error.detail))
        if error and started.kind == JobKind.SUGGEST:
            run_id = SuggestParams(**started.params).run_id
            runs.fail(db, project_id=started.project_id, run_id=run_id, error=printable(error.detail))
        with locked(db, started.project_id) as project:
            job = db.get(Job, started.id, with_for_update=True)
            if job is None:  # nobody waits for it any more
                return
            job.runs += 1
            job.updated_at = now()
            job.result = result or job.result
            job.state, job.failures = (JobState.FAILED, job.failures + 1) if error else (JobState.DONE, 0)
            job.error_code, job.error = (error.code, printable(error.detail)) if error else (None, None)
            pause = _pause_after(error, job.failures) if error else job.result.get("rest_seconds")
            if job.kind.runs == Runs.IN_SLICES and not error and job.result["unfinished"]:
                job.state = JobState.QUEUED
            runs_again = job.state == JobState.QUEUED or job.kind.runs in (Runs.UNTIL_DONE, Runs.STANDING)
            job.retry_at = now() + timedelta(seconds=pause) if pause and runs_again else None
            if job.kind in STANDING and (error or job.kind != JobKind.REFILL):  # a refill plans as it publishes
                plan(db, project, fitted=job.kind == JobKind.ASSESS and project.revision == project.refilled_revision)


def _as_job_error(context: WorkerContext, job: Job, fault: Exception) -> AskwellError:
    if isinstance(fault, AskwellError):
        log.warning("The %s job of project %s failed (%s).", job.kind, job.project_id, fault.code)
        return fault
    log.error("The %s job of project %s failed.", job.kind, job.project_id, exc_info=fault)
    if is_out_of_memory(fault):  # smaller batches have been tried, so the next attempt needs the other models' room
        context.free_memory()
        return AskwellError(
            "out_of_memory", "The worker ran out of memory. A smaller model, or fewer workers, may fit."
        )
    return AskwellError("job_failed", f"{type(fault).__name__}: {str(getattr(fault, 'orig', fault))[:500]}")


def _restart(context: WorkerContext, job: Job, fault: Exception) -> NoReturn:
    """Only a new process gets a working device again. Whatever started this one starts that."""
    log.error("The device no longer works in this process, so it ends.")
    detail = f"The device failed, so the worker is starting again. The cause: {first_line(fault.__cause__ or fault)}"
    try:
        _finish(context, job, None, AskwellError("device_failed", detail))
    finally:
        os._exit(1)


def run(handlers: Mapping[JobKind, Handler], context: WorkerContext, job_id: int) -> None:
    job = _start(context, job_id)
    if job is None:
        return
    result = error = None
    uses_device = job.kind not in USE_NO_DEVICE
    with context.pretrained.turn_on_device() if uses_device else nullcontext():
        try:
            if job.kills >= MAX_KILLS:
                detail = f"The worker stopped {MAX_KILLS} times during this job. Is it short of memory?"
                raise AskwellError("worker_died", detail)
            result = handlers[job.kind](context, job)
        except Exception as fault:
            if getattr(fault, "connection_invalidated", False):
                raise  # the job is not at fault. It stays running, and so is offered again
            error = _as_job_error(context, job, fault)
            if uses_device and context.pretrained.device_is_broken():
                _restart(context, job, fault)
    _finish(context, job, result, error)
