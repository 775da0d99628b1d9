"""What a fine-tuning is given, and the model version that it ends in."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from askwell.models.tables import FINETUNED, ModelVersion, Training
from askwell.models.trainings import HELD_OUT, MIN_JUDGED
from askwell.parameters import Parameters
from askwell_worker.engine.arrays import Arrays
from askwell_worker.engine.classifiers.calibration import sharpness_of
from askwell_worker.engine.classifiers.decision import Decision
from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.classifiers.scoring import scores_of
from askwell_worker.jobs.refit import focus_among
from askwell_worker.jobs.snapshot import Snapshot

if TYPE_CHECKING:
    from askwell_worker.engine.classifiers.finetuned import Finetuned

MAX_HELD = 1000
CALIBRATED_ON = 0.15  # of the labels, where there is no sample


def finetuning_inputs(snapshot: Snapshot) -> Arrays:
    """Some labels are held out, to calibrate on. If they can be from the uniform sample, it is also judged on them."""
    (ids, labels), classes = snapshot.training.T, np.array([label.id for label in snapshot.project.labels])
    room = min(MAX_HELD, int(HELD_OUT * len(ids)))
    held = snapshot.sample[np.isin(snapshot.sample, np.setdiff1d(ids, snapshot.catalogue.generated))][:room]
    if not (uniform := len(held) >= MIN_JUDGED):
        count = min(MAX_HELD, int(CALIBRATED_ON * len(ids)))
        held = np.random.default_rng(snapshot.project.random_seed).permutation(ids)[: count * (count >= MIN_JUDGED / 2)]
    out, targets = np.isin(ids, held), (labels[:, None] == classes).argmax(axis=1)
    return {
        **{"ids": ids[~out], "targets": targets[~out], "classes": classes},
        **{"held": ids[out], "held_targets": targets[out], "uniform": np.array([uniform])},
    }


def _linear_accuracy(snapshot: Snapshot, inputs: Arrays) -> float | None:
    """Of one that is trained and tried on the same items. None if the project has changed too much for that."""
    embedded, labels = snapshot.embedded, inputs["classes"][inputs["targets"]]
    rows, held, prior = embedded.rows_of(inputs["ids"]), embedded.rows_of(inputs["held"]), snapshot.prior
    if prior is None or min(rows.min(), held.min()) < 0 or not np.isin(labels, prior.classes_with(labels)).all():
        return None
    predicted = Linear.fit(embedded.vectors[rows], labels, prior).predict(embedded.vectors[held])
    return float(np.mean(predicted == inputs["classes"][inputs["held_targets"]]))


def finetuned_version(snapshot: Snapshot, training: Training, classifier: "Finetuned", inputs: Arrays) -> ModelVersion:
    def scores(ids: Any) -> Any:
        return classifier.scores(snapshot.workshop.contents(snapshot.project, ids))

    classes, settings = inputs["classes"], Parameters(**training.parameters).behind(FINETUNED)
    decision, tested = Decision(), {}
    if len(inputs["held"]):
        held, truth = scores(inputs["held"]), inputs["held_targets"]
        decision = Decision.of(sharpness_of(held, truth), focus_among(snapshot, classes.tolist()), held)
        if inputs["uniform"][0] and (linear := _linear_accuracy(snapshot, inputs)) is not None:
            own, labels = float(np.mean(held.argmax(axis=1) == truth)), len(truth) + len(inputs["ids"])
            settings["judged"] = {"items": len(truth), "labels": labels, "finetuned": own, "linear": linear}
    if len(snapshot.testing):
        chosen = decision.choose(decision.chances(scores(snapshot.testing[:, 0])))
        tested = scores_of(snapshot.testing[:, 1], classes[chosen])
    return ModelVersion(
        project_id=training.project_id,
        kind=FINETUNED,
        space_id=snapshot.space.id,
        training_id=training.id,
        revision=snapshot.project.revision,
        trained_on=len(inputs["ids"]),
        fingerprint=training.stamp,
        label_ids=classes.tolist(),
        settings=settings | {"decision": asdict(decision)},
        scores=tested,
    )
