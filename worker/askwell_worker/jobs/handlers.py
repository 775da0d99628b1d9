"""The handler of each kind of job."""

import shutil

from sqlalchemy import select

from askwell.jobs.kinds import ImportParams, JobKind
from askwell.jobs.tables import Job
from askwell.projects.tables import Project
from askwell.workflows.importing import run_import
from askwell.workflows.project_deletion import purge, purge_again
from askwell_worker.context import WorkerContext
from askwell_worker.folders import project_folder
from askwell_worker.jobs import (
    assess,
    batch_predict,
    embed,
    explain,
    generate,
    inspect,
    package,
    predict,
    refill,
    shares,
    similar,
    suggest,
    themes,
    train,
)
from askwell_worker.runner import running


def _import(context: WorkerContext, job: Job) -> None:
    with context.database.session() as db:
        run_import(db, context.settings, import_id=ImportParams(**job.params).import_id)


def _purge(context: WorkerContext, job: Job) -> None:
    with context.database.session() as db:
        purge(db, context.settings, project_id=job.project_id)
        shutil.rmtree(project_folder(context.settings, db.get_one(Project, job.project_id)), ignore_errors=True)


HANDLERS: dict[JobKind, running.Handler] = {
    JobKind.REFILL: refill.refill,
    JobKind.EMBED: embed.embed,
    JobKind.GENERATE: generate.generate,
    JobKind.GENERATE_AT_ENDPOINT: generate.generate,
    JobKind.TRAIN: train.train,
    JobKind.BATCH_PREDICT: batch_predict.predict_slice,
    JobKind.ASSESS: assess.assess,
    JobKind.SIMILAR: similar.similar,
    JobKind.SHARES: shares.shares,
    JobKind.THEMES: themes.find_themes,
    JobKind.PACKAGE: package.package,
    JobKind.PURGE: _purge,
    JobKind.IMPORT: _import,
    JobKind.INSPECT: inspect.inspect,
    JobKind.EXPLAIN: explain.explain,
    JobKind.PREDICT: predict.predict,
    JobKind.SUGGEST: suggest.suggest,
}


def run_job(context: WorkerContext, job_id: int) -> None:
    """Deleting a project deletes its jobs, so one that resumes after a crash may no longer know its project."""
    with context.database.session() as db:
        job = db.execute(select(Job.project_id, Job.kind).where(Job.id == job_id)).first()
    running.run(HANDLERS, context, job_id)
    if job is None or job.kind != JobKind.PURGE:
        with context.database.session() as db:
            purge_again(db, project_id=job.project_id if job else None)
