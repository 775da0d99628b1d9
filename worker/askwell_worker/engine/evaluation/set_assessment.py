"""An assessment where an item has several labels."""

from typing import Any

import numpy as np

from askwell_worker.engine.arrays import Labels, Values, Vectors
from askwell_worker.engine.classifiers.calibration import Fit
from askwell_worker.engine.classifiers.decision import SetDecision
from askwell_worker.engine.evaluation import estimates
from askwell_worker.engine.evaluation.assessment import STEADY_FOCUS, BaseAssessor, History
from askwell_worker.engine.label_sets import UNKNOWN, YES


class SetAssessor(BaseAssessor):
    steady = STEADY_FOCUS  # as there, the share is of the labels given, and not of all items

    def __init__(self, history: History, fit: Fit) -> None:
        super().__init__(history, history.labels, fit)

    def _decision(self, count: int) -> SetDecision:
        return SetDecision.of(self._scores(count, self._history.reference))

    def _predict(self, count: int, vectors: Vectors) -> Labels:
        return self._decision(count).predict(self._scores(count, vectors))

    def _evaluate(self, count: int) -> tuple[Labels, Labels] | None:
        history = self._history
        if history.test:
            return history.test[1], self._predict(count, history.test[0])
        if history.in_sample.sum() < estimates.MIN_SAMPLE:
            return None
        return history.labels[history.in_sample], self._decision(count).predict(self._sample_scores(count))

    def _estimate(self, truth: Labels, predicted: Labels) -> dict[str, Any]:
        wanted = (self._truth == YES).any(axis=0)
        return estimates.estimate_sets(truth, predicted, wanted=wanted, weights=self._history.weights)

    def _of_class(self, truth: Labels, predicted: Labels, position: int) -> dict[str, Any]:
        known = truth[:, position] != UNKNOWN
        return estimates.by_class(truth[known, position], predicted[known, position], YES, self._history.weights[known])

    def change(self, before: int) -> float:
        """The share of the labels given to the pool that the later answers changed."""
        old, new = (self._predict(count, self._history.reference) for count in (before, self._count))
        return float((old != new).sum() / max(1, old.sum() + new.sum()))

    def label_probabilities(self) -> tuple[Values, Vectors]:
        """Each item's probability of its least likely yes or no, and of every label, from a model without it."""
        probabilities = self._decision(self._count).probabilities(self._out_of_fold)
        own = np.where(self._truth == YES, probabilities, 1 - probabilities)
        return np.where(self._truth == UNKNOWN, 1, own).min(axis=1), probabilities

    def suggested(self) -> list[frozenset[int]]:
        return self._decision(self._count).label_sets(self._out_of_fold, self._history.classes.tolist())
