"""A source of suggestions, and a linear model that imitates it."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from askwell_worker.engine.arrays import Ids, Labels, Mask, Rows, Values, Vectors
from askwell_worker.engine.classifiers.pool_stats import PoolStats
from askwell_worker.engine.classifiers.ridge import Ridge

# An item's features for one source, each with a value for every class.
EXPECTED, GIVEN, CONFIDENT = range(3)


def _positions(rising: Ids, item_ids: Ids) -> tuple[Rows, Mask]:
    at = rising.searchsorted(item_ids)
    found = at < len(rising)
    found[found] = rising[at[found]] == item_ids[found]
    return at[found], found


@dataclass(frozen=True, eq=False)
class Source:
    id: int
    item_ids: Ids  # rising
    marks: Any  # sparse (items, classes), in rising order of class
    confidences: Values  # NaN where it gave none

    @classmethod
    def of(cls, source_id: int, classes: Labels, suggested: Sequence[tuple[int, Set[int], float | None]]) -> "Source":
        """Each suggestion is an item's id, its labels and a confidence."""
        ordered = sorted(suggested, key=lambda suggestion: suggestion[0])
        columns = classes.searchsorted([label for _, labels, _ in ordered for label in labels])
        starts = np.cumsum([0, *(len(labels) for _, labels, _ in ordered)])
        marks = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(ordered), len(classes)))
        item_ids = np.array([item_id for item_id, _, _ in ordered], np.int64)
        return cls(source_id, item_ids, marks, np.array([confidence for _, _, confidence in ordered], np.float32))

    @cached_property
    def standard_confidences(self) -> Values:
        """With a mean of 0 and a deviation of 1, as machines use the scale differently. 0 where there is none."""
        given = self.confidences[~np.isnan(self.confidences)]
        if not len(given):
            return np.zeros_like(self.confidences)
        standard: Values = np.nan_to_num((self.confidences - given.mean()) / max(given.std(), 0.01))
        return standard.clip(-3, 3)

    def covers(self, item_ids: Ids) -> Mask:
        return _positions(self.item_ids, item_ids)[1]

    def marks_of(self, item_ids: Ids) -> Vectors:
        """Of those of the items that it covers."""
        return np.asarray(self.marks[_positions(self.item_ids, item_ids)[0]].toarray())


@dataclass(frozen=True, eq=False)
class Imitation:
    """Ridge regression of a source's suggestions. It smooths their noise, and stands in where there is none."""

    source: Source
    shares: Values  # (c,) of the suggestions
    weights: Vectors  # (c, d), on the space's own vectors
    bias: Values  # (c,) such that the pool's mean score is about 0
    fitted_ids: Ids  # rising
    held_out: Vectors  # those items' scores, each from a fit without it

    @classmethod
    def fit(cls, source: Source, item_ids: Ids, vectors: Vectors, stats: PoolStats) -> "Imitation":
        """`item_ids` are rising, and the source covers them."""
        marks = source.marks_of(item_ids)
        shares = marks.mean(axis=0)
        no_prior = np.zeros((len(shares), vectors.shape[1]), np.float32)
        fit = Ridge(stats.transform(vectors)).fit(marks - shares + 0.5, no_prior, base_rate=0.5)
        weights = fit.weights.dot(stats.axes.T)
        return cls(source, shares, weights, fit.bias - 0.5 - weights @ stats.centre, item_ids, fit.held_out - 0.5)

    def scores(self, vectors: Vectors) -> Vectors:
        return vectors @ self.weights.T + self.bias

    def features(self, item_ids: Ids, vectors: Vectors) -> Vectors:
        """(n, 3, c): the suggestion to be expected, the one given, and that times its confidence."""
        features = np.zeros((len(item_ids), 3, len(self.shares)), np.float32)
        features[:, EXPECTED] = features[:, GIVEN] = self.scores(vectors)
        at, fitted = _positions(self.fitted_ids, item_ids)
        features[fitted, EXPECTED] = self.held_out[at]
        at, covered = _positions(self.source.item_ids, item_ids)
        features[covered, GIVEN] = given = self.source.marks[at].toarray() - self.shares
        features[covered, CONFIDENT] = given * self.source.standard_confidences[at, None]
        return features
