"""Storing versions of the classifiers that are refitted after every answer."""

import hashlib

import numpy as np

from askwell.models.tables import ModelVersion
from askwell_worker import artifacts, folders
from askwell_worker.engine.classifiers import CLASSIFIERS, Classifier
from askwell_worker.engine.evaluation.estimates import accuracy_and_f1
from askwell_worker.engine.pool import Examples
from askwell_worker.engine.state import LearningState
from askwell_worker.models.loading import classifier_in_space
from askwell_worker.snapshot import Snapshot

FILES_KEPT = 5  # of each kind: a prediction that has begun may still need an older one


def refit(
    snapshot: Snapshot, state: LearningState, test: Examples, kind: str, current: ModelVersion | None
) -> tuple[Classifier, ModelVersion | None]:
    """Gives the classifier, and its version to publish unless the `current` one has the same inputs."""
    rows, labels = state.labelled
    test_rows, test_labels = snapshot.embeddings.rows_and_labels(test)
    is_scored = 0 < len(test_rows) == len(test.ids)
    trained_on = np.concatenate([[state.focus or 0], snapshot.embeddings.ids[rows], labels.ravel()]).tobytes()
    others = (test_labels * is_scored).tobytes() + snapshot.stats_stamp.encode()
    if state.suggestions:
        others += f"{snapshot.project.suggestions_revision} {len(snapshot.pool.corpus)}".encode()
    fingerprint = "-".join(hashlib.blake2b(part, digest_size=8).hexdigest() for part in (trained_on, others))
    if current and current.fingerprint == fingerprint and (stored := classifier_in_space(snapshot, current)):
        return stored, None
    classifier = state.fit(kind)
    decision = state.calibrate(classifier)
    scores = state.scores(classifier, snapshot.embeddings.ids[test_rows], snapshot.embeddings.vectors[test_rows])
    predicted = decision.labels(scores, classifier.classes)
    model = ModelVersion(
        project_id=snapshot.project.id,
        kind=kind,
        space_id=snapshot.space.id,
        revision=snapshot.project.revision,
        trained_on=len(rows),
        fingerprint=fingerprint,
        label_ids=classifier.classes.tolist(),
        settings={"decision": decision.to_json()},
        scores=accuracy_and_f1(test_labels, predicted) if is_scored else {},
    )
    artifacts.write(folders.model_path(snapshot.store.folder, model), vars(classifier))
    return classifier, model


def prune(snapshot: Snapshot) -> None:
    """Once a model of this space is published, the older spaces serve nothing but to lend it their embeddings."""
    space_folder = snapshot.store.folder
    for kind in CLASSIFIERS:
        files = sorted(space_folder.glob(f"models/{kind}-*"), key=lambda path: path.stat().st_mtime_ns)
        for path in files[:-FILES_KEPT]:
            path.unlink(missing_ok=True)
    if not snapshot.space.word_features or snapshot.space.embedded >= snapshot.project.item_count:
        folders.remove_older_spaces(space_folder)
