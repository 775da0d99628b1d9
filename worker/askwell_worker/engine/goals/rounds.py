"""The goals that end when few enough hits are left unread: people read the likeliest, and then a check begins.

A round is the items of one promise. Files that come after a check has begun make a round of their own.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from askwell_worker.engine.arrays import Ids, Labels, Mask, Values
from askwell_worker.engine.goals.base import Goal, Progress
from askwell_worker.engine.goals.check import TILTS, Check, Plan, Reading
from askwell_worker.engine.state import LearningState

ANSWERS_A_SKIP = 10  # how many more are asked to do without one undecided item, before people are told to decide it


class Forecast(NamedTuple):
    """Of the items that nobody has decided, the likeliest hit first."""

    ranked: Ids
    chances: Values
    predicted: Labels


@dataclass(frozen=True)
class Tally:
    """Of all rounds together."""

    items: int
    found: int  # items that people gave the focus label
    expected_unread_hits: float | None
    most_unread_hits: int


class FewUnreadHits(Goal, ABC):
    ranking_first: bool
    tries_again: bool  # a check that turns out to be dear is given up

    @abstractmethod
    def forecast(self, state: LearningState, item_ids: Ids) -> Forecast | None:
        """For embedded items. None while the answers are too few."""

    @abstractmethod
    def hits(self, state: LearningState, check: Check) -> Mask:
        """By rank, which of the decided items are hits."""

    @abstractmethod
    def allowed(self, state: LearningState, item_ids: Ids) -> int:
        """How many hits may stay unread among the items of a round."""

    @abstractmethod
    def is_ready(self, state: LearningState, plan: Plan) -> bool:
        """Whether to begin the check that has this plan."""

    @abstractmethod
    def measure(self, tally: Tally, unread_hits: float) -> float | None:
        """The accuracy or the recall with so many hits unread."""

    def tilts(self, allowed: int) -> Sequence[float]:
        """Those that a check may have."""
        return TILTS

    def least_depth(self, plan: Plan, items: int) -> int:
        """How far the ranking is read, even if the plan could do without."""
        return 0

    def _error_rate(self, attempt: int) -> float:
        """The attempts share the error out: nine tenths, and then half of what is left each time."""
        share = 1 if not self.tries_again else 0.1 / 2**attempt if attempt else 0.9
        return float(share * (1 - self.spec.confidence))

    def _read(self, state: LearningState, check: Check) -> Reading:
        decided = np.isin(check.ranked, state.decided)
        asked = decided | np.isin(check.ranked, state.asked_ids)
        return Reading(check, decided, decided & self.hits(state, check), asked, self.allowed(state, check.items))

    def _draft(self, state: LearningState, item_ids: Ids, attempt: int) -> tuple[Check, Plan] | None:
        """The check that could begin now, with the tilt that is expected to need the fewest answers."""
        is_settled = np.isin(item_ids, state.decided)
        unread = item_ids[~is_settled]
        if (state.pool.embeddings.rows_of(unread) < 0).any() or not (forecast := self.forecast(state, unread)):
            return None
        # The numbers owe nothing to the shuffled order, which has steered embedding and so the choice of questions.
        draws = np.random.default_rng([state.random_seed, len(state.asked), attempt, 2**32]).random(len(unread))
        labelled = len(state.examples.ids)
        error_rate = self._error_rate(attempt)
        check = Check(item_ids[is_settled], forecast.ranked, draws, *forecast[1:], error_rate, 0, attempt, labelled)
        nothing = np.zeros(len(unread), bool)
        allowed = self.allowed(state, item_ids)
        # Spaced draws stand in for the real ones, on which the choice of the tilt must not depend.
        blank = replace(check, draws=np.linspace(0, 1, len(unread), endpoint=False))
        plans = {
            tilt: Reading(replace(blank, tilt=tilt), nothing, nothing, nothing, allowed).plan(hopeful=True)
            for tilt in self.tilts(allowed)
        }
        tilt = min(plans, key=lambda tilt: plans[tilt].answers)
        return replace(check, tilt=tilt, least_depth=self.least_depth(plans[tilt], len(item_ids))), plans[tilt]

    def _is_too_dear(self, state: LearningState, reading: Reading) -> bool:
        """Learning for as long again is then likely to cost less than finishing with the model as it was."""
        if not self.tries_again or reading.passed:
            return False
        return reading.plan(hopeful=True).answers > max(2 * reading.check.labelled, 300)

    def _continue(self, reading: Reading, count: int) -> tuple[int, list[int], int]:
        """The answers that a check still needs, the items to ask next, and the undecided ones that it waits for."""
        if reading.passed:
            return 0, [], 0
        plan = reading.plan(hopeful=True)
        if not plan.answers and (undecided := int(reading.undecided.sum())):
            plan = reading.plan(hopeful=False)
            if plan.answers > min(ANSWERS_A_SKIP * undecided, int((~reading.asked).sum())):
                return undecided, [], undecided
        return max(1, plan.answers), reading.next_items(plan, count, ranking_first=self.ranking_first), 0

    def review(self, state: LearningState, checks: Sequence[Check], count: int) -> Progress:
        corpus = state.pool.item_ids.corpus
        # A promise about items that are gone says nothing about those that are left.
        kept = [check for check in checks if np.isin(check.items, corpus).all()]
        given_up = next((check for check in kept if not len(check.items)), None)
        readings = [self._read(state, check) for check in kept if len(check.items)]
        if readings and self._is_too_dear(state, readings[-1]):
            given_up = _given_up(readings.pop().check, labelled=len(state.examples.ids))
        fresh = np.setdiff1d(corpus, np.concatenate([corpus[:0], *(reading.check.items for reading in readings)]))
        unread = fresh[~np.isin(fresh, state.decided)]
        is_open = len(unread) > self.allowed(state, fresh)
        draft = self._draft(state, fresh, given_up.attempt + 1 if given_up else 0) if len(unread) else None
        has_learnt = not given_up or len(state.examples.ids) >= 2 * given_up.labelled
        if draft and (not is_open or (has_learnt and self.is_ready(state, draft[1]))):
            readings.append(self._read(state, draft[0]))
            unread, is_open, draft, given_up = unread[:0], False, None, None

        needs, checking, waits = zip((0, [], 0), *(self._continue(one, count) for one in readings), strict=True)
        next_items = [item for items in checking for item in items][:count]
        can_choose = is_open and not np.isin(unread, state.asked_ids).all()
        is_forecast = draft or not len(unread)
        expected = sum(one.expected_unread_hits for one in readings) + (float(draft[0].chances.sum()) if draft else 0)
        tally = Tally(
            items=len(corpus),
            found=len(state.with_focus),
            expected_unread_hits=expected if is_forecast else None,
            most_unread_hits=len(unread) + sum(one.most_unread_hits for one in readings),
        )
        return Progress(
            reached=len(corpus) > 0 and not len(unread) and all(one.passed for one in readings),
            estimate=self.measure(tally, expected) if is_forecast and len(corpus) else None,
            bound=self.measure(tally, tally.most_unread_hits) if len(corpus) else None,
            answers_needed=sum(needs) + (draft[1].answers if draft else 0) if is_forecast and len(corpus) else None,
            undecided=0 if next_items or can_choose else sum(waits) + (len(unread) if is_open else 0),
            checks=(*(one.check for one in readings), *filter(None, [given_up])),
            checking=next_items,
            details={
                "items": tally.items,
                "decided": int(np.isin(corpus, state.decided).sum()),
                "found": tally.found,
                "embedding": len(state.pool.corpus) < len(corpus),
                "checks": [*map(_described, readings)],
            },
        )


def _given_up(check: Check, *, labelled: int) -> Check:
    """A check of no items stands for one that was given up, so that its attempt stays counted."""
    parts = ("settled", "ranked", "draws", "chances", "predicted")
    emptied: dict[str, Any] = {name: getattr(check, name)[:0] for name in parts}
    return replace(check, labelled=labelled, **emptied)


def _described(reading: Reading) -> dict[str, Any]:
    check = reading.check
    return {
        "items": len(check.items),
        "decided_before": len(check.settled),
        "depth": reading.depth,
        "fraction": reading.fraction,
        "sampled": int(reading.sampled.sum()),
        "sampled_hits": int((reading.hits & reading.sampled)[reading.depth :].sum()),
        "undecided": int(reading.undecided.sum()),
        "unread": int((~reading.decided).sum()),
        "allowed": reading.allowed,
        "error_rate": check.error_rate,
        "tilt": check.tilt,
        "passed": reading.passed,
    }
