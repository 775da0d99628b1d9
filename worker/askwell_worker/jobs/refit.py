"""Fitting the fast classifier to a snapshot, and keeping its versions."""

import hashlib
from pathlib import Path

import numpy as np

from askwell.models.tables import LINEAR, ModelVersion
from askwell_worker import artifacts
from askwell_worker.engine.classifiers import linear
from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.classifiers.scoring import scores_of
from askwell_worker.jobs import folders
from askwell_worker.jobs.snapshot import Snapshot

FILES_KEPT = 5  # a prediction that has begun may still need an older one


def _path(folder: Path, model: ModelVersion) -> Path:
    return folder / "models" / f"{model.fingerprint}.safetensors"


def load_classifier(folder: Path, model: ModelVersion) -> Linear | None:
    arrays = artifacts.read(_path(folder, model))
    return Linear(**arrays) if arrays else None


def stored_classifier(snapshot: Snapshot) -> Linear | None:
    """The current model, if it is one of the current space."""
    model = snapshot.model
    return load_classifier(snapshot.store.folder, model) if model and model.space_id == snapshot.space.id else None


def refit(snapshot: Snapshot) -> tuple[Linear | None, ModelVersion | None]:
    """The classifier for these labels, with a version to publish if it is a new one."""
    rows, labels = snapshot.embedded_part(snapshot.training)
    if len(np.unique(labels)) < 2 or not len(snapshot.corpus):
        return None, None
    test_rows, test_labels = snapshot.embedded_part(snapshot.testing)
    scored = 0 < len(test_rows) == len(snapshot.testing)
    seen = (np.array([snapshot.space.id, len(test_rows) * scored]), snapshot.embedded.ids[rows], labels)
    fingerprint = hashlib.blake2b(np.concatenate(seen).tobytes(), digest_size=8).hexdigest()
    if snapshot.model and snapshot.model.fingerprint == fingerprint and (stored := stored_classifier(snapshot)):
        return stored, None

    vectors = snapshot.embedded.vectors
    classifier = Linear.fit(vectors[rows], labels, reference=vectors[snapshot.corpus[-linear.REFERENCE_ITEMS :]])
    scores = scores_of(test_labels, classifier.predict(vectors[test_rows])) if scored else {}
    model = ModelVersion(
        project_id=snapshot.project.id,
        kind=LINEAR,
        space_id=snapshot.space.id,
        revision=snapshot.project.revision,
        trained_on=len(rows),
        fingerprint=fingerprint,
        label_ids=classifier.classes.tolist(),
        settings={"C": linear.C},
        scores=scores,
    )
    artifacts.write(_path(snapshot.store.folder, model), vars(classifier))
    return classifier, model


def prune(folder: Path) -> None:
    """Once a model of this space is published, the older spaces serve nothing."""
    for path in sorted((folder / "models").glob("[!.]*"), key=lambda path: path.stat().st_mtime_ns)[:-FILES_KEPT]:
        path.unlink(missing_ok=True)
    folders.remove_older_spaces(folder)
