"""One slice of a batch prediction: the model's label for each imported item, in the order of their ids."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import repeat

import numpy as np
from sqlalchemy import delete, select

from askwell.db import delete_in_chunks, insert_many, writing
from askwell.exports.choice import shown_files
from askwell.items.service import import_ids
from askwell.items.tables import Use
from askwell.jobs.tables import Job
from askwell.models import batch_predict
from askwell.models.service import serving_model
from askwell.models.tables import BatchPrediction, ModelVersion, Prediction
from askwell.projects.label_sets import as_stored
from askwell.projects.locking import locked
from askwell_worker.context import WorkerContext
from askwell_worker.engine.arrays import Ids, Vectors
from askwell_worker.engine.classifiers import Classifier
from askwell_worker.engine.state import LearningState
from askwell_worker.models.loading import classifier_in_space, decision_of, load_finetuned
from askwell_worker.snapshot import Snapshot, read_snapshot, read_state

SLICE_SECONDS = 2.5
BATCH_VECTORS, BATCH_TEXTS = 10_000, 64


def _scorer(snapshot: Snapshot, model: ModelVersion, item_ids: Ids) -> Callable[[Ids], Vectors] | None:
    """Gives None if the model is gone or is one of other vectors, or if some of the items have no vector."""
    context, project = snapshot.context, snapshot.project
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


def _finish(snapshot: Snapshot, batch: BatchPrediction) -> None:
    """Publishes the predictions, unless the files have changed meanwhile, and deletes the older ones."""
    with snapshot.context.database.session() as db:
        files = [run.id for run in shown_files(db, snapshot.project) if run.use != Use.TEST]
        bands = batch_predict.count_bands(db, batch, files)
        with locked(db, batch.project_id):
            if import_ids(db, batch.project_id) != list(snapshot.imports):
                return
            stored = db.get_one(BatchPrediction, batch.id)
            stored.imports = list(snapshot.imports)
            stored.bands = bands
        for old in db.scalars(
            select(BatchPrediction.id).where(
                BatchPrediction.project_id == batch.project_id, BatchPrediction.id < batch.id
            )
        ).all():
            delete_in_chunks(db, Prediction.item_id, Prediction.sweep_id == old)
            with writing(db):
                db.execute(delete(BatchPrediction).where(BatchPrediction.id == old))


def predict_slice(context: WorkerContext, job: Job) -> None:
    with context.database.snapshot() as db:
        snapshot = read_snapshot(context, db, job.project_id)
    with context.database.session() as db, locked(db, job.project_id) as project:
        if (batch := batch_predict.due(db, project)) is None:
            return
        batch.model = model = batch.model or serving_model(db, project)
        assert model, "a batch prediction is due only once there is a model"
        db.refresh(model, ["training"])
    ids = np.sort(snapshot.item_ids.corpus[snapshot.item_ids.corpus > batch.last_item_id])
    if (score := _scorer(snapshot, model, ids)) is None:
        with context.database.session() as db, locked(db, job.project_id) as project:
            project.revision += 1  # a refill notices what is missing
            db.add(BatchPrediction(project_id=project.id, revision=project.revision))
        return
    deadline = time.monotonic() + SLICE_SECONDS
    decision = decision_of(model)
    while len(ids) and time.monotonic() < deadline:
        chunk, ids = np.split(ids, [BATCH_TEXTS if model.training else BATCH_VECTORS])
        scores = score(chunk)
        label_ids = map(as_stored, decision.label_sets(scores, model.label_ids))
        confidences = decision.confidences(scores).astype(float).round(4).tolist()
        rows = list(zip(repeat(batch.id), chunk.tolist(), label_ids, confidences))
        with context.database.session() as db, locked(db, job.project_id):
            stored = db.get_one(BatchPrediction, batch.id)
            if stored.last_item_id != batch.last_item_id:  # the job runs twice
                return
            insert_many(db, Prediction, ("sweep_id", "item_id", "label_ids", "confidence"), rows)
            stored.predicted += len(rows)
            stored.last_item_id = int(chunk.max())
        batch = stored
    if not len(ids):
        _finish(snapshot, batch)
