"""The quicker ways of fitting and assessing that thousands of labels get."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from askwell_worker.engine.classifiers import Linear, Nearest, PoolStats
from askwell_worker.engine.classifiers.linear import MANY_LABELS, STARTING_SAMPLE
from askwell_worker.engine.classifiers.logistic import C
from askwell_worker.engine.evaluation.assessment import Assessor, History

COUNT, WIDTH = MANY_LABELS + 1500, 12
RNG = np.random.default_rng(0)
MEANS = RNG.standard_normal((4, WIDTH), np.float32)
LABELS = RNG.choice(4, COUNT, p=[0.6, 0.3, 0.09, 0.01])
VECTORS = 3 + (MEANS[LABELS] + RNG.standard_normal((COUNT, WIDTH), np.float32) * 1.5) * np.float32(2) ** -RNG.random(
    WIDTH, np.float32
)


@pytest.mark.parametrize("names", [None, dict(enumerate(MEANS))], ids=["no names", "names"])
def test_the_model_is_scikit_learn_s(names):
    stats, weights = PoolStats.of(VECTORS, names), np.bincount(LABELS)[LABELS] ** -0.5
    theirs = LogisticRegression(C=C, tol=1e-8, max_iter=1000).fit(
        stats.transform(VECTORS), LABELS, weights / weights.mean()
    )
    wanted = theirs.predict_proba(stats.transform(VECTORS))

    def difference(ours):
        return np.abs(ours.probabilities(VECTORS) - wanted).mean()

    assert difference(Linear.fit(VECTORS, LABELS, stats)) < 0.007
    assert difference(Linear.refit(VECTORS, np.arange(COUNT), LABELS, stats, {})) < 0.007
    assert difference(Linear.fit(VECTORS[:STARTING_SAMPLE], LABELS[:STARTING_SAMPLE], stats)) > 0.01


def test_a_refit_does_not_depend_on_those_before_it():
    stats, memo = PoolStats.of(VECTORS), {}
    corrected = np.concatenate([LABELS[:100] * 0, LABELS[100:]])
    for labels in (LABELS[:-20], LABELS, corrected, np.append(corrected[:-1], 7), LABELS[:-1000]):
        rows = np.arange(len(labels))
        kept, anew = (Linear.refit(VECTORS, rows, labels, stats, given) for given in (memo, {}))
        assert np.array_equal(kept.weights, anew.weights)
        assert set(kept.classes) == set(labels)


@pytest.mark.parametrize("sampled", [0.1, 1])
def test_no_item_is_scored_by_a_model_that_has_learnt_it(sampled):
    """The labels mean nothing, and `nearest` is right on every item that it was trained on."""
    rng = np.random.default_rng(0)
    labels, in_sample, sizes = rng.integers(2, size=COUNT), rng.random(COUNT) < sampled, []

    def fit(at):
        sizes.append(len(at))
        return Nearest.fit(VECTORS[at], labels[at])

    assessor = Assessor(History(VECTORS, labels, np.arange(COUNT), 1.0 * in_sample, 0, np.arange(2), VECTORS[:10]), fit)
    for count in (1000, COUNT):
        sizes.clear()
        truth, predicted = assessor.evaluate(count)
        assert (len(truth), np.mean(truth == predicted)) == (in_sample.sum(), pytest.approx(0.5, abs=0.06))
        assert 0.79 * count < min(sizes) <= max(sizes) < count
