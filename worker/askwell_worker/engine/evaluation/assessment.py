"""How good the model is, whether more answers would make it better, and which labels are probably wrong."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from askwell.quality.intervals import Z
from askwell_worker.engine.arrays import Floats, Labels, Mask, Rows, Values, Vectors
from askwell_worker.engine.classifiers.calibration import FOLDS, Fit, fit_inverse_temperature, out_of_fold, scores_for
from askwell_worker.engine.classifiers.decision import Decision, position_of
from askwell_worker.engine.classifiers.linear import MANY_LABELS, Linear
from askwell_worker.engine.evaluation import estimates
from askwell_worker.engine.label_sets import are_varied

LOOK_BACK = 2 / 3  # of the labels, for the model that the present one is compared with
STEADY = 0.04  # the share of predictions that may change between the two
STEADY_FOCUS = 0.15
MIN_LABELS, LABELS_A_CLASS, MIN_FOCUS = 100, 3, 20
MIN_FOR_SHARES = 30  # labels


@dataclass(frozen=True, eq=False)
class History:
    """The labelled items, seeds first and then in the order in which they were paid for."""

    vectors: Vectors
    labels: Labels
    spent: Rows  # when each was labelled
    sample_weight: Floats  # how many pool items each stands for in the random sample, or 0
    seeds: int
    classes: Labels  # all of the project's, in rising order
    reference: Vectors  # random items of the pool
    test: tuple[Vectors, Labels] | None = None
    focus: int | None = None

    @cached_property
    def in_sample(self) -> Mask:
        return self.sample_weight > 0

    @cached_property
    def weights(self) -> Floats:
        """The weights of the items that the model is measured on."""
        return np.ones(len(self.test[1])) if self.test else self.sample_weight[self.in_sample]


class BaseAssessor(ABC):
    """The learning curve and the stop advice, for one label an item or for several."""

    steady = STEADY

    def __init__(self, history: History, truth: Labels, fit: Fit) -> None:
        """The same fits are asked for again and again, so `fit` should remember them."""
        self._history = history
        self._fit = fit
        self._truth = truth
        self._count = len(truth)
        # These two are kept in case a fit gives up, and the report is asked for again.
        self._evaluated: dict[int, tuple[Labels, Labels] | None] = {}
        self._points: dict[int, dict[str, Any]] = {}

    @abstractmethod
    def _evaluate(self, count: int) -> tuple[Labels, Labels] | None: ...

    @abstractmethod
    def _estimate(self, truth: Labels, predicted: Labels) -> dict[str, Any]: ...

    @abstractmethod
    def _of_class(self, truth: Labels, predicted: Labels, position: int) -> dict[str, Any]: ...

    @abstractmethod
    def change(self, before: int) -> float: ...

    @abstractmethod
    def label_probabilities(self) -> tuple[Values, Vectors]: ...

    def suggested(self) -> Sequence[frozenset[int] | None]:
        """The labels that a model without each item would give it, where it can have several."""
        return [None] * self._count

    def shares(self) -> list[dict[str, Any]]:
        return []

    def _lacks_focus_examples(self) -> bool:
        return False

    def _scores(self, count: int, vectors: Vectors) -> Vectors:
        return scores_for(self._fit(np.arange(count)), vectors, self._history.classes)

    @cached_property
    def _out_of_fold(self) -> Vectors:
        return out_of_fold(self._fit, self._history.vectors, self._history.classes)

    def _sample_scores(self, count: int) -> Vectors:
        """Scores the random sample with models of the first `count` labels, each trained without what it scores."""
        history = self._history
        in_sample = history.in_sample
        if self._count >= MANY_LABELS:
            # Fits are slow now, so the folds are as few as leave each model four fifths of the labels.
            folds = max(1, math.ceil(FOLDS * in_sample[:count].mean()))
            scores = out_of_fold(
                lambda at: self._fit(at[at < count]), history.vectors, history.classes, in_sample, folds
            )
            return scores[in_sample]
        seen = out_of_fold(self._fit, history.vectors[:count], history.classes, in_sample[:count])[in_sample[:count]]
        later = history.vectors[count:][in_sample[count:]]
        return np.concatenate([seen, self._scores(count, later)]) if len(later) else seen

    def evaluate(self, count: int) -> tuple[Labels, Labels] | None:
        """The true classes, and the predictions of a model of the first `count` labels. None with too few items."""
        if count not in self._evaluated:
            self._evaluated[count] = self._evaluate(count)
        return self._evaluated[count]

    def curve(self) -> list[dict[str, Any]]:
        steps = self._history.seeds + np.append(0, np.round(10 * 1.5 ** np.arange(40), -1)).astype(int)
        counts = [count for count in steps.tolist() if count < 0.95 * self._count and are_varied(self._truth[:count])]
        for count in [*counts, self._count]:
            if count not in self._points and (evaluated := self.evaluate(count)):
                point = {"spent": int(self._history.spent[count - 1]), "labels": count}
                self._points[count] = point | self._estimate(*evaluated)
        return [*self._points.values()]

    def by_class(self) -> list[dict[str, Any]]:
        evaluated = self.evaluate(self._count)
        classes = enumerate(self._history.classes.tolist())
        return [{"label_id": label} | self._of_class(*evaluated, at) for at, label in classes if evaluated]

    def _surely_gained(self, before: int) -> bool:
        """A paired test: only the items on which the two models differ add to the variance."""
        old, new = self.evaluate(before), self.evaluate(self._count)
        if old is None or new is None:
            return False
        gains = estimates.are_right(*new).astype(float) - estimates.are_right(*old)
        return bool(gains.mean() - Z * gains.std() / len(gains) ** 0.5 > 0.005)

    def advice(self) -> dict[str, Any]:
        before = int(LOOK_BACK * self._count)
        too_few = self._count < max(MIN_LABELS, LABELS_A_CLASS * len(self._history.classes))
        too_few |= not are_varied(self._truth[:before])
        # Seeds were not chosen as answers are, so they say little about what more answers would bring.
        too_few |= self._count - self._history.seeds < min(self._count - before, MIN_LABELS)
        if too_few or self._lacks_focus_examples():
            return {"state": "too_early", "changed": None, "over_labels": None}
        changed = self.change(before)
        steady = changed <= self.steady and not self._surely_gained(before)
        state = "levelled_off" if steady else "improving"
        return {"state": state, "changed": changed, "over_labels": self._count - before}

    def report(self) -> dict[str, Any]:
        history = self._history
        return {
            "measured_on": "test" if history.test else "sample",
            "items": len(history.test[1]) if history.test else int(history.in_sample.sum()),
            "sampled": int(history.in_sample.sum()),
            "curve": self.curve(),
            "classes": self.by_class(),
            "shares": self.shares(),
            "advice": self.advice(),
        }


class Assessor(BaseAssessor):
    def __init__(self, history: History, fit: Fit) -> None:
        super().__init__(history, history.classes.searchsorted(history.labels), fit)
        self._focus = position_of(history.focus, history.classes)
        self.steady = STEADY if self._focus is None else STEADY_FOCUS

    def _estimate(self, truth: Labels, predicted: Labels) -> dict[str, Any]:
        return estimates.estimate(truth, predicted, wanted=np.unique(self._truth), weights=self._history.weights)

    def _of_class(self, truth: Labels, predicted: Labels, position: int) -> dict[str, Any]:
        return estimates.by_class(truth, predicted, position, self._history.weights)

    def _lacks_focus_examples(self) -> bool:
        return self._focus is not None and int((self._truth == self._focus).sum()) < MIN_FOCUS

    @cached_property
    def _inverse_temperature(self) -> float:
        return fit_inverse_temperature(self._out_of_fold, self._truth)

    def _decision(self, count: int) -> Decision:
        if self._focus is None:
            return Decision()  # without a threshold, the temperature changes no prediction
        return Decision.of(self._inverse_temperature, self._focus, self._scores(count, self._history.reference))

    def _evaluate(self, count: int) -> tuple[Labels, Labels] | None:
        history = self._history
        if history.test:
            vectors, labels = history.test
            return history.classes.searchsorted(labels), self._decision(count).predict(self._scores(count, vectors))
        if history.in_sample.sum() < estimates.MIN_SAMPLE:
            return None
        return self._truth[history.in_sample], self._decision(count).predict(self._sample_scores(count))

    def change(self, before: int) -> float:
        """The share of the pool's predictions that the later labels changed. With a focus, the share of its own."""
        reference = self._history.reference
        old, new = (self._decision(count).predict(self._scores(count, reference)) for count in (before, self._count))
        if self._focus is None:
            return float(np.mean(old != new))
        old, new = old == self._focus, new == self._focus
        return float((old != new).sum() / (old.sum() + new.sum())) if (old | new).any() else 1.0

    def shares(self) -> list[dict[str, Any]]:
        """Each class's share of the test file, and of the pool as the model sees it."""
        history = self._history
        model = self._fit(np.arange(self._count))
        if history.test is None or self._count < MIN_FOR_SHARES:
            return []
        predicted = (model.for_pool() if isinstance(model, Linear) else model).scores(history.reference).argmax(axis=1)
        return [
            {
                "label_id": label,
                "pool": float(np.mean(model.classes[predicted] == label)),
                "test": float(np.mean(history.test[1] == label)),
            }
            for label in history.classes.tolist()
        ]

    def label_probabilities(self) -> tuple[Values, Vectors]:
        """Each item's calibrated probability of its own label, and of every class, from a model trained without it."""
        probabilities = Decision(self._inverse_temperature).probabilities(self._out_of_fold)
        return probabilities[np.arange(self._count), self._truth], probabilities
