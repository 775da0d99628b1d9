"""How many of the labels that a model doubts are wrong. It reads and writes nothing.

The log odds that a label is wrong are taken to be a straight line in the log odds that the model gives against it.
The line has a normal prior, and a posterior on a grid: Bayesian logistic regression on the reviewers' verdicts.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

HALF_LIFE = 100  # verdicts. The model is refitted meanwhile, so the older ones say less about today's probabilities
_STEP = 0.25  # to which log odds are rounded, so that the work does not grow with the labels
_EXTREME = 1e-4
_Z_90 = 1.645


class Prior(NamedTuple):
    intercept: float
    intercept_deviation: float
    slope: float
    slope_deviation: float


# Set on TREC and SST-2 with 3% and 15% of the labels flipped. benchmarks/likely_errors.py checks them on other sets.
OWN_LABELS = Prior(-3.3, 1.1, 1.4, 0.4)
OLD_LABELS = Prior(-1.5, 1.2, 1.0, 0.3)


@dataclass(frozen=True)
class Count:
    """An uncertain number of errors."""

    mean: float = 0.0
    variance: float = 0.0

    def __add__(self, other: "Count") -> "Count":
        return Count(self.mean + other.mean, self.variance + other.variance)

    @property
    def interval(self) -> tuple[int, int]:
        """At 90%, of the log-normal distribution with this mean and variance."""
        if not self.mean:
            return 0, 0
        spread = math.log1p(self.variance / self.mean**2)
        median, factor = self.mean * math.exp(-spread / 2), math.exp(_Z_90 * math.sqrt(spread))
        return math.floor(median / factor), math.ceil(median * factor)


def _doubt(label_probability: float) -> float:
    probability = min(max(label_probability, _EXTREME), 1 - _EXTREME)
    return _STEP * round(math.log((1 - probability) / probability) / _STEP)


def _sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))


class ErrorModel:
    def __init__(self, prior: Prior, verdicts: Sequence[tuple[float, bool]]) -> None:
        """Each verdict is a label's probability and whether it was wrong, the newest first."""
        seen: dict[tuple[float, bool], float] = {}
        for age, (probability, wrong) in enumerate(verdicts):
            key = (_doubt(probability), wrong)
            seen[key] = seen.get(key, 0) + 0.5 ** (age / HALF_LIFE)
        logs = {}
        for along in (step / 4 for step in range(-16, 17)):
            for across in (step / 2 for step in range(-5, 6)):
                intercept = prior.intercept + along * prior.intercept_deviation
                slope = prior.slope + across * prior.slope_deviation
                misfit = sum(
                    weight * math.log1p(math.exp((-1 if wrong else 1) * (intercept + slope * doubt)))
                    for (doubt, wrong), weight in seen.items()
                )
                logs[intercept, slope] = -misfit - (along**2 + across**2) / 2
        best = max(logs.values())
        weights = {line: math.exp(log - best) for line, log in logs.items() if log > best - 8}
        total = sum(weights.values())
        self._lines = [(*line, weight / total) for line, weight in weights.items()]
        self._known: dict[float, float] = {}

    def probability_wrong(self, label_probability: float) -> float:
        if (doubt := _doubt(label_probability)) not in self._known:
            each = (weight * _sigmoid(intercept + slope * doubt) for intercept, slope, weight in self._lines)
            self._known[doubt] = sum(each)
        return self._known[doubt]

    def errors_among(self, label_probabilities: Iterable[float]) -> Count:
        doubts = Counter(map(_doubt, label_probabilities))
        mean = square = 0.0
        for intercept, slope, weight in self._lines:
            wrong = [(_sigmoid(intercept + slope * doubt), labels) for doubt, labels in doubts.items()]
            expected = sum(labels * probability for probability, labels in wrong)
            chance = sum(labels * probability * (1 - probability) for probability, labels in wrong)
            mean += weight * expected
            square += weight * (expected**2 + chance)
        return Count(mean, max(0.0, square - mean**2))
