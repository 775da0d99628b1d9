"""Which slow work a project needs next. This is asked after each slice of work, with the project locked."""

from sqlalchemy.orm import Session

from askwell.db import count
from askwell.items.service import has_corpus
from askwell.items.tables import FROM_A_FILE
from askwell.jobs.kinds import JobKind
from askwell.jobs.service import generating_kind, standing_jobs
from askwell.jobs.tables import Job, JobState
from askwell.labelling import queue
from askwell.labelling.tables import UNASKED, Query, QueryState
from askwell.models import batch_predict, trainings
from askwell.models.revisions import untried_finetune_model
from askwell.models.service import current_space
from askwell.projects.tables import Project, ProjectState
from askwell.strategies import ENDPOINT_GENERATOR
from askwell_worker.engine.generation.writers import wanted_stock
from askwell_worker.engine.state import queue_size

APPROVAL_STOCK = 60  # an insider reads every one, so none are written only to be ranked
LOW_STOCK = 16  # enough to last through the longest slice of other work


def queue_depth(project: Project) -> int:
    return queue_size(leased=project.reserved, unspent=project.total - project.spent)


def _ask_for(job: Job, *, urgent: bool) -> None:
    job.urgent = urgent
    if job.state == JobState.DONE:
        job.state = JobState.QUEUED


def _plan_generating(db: Session, project: Project, job: Job) -> None:
    pipeline = project.generated_pipeline
    if pipeline is None or project.exhausted or project.spent == project.total:
        return
    if project.state == ProjectState.ARCHIVED:
        return
    if pipeline.trained and not trainings.current_generator(db, project):
        return
    generated = (Query.project_id == project.id, queue.about(~FROM_A_FILE))
    stock = count(db, Query, *generated, Query.state.in_([QueryState.UNAPPROVED, *UNASKED]))
    asked = count(db, Query, *generated, Query.taken > 0)
    wanted = wanted_stock(pipeline, depth=queue_depth(project), asked=asked, walks=project.parsed_parameters.walks)
    if stock < (APPROVAL_STOCK if project.approve_generated else wanted):
        _ask_for(job, urgent=stock < min(LOW_STOCK, queue_depth(project)))


def _plan_predicting(db: Session, project: Project, job: Job) -> None:
    """A failed job keeps its own pause. So does an automatic batch prediction that has begun."""
    if batch := batch_predict.due(db, project):
        _ask_for(job, urgent=not batch.automatic)
        if not batch.automatic and not job.error:
            job.retry_at = None
    elif start := batch_predict.next_refresh(db, project):
        _ask_for(job, urgent=False)
        if not job.error:
            job.retry_at = start


def plan(db: Session, project: Project, *, vectors_needed: bool = False, fitted: bool = False) -> None:
    """`fitted` says that the fast classifier has just been fitted to the labels as they are now."""
    jobs = standing_jobs(db, project)
    space = current_space(db, project.id)
    if vectors_needed or space.embedded < project.item_count:
        _ask_for(jobs[JobKind.EMBED], urgent=vectors_needed or space.embedded == 0)
    if project.needs_labels:
        return
    trainings.start_due(db, project, labels_settled=fitted and not vectors_needed)
    if jobs[JobKind.ASSESS].result.get("revision", 0) < project.refilled_revision:
        _ask_for(jobs[JobKind.ASSESS], urgent=False)
    if trainings.running(db, project) or untried_finetune_model(db, project):
        _ask_for(jobs[JobKind.TRAIN], urgent=False)
    _plan_predicting(db, project, jobs[JobKind.BATCH_PREDICT])
    if space.embedded and has_corpus(db, project.id):
        _plan_generating(db, project, jobs[generating_kind(project)])
    elif project.language_model not in (None, ENDPOINT_GENERATOR) and not jobs[JobKind.GENERATE].runs:
        _ask_for(jobs[JobKind.GENERATE], urgent=False)  # it loads the model while the file is being imported
