"""Probabilities for every item, each from a model that was trained without that item's fold."""

import numpy as np
from scipy.special import expit, softmax

from askwell_worker.engine.arrays import Labels, Mask, Rows, Vectors
from askwell_worker.engine.classifiers.calibration import FOLDS, MAX_ITEMS, fit_inverse_temperature, scores_for
from askwell_worker.engine.classifiers.per_label import fit_linear
from askwell_worker.engine.label_sets import UNKNOWN, YES, are_sets, are_varied
from askwell_worker.engine.state import LearningState

MIN_LABELS = 20
CHUNK = 8192  # items whose vectors are copied at once


def _training_size(count: int) -> int:
    """How many of the first labelled items to learn from. It rises in steps, so most answers need no new fits."""
    step = 2 ** max(0, count.bit_length() - 3)
    return min(MAX_ITEMS, count // step * step)


def _in_complete_files(state: LearningState, present: Mask) -> Mask:
    """Items are embedded in their shuffled order, so in a file that is half done the sample is unlike the rest."""
    complete = present.copy()
    for positions in state.pool.item_ids.by_file:
        complete[positions] = present[positions].all()
    return complete


def _base_rates(labels: Labels, class_count: int) -> Vectors:
    if are_sets(labels):
        return np.asarray(((labels == YES).sum(axis=0) + 0.5) / ((labels != UNKNOWN).sum(axis=0) + 1), np.float32)
    return np.asarray((np.bincount(labels, minlength=class_count) + 1) / (len(labels) + class_count), np.float32)


def _cross_fit(state: LearningState, rows: Rows, labels: Labels) -> Vectors:
    item_ids, embeddings = state.pool.item_ids, state.pool.embeddings
    classes = np.sort(state.classes)
    truth = labels if are_sets(labels) else classes.searchsorted(labels)
    probabilities = np.tile(_base_rates(truth, len(classes)), (len(item_ids.pool_and_seed), 1))
    # Generated sentences have the position -1, and train every model.
    positions = item_ids.positions_of(embeddings.ids[rows])
    folds = np.where(positions < 0, -1, positions % FOLDS)
    if state.stats is None or len(rows) < MIN_LABELS or not all(are_varied(labels[folds != k]) for k in range(FOLDS)):
        return probabilities
    vectors = embeddings.vectors[rows]
    models = [
        fit_linear(vectors[folds != k], labels[folds != k], classes, state.stats).for_pool() for k in range(FOLDS)
    ]
    held_out = np.zeros((len(rows), len(classes)), np.float32)
    for fold, model in enumerate(models):
        held_out[folds == fold] = scores_for(model, vectors[folds == fold], classes)
    factor = fit_inverse_temperature(held_out[folds >= 0], truth[folds >= 0])
    item_rows = embeddings.rows_of(item_ids.pool_and_seed)
    predictable = np.flatnonzero(_in_complete_files(state, item_rows >= 0))
    for fold, model in enumerate(models):
        own = predictable[predictable % FOLDS == fold]
        for chunk in np.array_split(own, 1 + len(own) // CHUNK):
            scores = factor * scores_for(model, embeddings.vectors[item_rows[chunk]], classes)
            probabilities[chunk] = expit(scores) if are_sets(labels) else softmax(scores, axis=1)
    return probabilities


def cross_fitted_probabilities(state: LearningState) -> Vectors:
    """By position in `ItemIds.pool_and_seed`, in rising order of class. With no model, all items get the base rates.

    The folds divide all items, labelled or not, so a sampled item is predicted just as the others of its fold are.
    """
    rows, labels = (part[: _training_size(len(part))] for part in state.labelled)
    inputs = (state.pool.item_ids, len(state.pool.embeddings.ids), state.stats, state.classes.tobytes())
    inputs += (rows.tobytes(), labels.tobytes())
    memo = state.pool.embeddings.memo
    remembered, probabilities = memo.get("cross-fitted", (None, None))
    if remembered != inputs:
        memo["cross-fitted"] = (inputs, probabilities := _cross_fit(state, rows, labels))
    return np.asarray(probabilities)
