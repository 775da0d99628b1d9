"""The `linear` classifier: logistic regression on a frozen space. docs/methods.md describes its two rounds."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.preprocessing import normalize

from askwell_worker.engine.arrays import Labels, Rows, Values, Vector, Vectors
from askwell_worker.engine.classifiers.class_shares import RARE_LIFTED
from askwell_worker.engine.classifiers.logistic import Regression, WeightPrior, regress
from askwell_worker.engine.classifiers.pool_stats import PoolStats
from askwell_worker.engine.classifiers.refining import Refinement
from askwell_worker.engine.classifiers.word_share import with_learnt_word_share

NAMES_SCALE, MEANS_SCALE = (5.0, 2.0), (8.0, 1.5)  # of each round's prior: a mean and a deviation
PSEUDO_LABEL_INVERSE_TEMPERATURE = 3.0
ANSWER_WEIGHT = 3.0  # in unlabelled items
NAME_WEIGHT = 0.4  # beside a class's mean, in the second round
MANY_LABELS = 5000  # from here on, the two rounds see only a sample, and the result is refined on all
STARTING_SAMPLE = 2000
_REFIT_STEP = 1000  # labels
PROJECTION_RIDGE = 0.3  # times the mean variance

Offsets = Vectors | int  # what items' own suggestions add to their scores, or 0


def _class_means(stats: PoolStats, vectors: Vectors, classes: Labels, first: Regression) -> Vectors:
    """Each class's unit direction, from the answers and from the pool as the first round would label it."""
    positions = np.arange(len(first.bias))
    scores = stats.reference @ first.weights.T + first.bias
    scores += RARE_LIFTED.offsets(positions, scores, len(classes))  # or a rare class gets no item, and no direction
    probabilities = softmax(PSEUDO_LABEL_INVERSE_TEMPERATURE * scores, axis=1)
    members = probabilities * (probabilities == probabilities.max(axis=1, keepdims=True))
    answers = np.float32(ANSWER_WEIGHT) * (classes[:, None] == positions)
    sizes = members.sum(axis=0) + answers.sum(axis=0) + ANSWER_WEIGHT
    means = (members.T @ stats.reference + answers.T @ vectors) / sizes[:, None]
    # From the middle of the classes: seen from that of the pool, a class that fills it has no direction.
    return np.asarray(normalize(means - means.mean(axis=0)))


def _regression(transformed: Vectors, classes: Labels, class_count: int, stats: PoolStats) -> Regression:
    if stats.label_directions is None:
        zero_mean = WeightPrior(np.zeros((class_count, transformed.shape[1]), np.float32), 0, 0)
        return regress(transformed, classes, zero_mean, bias_scale=2)
    first = regress(transformed, classes, WeightPrior(stats.label_directions, *NAMES_SCALE), bias_scale=0.3)
    means = _class_means(stats, transformed, classes, first) + NAME_WEIGHT * stats.label_directions
    return regress(transformed, classes, WeightPrior(means, *MEANS_SCALE), bias_scale=1)


def _refinement(vectors: Vectors, classes: Labels, class_count: int, stats: PoolStats) -> Refinement:
    """Fits a random sample of the items, and goes on from there with all of them."""
    some = np.random.default_rng(0).permutation(len(classes))[:STARTING_SAMPLE]
    stats = with_learnt_word_share(stats, vectors[some], classes[some, None] == np.arange(class_count))
    transformed = stats.transform(vectors[some])
    start = _regression(transformed, classes[some], class_count, stats)
    return Refinement.of(start, transformed, stats).refined(vectors, classes)


@dataclass(frozen=True)
class Linear:
    classes: Labels  # (c,)
    weights: Vectors  # (c, d), on the space's own vectors
    bias: Values  # (c,)
    share_offsets: Values = field(default_factory=lambda: np.zeros(1, np.float32))  # (c,) part of the bias

    @classmethod
    def fit(cls, vectors: Vectors, labels: Labels, stats: PoolStats) -> "Linear":
        """With the labels' names, the model also knows the classes that have no example."""
        known = stats.classes_with(labels)
        classes = known.searchsorted(labels)
        if len(labels) >= MANY_LABELS:
            return cls._of(known, _refinement(vectors, classes, len(known), stats))._for_shares(stats, len(labels))
        stats = with_learnt_word_share(stats, vectors, labels[:, None] == known)
        found = _regression(stats.transform(vectors), classes, len(known), stats)
        weights = found.weights.dot(stats.axes.T)
        return cls(known, weights, found.bias - weights @ stats.centre)._for_shares(stats, len(labels))

    @classmethod
    def refit(cls, vectors: Vectors, rows: Rows, labels: Labels, stats: PoolStats, memo: dict[str, Any]) -> "Linear":
        """Fits these rows, which grow at their end. If they are many, it goes on from a fit of all but the last few.

        `memo` keeps that fit. It only saves work: the result is the same whatever it held.
        """
        labelled = vectors[rows]
        if len(rows) < MANY_LABELS:
            return cls.fit(labelled, labels, stats)
        known = stats.classes_with(labels)
        classes = known.searchsorted(labels)
        first = slice(len(rows) // _REFIT_STEP * _REFIT_STEP)
        if memo.get("inputs") != (inputs := (stats, known.tobytes(), rows[first].tobytes(), labels[first].tobytes())):
            memo.update(inputs=inputs, fit=_refinement(labelled[first], classes[first], len(known), stats))
        return cls._of(known, memo["fit"].refined(labelled, classes))._for_shares(stats, len(labels))

    @classmethod
    def _of(cls, classes: Labels, refinement: Refinement) -> "Linear":
        weights = refinement.weights
        return cls(classes, weights[:, :-1].copy(), weights[:, -1].copy())

    def _for_shares(self, stats: PoolStats, label_count: int) -> "Linear":
        offsets = stats.class_shares.offsets(self.classes, self.scores(stats.items), label_count)
        return replace(self, bias=self.bias + offsets, share_offsets=offsets)

    def for_pool(self) -> "Linear":
        """The model that expects the pool's own class shares. It steers selection, which then finds more rare items."""
        return Linear(self.classes, self.weights, self.bias - self.share_offsets)

    def without_words(self, vectors: Vectors, word_width: int) -> "Linear":
        """The model of the embedding alone whose scores of these vectors are nearest to this one's."""
        if not word_width:
            return self
        width = vectors.shape[1] - word_width
        first, others = np.split(vectors - vectors.mean(axis=0), [width], axis=1)
        covariance = first.T @ first
        covariance[np.diag_indices(width)] += PROJECTION_RIDGE * covariance.diagonal().mean() or 1
        taken_over = np.linalg.solve(covariance, first.T @ others @ self.weights[:, width:].T)
        weights = self.weights[:, :width] + taken_over.T
        bias = self.scores(vectors).mean(axis=0) - weights @ vectors[:, :width].mean(axis=0)
        return Linear(self.classes, np.ascontiguousarray(weights), bias)

    def scores(self, vectors: Vectors) -> Vectors:
        return vectors @ self.weights.T + self.bias

    def probabilities(self, vectors: Vectors, offsets: Offsets = 0) -> Vectors:
        """The softmax of the scores, uncalibrated. `Decision.probabilities` gives the calibrated ones."""
        return np.asarray(softmax(self.scores(vectors) + offsets, axis=1))

    def predict(self, vectors: Vectors) -> Labels:
        return np.asarray(self.classes[self.scores(vectors).argmax(axis=1)])

    def margins(self, vectors: Vectors, offsets: Offsets = 0) -> Values:
        """The lead of the likeliest class over the next."""
        top = np.partition(self.probabilities(vectors, offsets), -2, axis=1)
        return top[:, -1] - top[:, -2]

    def confidences(self, vectors: Vectors, offsets: Offsets = 0) -> Values:
        return np.asarray(self.probabilities(vectors, offsets).max(axis=1))

    def leads(self, vectors: Vectors, label: int, offsets: Offsets = 0) -> Values:
        """How far that class is ahead of the likeliest other."""
        scores, own = self.scores(vectors) + offsets, self.classes == label
        return np.asarray(scores[:, own][:, 0] - scores[:, ~own].max(axis=1))

    def onto_boundary(self, point: Vector) -> Vector:
        """The nearest point at which the two likeliest classes tie."""
        scores = self.scores(point)
        second, first = np.argsort(scores)[-2:]
        normal = self.weights[first] - self.weights[second]
        return np.asarray(point - (scores[first] - scores[second]) / max(normal @ normal, 1e-12) * normal)
