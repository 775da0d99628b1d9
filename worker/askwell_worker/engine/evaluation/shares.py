"""Each label's share of the items: a model's predictions, corrected by the random sample. See docs/shares.md.

This is prediction-powered inference with power tuning (Angelopoulos, Duchi and Zrnic 2023), for a finite pool.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from askwell_worker.engine.arrays import Floats, Ids, Labels, Mask, Rows, Vectors
from askwell_worker.engine.evaluation.draws import Draws, next_draws, turns_to_use
from askwell_worker.engine.evaluation.estimates import MIN_SAMPLE
from askwell_worker.engine.evaluation.share_intervals import ShareEstimate, Side
from askwell_worker.engine.label_sets import NO, UNKNOWN, YES
from askwell_worker.engine.pool import ItemIds


@dataclass(frozen=True, eq=False)
class Answers:
    asked: Ids  # in the order of their queries
    pending: Mask  # for each of those: someone has it now, or more answers are wanted
    decided: Ids  # the items that are labelled or rejected, seeds too
    marks: Labels  # (decided, labels) as in label_sets.py. A rejected item has none of the labels
    exclusive: bool  # an item has one label


class _Sampled(NamedTuple):
    draws: Draws
    predicted: Floats  # the sum of the probabilities over the stratum


class ShareEstimator:
    """Works on positions: the pool's items in their shuffled order, and then the seeds."""

    def __init__(self, item_ids: ItemIds, answers: Answers, probabilities: Vectors) -> None:
        """`probabilities` are by position, each from a model that was trained without that item."""
        self._item_ids = item_ids
        self._exclusive = answers.exclusive
        self._probabilities = probabilities
        self._marks = np.full(probabilities.shape, UNKNOWN, np.int8)
        decided = item_ids.positions_of(answers.decided)
        self._marks[decided[decided >= 0]] = answers.marks[decided >= 0]
        self._unknown = (self._marks == UNKNOWN).any(axis=1)
        self._counted = np.ones(len(probabilities), bool)
        generated = item_ids.positions_of(item_ids.generated)
        self._counted[generated[generated >= 0]] = False

        asked = item_ids.positions_of(answers.asked)
        in_pool = (asked >= 0) & (asked < len(item_ids.pool))
        asked = asked[in_pool]
        self._untouched = (self._marks == UNKNOWN).all(axis=1)  # neither decided nor asked about
        pending = answers.pending[in_pool] & self._untouched[asked]
        self._untouched[asked] = False
        next_draw = next_draws(item_ids, asked)
        turns = turns_to_use(asked == next_draw, pending)
        self._asked, self._next_draw = asked[:turns], next_draw[:turns]

    @cached_property
    def _strata(self) -> list[tuple[Rows, int]]:
        """Each stratum's positions, and the position before which its sample ends."""
        found = []
        for stratum in self._item_ids.strata(self._item_ids.pool[self._asked]):
            positions = self._item_ids.positions_of(stratum.items)
            found.append((positions, int(positions[stratum.drawn - 1]) + 1 if stratum.drawn else 0))
        return found

    def _split(self, members: Mask) -> tuple[list[_Sampled], Mask]:
        """The strata that have enough draws among these items, and the items of the others."""
        sampled, others = [], members.copy()
        for positions, end in self._strata:
            own = positions[members[positions]]
            asked = np.isin(self._asked, own)
            draws = Draws.of(self._asked[asked], self._next_draw[asked], end=end, size=len(own))
            if len(draws.at) >= MIN_SAMPLE and asked.sum() < len(own):
                sampled.append(_Sampled(draws, self._probabilities[own].sum(axis=0, dtype=float)))
                others[own] = False
        return sampled, others

    def _filled(self, positions: Rows | Mask, fill: float | None = None) -> Floats:
        """The labels as 0 and 1. An unknown one is `fill`, or else its probability."""
        marks = self._marks[positions]
        return np.where(marks == UNKNOWN, self._probabilities[positions] if fill is None else fill, marks).astype(float)

    @cached_property
    def power(self) -> float:
        """How far to trust the model, from 0 to 1: the weight that gives the least variance over all labels."""
        covariance = variance = 0.0
        for draws, _ in self._split(self._counted)[0]:
            _, of_labels = draws.total(self._filled(draws.closed))
            _, of_predictions = draws.total(self._probabilities[draws.closed].astype(float))
            known = self._marks[draws.closed[draws.at]] != UNKNOWN
            covariance += float((of_labels * of_predictions)[known].sum())
            variance += float(np.square(of_predictions)[known].sum())
        return float(np.clip(covariance / variance, 0, 1)) if variance > 1e-6 else 0.0

    def _total(self, sampled: list[_Sampled], fill: float | None) -> tuple[Floats, Floats]:
        """The labels' estimated counts in these strata, and the draws' deviations."""
        total = np.zeros(self._probabilities.shape[1])
        deviations = [np.zeros((0, len(total)))]
        for draws, predicted in sampled:
            errors = self._filled(draws.closed, fill) - self.power * self._probabilities[draws.closed].astype(float)
            correction, own = draws.total(errors)
            total += self.power * predicted + correction
            deviations.append(own)
        return total, np.concatenate(deviations)

    def estimate(self, group: Ids | None = None) -> ShareEstimate:
        """For all items, or for those of a group."""
        members = self._counted.copy()
        if group is not None:
            members &= np.isin(self._item_ids.pool_and_seed, group)
        size = max(1, int(members.sum()))
        sampled, others = self._split(members)
        marks = self._marks[members]
        fewest = (marks == YES).sum(axis=0)
        most = (marks != NO).sum(axis=0)
        in_sampled, _ = self._total(sampled, None)
        touched, untouched = others & ~self._untouched, others & self._untouched
        guessed = self._probabilities[untouched].sum(axis=0, dtype=float)
        counts = (in_sampled + self._filled(touched).sum(axis=0) + guessed).clip(fewest, most)
        leverage = max((draws.leverage for draws, _ in sampled), default=0.0) / size

        def side(sign: int, fill: float, certain: Floats) -> Side:
            extreme, deviations = self._total(sampled, fill)
            extreme += self._filled(touched, fill).sum(axis=0)
            deviations *= sign / size
            # One made-up error this way stands for those that a small sample has not met.
            variance = np.square(deviations).sum(axis=0) + leverage**2
            third_moment = (deviations**3).sum(axis=0) + leverage**3
            return Side(
                certain=sign * (certain - counts) / size,
                unanswered=sign * (extreme + guessed - counts) / size,
                unsampled=sign * (fill * untouched.sum() - guessed) / size,
                variance=variance,
                skew=third_moment.clip(0) / variance.clip(1e-30),
            )

        any_rejected = bool((marks == NO).all(axis=1).any())
        return ShareEstimate(
            shares=counts / size,
            below=side(-1, 0.0, fewest),
            above=side(1, 1.0, most),
            items=int(members.sum()),
            draws=sum(len(draws.at) for draws, _ in sampled),
            undrawn=sum(draws.size - len(draws.closed) for draws, _ in sampled),
            unsampled=int(untouched.sum()),
            unanswered=int((members & self._unknown & ~self._untouched).sum()),
            complementary=self._exclusive and len(counts) == 2 and not any_rejected,
        )
