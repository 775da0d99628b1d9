"""How far to trust the classifier and each source of suggestions: stacking (Wolpert 1992), fitted to the answers."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from askwell_worker.engine.arrays import Labels, Values, Vectors
from askwell_worker.engine.classifiers.calibration import FOLDS, IMPOSSIBLE
from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.classifiers.per_label import INTERCEPT_PRIOR, SLOPE_PRIOR
from askwell_worker.engine.classifiers.sources import EXPECTED, GIVEN, Imitation
from askwell_worker.engine.label_sets import UNKNOWN, YES, are_sets

WEIGHT_MEANS, WEIGHT_DEVIATIONS = np.array([1, 0.5, 0]), np.array([3, 2, 0.5])  # by a source's feature
SCALE_DEVIATION, BIAS_DEVIATION, CONFUSION_DEVIATION = 0.4, 0.3, 0.5
PRIOR_DOUBT = 2.0  # the log odds against a source, before any answer
MIN_CREDIT = 0.25
BELIEVED_WEIGHTS = np.array([SLOPE_PRIOR[0], 2, 0])
UNSEEN = -8.0  # the score of a class that the classifier has never met, which a suggestion can outweigh


def with_unseen(scores: Vectors) -> Vectors:
    return np.where(scores == IMPOSSIBLE, np.float32(UNSEEN), scores)


def _loss(scores: Vectors, truth: Labels) -> tuple[float, Vectors]:
    """The log loss, and its gradient by the scores. `truth` holds positions among the classes, or marks."""
    if are_sets(truth):
        known, yes = truth != UNKNOWN, truth == YES
        return float(((np.logaddexp(0, scores) - yes * scores) * known).sum()), (expit(scores) - yes) * known
    own = (np.arange(len(truth)), truth)
    logs = log_softmax(scores, axis=1)
    errors = np.exp(logs)
    errors[own] -= 1
    return -float(logs[own].sum()), errors


@dataclass(frozen=True)
class Trust:
    """Its scores are calibrated logits. Features are (items, sources, 3, classes), as in sources.py."""

    scale: Values  # (1,) of the classifier's scores
    bias: Values  # (c,)
    weights: Vectors  # (s, 3)
    confusion: Vectors  # (s, c, c) what a suggestion of one class says about another

    def scores(self, own: Vectors, features: Vectors) -> Vectors:
        """`own` are the classifier's scores."""
        confused = sum(features[:, at, GIVEN] @ confusion for at, confusion in enumerate(self.confusion))
        # Not einsum, which reads stray memory when it sums over no sources (NumPy 2.4).
        weighted = (features * self.weights[..., None]).sum(axis=(1, 2))
        return np.asarray(self.scale * own + self.bias + weighted + confused, np.float32)

    def _scaled(self, classifier: Linear, classes: Labels) -> Linear:
        """The classifier's part of the scores."""
        own = classes.searchsorted(classifier.classes)
        weights = np.zeros((len(classes), classifier.weights.shape[1]), np.float32)
        bias, share_offsets = np.full(len(classes), UNSEEN, np.float32), np.zeros(len(classes), np.float32)
        weights[own], bias[own], share_offsets[own] = classifier.weights, classifier.bias, classifier.share_offsets
        return replace(
            classifier,
            classes=classes,
            weights=self.scale * weights,
            bias=self.scale * bias + self.bias,
            share_offsets=self.scale * share_offsets,
        )

    @property
    def _by_feature(self) -> Vectors:
        """(c, s, 3, c): each class's weights on the features."""
        found: Vectors = np.einsum("sk,cd->cskd", self.weights, np.eye(len(self.bias), dtype=np.float32))
        found[:, :, GIVEN] += self.confusion.transpose(2, 0, 1)
        return found

    def folded(self, classifier: Linear, classes: Labels, imitations: Sequence[Imitation]) -> Linear:
        """The same model for items with no suggestion, which is linear in their vectors."""
        scaled = self._scaled(classifier, classes)
        weights, bias = scaled.weights, scaled.bias
        for imitation, own in zip(imitations, self._by_feature.swapaxes(0, 1), strict=True):
            mixing = own[:, EXPECTED] + own[:, GIVEN]
            weights = weights + mixing @ imitation.weights
            bias = bias + mixing @ imitation.bias
        return replace(scaled, weights=weights, bias=bias)

    def widened(self, classifier: Linear, classes: Labels) -> Linear:
        """The same model for vectors that have the items' features at their end."""
        scaled = self._scaled(classifier, classes)
        return replace(scaled, weights=np.hstack([scaled.weights, self._by_feature.reshape(len(classes), -1)]))


def _flat(trust: Trust) -> NDArray[np.float64]:
    return np.concatenate([np.ravel(getattr(trust, part.name)) for part in fields(trust)], dtype=np.float64)


def _fit(own: Vectors, features: Vectors, truth: Labels, mean: Trust, deviation: Trust) -> Trust:
    """The likeliest weights under a normal prior. Each unknown is in units of its own deviation."""
    shapes = [getattr(mean, part.name).shape for part in fields(mean)]
    ends = np.cumsum([np.prod(shape) for shape in shapes])[:-1]
    means, deviations = _flat(mean), _flat(deviation)

    def trust_of(unknowns: NDArray[np.float64]) -> Trust:
        parts = np.split((means + deviations * unknowns).astype(np.float32), ends)
        return Trust(*(part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)))

    def loss(unknowns: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        value, errors = _loss(trust_of(unknowns).scores(own, features), truth)
        by_weight = (features * errors[:, None, None]).sum(axis=(0, 3))
        by_confusion = features[:, :, GIVEN].transpose(1, 2, 0) @ errors
        gradient = Trust(np.array([np.vdot(errors, own)]), errors.sum(axis=0), by_weight, by_confusion)
        return value + float(unknowns @ unknowns) / 2, unknowns + deviations * _flat(gradient)

    options = {"ftol": 1e-5, "maxiter": 100}
    found = minimize(loss, np.zeros(len(means)), jac=True, method="L-BFGS-B", options=options)
    assert np.isfinite(found.fun), "or every item would silently get the first class"
    return trust_of(found.x)


def _prior(credit: Values, class_count: int, bias_deviation: float) -> tuple[Trust, Trust]:
    """The mean and the deviation. A source with a credit of 0 has no part."""
    each_pair = np.ones((len(credit), class_count, class_count), np.float32)
    each_class = np.ones(class_count, np.float32)
    mean = Trust(np.ones(1, np.float32), 0 * each_class, credit[:, None] * WEIGHT_MEANS, 0 * each_pair)
    confusion = CONFUSION_DEVIATION * credit[:, None, None] * each_pair
    scale = np.full(1, SCALE_DEVIATION, np.float32)
    return mean, Trust(scale, bias_deviation * each_class, credit[:, None] * WEIGHT_DEVIATIONS, confusion)


def _held_out_loss(own: Vectors, features: Vectors, truth: Labels) -> float:
    prior = _prior(np.ones(features.shape[1], np.float32), own.shape[1], BIAS_DEVIATION)
    scores = np.zeros_like(own)
    for fold in range(min(FOLDS, len(own))):
        out = np.arange(len(own)) % FOLDS == fold
        scores[out] = _fit(own[~out], features[~out], truth[~out], *prior).scores(own[out], features[out])
    return _loss(scores, truth)[0]


def fit_trust(own: Vectors, features: Vectors, truth: Labels, *, free_bias: bool = False) -> Trust:
    """`own` are the classifier's held-out scores of the answered items.

    A source's credit is the probability that it helps at all, with its held-out gain as the log Bayes factor.
    Without that, random suggestions cost a point of accuracy. `free_bias` undoes the lift of rare classes.
    """
    sources = range(features.shape[1])
    without = _held_out_loss(own, features[:, :0], truth) if sources else 0
    credit = expit(np.array([without - _held_out_loss(own, features[:, [at]], truth) - PRIOR_DOUBT for at in sources]))
    credit[credit < MIN_CREDIT] = 0
    bias_deviation = 1 if free_bias else BIAS_DEVIATION * credit.max(initial=0)
    return _fit(own, features, truth, *_prior(credit, own.shape[1], bias_deviation))


def fit_belief(own: Vectors, features: Vectors, truth: Labels, imitation: Imitation) -> Trust:
    """The trust of someone who checks one source: it is mostly right, until the answers say otherwise."""
    mean, deviation = _prior(np.ones(1, np.float32), own.shape[1], BIAS_DEVIATION)
    bias = SLOPE_PRIOR[0] * imitation.shares + INTERCEPT_PRIOR[0]
    mean = replace(mean, scale=0 * mean.scale, bias=bias, weights=BELIEVED_WEIGHTS[None])
    return _fit(own, features, truth, mean, deviation) if len(truth) else mean
