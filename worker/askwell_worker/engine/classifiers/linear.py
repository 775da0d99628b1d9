"""The `linear` classifier: balanced logistic regression on a frozen space."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from askwell_worker.engine.arrays import Labels, Values, Vector, Vectors

C = 5.0
REFERENCE_ITEMS = 2000


@dataclass(frozen=True)
class Linear:
    classes: Labels  # (c,)
    weights: Vectors  # (c, d), on the space's own vectors
    bias: Values  # (c,)

    @classmethod
    def fit(cls, vectors: Vectors, labels: Labels, *, reference: Vectors) -> "Linear":
        """`reference`, a sample of the pool, gives the centre and scale, so that one C suits every encoder."""
        reference = reference[-REFERENCE_ITEMS:]
        centre = reference.mean(axis=0)
        scale = float(np.sqrt(np.square(reference - centre).sum(axis=1).mean())) or 1.0
        fitted = LogisticRegression(C=C, class_weight="balanced", max_iter=500).fit((vectors - centre) / scale, labels)
        weights = fitted.coef_ / scale
        bias = fitted.intercept_ - weights @ centre
        if len(weights) == 1:  # for two classes, scikit-learn keeps only the difference of their scores
            weights, bias = np.concatenate([-weights, weights]) / 2, np.concatenate([-bias, bias]) / 2
        return cls(fitted.classes_, np.ascontiguousarray(weights, np.float32), bias.astype(np.float32))

    def scores(self, vectors: Vectors) -> Vectors:
        return vectors @ self.weights.T + self.bias

    def probabilities(self, vectors: Vectors) -> Vectors:
        found: Vectors = softmax(self.scores(vectors), axis=1)
        return found

    def predict(self, vectors: Vectors) -> Labels:
        found: Labels = self.classes[self.probabilities(vectors).argmax(axis=1)]
        return found

    def margins(self, vectors: Vectors) -> Values:
        """The lead of the likeliest class over the next."""
        top = np.partition(self.probabilities(vectors), -2, axis=1)
        return top[:, -1] - top[:, -2]

    def onto_boundary(self, point: Vector) -> Vector:
        """The nearest point at which the two likeliest classes tie."""
        scores = self.scores(point)
        second, first = np.argsort(scores)[-2:]
        normal = self.weights[first] - self.weights[second]
        moved: Vector = point - (scores[first] - scores[second]) / max(normal @ normal, 1e-12) * normal
        return moved
