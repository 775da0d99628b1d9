"""Every item gets a label, with a guaranteed accuracy. A hit is an item for which the model would be wrong."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from askwell.goal_kinds import LabelAllGoal
from askwell_worker.engine.arrays import Ids, Labels, Mask
from askwell_worker.engine.classifiers import Classifier
from askwell_worker.engine.evaluation.estimates import are_right
from askwell_worker.engine.goals.base import Progress
from askwell_worker.engine.goals.check import Check, Plan
from askwell_worker.engine.goals.rounds import FewUnreadHits, Forecast, Tally
from askwell_worker.engine.label_sets import UNKNOWN, are_sets, as_set
from askwell_worker.engine.state import LearningState
from askwell_worker.engine.view import Pick, Point

MIN_LABELS = 30
EXPLORED_SHARE, MAX_EXPLORED = 0.1, 500  # of the pool: so many are chosen by the strategy, which learns fastest
EARLY = 0.3  # the check begins when its plan has at most this share of its answers in the ranking


class Rule(FewUnreadHits):
    spec: LabelAllGoal
    ranking_first = False
    tries_again = True

    def forecast(self, state: LearningState, item_ids: Ids) -> Forecast | None:
        if not state.can_fit or len(state.labelled[0]) < min(MIN_LABELS, len(item_ids)):
            return None
        return self._predict(state, item_ids)

    def _predict(self, state: LearningState, item_ids: Ids) -> Forecast:
        scores = state.calibrated_scores(state.pool.embeddings.rows_of(item_ids))
        if are_sets(state.examples.labels):
            predicted, right = (scores > 0).astype(np.int8), expit(np.abs(scores)).prod(axis=1)
        else:
            predicted, right = np.sort(state.classes)[scores.argmax(axis=1)], softmax(scores, axis=1).max(axis=1)
        order = right.argsort(kind="stable")
        return Forecast(item_ids[order], 1 - right[order], predicted[order])

    def hits(self, state: LearningState, check: Check) -> Mask:
        """A rejected item is one too: the model would have given it a label."""
        _, ranks, at = np.intersect1d(check.ranked, state.examples.ids, assume_unique=True, return_indices=True)
        hits = np.ones(len(check.ranked), bool)
        given, predicted = state.examples.labels[at], check.predicted[ranks]
        hits[ranks] = ~are_right(np.where(given == UNKNOWN, predicted, given), predicted)
        return hits

    def allowed(self, state: LearningState, item_ids: Ids) -> int:
        return math.floor((1 - self.spec.accuracy) * len(item_ids) + 1e-9)

    def is_ready(self, state: LearningState, plan: Plan) -> bool:
        """More labels make a better model and so a shorter check. That pays until they are half as many as it needs."""
        return plan.ranked_answers <= EARLY * plan.answers and plan.answers <= 2 * len(state.examples.ids)

    def measure(self, tally: Tally, unread_hits: float) -> float:
        return round(1 - unread_hits / tally.items, 9)

    def choose(
        self, state: LearningState, classifier: Classifier | None, checks: Sequence[Check], count: int
    ) -> list[Pick | int]:
        """After the first answers, the items that the model would most likely get wrong."""
        embeddings = state.pool.embeddings
        explored = min(EXPLORED_SHARE * len(state.pool.item_ids.pool), MAX_EXPLORED)
        free = state.free_ids(but=[check.items for check in checks])
        if (len(state.examples.ids) < explored and not checks) or not (forecast := self.forecast(state, free)):
            return super().choose(state, classifier, checks, count)
        rows = embeddings.rows_of(forecast.ranked[:count]).tolist()
        return [Pick(row, Point(embeddings.vectors[row], (row,)), "least_confidence") for row in rows]

    def promised_labels(self, checks: Sequence[Check], classes: Labels) -> dict[int, tuple[frozenset[int], float]]:
        """They were frozen when their check began. A later model's would have no guarantee."""
        return {
            item_id: (as_set(labels, classes), 1 - chance)
            for check in checks
            for item_id, labels, chance in zip(
                check.ranked.tolist(), check.predicted, check.chances.tolist(), strict=True
            )
        }

    def outcome(self, state: LearningState, progress: Progress, truth: Labels) -> dict[str, Any]:
        right = np.zeros(len(truth), bool)
        if state.can_fit:
            forecast = self._predict(state, np.arange(len(truth)))
            right[forecast.ranked] = are_right(truth[forecast.ranked], forecast.predicted)
        for check in progress.checks:
            right[check.ranked] = are_right(truth[check.ranked], check.predicted)
        right[state.decided] = True
        return {"achieved": float(right.mean())}
