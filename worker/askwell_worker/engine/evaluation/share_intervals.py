"""Intervals for the labels' shares that hold for all labels at once, however often people look."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from askwell_worker.engine.arrays import Floats
from askwell_worker.engine.evaluation.estimates import MIN_SAMPLE

PLANNED_ERROR = 0.9  # the part of the error rate that the one planned look gets
MIXTURE_DRAWS = 30  # the confidence sequence is at its best near ten times this many draws
MARGIN_STEPS = 10_000


class Intervals(NamedTuple):
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Side:
    """How far each label's true share may be from its estimate in one direction, as a share of all items."""

    certain: Floats  # the farthest, if every unknown item went that way
    unanswered: Floats  # what the asked items that have no label would add
    unsampled: Floats  # what the unasked items of the strata that have too few draws would add
    variance: Floats
    skew: Floats  # how fast the variance grows with the distance. This makes it a score interval, as Wilson's is

    def distance(self, z: float) -> Floats:
        shift = z**2 * self.skew / 2
        sampling = shift + np.sqrt(shift**2 + z**2 * self.variance)
        return np.asarray(np.clip(self.unanswered + self.unsampled + sampling, 0, self.certain))

    def chance_beyond(self, margin: float) -> Floats:
        room = np.maximum(0, margin - self.unanswered - self.unsampled)
        deviation = np.sqrt(self.variance + self.skew * room).clip(1e-12)
        return np.where(self.certain <= margin, 0, np.where(room > 0, ndtr(-room / deviation), 1))


@dataclass(frozen=True, eq=False)
class ShareEstimate:
    shares: Floats
    below: Side
    above: Side
    items: int
    draws: int  # that the estimate rests on
    undrawn: int  # items that nobody has been asked about, in the strata of those draws
    unsampled: int  # items that nobody has been asked about, in the strata that have too few draws
    unanswered: int  # items that are skipped, pending or disputed, or lack a late label
    complementary: bool  # two labels whose shares add up to 1, so that both intervals fail together

    def _anytime(self, error: float, limit: float = 1) -> Intervals:
        """Robbins's normal mixture boundary, with the error rate divided among the labels."""
        # Without replacement, a draw tells more as the pool runs out.
        time = max(1, self.draws) * (1 + self.draws / max(1, self.undrawn)) / MIXTURE_DRAWS
        label_error = error if self.complementary else error / len(self.shares)
        z = float(np.sqrt((1 + 1 / time) * np.log((1 + time) / label_error**2)))
        below, above = (np.minimum(side.distance(z), limit) for side in (self.below, self.above))
        return Intervals((self.shares - below).clip(0, 1), (self.shares + above).clip(0, 1))

    def meets(self, margin: float, confidence: float) -> bool:
        """Whether it is time for the planned look: the labels' chances of missing the margin add up to its error."""
        chance = (self.below.chance_beyond(margin) + self.above.chance_beyond(margin)).sum()
        return bool(chance / (2 if self.complementary else 1) <= PLANNED_ERROR * (1 - confidence))

    def intervals(self, confidence: float, margin: float | None = None) -> Intervals:
        """With a margin to reach, the confidence sequence gets only the error rate that the planned look leaves."""
        if margin is None:
            return self._anytime(1 - confidence)
        return self._anytime((1 - PLANNED_ERROR) * (1 - confidence), margin if self.meets(margin, confidence) else 1)

    def least_margin(self, confidence: float) -> float:
        """The margin that a planned look would meet now. It shows progress, and is no promise."""
        steps = range(MARGIN_STEPS)
        return bisect_left(steps, True, key=lambda step: self.meets(step / MARGIN_STEPS, confidence)) / MARGIN_STEPS

    def if_answered(self) -> "ShareEstimate":
        below, above = (replace(side, unanswered=np.zeros_like(side.unanswered)) for side in (self.below, self.above))
        return replace(self, below=below, above=above)

    def _after(self, more: int) -> "ShareEstimate":
        """As it would be after more draws from the whole pool, with a model that is no better than today's."""
        sampled, size = self.draws + self.undrawn, self.draws + self.undrawn + self.unsampled
        draws = self.draws + more
        factor = size * (size - draws) / draws / (sampled * self.undrawn / self.draws)
        below, above = (
            replace(
                side,
                unsampled=np.zeros_like(side.unsampled),
                variance=side.variance * factor,
                skew=side.skew * self.draws / draws * size / sampled,
            )
            for side in (self.below, self.above)
        )
        return replace(self, below=below, above=above)

    def draws_needed(self, margin: float, confidence: float) -> int | None:
        """A forecast. None if there are too few draws to go by, or if the unanswered items alone pass the margin."""
        if self.meets(margin, confidence):
            return 0
        if not self.draws:
            return None
        left = self.undrawn + self.unsampled
        fewest = min(MIN_SAMPLE, self.unsampled) or 1
        needed = bisect_left(range(left + 1), True, key=lambda more: self._after(more).meets(margin, confidence))
        return max(fewest, needed) if needed <= left else None
