"""Temperature scaling, fitted out of fold since no labels can be spared for it."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.model_selection import StratifiedKFold

from askwell_worker.engine.arrays import Labels, Vectors
from askwell_worker.engine.classifiers.linear import Linear

FOLDS = 5


def calibrated(vectors: Vectors, labels: Labels, *, reference: Vectors) -> Linear:
    """The `linear` classifier, about as sure as it is right. Unchanged until two classes have two examples each."""
    classifier = Linear.fit(vectors, labels, reference=reference)
    classes, counts = np.unique(labels, return_counts=True)
    if (counts > 1).sum() < 2:
        return classifier
    usable = np.isin(labels, classes[counts > 1])
    vectors, truth = vectors[usable], np.unique(labels[usable], return_inverse=True)[1]
    scores = np.empty((len(truth), truth.max() + 1))
    for train, held in StratifiedKFold(min(FOLDS, counts[counts > 1].min())).split(vectors, truth):
        scores[held] = Linear.fit(vectors[train], truth[train], reference=reference).scores(vectors[held])
    # As in Platt scaling, the targets are smoothed, or a few labels that are all right would mean certainty.
    doubt = 1 / (len(truth) + 2)
    targets = np.eye(scores.shape[1])[truth] * (1 - doubt) + doubt / scores.shape[1]
    best = minimize_scalar(
        lambda by: -(targets * log_softmax(scores * by, axis=1)).sum(), bounds=(0.1, 20), method="bounded"
    )
    return Linear(classifier.classes, classifier.weights * np.float32(best.x), classifier.bias * np.float32(best.x))
