"""Asking where an answer would most reduce the variance of the labels that are in doubt, with several an item."""

from collections.abc import Iterator

import numpy as np

from askwell_worker.engine.arrays import Rows
from askwell_worker.engine.classifiers.per_label import PerLabelLinear
from askwell_worker.engine.label_sets import YES
from askwell_worker.engine.view import View

CANDIDATES, TARGETS = 150, 600  # the least certain items: those that may be chosen, and those to be settled
RECENT = 2000  # of the labelled items


def most_informative(view: View, classifier: PerLabelLinear, rows: Rows) -> Iterator[int]:
    """Yields rows, each as if those before it had been answered.

    An answer settles an item as far as the two covary in the ridge regression's posterior, and are in doubt
    about the same labels. A label counts for more while it has few examples.
    """
    assert view.stats
    leanings = classifier.leanings(view.vectors[rows], view.offsets(rows))
    label_weights = (1 + (view.labels == YES).sum(axis=0)).astype(np.float32) ** -0.5
    uncertainty = leanings * (1 - leanings)
    order = (-uncertainty @ label_weights).argsort(kind="stable")[:TARGETS]
    shared_doubt = (uncertainty[order[:CANDIDATES]] * label_weights) @ uncertainty[order].T
    targets = view.stats.transform(view.vectors[rows[order]])
    asked = view.stats.transform(view.vectors[np.concatenate([view.labelled[-RECENT:], view.pending])])
    penalty = classifier.penalty[0]
    precision = asked.T @ asked / penalty + np.eye(asked.shape[1], dtype=np.float32)
    covariance = np.linalg.solve(precision, targets[:CANDIDATES].T).T @ targets.T  # (candidates, targets)
    taken = np.zeros(len(covariance), bool)
    while not taken.all():
        variances = covariance.diagonal() + penalty
        best = np.where(taken, -np.inf, (np.square(covariance) * shared_doubt).sum(axis=1) / variances).argmax()
        taken[best] = True
        covariance = covariance - np.outer(covariance[:, best], covariance[best]) / variances[best]
        yield int(rows[order[best]])
