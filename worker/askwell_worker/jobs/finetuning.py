"""What a fine-tuning is given, and the model version that it ends in."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from askwell.errors import Unavailable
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
    from askwell_worker.engine.classifiers.unfrozen import Unfrozen

MAX_HELD = 1000
CALIBRATED_ON = 0.15  # of the labels, where there is no sample


def _linear(snapshot: Snapshot, inputs: Arrays) -> Arrays:
    """One that is trained, and tried, on the same items. Nothing while they or the labels' names are being embedded."""
    embedded, classes, prior = snapshot.embedded, inputs["classes"], snapshot.prior
    rows, held = embedded.rows_of(inputs["ids"]), embedded.rows_of(inputs["held"])
    if prior is None or np.append(rows, held).min() < 0:
        return {}
    linear = Linear.fit(embedded.vectors[rows], classes[inputs["targets"]], prior)
    order = linear.classes.searchsorted(classes)
    right = linear.predict(embedded.vectors[held]) == classes[inputs["held_targets"]]
    return {"weights": linear.weights[order], "bias": linear.bias[order], "linear_right": right}


def finetuning_inputs(snapshot: Snapshot, *, unfrozen: bool) -> Arrays:
    """Some labels are held out, to calibrate on. If they can be from the uniform sample, it is also judged on them."""
    (ids, labels), classes = snapshot.training.T, np.array([label.id for label in snapshot.project.labels])
    room = min(MAX_HELD, int(HELD_OUT * len(ids)))
    held = snapshot.sample[np.isin(snapshot.sample, np.setdiff1d(ids, snapshot.catalogue.generated))][:room]
    if not (uniform := len(held) >= MIN_JUDGED):
        count = min(MAX_HELD, int(CALIBRATED_ON * len(ids)))
        held = np.random.default_rng(snapshot.project.random_seed).permutation(ids)[: count * (count >= MIN_JUDGED / 2)]
    out, targets = np.isin(ids, held), (labels[:, None] == classes).argmax(axis=1)
    inputs = {
        **{"ids": ids[~out], "targets": targets[~out], "classes": classes},
        **{"held": ids[out], "held_targets": targets[out], "uniform": np.array([uniform])},
    }
    inputs |= _linear(snapshot, inputs)
    if unfrozen and "weights" not in inputs:
        raise Unavailable("rebuilding", "The labelled items are still to be embedded.")
    return inputs


def finetuned_version(
    snapshot: Snapshot, training: Training, classifier: "Finetuned | Unfrozen", inputs: Arrays
) -> ModelVersion:
    def scores(ids: Any) -> Any:
        return classifier.scores(snapshot.workshop.contents(snapshot.project, ids))

    classes, parameters, encoder = inputs["classes"], Parameters(**training.parameters), training.basis
    settings = parameters.behind(FINETUNED)
    settings |= {"finetune_model": parameters.finetunes(encoder), "unfrozen": parameters.unfreezes(encoder)}
    decision, tested = Decision(), {}
    if len(inputs["held"]):
        held, truth = scores(inputs["held"]), inputs["held_targets"]
        decision = Decision.of(sharpness_of(held, truth), focus_among(snapshot, classes.tolist()), held)
        if inputs["uniform"][0] and "linear_right" in inputs:
            own, linear = float(np.mean(held.argmax(axis=1) == truth)), float(inputs["linear_right"].mean())
            labels = len(truth) + len(inputs["ids"])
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
