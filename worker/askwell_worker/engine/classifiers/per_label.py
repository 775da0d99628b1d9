"""The `linear` classifier where an item has several labels: a calibrated score and a threshold for each."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.preprocessing import normalize

from askwell_worker.engine.arrays import Labels, Values, Vectors
from askwell_worker.engine.classifiers.decision import SetDecision
from askwell_worker.engine.classifiers.linear import Linear, Offsets
from askwell_worker.engine.classifiers.pool_stats import PoolStats
from askwell_worker.engine.classifiers.ridge import Ridge
from askwell_worker.engine.classifiers.word_share import with_learnt_word_share
from askwell_worker.engine.label_sets import UNKNOWN, YES, are_sets

ROUNDS = 2
SLOPE_PRIOR, INTERCEPT_PRIOR = (8.0, 5.0), (-4.0, 3.0)  # a mean and a deviation, shared by the labels
OWN_INTERCEPT_DEVIATION = 0.5
MAX_CALIBRATED = 100_000  # marks


def _platt(scores: Vectors, marks: Labels) -> tuple[np.float32, Values]:
    """Platt scaling, with one slope and nearly one intercept for all labels, so a rare one borrows from the rest."""
    step = 1 + marks.size // MAX_CALIBRATED
    scores, truth, known = scores[::step], marks[::step] == YES, marks[::step] != UNKNOWN

    def scaling(unknowns: NDArray[np.float64]) -> tuple[np.float32, Values]:
        intercepts = INTERCEPT_PRIOR[0] + INTERCEPT_PRIOR[1] * unknowns[1] + OWN_INTERCEPT_DEVIATION * unknowns[2:]
        return np.float32(SLOPE_PRIOR[0] + SLOPE_PRIOR[1] * unknowns[0]), intercepts.astype(np.float32)

    def loss(unknowns: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        slope, intercepts = scaling(unknowns)
        logits = slope * scores + intercepts
        errors = (expit(logits) - truth) * known
        value = ((np.logaddexp(0, logits) - truth * logits) * known).sum(dtype=np.float64) + unknowns @ unknowns / 2
        shared = [SLOPE_PRIOR[1] * np.vdot(errors, scores), INTERCEPT_PRIOR[1] * errors.sum()]
        return value, unknowns + np.append(shared, OWN_INTERCEPT_DEVIATION * errors.sum(axis=0))

    start = np.zeros(2 + marks.shape[1])
    return scaling(minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-5}).x)


def _groups(marks: Labels) -> list[list[int]]:
    """The labels that are known for the same items. One that was added late is known for fewer."""
    groups: dict[bytes, list[int]] = {}
    for at, known in enumerate((marks != UNKNOWN).T):
        groups.setdefault(known.tobytes(), []).append(at)
    return [*groups.values()]


@dataclass(frozen=True)
class PerLabelLinear(Linear):
    """Its scores are calibrated logits, each of one label against its absence."""

    thresholds: Values = field(kw_only=True)  # (c,) a label is given from this probability on
    penalty: Values = field(kw_only=True)  # (1,) of the ridge regression

    @classmethod
    def fit_sets(cls, vectors: Vectors, marks: Labels, classes: Labels, stats: PoolStats) -> "PerLabelLinear":
        stats = with_learnt_word_share(stats, vectors, marks == YES)
        transformed = stats.transform(vectors)
        targets = (marks == YES).astype(np.float32)
        base_rate = float(targets.sum() + 1) / (np.count_nonzero(marks != UNKNOWN) + max(2, len(classes)))
        groups = [(columns, marks[:, columns[0]] != UNKNOWN) for columns in _groups(marks)]
        ridges = [Ridge(transformed[known]) for _, known in groups]
        weights = np.zeros((len(classes), transformed.shape[1]), np.float32)
        bias, held_out = np.zeros(len(classes), np.float32), np.zeros(marks.shape, np.float32)
        directions = names = weights.copy() if stats.label_directions is None else stats.label_directions
        for _ in range(ROUNDS):
            fits = [
                ridge.fit(targets[known][:, columns], directions[columns], base_rate)
                for ridge, (columns, known) in zip(ridges, groups, strict=True)
            ]
            for fit, (columns, known) in zip(fits, groups, strict=True):
                weights[columns], bias[columns] = fit.weights, fit.bias
                held_out[np.ix_(known, columns)] = fit.held_out
            slope, intercepts = _platt(held_out, marks)
            pool_scores = slope * (stats.reference @ weights.T + bias) + intercepts
            # The next round starts from the pool items that this one gives each label.
            directions = normalize(normalize(np.square(expit(pool_scores)).T @ stats.reference) + names)
        own_weights = (slope * weights).dot(stats.axes.T)
        return cls(
            classes,
            own_weights,
            slope * bias + intercepts - own_weights @ stats.centre,
            thresholds=np.array(SetDecision.of(pool_scores).thresholds, np.float32),
            penalty=np.array([fits[0].penalty], np.float32),
        )

    @property
    def decision(self) -> SetDecision:
        return SetDecision([round(threshold, 3) for threshold in self.thresholds.tolist()])

    def for_pool(self) -> "PerLabelLinear":
        return self

    def probabilities(self, vectors: Vectors, offsets: Offsets = 0) -> Vectors:
        return self.decision.probabilities(self.scores(vectors) + offsets)

    def predict(self, vectors: Vectors) -> Labels:
        return self.decision.predict(self.scores(vectors))

    def leanings(self, vectors: Vectors, offsets: Offsets = 0) -> Vectors:
        """The probabilities, shifted so that each label's threshold is one half."""
        return np.asarray(expit(self.scores(vectors) + offsets - np.log(self.thresholds / (1 - self.thresholds))))

    def margins(self, vectors: Vectors, offsets: Offsets = 0) -> Values:
        """How far the label that is nearest to its threshold is from it."""
        return np.asarray(np.abs(2 * self.leanings(vectors, offsets) - 1).min(axis=1))

    def confidences(self, vectors: Vectors, offsets: Offsets = 0) -> Values:
        return self.decision.confidences(self.scores(vectors) + offsets)

    def leads(self, vectors: Vectors, label: int, offsets: Offsets = 0) -> Values:
        return (self.scores(vectors) + offsets)[:, self.classes == label][:, 0]


def fit_linear(vectors: Vectors, labels: Labels, classes: Labels, stats: PoolStats) -> Linear:
    """For one label an item or for several. `classes` are in rising order."""
    if are_sets(labels):
        return PerLabelLinear.fit_sets(vectors, labels, classes, stats)
    return Linear.fit(vectors, labels, stats)
