"""The lanes, as DBOS queues. DBOS gives each job to one worker, and runs one job at a time for a project."""

import time
from collections.abc import Callable, Sequence

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, error

from askwell.jobs.kinds import Lane
from askwell.jobs.tables import Job, JobState
from askwell.settings import Settings

# DBOS resumes only jobs of the same version. A job is one call with one id, so every release can resume any.
_APPLICATION_VERSION = "1"
_AT_ONCE = {Lane.REFILL: 2, Lane.REQUEST: 4, Lane.SLOW: 1, Lane.IMPORT: 2, Lane.ENDPOINT: 2}
_RESEND_SECONDS = 10
_KEPT_SECONDS = 60  # the rate limiter counts recent jobs, and the thread of a cancelled one may still look for its row
_FINISHED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


def calls_a_slice(settings: Settings) -> int:
    """DBOS's rate limiter counts jobs. So a slice has the calls of two seconds, and the limiter spaces the slices."""
    return max(1, settings.llm_rate_limit // 30)


class Lanes:
    def __init__(self, settings: Settings, worker_id: str, lanes: Sequence[Lane], run: Callable[[int], None]) -> None:
        self._lanes = lanes
        self._worker_id = worker_id
        self._slice_period = 60 * calls_a_slice(settings) / settings.llm_rate_limit
        self._running: set[str | None] = set()  # workflow ids
        self._idle: set[str] = set()
        self._sent: dict[tuple[int, int], float] = {}
        DBOS(
            config={
                "name": "askwell",
                "system_database_url": settings.queue_url,
                "application_version": _APPLICATION_VERSION,
                "executor_id": worker_id,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "ERROR",
                "sys_db_pool_size": 8,
            }
        )

        @DBOS.workflow(name="job")
        def workflow(job_id: int) -> None:
            self._running.add(workflow_id := DBOS.workflow_id)
            try:
                DBOS.run_step({"name": "run"}, run, job_id)
            finally:
                self._running.discard(workflow_id)

        self._workflow = workflow
        DBOS.listen_queues([str(lane) for lane in lanes])
        DBOS.launch()
        for lane in lanes:
            DBOS.register_queue(
                str(lane),
                worker_concurrency=_AT_ONCE[lane],
                partition_concurrency=1,
                limiter={"limit": 1, "period": self._slice_period} if lane == Lane.ENDPOINT else None,
                polling_interval_sec=1,
            )

    def offer(self, due: Sequence[Job]) -> None:
        """Enqueues each run once. One that DBOS drops as a duplicate is still due at the next call."""
        recent = time.monotonic() - _RESEND_SECONDS
        self._sent = {run: sent for run, sent in self._sent.items() if sent > recent}
        for job in due:
            if (job.id, job.runs) not in self._sent and self._enqueue(job):
                self._sent[job.id, job.runs] = time.monotonic()
        for lane in {job.kind.lane for job in due if job.state != JobState.RUNNING}:
            DBOS.wake_queue(str(lane))  # so it need poll only rarely

    def _enqueue(self, job: Job) -> bool:
        lane = job.kind.lane
        # A prediction does not wait for its project's map.
        partition = f"{job.project_id}-{job.kind}" if lane == Lane.REQUEST else str(job.project_id)
        try:
            with SetEnqueueOptions(
                deduplication_id=str(job.id), queue_partition_key=partition, priority=1 if job.urgent else 2
            ):
                DBOS.enqueue_workflow(str(lane), self._workflow, job.id)
        except error.DBOSQueueDeduplicatedError:
            return job.state == JobState.RUNNING
        return True

    def free_stuck_jobs(self, alive: set[str]) -> None:
        """Frees the jobs of dead workers, and those whose end DBOS could not record. DBOS would wait for a restart."""
        running = DBOS.list_workflows(status="PENDING", queue_name=[*map(str, self._lanes)], load_input=False)
        if dead := {workflow.executor_id for workflow in running if workflow.executor_id} - alive:
            DBOS.recover_workflows(sorted(dead))
        idle = {workflow.workflow_id for workflow in running if workflow.executor_id == self._worker_id} - self._running
        for workflow_id in idle & self._idle:  # one that has just begun or ended is idle only for a moment
            DBOS.cancel_workflow(workflow_id)  # its job is still due, and so is offered again
        self._idle = idle

    def prune(self) -> None:
        finished = DBOS.list_workflows(
            status=_FINISHED, queue_name=[*map(str, self._lanes)], limit=500, load_input=False, load_output=False
        )
        recent = 1000 * (time.time() - _KEPT_SECONDS)
        DBOS.delete_workflows([job.workflow_id for job in finished if (job.updated_at or 0) < recent])
