"""One slice of a batch prediction: the model's label for each imported item, in the order of their ids."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from sqlalchemy import delete, select, update

from askwell.db import delete_in_chunks, insert_many, now, writing
from askwell.exports.choice import shown_files
from askwell.items.service import import_ids
from askwell.items.tables import Use
from askwell.jobs.tables import Job
from askwell.kinds import TFIDF
from askwell.models import batch_predict
from askwell.models.file_summaries import summarise_files
from askwell.models.predictions import published_batch
from askwell.models.service import serving_model
from askwell.models.tables import BatchPrediction, ModelVersion, Prediction, TrainingState
from askwell.projects.label_sets import LabelSet, as_stored
from askwell.projects.locking import locked
from askwell_worker.context import WorkerContext
from askwell_worker.engine.arrays import Ids, Vector, Vectors
from askwell_worker.engine.classifiers import Classifier
from askwell_worker.engine.evaluation.shift import compare_files, hashed_words
from askwell_worker.engine.goals import goal_of
from askwell_worker.engine.spaces.documents import without_words
from askwell_worker.engine.state import LearningState
from askwell_worker.goal_store import read_checks
from askwell_worker.models.loading import classifier_in_space, decision_of, load_finetuned
from askwell_worker.snapshot import Snapshot, read_examples, read_snapshot, read_state

SLICE_SECONDS = 2.5
BATCH_VECTORS, BATCH_TEXTS = 4000, 64  # answers wait while so many predictions are stored
RETRY_SECONDS = 10  # after a model or some vectors were found to be missing

Labelled = dict[int, tuple[LabelSet, float]]  # labels with their confidence, by item id


def _scorer(snapshot: Snapshot, model: ModelVersion, item_ids: Ids) -> Callable[[Ids], Vectors] | None:
    """Gives None if the model is gone or is one of other vectors, or if some of the items have no vector."""
    context, project = snapshot.context, snapshot.project
    if model.retired or (model.training and model.training.state != TrainingState.DONE):
        return None
    if model.training:
        finetuned = load_finetuned(context, project, model.training)
        return lambda ids: finetuned.scores(context.contents(project, ids))

    def load() -> tuple[Classifier | None, LearningState]:
        with context.database.snapshot() as db:
            return classifier_in_space(snapshot, model), read_state(db, snapshot)

    # These are cached, because the classifier's file is pruned after a few more answers.
    classifier, state = context.cached(project, "batch", (model.id, snapshot.space.id), load)
    if classifier is None or (snapshot.embeddings.rows_of(item_ids) < 0).any():
        return None
    # A model of other classes than today's cannot take the suggestions' scores.
    state = state if model.label_ids == sorted(state.classes.tolist()) else replace(state, sources=())
    return lambda ids: state.scores(classifier, ids, snapshot.embeddings.vectors[snapshot.embeddings.rows_of(ids)])


def _promised(snapshot: Snapshot, batch: BatchPrediction) -> Labelled:
    """The labels that the goal's guarantee is about."""

    def read() -> Labelled:
        with snapshot.context.database.snapshot() as db:
            checks = [*read_checks(db, snapshot).values()]
        return goal_of(snapshot.project.goal).promised_labels(checks, np.sort(snapshot.classes))

    return snapshot.context.cached(snapshot.project, "promised labels", batch.id, read)


def _unchanged(snapshot: Snapshot, model: ModelVersion, item_ids: Ids) -> Labelled:
    """A fine-tuned model is slow and outlives new files, so what it has predicted is kept. Promised labels are not."""
    if not model.training or snapshot.project.goal.kind == "label_all":
        return {}
    with snapshot.context.database.snapshot() as db:
        stored = published_batch(db, snapshot.project.id)
        if stored is None or stored.model_id != model.id:
            return {}
        rows = select(Prediction).where(Prediction.sweep_id == stored.id, Prediction.item_id.in_(item_ids.tolist()))
        return {row.item_id: (row.label_ids, row.confidence) for row in db.scalars(rows)}


def _predicted(snapshot: Snapshot, model: ModelVersion, score: Callable[[Ids], Vectors], item_ids: Ids) -> Labelled:
    found = _unchanged(snapshot, model, item_ids)
    if len(new := np.setdiff1d(item_ids, [*found])):
        scores = score(new)
        decision = decision_of(model)
        labels = zip(decision.label_sets(scores, model.label_ids), decision.confidences(scores).tolist(), strict=True)
        found |= dict(zip(new.tolist(), labels, strict=True))
    return found


def _features(snapshot: Snapshot, item_ids: Ids) -> Vectors:
    """For comparing files: nothing that was learnt from the project's texts."""
    context, project, embeddings = snapshot.context, snapshot.project, snapshot.embeddings
    if snapshot.space.encoder != TFIDF:
        vectors = embeddings.vectors[embeddings.rows_of(item_ids)]
        return without_words(vectors) if snapshot.space.word_features else vectors
    known: dict[int, Vector] = context.cached(project, "hashed words", snapshot.imports, dict)
    if new := [item_id for item_id in item_ids.tolist() if item_id not in known]:
        known.update(zip(new, hashed_words(context.contents(project, new)), strict=True))
    return np.stack([known[item_id] for item_id in item_ids.tolist()])


def _finish(snapshot: Snapshot, batch: BatchPrediction) -> None:
    """Publishes the predictions, unless the files have changed meanwhile, and deletes the older ones."""
    with snapshot.context.database.session() as db:
        files = [run.id for run in shown_files(db, snapshot.project) if run.use != Use.TEST]
        bands = batch_predict.count_bands(db, batch, files)
        comparisons = compare_files(
            snapshot.pool, read_examples(db, batch.project_id).ids, partial(_features, snapshot)
        )
        summaries = summarise_files(db, snapshot.project, batch, snapshot.imports, comparisons)
        with locked(db, batch.project_id):
            stored = db.get(BatchPrediction, batch.id)
            if stored is None or import_ids(db, batch.project_id) != list(snapshot.imports):
                return
            stored.imports = [] if stored.partial else list(snapshot.imports)
            stored.bands = bands
            stored.files = summaries
            stored.finished_at = now()
        for old in db.scalars(
            select(BatchPrediction.id).where(
                BatchPrediction.project_id == batch.project_id, BatchPrediction.id < batch.id
            )
        ).all():
            delete_in_chunks(db, Prediction.item_id, Prediction.sweep_id == old)
            with writing(db):
                db.execute(delete(BatchPrediction).where(BatchPrediction.id == old))


def _begin(context: WorkerContext, project_id: int) -> tuple[Snapshot, BatchPrediction, Ids] | None:
    """Gives the batch prediction to work on, with the items that are left for it."""
    with context.database.snapshot() as db:
        snapshot = read_snapshot(context, db, project_id)
    with context.database.session() as db, locked(db, project_id) as project:
        if (start := batch_predict.next_refresh(db, project)) and start <= now():
            db.add(BatchPrediction(project_id=project.id, revision=project.refilled_revision, automatic=True))
            db.flush()
        if (batch := batch_predict.due(db, project)) is None:
            return None
        batch.model = model = batch.model or serving_model(db, project)
        assert model, "a batch prediction is due only once there is a model"
        db.refresh(model, ["training"])
        # This is settled under the lock, as a request takes over only a batch that will be whole.
        batch.partial |= batch.automatic and not model.training and snapshot.space.embedded < project.item_count
    ids = np.sort(snapshot.item_ids.corpus[snapshot.item_ids.corpus > batch.last_item_id])
    return snapshot, batch, ids[snapshot.embeddings.rows_of(ids) >= 0] if batch.partial else ids


def _start_again(context: WorkerContext, batch: BatchPrediction) -> None:
    with context.database.session() as db, locked(db, batch.project_id) as project:
        project.revision += 1  # a refill notices what is missing
        newest = batch_predict.newest_batch(db, project)
        if newest and newest.id == batch.id:
            db.add(BatchPrediction(project_id=project.id, revision=project.revision, automatic=newest.automatic))


def _work_on(snapshot: Snapshot, batch: BatchPrediction, ids: Ids) -> bool:
    """False if the model or some of the vectors are missing."""
    context, model = snapshot.context, batch.model
    if model is None or (score := _scorer(snapshot, model, ids)) is None:
        return False
    deadline = time.monotonic() + SLICE_SECONDS
    promised = _promised(snapshot, batch)
    while len(ids) and time.monotonic() < deadline:
        chunk, ids = np.split(ids, [BATCH_TEXTS if model.training else BATCH_VECTORS])
        given = {at: promised.get(at, own) for at, own in _predicted(snapshot, model, score, chunk).items()}
        rows = [(batch.id, item_id, as_stored(labels), round(sure, 4)) for item_id, (labels, sure) in given.items()]
        with context.database.session() as db, locked(db, batch.project_id):
            stored = db.get_one(BatchPrediction, batch.id)
            if stored.last_item_id != batch.last_item_id:  # the job runs twice
                return True
            insert_many(db, Prediction, ("sweep_id", "item_id", "label_ids", "confidence"), rows)
            stored.predicted += len(rows)
            stored.last_item_id = int(chunk.max())
        batch = stored
    if not len(ids):
        _finish(snapshot, batch)
    return True


def predict_slice(context: WorkerContext, job: Job) -> dict[str, float]:
    start = time.monotonic()
    if begun := _begin(context, job.project_id):
        snapshot, batch, ids = begun
        if not _work_on(snapshot, batch, ids):
            _start_again(context, batch)
            return {"rest_seconds": RETRY_SECONDS}
        with context.database.session() as db, writing(db):
            seconds = BatchPrediction.seconds + (time.monotonic() - start)
            db.execute(update(BatchPrediction).where(BatchPrediction.id == batch.id).values(seconds=seconds))
    return {"rest_seconds": 0}
