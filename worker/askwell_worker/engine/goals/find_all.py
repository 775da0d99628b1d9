"""Find a share of the focus label's items. A hit is an item of that label."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from askwell.goal_kinds import FindAllGoal
from askwell_worker.engine.arrays import Ids, Labels, Mask, Values
from askwell_worker.engine.classifiers import Classifier
from askwell_worker.engine.goals.base import Progress
from askwell_worker.engine.goals.check import TILTS, Check, Plan
from askwell_worker.engine.goals.rounds import FewUnreadHits, Forecast, Tally
from askwell_worker.engine.label_sets import YES, marks_for
from askwell_worker.engine.relevance import relevance
from askwell_worker.engine.state import LearningState
from askwell_worker.engine.view import Pick, Point

MIN_READ = 40
DECAY_PRIOR = (1.0, 2.0)  # finds that are added to the later and the earlier part of the reading
NEARLY_ALL, LATE = 0.9, 0.6  # a fraction of the draws, and a share of the pool
SPARE = 0.02  # the share of the items that may be read in addition, so that the last finds come sooner
EARLY = 0.05  # the check begins when its plan reads at most this much further down the ranking, in items read so far


def _expected_finds(is_find: Mask, count: int) -> Values:
    """The chance of a find at each further item. Finds thin out by the same factor whenever the reading doubles."""
    read = len(is_find)
    later, earlier = is_find[read // 2 :].sum(), is_find[read // 4 : read // 2].sum()
    decay = min((later + DECAY_PRIOR[0]) / (earlier + DECAY_PRIOR[1]), 1.99)
    doublings = np.log2(1 + np.arange(count + 1) / read)
    steps = np.diff(decay**doublings) * decay / (decay - 1) if decay != 1 else np.diff(doublings)
    return np.asarray((later + 0.5) * steps, np.float32).clip(0, 1)


class Rule(FewUnreadHits):
    spec: FindAllGoal
    uses_classifier = False
    ranking_first = True
    tries_again = False

    def forecast(self, state: LearningState, item_ids: Ids) -> Forecast | None:
        read = state.asked_ids[np.isin(state.asked_ids, state.decided)]
        if len(read) < min(MIN_READ, len(item_ids)) or state.stats is None:
            return None
        ranked = item_ids[(-relevance(state, state.pool.embeddings.rows_of(item_ids))).argsort(kind="stable")]
        return Forecast(ranked, _expected_finds(np.isin(read, state.with_focus), len(ranked)), ranked[:0])

    def hits(self, state: LearningState, check: Check) -> Mask:
        return np.isin(check.ranked, state.with_focus)

    def allowed(self, state: LearningState, item_ids: Ids) -> int:
        found = np.count_nonzero(np.isin(state.with_focus, item_ids))
        return math.floor(found * (1 - self.spec.recall) / self.spec.recall + 1e-9)

    def tilts(self, allowed: int) -> Sequence[float]:
        """With few finds the forecast is rough, and reading further down the ranking is the better answer to a hit."""
        return [tilt for tilt in TILTS if tilt <= TILTS[0] + allowed / 100]

    def least_depth(self, plan: Plan, items: int) -> int:
        """Where most items will be drawn anyway, reading them in the ranking's order costs little, and finds sooner."""
        return round(SPARE * items * plan.fraction / max(1 - plan.fraction, SPARE))

    def is_ready(self, state: LearningState, plan: Plan) -> bool:
        """A check that would draw nearly everything saves as much if it begins late, with a better model."""
        is_worthwhile = plan.fraction < NEARLY_ALL or len(state.asked) >= LATE * len(state.pool.item_ids.pool)
        return is_worthwhile and plan.ranked_answers <= EARLY * len(state.asked)

    def measure(self, tally: Tally, unread_hits: float) -> float:
        return tally.found / (tally.found + unread_hits) if unread_hits else 1.0

    def choose(
        self, state: LearningState, classifier: Classifier | None, checks: Sequence[Check], count: int
    ) -> list[Pick | int]:
        """The likeliest items, every time."""
        embeddings = state.pool.embeddings
        rows = embeddings.rows_of(state.free_ids(but=[check.items for check in checks]))
        best = rows[(-relevance(state, rows)).argsort(kind="stable")[:count]].tolist()
        return [Pick(row, Point(embeddings.vectors[row], (row,)), "focus") for row in best]

    def outcome(self, state: LearningState, progress: Progress, truth: Labels) -> dict[str, Any]:
        assert state.focus is not None
        relevant = np.count_nonzero(marks_for(truth, np.sort(state.classes), state.focus) == YES)
        return {"achieved": len(state.with_focus) / relevant}
