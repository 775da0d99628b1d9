"""The labels' shares in a learning state. The goal, the route and the overview all get them from here."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from askwell_worker.engine.arrays import Ids
from askwell_worker.engine.evaluation.cross_fitting import cross_fitted_probabilities
from askwell_worker.engine.evaluation.share_intervals import Intervals, ShareEstimate
from askwell_worker.engine.evaluation.shares import Answers, ShareEstimator
from askwell_worker.engine.label_sets import NO, YES, are_sets
from askwell_worker.engine.state import LearningState

CONFIDENCE = 0.95


def share_estimator(state: LearningState) -> ShareEstimator:
    labels, classes = state.examples.labels, np.sort(state.classes)
    marks = labels if are_sets(labels) else np.where(labels[:, None] == classes, YES, NO)
    answers = Answers(
        asked=np.array([query.item_id for query in state.asked], np.int64),
        pending=np.array([query.pending for query in state.asked], bool),
        decided=np.concatenate([state.examples.ids, np.array(state.rejected, np.int64)]),
        marks=np.concatenate([marks, np.full((len(state.rejected), len(classes)), NO)]),
        exclusive=not are_sets(labels),
    )
    return ShareEstimator(state.pool.item_ids, answers, cross_fitted_probabilities(state))


def _group_json(state: LearningState, name: str | None, found: ShareEstimate, intervals: Intervals) -> dict[str, Any]:
    columns = zip(np.sort(state.classes), found.shares.tolist(), *(end.tolist() for end in intervals), strict=True)
    labels = {str(label): {"share": share, "low": low, "high": high} for label, share, low, high in columns}
    return {"group": name, "items": found.items, "draws": found.draws, "labels": labels}


def report_shares(
    state: LearningState,
    groups: Mapping[str, Ids] | None = None,
    *,
    confidence: float = CONFIDENCE,
    margin: float | None = None,
) -> dict[str, Any]:
    """`margin` is that of the goal. It is about all items, so groups get no planned look."""
    estimator = share_estimator(state)
    overall = estimator.estimate()
    if groups is None:
        results = [_group_json(state, None, overall, overall.intervals(confidence, margin))]
    else:
        estimates = ((name, estimator.estimate(item_ids)) for name, item_ids in groups.items())
        results = [_group_json(state, name, found, found.intervals(confidence)) for name, found in estimates]
    return {
        "groups": [result for result in results if result["items"] or groups is None],
        "confidence": confidence,
        "unsampled": overall.unsampled,
        "unanswered": overall.unanswered,
        "rejected": int((state.pool.item_ids.positions_of(state.rejected) >= 0).sum()),
    }
