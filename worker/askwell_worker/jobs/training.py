"""Fitting the classifier to a snapshot, and keeping its versions."""

import hashlib
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from askwell.models.tables import ModelVersion
from askwell_worker.engine.classifiers import linear
from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.jobs import artifacts
from askwell_worker.jobs.snapshot import Snapshot

REFERENCE_ITEMS = 2000
FILES_KEPT = 5  # a prediction that has begun may still need an older one


def _path(folder: Path, model: ModelVersion) -> Path:
    return folder / "models" / f"{model.version:09d}-{model.fingerprint}.safetensors"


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
    classifier = Linear.fit(vectors[rows], labels, reference=vectors[snapshot.corpus[-REFERENCE_ITEMS:]])
    scores = {}
    if scored:
        predicted = classifier.predict(vectors[test_rows])
        scores["accuracy"] = float(accuracy_score(test_labels, predicted))
        scores["macro_f1"] = float(f1_score(test_labels, predicted, average="macro", zero_division=0))
    model = ModelVersion(
        project_id=snapshot.project.id,
        version=snapshot.model.version + 1 if snapshot.model else 1,
        kind=snapshot.project.classifier,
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
    for path in sorted((folder / "models").glob("[0-9]*"))[:-FILES_KEPT]:
        path.unlink(missing_ok=True)
    artifacts.remove_older_spaces(folder)
