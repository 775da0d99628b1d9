"""How likely a person is to find a label for a generated sentence. The project's rejections teach that."""

import numpy as np
from scipy.stats import rankdata
from sklearn.preprocessing import normalize

from askwell_worker.engine.arrays import Rows, Values, Vectors
from askwell_worker.engine.view import View

CLEAR = 0.8  # a sentence with a lower probability is asked about only when the stock has no other
USUAL = 0.8  # the probability before anything is known
MARGIN_RANGE = 0.4  # between the stock's sentence that no class claims and the one that a class claims most
SHARED_VARIANCE, NEARBY_VARIANCE, NOISE_VARIANCE = 0.01, 0.08, 0.1
RECENT = 500  # answers
LATEST, PRIOR_ANSWERS = 40, 3  # behind the share of the sentences that get a label
ACCEPTED, PROMPTED_WITH = (USUAL, 0.95), (0.25, 1.0)


def share_to_prompt_with(view: View) -> float:
    """The share of a class's items, the surest ones, that may be a prompt's examples.

    After doubtful examples a model writes sentences that teach more, or else ones that nobody can label. Only the
    rejections can tell which.
    """
    accepted = np.isin(view.generated[-LATEST:], view.labelled)
    rate = (accepted.sum() + USUAL * PRIOR_ANSWERS) / (len(accepted) + PRIOR_ANSWERS)
    return float(np.interp(rate, ACCEPTED, PROMPTED_WITH))


def _learnt_change(view: View, candidates: Rows) -> Values:
    """Gaussian process regression of the outcomes. They move the sentences that are alike, and a little all others."""

    def features(rows: Rows) -> Vectors:
        assert view.stats
        return np.asarray(normalize(view.stats.transform(view.vectors[rows])))

    def kernel(some: Vectors, others: Vectors) -> Vectors:
        return np.asarray(SHARED_VARIANCE + NEARBY_VARIANCE * np.square((some @ others.T).clip(0)))

    answered = view.generated[-RECENT:]
    if view.stats is None or not len(answered):
        return np.zeros(len(candidates), np.float32)
    seen = features(answered)
    residuals = np.isin(answered, view.labelled) - USUAL
    weights = np.linalg.solve(kernel(seen, seen) + NOISE_VARIANCE * np.eye(len(seen)), residuals)
    return np.asarray(kernel(features(candidates), seen) @ weights)


def clarity(view: View, candidates: Rows) -> Values:
    """A sentence on the decision boundary is often just neutral, so a small margin counts against it."""
    classifier = view.classifier_or_zero_shot
    margins = classifier.margins(view.vectors[candidates]) if classifier else np.zeros(len(candidates))
    percentile = (rankdata(margins) - 0.5) / len(candidates)
    return np.asarray(USUAL + MARGIN_RANGE * (percentile - 0.5) + _learnt_change(view, candidates))
