"""One slice of a sweep: the model's label for each imported item, in the order of their ids."""

import time
from collections.abc import Callable

import numpy as np
from sqlalchemy import delete, select

from askwell.budget.service import locked
from askwell.db import delete_in_chunks, insert_many, writing
from askwell.items.contents import import_ids
from askwell.models import rest
from askwell.models.service import serving_model
from askwell.models.tables import ModelVersion, Prediction, Sweep
from askwell.monitoring.tables import Job
from askwell_worker.engine.arrays import Rows, Vectors
from askwell_worker.jobs.refit import load_classifier
from askwell_worker.jobs.snapshot import Snapshot, take_snapshot
from askwell_worker.jobs.trained import load_finetuned
from askwell_worker.jobs.workshop import Workshop

SLICE_SECONDS = 2.5
BATCH_VECTORS, BATCH_TEXTS = 10_000, 64


def _predictor(workshop: Workshop, snapshot: Snapshot, model: ModelVersion) -> Callable[[Rows], Vectors] | None:
    """None if the model is gone, or is one of other vectors."""
    project, embedded = snapshot.project, snapshot.embedded
    if model.training:
        finetuned = load_finetuned(workshop, project, model.training)
        return lambda ids: finetuned.probabilities(workshop.contents(project, ids))
    # Kept, because its file is pruned after a few more answers.
    fitted = workshop.kept(project, "sweep", model.id, lambda: load_classifier(snapshot.store.folder, model))
    if fitted is None or model.space_id != snapshot.space.id:
        return None
    return lambda ids: fitted.probabilities(embedded.vectors[embedded.rows_of(ids)])


def _forget_older(workshop: Workshop, sweep: Sweep) -> None:
    with workshop.database.session() as db:
        for old in db.scalars(select(Sweep.id).where(Sweep.project_id == sweep.project_id, Sweep.id < sweep.id)).all():
            delete_in_chunks(db, Prediction.item_id, Prediction.sweep_id == old)
            with writing(db):
                db.execute(delete(Sweep).where(Sweep.id == old))


def label_the_rest(workshop: Workshop, job: Job) -> None:
    snapshot = take_snapshot(workshop, job.project_id)
    with workshop.database.session() as db, locked(db, job.project_id) as project:
        if (sweep := rest.due(db, project)) is None:
            return
        sweep.model = model = sweep.model or serving_model(db, project)
        assert model, "a sweep is due only once there is a model"
        db.refresh(model, ["training"])
    ids = np.sort(snapshot.catalogue.corpus)
    ids, predict = ids[ids > sweep.last_item_id], _predictor(workshop, snapshot, model)
    if predict is None or (not model.training and (snapshot.embedded.rows_of(ids) < 0).any()):
        with workshop.database.session() as db, locked(db, job.project_id) as project:
            project.revision += 1  # a refill notices what is missing
            db.add(Sweep(project_id=project.id, revision=project.revision))
        return
    deadline, size = time.monotonic() + SLICE_SECONDS, BATCH_TEXTS if model.training else BATCH_VECTORS
    while time.monotonic() < deadline:
        batch, ids = ids[:size], ids[size:]
        chances = predict(batch) if len(batch) else np.ones((0, 1), np.float32)
        labels, confidences = np.array(model.label_ids)[chances.argmax(axis=1)], chances.max(axis=1).astype(float)
        rows = [
            (sweep.id, *row) for row in zip(batch.tolist(), labels.tolist(), confidences.round(4).tolist(), strict=True)
        ]
        with workshop.database.session() as db, locked(db, job.project_id):
            stored = db.get_one(Sweep, sweep.id)
            if stored.last_item_id != sweep.last_item_id:  # the job runs twice
                return
            insert_many(db, Prediction, ("sweep_id", "item_id", "label_id", "confidence"), rows)
            stored.predicted, stored.last_item_id = (
                stored.predicted + len(rows),
                int(batch.max(initial=stored.last_item_id)),
            )
            if not len(ids) and import_ids(db, job.project_id) == list(snapshot.catalogue.imports):
                stored.imports = list(snapshot.catalogue.imports)
        sweep = stored
        if not len(ids):
            break
    if sweep.done:
        _forget_older(workshop, sweep)
