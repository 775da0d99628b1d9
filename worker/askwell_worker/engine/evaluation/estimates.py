"""A model's accuracy and F1 on the random sample or a test file, with 90% intervals.

`weights` say how many items of the pool each sampled item stands for. Without them, all count alike.
"""

from statistics import harmonic_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

from askwell.quality.intervals import wilson
from askwell_worker.engine.arrays import Floats, Labels, Mask, Vectors
from askwell_worker.engine.evaluation.set_estimates import all_right, f1_scores
from askwell_worker.engine.label_sets import YES, are_sets

MIN_SAMPLE = 10
MIN_FOR_A_CLASS = 10  # below this, only its counts are given
RESAMPLES = 200


def wilson_ends(share: float, size: float) -> tuple[float, float]:
    interval = wilson(share, size)
    return interval.low, interval.high


def _effective(weights: Floats | None, count: int) -> Floats:
    """The weights, scaled so that they add up to Kish's effective sample size."""
    if weights is None:
        return np.ones(count)
    relative = weights / weights.max()
    return np.asarray(relative * relative.sum() / np.square(relative).sum())


def _share(right: Mask, weights: Floats) -> dict[str, float]:
    size = float(_effective(weights, len(right)).sum())
    low, high = wilson_ends(share := float(np.average(right, weights=weights)), size)
    return {"value": share, "low": low, "high": high}


def _macro_f1(cells: Labels, counts: NDArray[Any]) -> float:
    """`cells` are (2, n): a true and a predicted class, which occur together `counts` times."""
    either = np.bincount(cells.ravel(), np.tile(counts, 2))
    right = np.bincount(cells[0], counts * (cells[0] == cells[1]), minlength=len(either))
    return float(np.mean(2 * right[either > 0] / either[either > 0]))


def _macro_f1_with_interval(truth: Labels, predicted: Labels, weights: Floats) -> dict[str, float]:
    """The interval spans the bootstrap's and Wilson's.

    A bootstrap cannot draw an error that the sample lacks, so alone it shrinks to a point on a perfect sample. Wilson's
    is for a mean over the classes, which is as uncertain as if each had the harmonic mean of their sizes.
    """
    cells, cell_of = np.unique([truth, predicted], axis=1, return_inverse=True)
    counts = np.bincount(cell_of.ravel(), weights)
    value = _macro_f1(cells, counts)
    draws = np.random.default_rng(0).multinomial(round(counts.sum()), counts / counts.sum(), RESAMPLES)
    bootstrap = np.quantile([_macro_f1(cells, drawn) for drawn in draws], [0.05, 0.95]).tolist()
    sizes = np.bincount(truth, weights)[np.unique(truth)]
    ends = [*bootstrap, *wilson_ends(value, len(sizes) * harmonic_mean(sizes.tolist()))]
    return {"value": value, "low": min(ends), "high": max(ends)}


def estimate(truth: Labels, predicted: Labels, *, wanted: Labels, weights: Floats | None = None) -> dict[str, Any]:
    """Classes are numbered from 0. There is no macro-F1 until each of the `wanted` ones is in the sample."""
    weights = _effective(weights, len(truth))
    macro_f1 = _macro_f1_with_interval(truth, predicted, weights) if np.isin(wanted, truth).all() else None
    return {"accuracy": _share(truth == predicted, weights), "macro_f1": macro_f1}


def estimate_sets(truth: Labels, predicted: Labels, *, wanted: Mask, weights: Floats | None = None) -> dict[str, Any]:
    """Accuracy is the share of items whose whole set is right. F1's intervals span the bootstrap's and Wilson's."""
    weights = _effective(weights, len(truth))
    draws = np.random.default_rng(0).multinomial(round(weights.sum()), weights / weights.sum(), RESAMPLES)
    micro, macro = f1_scores(truth, predicted, np.vstack([weights, draws]).astype(np.float32))
    sizes = weights @ (truth == YES)

    def with_interval(scores: Vectors, size: float) -> dict[str, float]:
        ends = [*np.quantile(scores[1:], [0.05, 0.95]).tolist(), *wilson_ends(float(scores[0]), max(1, size))]
        return {"value": float(scores[0]), "low": min(ends), "high": max(ends)}

    measurable = wanted.any() and sizes[wanted].all()
    return {
        "accuracy": _share(all_right(truth, predicted), weights),
        "micro_f1": with_interval(micro, float(sizes.sum())),
        "macro_f1": with_interval(macro, int(wanted.sum()) * harmonic_mean(sizes[wanted].tolist()))
        if measurable
        else None,
    }


def are_right(truth: Labels, predicted: Labels) -> Mask:
    return all_right(truth, predicted) if are_sets(truth) else np.equal(truth, predicted)


def by_class(truth: Labels, predicted: Labels, position: int, weights: Floats) -> dict[str, Any]:
    own, given = truth == position, predicted == position
    right = truth == predicted
    recall, precision = (_share(right[of], weights[of]) if of.sum() >= MIN_FOR_A_CLASS else None for of in (own, given))
    f1 = 2 * weights[own & right].sum() / (weights[own].sum() + weights[given].sum()) if recall and precision else None
    counts = {"items": int(own.sum()), "found": int((own & right).sum()), "predicted": int(given.sum())}
    return counts | {"recall": recall, "precision": precision, "f1": None if f1 is None else float(f1)}


def accuracy_and_f1(truth: Labels, predicted: Labels) -> dict[str, float]:
    accuracy = float(are_right(truth, predicted).mean())
    if are_sets(truth):
        (micro,), (macro,) = f1_scores(truth, predicted, np.ones((1, len(truth)), np.float32))
        return {"accuracy": accuracy, "macro_f1": float(macro), "micro_f1": float(micro)}
    cells, counts = np.unique([truth, predicted], axis=1, return_counts=True)
    return {"accuracy": accuracy, "macro_f1": _macro_f1(cells, counts)}
