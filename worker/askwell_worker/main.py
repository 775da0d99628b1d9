"""A worker process: it sends heartbeats, watches for due jobs, and hands them to its lanes."""

import logging
import os
import socket
import threading
import time
from collections.abc import Sequence
from functools import partial
from itertools import count

from filelock import BaseFileLock, FileLock, Timeout
from sqlalchemy import delete
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import defer

from askwell import startup
from askwell.db import Database, database_now, writing
from askwell.jobs import service as jobs
from askwell.jobs.kinds import JobKind, Lane
from askwell.jobs.tables import Job, Worker
from askwell.logs import cause_of, configure_logs
from askwell.settings import Settings
from askwell.upkeep.pruning import prune
from askwell.upkeep.scratch import remove_abandoned
from askwell_worker.context import WorkerContext
from askwell_worker.jobs.handlers import run_job
from askwell_worker.runner.lanes import Lanes
from askwell_worker.runner.running import due_jobs
from askwell_worker.warm_up import warm_up

log = logging.getLogger(__name__)

WATCH_SECONDS = 0.1
PRUNE_SECONDS = 300
SLOW_NICENESS = 10


def _claim_id(settings: Settings, lanes: Sequence[Lane]) -> tuple[str, BaseFileLock]:
    """A worker gets the same id after a restart, so that its jobs resume, but never that of a running one."""
    for number in count(1):
        worker_id = f"{socket.gethostname()}-{'-'.join(lanes)}-{number}"
        lock = FileLock(settings.data_dir / "workers" / f"{worker_id}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        return worker_id, lock
    raise AssertionError("count() does not end")


def heartbeat(context: WorkerContext, worker_id: str, lanes: Sequence[Lane]) -> set[str]:
    """Records that this worker is alive, and gives all that are."""
    with context.database.session() as db, writing(db):
        db.merge(Worker(id=worker_id, lanes=list(lanes), device=context.pretrained.device, seen_at=database_now(db)))
        return {worker.id for worker in jobs.live_workers(db)}


def _due(database: Database, lanes: Sequence[Lane]) -> list[Job]:
    with database.session() as db:
        kinds = [kind for kind in JobKind if kind.lane in lanes]
        found = due_jobs(Job.kind.in_(kinds)).options(defer(Job.params), defer(Job.result))
        due = db.scalars(found.order_by(Job.id)).all()
    urgent_lanes = {job.kind.lane for job in due if job.urgent}
    return [job for job in due if job.urgent or job.kind.lane not in urgent_lanes]


def _keep_pruning(settings: Settings, database: Database, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            with database.session() as db:
                prune(db, settings)
            remove_abandoned(settings.data_dir)
        except (DBAPIError, OSError) as error:
            log.warning("Pruning failed, and will be tried again (%s).", cause_of(error))
        stop.wait(PRUNE_SECONDS)


def run_worker(
    settings: Settings, database: Database, *, lanes: Sequence[Lane], stop: threading.Event, parent: int | None
) -> None:
    if set(lanes) <= {Lane.SLOW, Lane.IMPORT, Lane.ENDPOINT} and hasattr(os, "nice"):
        os.nice(SLOW_NICENESS)
    worker_id, _lock = _claim_id(settings, lanes)
    if Lane.SLOW in lanes:  # so that a worker whose lanes are named one by one need not know of this one
        lanes = sorted({*lanes, Lane.ENDPOINT})
    context = WorkerContext(settings, database, worker_id)
    heartbeat(context, worker_id, lanes)  # first, or another worker could adopt the jobs that this one resumes
    queues = Lanes(settings, worker_id, lanes, partial(run_job, context))
    configure_logs("dbos")
    startup.finish()
    next_beat = 0.0
    if Lane.SLOW in lanes:
        threading.Thread(target=_keep_pruning, args=(settings, database, stop), daemon=True).start()
        threading.Thread(target=warm_up, args=(context,), daemon=True).start()
    while not stop.wait(WATCH_SECONDS) and parent in (None, os.getppid()):
        try:
            if time.monotonic() > next_beat:
                next_beat = time.monotonic() + jobs.HEARTBEAT.total_seconds()
                queues.free_stuck_jobs(heartbeat(context, worker_id, lanes))
                queues.prune()
            queues.offer(_due(database, lanes))
        except Exception as error:  # the database's, as SQLAlchemy or DBOS gives it
            log.warning("The worker cannot use the database, and will try again (%s).", cause_of(error))
            stop.wait(2)
    try:
        with database.session() as db, writing(db):
            db.execute(delete(Worker).where(Worker.id == worker_id))
    finally:
        os._exit(0)  # without waiting for a job: each is safe to cut short, and resumes at the next start
