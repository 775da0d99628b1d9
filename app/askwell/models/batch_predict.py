"""The stored predictions: when the worker refreshes them by itself, asking for current ones, and waiting for those."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.db import exists, now
from askwell.errors import Unavailable
from askwell.items.service import import_ids
from askwell.items.tables import LABELLED, Item, SourceRow, labelled_in
from askwell.jobs import service as jobs
from askwell.jobs.kinds import JobKind
from askwell.jobs.waiting import await_worker
from askwell.models import service as models
from askwell.models.predictions import published_batch
from askwell.models.tables import BatchPrediction, ModelVersion, Prediction
from askwell.projects.locking import locked
from askwell.projects.tables import Project

PAUSE = timedelta(seconds=5)  # for so long the model must have stayed the same
LONGEST_WAIT = timedelta(minutes=1)  # for such a pause
REST_FACTOR = 20  # times as long as the last batch took, so that refreshing takes at most 5% of the slow lane
NEW_FILE_REST_FACTOR = 3
QUICK_SECONDS = 5  # a batch as quick as this does not delay a new file's


def can_have_a_model(db: Session, project: Project) -> bool:
    one = db.scalar(select(Item.label_ids).where(labelled_in(project.id)).limit(1))
    return one is not None and exists(db, labelled_in(project.id), Item.label_ids != one)


def newest_batch(db: Session, project: Project) -> BatchPrediction | None:
    return db.scalar(
        select(BatchPrediction)
        .where(BatchPrediction.project_id == project.id)
        .order_by(BatchPrediction.id.desc())
        .limit(1)
    )


def is_current(db: Session, project: Project, batch: BatchPrediction) -> bool:
    model = models.serving_model(db, project)
    if model is None or model.id != batch.model_id or batch.imports != import_ids(db, project.id):
        return False
    return model.training_id is not None or project.refilled_revision == project.revision


def _usable_model(db: Session, project: Project) -> ModelVersion | None:
    model = models.serving_model(db, project)
    return model if model and (model.training_id or model.space_id == models.current_space(db, project.id).id) else None


def _can_label_all(db: Session, project: Project, model: ModelVersion) -> bool:
    return bool(model.training_id) or models.current_space(db, project.id).embedded >= project.item_count


def due(db: Session, project: Project) -> BatchPrediction | None:
    """The unfinished batch prediction, once the vectors and the model that it needs are there."""
    batch = newest_batch(db, project)
    if batch is None or batch.done or project.refilled_revision < batch.revision:
        return None
    model = _usable_model(db, project)
    return batch if model and (batch.automatic or _can_label_all(db, project, model)) else None


def next_refresh(db: Session, project: Project) -> datetime | None:
    """When an automatic batch prediction should begin. None if the newest is up to date, or is not done."""
    batch = newest_batch(db, project)
    if (batch and not batch.done) or (model := _usable_model(db, project)) is None:
        return None
    if batch is None or batch.finished_at is None:  # an earlier release's has no summaries of the files
        return now()
    other_files = batch.imports != import_ids(db, project.id)
    if not other_files and batch.model_id == model.id:
        return None
    finished_at = min(batch.finished_at, now())  # the clock may have been set back
    if other_files and _can_label_all(db, project, model) and project.refilled_revision == project.revision:
        return finished_at + timedelta(seconds=NEW_FILE_REST_FACTOR * max(0, batch.seconds - QUICK_SECONDS))
    rested = finished_at + max(PAUSE, timedelta(seconds=REST_FACTOR * batch.seconds))
    return min(max(rested, model.created_at + PAUSE), rested + LONGEST_WAIT)


def _can_take_over(db: Session, project: Project, batch: BatchPrediction) -> bool:
    """Whether an automatic batch prediction that is under way will give what a new one would."""
    model = models.serving_model(db, project)
    settled = model is not None and (model.training_id is not None or project.refilled_revision == project.revision)
    return settled and batch.model is model and not batch.partial


def request(db: Session, *, project_id: int) -> BatchPrediction | None:
    """Asks for a batch prediction, unless one is current or under way. None while there can be no model."""
    with locked(db, project_id) as project:
        if not can_have_a_model(db, project):
            return None
        batch = newest_batch(db, project)
        if batch and batch.done and is_current(db, project, batch):
            return batch
        if batch is None or batch.done or (batch.automatic and not _can_take_over(db, project, batch)):
            db.add(batch := BatchPrediction(project_id=project.id))
        project.revision += 1  # a refill then plans it
        batch.automatic = False
        batch.revision = project.revision
        return batch


def await_batch(db: Session, *, project_id: int) -> None:
    def finished() -> bool | None:
        project = db.get_one(Project, project_id)
        if exists(
            db,
            BatchPrediction.project_id == project_id,
            BatchPrediction.id >= sweep_id,
            BatchPrediction.imports.is_not(None),
        ):
            return True
        for job in jobs.failures(db, project):
            if job.kind in (JobKind.REFILL, JobKind.EMBED, JobKind.BATCH_PREDICT):
                raise Unavailable("job_failed", job.error or "")
        return None if can_have_a_model(db, project) else True

    if batch := request(db, project_id=project_id):
        sweep_id = batch.id
        await_worker(db, finished, advice="It goes on labelling the rest, so ask again later.")


def await_every_file(db: Session, project: Project) -> None:
    """Waits only if the stored predictions leave out a file. They may be an earlier model's."""
    batch = published_batch(db, project.id)
    if batch is None or not set(import_ids(db, project.id)) <= set(batch.imports or ()):
        await_batch(db, project_id=project.id)


def labels_rejected_items(project: Project) -> bool:
    """The promise of `label_all` takes a rejection for people's answer, so there it stands."""
    return project.goal.kind != "label_all"


def count_bands(db: Session, batch: BatchPrediction, files: list[int]) -> list[list[float]]:
    percent = func.floor(Prediction.confidence * 100 + 1e-6).label("percent")
    rows = select(percent, func.count(), func.sum(Prediction.confidence)).select_from(SourceRow).join(Item)
    rows = rows.join(Prediction, (Prediction.sweep_id == batch.id) & (Prediction.item_id == Item.id))
    return [[*row] for row in db.execute(rows.where(SourceRow.import_id.in_(files), ~LABELLED).group_by("percent"))]


@dataclass(frozen=True)
class Passing:
    min_confidence: float
    rows: int
    expected_right: int  # the sum of their confidences


def passing(batch: BatchPrediction, percents: Iterable[int]) -> list[Passing]:
    """Of the rows that no person has labelled, those whose confidence is at least each of these."""
    above = {least: [band for band in batch.bands if band[0] >= least] for least in percents}
    return [
        Passing(least / 100, sum(band[1] for band in bands), round(sum(band[2] for band in bands)))
        for least, bands in above.items()
    ]
