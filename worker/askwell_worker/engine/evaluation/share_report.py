"""The labels' shares in a learning state. The goal, the route and the overview all get them from here."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from askwell.goal_kinds import GoalSpec, SharesGoal
from askwell_worker.engine.arrays import Ids
from askwell_worker.engine.evaluation.cross_fitting import cross_fitted_probabilities
from askwell_worker.engine.evaluation.share_intervals import Intervals, ShareEstimate
from askwell_worker.engine.evaluation.shares import Answers, ShareEstimator
from askwell_worker.engine.label_sets import NO, YES, are_sets
from askwell_worker.engine.state import LearningState

CONFIDENCE = 0.95  # under the other goals


def share_estimator(state: LearningState) -> ShareEstimator:
    labels, classes = state.examples.labels, np.sort(state.classes)
    marks = labels if are_sets(labels) else np.where(labels[:, None] == classes, YES, NO)
    answers = Answers(
        asked=state.asked_ids,
        pending=np.array([query.pending for query in state.asked], bool),
        decided=state.decided,
        marks=np.concatenate([marks, np.full((len(state.rejected), len(classes)), NO)]),
        exclusive=not are_sets(labels),
    )
    return ShareEstimator(state.pool.item_ids, answers, cross_fitted_probabilities(state))


def by_label(state: LearningState, found: ShareEstimate, intervals: Intervals) -> dict[str, dict[str, float]]:
    """As JSON, by the labels' ids."""
    columns = zip(np.sort(state.classes), found.shares.tolist(), *(end.tolist() for end in intervals), strict=True)
    return {str(label): {"share": share, "low": low, "high": high} for label, share, low, high in columns}


def report_shares(state: LearningState, goal: GoalSpec, groups: Mapping[str, Ids] | None = None) -> dict[str, Any]:
    """A goal's margin is about all items, so groups get no planned look."""
    confidence, margin = (goal.confidence, goal.margin) if isinstance(goal, SharesGoal) else (CONFIDENCE, None)
    estimator = share_estimator(state)
    overall = estimator.estimate()

    def described(group: str | None, found: ShareEstimate) -> dict[str, Any]:
        labels = by_label(state, found, found.intervals(confidence, margin if group is None else None))
        return {"group": group, "items": found.items, "draws": found.draws, "labels": labels}

    if groups is None:
        results = [described(None, overall)]
    else:
        estimates = {group: estimator.estimate(item_ids) for group, item_ids in groups.items()}
        results = [described(group, found) for group, found in estimates.items() if found.items]
    return {
        "groups": results,
        "confidence": confidence,
        "unsampled": overall.unsampled,
        "unanswered": overall.unanswered,
        "rejected": int((state.pool.item_ids.positions_of(state.rejected) >= 0).sum()),
    }
