"""A check that few hits are left unread. A hit is a wrong prediction, or an item of the label that is searched for.

A check fixes a ranking of the unread items, and gives each a random number from 0 to 1, its draw. People read down
the ranking, and they read every item whose draw is below a rising fraction. docs/goals.md has the proof that the
test holds however often it is looked at, and however the two kinds of reading are mixed.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from askwell_worker.engine.arrays import Ids, Labels, Mask, Rows, Values

Numbers = NDArray[np.float64]
TILTS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_DEPTHS, _FRACTIONS = 60, 200  # that a plan tries
FORECAST_WEIGHT = 6.0  # the model's forecast counts for as many hits in the sample


@dataclass(frozen=True, eq=False)
class Check:
    """Nothing in it changes once it is made. It is stored under the names of its fields."""

    settled: Ids  # the items of its promise that people had decided before it was made
    ranked: Ids  # the others, the likeliest hit first
    draws: Numbers  # by rank
    chances: Values  # by rank, of being a hit. They only guide the plan
    predicted: Labels  # by rank, where the model labels what people do not read
    error_rate: float  # the part of 1 - confidence that it may use
    tilt: float  # the test is strongest if this share of the allowed hits is left
    attempt: int  # how many checks of these items were given up before it
    labelled: int  # how many labelled items the model had
    least_depth: int = 0  # of the ranking, which is read before any draw

    @cached_property
    def items(self) -> Ids:
        return np.concatenate([self.settled, self.ranked])

    @cached_property
    def draw_order(self) -> Rows:
        return self.draws.argsort()


def log_evidence(sampled_hits: ArrayLike, unread_hits: ArrayLike, fraction: ArrayLike, tilt: float) -> Numbers:
    """The log of a likelihood ratio against there being so many unread hits. It is a martingale in the fraction."""
    fraction = np.minimum(fraction, 1 - 1e-12)
    each_missed = np.log1p(-fraction * tilt) - np.log1p(-fraction)
    return np.asarray(np.multiply(sampled_hits, math.log(tilt)) + unread_hits * each_missed)


class Plan(NamedTuple):
    """The cheapest way that the check is expected to pass."""

    answers: int
    depth: int  # of the ranking
    fraction: float
    ranked_answers: int  # of the answers


def _front(is_read: Mask) -> int:
    return int(np.append(is_read, False).argmin())


def _from_each(values: ArrayLike) -> Numbers:
    """The sum from each position on, and a 0 for the end."""
    return np.append(np.cumsum(np.asarray(values, np.float64)[::-1])[::-1], 0)


@dataclass(frozen=True, eq=False)
class Reading:
    """A check with the answers so far. The masks are by rank."""

    check: Check
    decided: Mask  # people have labelled or rejected it
    hits: Mask
    asked: Mask  # decided or not
    allowed: int  # unread hits that keep the promise

    @cached_property
    def depth(self) -> int:
        return _front(self.asked)

    @cached_property
    def fraction(self) -> float:
        """Every item with a lower draw has been asked about."""
        order = self.check.draw_order
        return float(self.check.draws[order[front]]) if (front := _front(self.asked[order])) < len(order) else 1.0

    @cached_property
    def sampled(self) -> Mask:
        return self.check.draws < self.fraction

    @cached_property
    def undecided(self) -> Mask:
        """Skipped, disputed or still being answered. The test takes each for a hit that stays unread."""
        return ~self.decided & (self.sampled | (np.arange(len(self.asked)) < self.depth))

    @property
    def _threshold(self) -> float:
        return -math.log(self.check.error_rate)

    @cached_property
    def passed(self) -> bool:
        if np.count_nonzero(~self.decided) <= self.allowed:
            return True
        too_many = self.allowed + 1 - np.count_nonzero(self.undecided)
        found = np.count_nonzero((self.hits & self.sampled)[self.depth :])
        found += np.count_nonzero(self.undecided & self.sampled)
        return bool(too_many > 0 and log_evidence(found, too_many, self.fraction, self.check.tilt) >= self._threshold)

    @cached_property
    def most_unread_hits(self) -> int:
        """An upper bound that holds at all times at once. It counts every hit in the sample, so `passed` is ahead."""
        most = float(np.count_nonzero(~self.decided))
        if each := float(log_evidence(0, 1, self.fraction, self.check.tilt)):
            sampled_hits = np.count_nonzero((self.hits | ~self.decided) & self.sampled)
            unsampled = math.ceil((self._threshold - sampled_hits * math.log(self.check.tilt)) / each) - 1
            unread = unsampled - int(np.count_nonzero(self.hits & ~self.sampled))
            most = min(most, max(0, unread) + int(np.count_nonzero(~self.decided & self.sampled)))
        return int(min(most, self.allowed) if self.passed else most)

    @cached_property
    def chances(self) -> Numbers:
        """Of being a hit: known where people have decided, and elsewhere the forecast as the answers correct it."""
        forecast = self.check.chances.astype(np.float64)
        seen = self.decided & (self.sampled | (np.arange(len(forecast)) >= self.depth // 2))
        scale = (FORECAST_WEIGHT + np.count_nonzero(self.hits & seen)) / (FORECAST_WEIGHT + forecast[seen].sum())
        return np.where(self.decided, self.hits, (scale * forecast).clip(0, 1))

    @property
    def expected_unread_hits(self) -> float:
        return float(self.chances[~self.decided].sum())

    def plan(self, *, hopeful: bool) -> Plan:
        """A `hopeful` plan expects that the undecided items will be decided."""
        count, unasked = len(self.asked), ~self.asked
        stuck = np.zeros(count, bool) if hopeful else self.undecided
        too_many = self.allowed + 1 - np.count_nonzero(stuck)
        # Reading just past a sampled hit takes it out of the test, so those depths are tried too.
        past_hits = (1 + np.flatnonzero((self.hits & self.sampled)[self.depth :]))[:_DEPTHS]
        further = np.append((count - self.depth) * np.linspace(0, 1, _DEPTHS) ** 2, past_hits)
        depths = self.depth + np.unique(further.round().astype(np.int64))[:, None]
        more = np.linspace(0, 1, _FRACTIONS) ** 3  # the share of the unsampled items that is drawn
        fractions = self.fraction + (1 - self.fraction) * more
        found = _from_each(self.chances * (self.sampled & ~stuck))[depths] + np.count_nonzero(stuck & self.sampled)
        found = found + _from_each(self.chances * ~self.sampled)[depths] * more
        below = _from_each(unasked)[depths]
        passes = log_evidence(found, too_many, fractions, self.check.tilt) >= self._threshold
        passes |= below * (1 - more) < too_many
        ranked = np.count_nonzero(unasked) - below
        answers = np.where(passes, ranked + below * more, count + 1)
        depth, fraction = np.unravel_index(answers.argmin(), answers.shape)
        return Plan(math.ceil(answers.min()), int(depths[depth, 0]), float(fractions[fraction]), int(ranked[depth, 0]))

    def next_items(self, plan: Plan, count: int, *, ranking_first: bool) -> list[int]:
        """The plan's items, and after them more draws, so that nobody waits while the last answers are reviewed."""
        order = self.check.draw_order
        draws = order[~self.asked[order]][:count]
        ranked = np.flatnonzero(~self.asked[: max(plan.depth, self.check.least_depth)])[:count]
        # The sample shows how deep the ranking must be read, so without a reason to hurry, half of it comes first.
        first = draws[:0] if ranking_first else draws[self.check.draws[draws] < plan.fraction / 2]
        ranks = [*dict.fromkeys(np.concatenate([first, ranked, draws]).tolist())][:count]
        return [*self.check.ranked[ranks].tolist()]
