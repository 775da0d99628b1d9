"""Estimating a total over the pool from its random draws, when other items were chosen in between.

Each draw is uniform among the items that were still open at the time. So the total over the items that were closed by
then, plus the drawn value times the number of open items, is an unbiased estimate, however the other items were chosen.
"""

from dataclasses import dataclass

import numpy as np

from askwell_worker.engine.arrays import Floats, Mask, Rows
from askwell_worker.engine.pool import ItemIds


def next_draws(item_ids: ItemIds, asked: Rows) -> Rows:
    """For each asked position of the pool, in the order of asking, the first unasked one of its file at that time.

    An item that was itself that first one counts as a draw, whatever the reason for which it was asked about.
    """
    turn = np.full(len(item_ids.pool), len(asked))
    turn[asked] = np.arange(len(asked))
    found = np.empty(len(asked), np.int64)
    for positions in item_ids.by_file:
        turns = turn[positions]
        own = turns[turns < len(asked)]
        found[own] = positions[np.maximum.accumulate(turns).searchsorted(own)]
    return found


def turns_to_use(is_draw: Mask, pending: Mask) -> int:
    """How many of the first queries to estimate from: the number at which the intervals should be narrowest.

    A pending draw widens the intervals, as it may get any label. Skipping only that one would favour quick answers.
    """
    if not pending.any():
        return len(pending)
    draws = np.maximum(1, is_draw.cumsum())
    widths = draws**-0.5 + (is_draw & pending).cumsum() / (2 * draws)
    return len(widths) - int(widths[::-1].argmin())


@dataclass(frozen=True, eq=False)
class Draws:
    """The draws of one stratum. Some of its items have never been asked about."""

    closed: Rows  # the positions of the asked items, in the order in which they stopped being open to draws
    at: Rows  # where the draws are among those
    size: int  # of the stratum

    @classmethod
    def of(cls, asked: Rows, next_draw: Rows, *, end: int, size: int) -> "Draws":
        """The sample ends before the position `end`. An item is open up to the draw that was next at its turn."""
        is_draw = asked == next_draw
        order = np.lexsort((~is_draw, next_draw))
        return cls(asked[order], np.flatnonzero((is_draw & (asked < end))[order]), size)

    @property
    def _open(self) -> Floats:
        return (self.size - self.at).astype(float)

    @property
    def _weights(self) -> Floats:
        """With these weights, and no chosen items, the estimate is the plain sample mean times the size."""
        weights = 1 / (self._open * (self._open - 1))
        return np.asarray(weights / weights.sum())

    @property
    def leverage(self) -> float:
        """The most items that one draw stands for."""
        return float((self._weights * self._open).max())

    def total(self, values: Floats) -> tuple[Floats, Floats]:
        """Takes (closed, labels) values. Gives the totals, and deviations whose squares add up to their variances."""
        drawn = values[self.at]
        each = values.cumsum(axis=0)[self.at] + (self._open[:, None] - 1) * drawn
        total = self._weights @ each
        return total, self._weights[:, None] * (each - total) * (len(drawn) / (len(drawn) - 1)) ** 0.5
