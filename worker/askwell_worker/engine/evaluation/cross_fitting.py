"""Probabilities for every item, each from a model that was trained without that item's fold."""

import numpy as np
from scipy.special import expit, softmax

from askwell_worker.engine.arrays import Labels, Mask, Rows, Vectors
from askwell_worker.engine.classifiers import Linear
from askwell_worker.engine.classifiers.calibration import FOLDS, MAX_ITEMS, scores_for
from askwell_worker.engine.classifiers.per_label import fit_linear
from askwell_worker.engine.classifiers.trust import UNSEEN, fit_trust
from askwell_worker.engine.label_sets import UNKNOWN, YES, are_sets, are_varied
from askwell_worker.engine.pool import ItemIds
from askwell_worker.engine.state import LearningState

MIN_LABELS = 20
MIN_STEP = 64  # labels
MIN_COVERED = 0.98
CHUNK = 8192  # items whose vectors are copied at once


def _training_size(count: int) -> int:
    """How many of the first labelled items to learn from. It rises in steps, so most answers need no new fits."""
    octave = 2 ** max(0, count.bit_length() - 1)
    step = min(octave, max(MIN_STEP, octave // 4))
    return min(MAX_ITEMS, count // step * step)


def _in_covered_files(item_ids: ItemIds, present: Mask) -> Mask:
    """The present items of the files in which nearly all are, by position.

    Items can be embedded or suggested for in their shuffled order. Half-way through, the sample is unlike the rest.
    """
    covered = present.copy()
    for positions in item_ids.by_file:
        covered[positions] &= present[positions].mean() >= MIN_COVERED
    return covered


def _base_rates(labels: Labels, class_count: int) -> Vectors:
    if are_sets(labels):
        return np.asarray(((labels == YES).sum(axis=0) + 0.5) / ((labels != UNKNOWN).sum(axis=0) + 1), np.float32)
    return np.asarray((np.bincount(labels, minlength=class_count) + 1) / (len(labels) + class_count), np.float32)


class _Inputs:
    """The vectors and the suggestions' features of the items that may be predicted, by position."""

    def __init__(self, state: LearningState) -> None:
        item_ids = state.pool.item_ids
        self._state = state
        self._rows = state.pool.embeddings.rows_of(item_ids.pool_and_seed)
        self.positions = np.flatnonzero(_in_covered_files(item_ids, self._rows >= 0))
        sources = [imitation.source for imitation in state.suggestions.imitations] if state.suggestions else []
        self._suggested = [_in_covered_files(item_ids, source.covers(item_ids.pool_and_seed)) for source in sources]

    def scores(self, model: Linear, positions: Rows) -> Vectors:
        vectors = self._state.pool.embeddings.vectors[self._rows[positions]]
        return scores_for(model, vectors, np.sort(self._state.classes)).clip(UNSEEN)

    def features(self, positions: Rows) -> Vectors:
        if (suggestions := self._state.suggestions) is None:
            return np.zeros((len(positions), 0, 3, len(self._state.classes)), np.float32)
        features = suggestions.features_of(self._rows[positions])
        for at, suggested in enumerate(self._suggested):
            features[~suggested[positions], at] = 0
        return features


def _cross_fit(state: LearningState, rows: Rows, labels: Labels) -> Vectors:
    item_ids, embeddings = state.pool.item_ids, state.pool.embeddings
    classes = np.sort(state.classes)
    truth = labels if are_sets(labels) else classes.searchsorted(labels)
    probabilities = np.tile(_base_rates(truth, len(classes)), (len(item_ids.pool_and_seed), 1))
    positions = item_ids.positions_of(embeddings.ids[rows])
    imported = positions >= 0  # the others are generated sentences, and train every model
    training = [~imported | (positions % FOLDS != fold) for fold in range(FOLDS)]
    if state.stats is None or imported.sum() < MIN_LABELS or not all(are_varied(labels[at]) for at in training):
        return probabilities
    models = [fit_linear(embeddings.vectors[rows[at]], labels[at], classes, state.stats).for_pool() for at in training]
    inputs = _Inputs(state)
    positions, truth = positions[imported], truth[imported]
    held_out = np.zeros((len(positions), len(classes)), np.float32)
    for fold, model in enumerate(models):
        held_out[positions % FOLDS == fold] = inputs.scores(model, positions[positions % FOLDS == fold])
    features = inputs.features(positions)
    for fold, model in enumerate(models):
        others = positions % FOLDS != fold
        trust = fit_trust(held_out[others], features[others], truth[others], free_bias=True)
        own = inputs.positions[inputs.positions % FOLDS == fold]
        for chunk in np.array_split(own, 1 + len(own) // CHUNK):
            scores = trust.scores(inputs.scores(model, chunk), inputs.features(chunk))
            probabilities[chunk] = expit(scores) if are_sets(labels) else softmax(scores, axis=1)
    return probabilities


def cross_fitted_probabilities(state: LearningState) -> Vectors:
    """By position in `ItemIds.pool_and_seed`, in rising order of class. With no model, all items get the base rates.

    The folds divide all items, labelled or not, so a sampled item is predicted just as the others of its fold are.
    """
    rows, labels = (part[: _training_size(len(part))] for part in state.labelled)
    arrays = (state.classes.tobytes(), rows.tobytes(), labels.tobytes())
    inputs = (state.pool.item_ids, len(state.pool.embeddings.ids), state.stats, tuple(state.sources), arrays)
    memo = state.pool.embeddings.memo
    remembered, probabilities = memo.get("cross-fitted", (None, None))
    if remembered != inputs:
        memo["cross-fitted"] = (inputs, probabilities := _cross_fit(state, rows, labels))
    return np.asarray(probabilities)
