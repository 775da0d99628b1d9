"""Every label's share is known to within a margin. All questions are random draws, and the model only corrects."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from askwell.goal_kinds import SharesGoal
from askwell_worker.engine.arrays import Labels
from askwell_worker.engine.evaluation.share_intervals import ShareEstimate
from askwell_worker.engine.evaluation.share_report import by_label, share_estimator
from askwell_worker.engine.goals.base import Goal, Progress
from askwell_worker.engine.goals.check import Check
from askwell_worker.engine.goals.rounds import ANSWERS_A_SKIP
from askwell_worker.engine.label_sets import YES, marks_for
from askwell_worker.engine.state import LearningState


class Rule(Goal):
    spec: SharesGoal
    uses_classifier = False

    def _still_needed(self, found: ShareEstimate) -> tuple[int | None, int]:
        """A forecast of the answers, and the undecided items that people must decide before anything new is asked."""
        margin, confidence = self.spec.margin, self.spec.confidence
        needed = found.draws_needed(margin, confidence)
        hopeful = found.if_answered().draws_needed(margin, confidence)
        if hopeful is None or (needed is not None and needed <= hopeful + ANSWERS_A_SKIP * found.unanswered):
            return needed, 0
        return hopeful + found.unanswered, 0 if hopeful else found.unanswered

    def review(self, state: LearningState, checks: Sequence[Check], count: int) -> Progress:
        found = share_estimator(state).estimate()
        if not found.items:
            return Progress()
        reached = found.meets(self.spec.margin, self.spec.confidence)
        intervals = found.intervals(self.spec.confidence, self.spec.margin)
        pool = state.pool.item_ids.pool
        unasked = pool[~np.isin(pool, state.asked_ids)]
        needed, undecided = self._still_needed(found)
        if not reached and not len(unasked):
            needed = undecided = found.unanswered
        return Progress(
            reached=reached,
            estimate=found.least_margin(self.spec.confidence) if found.draws or reached else None,
            bound=float(np.maximum(intervals.high - found.shares, found.shares - intervals.low).max().round(9)),
            answers_needed=needed,
            undecided=undecided,
            checking=[] if reached or undecided else unasked[:count].tolist(),
            details={
                "items": found.items,
                "decided": int(np.isin(state.pool.item_ids.corpus, state.decided).sum()),
                "draws": found.draws,
                "unanswered": found.unanswered,
                "labels": by_label(state, found, intervals),
            },
        )

    def outcome(self, state: LearningState, progress: Progress, truth: Labels) -> dict[str, Any]:
        classes = np.sort(state.classes)
        shares = [{"label": label} | progress.details["labels"][str(label)] for label in classes.tolist()]
        errors = (abs(of["share"] - np.mean(marks_for(truth, classes, of["label"]) == YES)) for of in shares)
        return {"achieved": float(max(errors)), "shares": shares}
