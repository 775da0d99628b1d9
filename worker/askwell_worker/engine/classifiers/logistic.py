"""Logistic regression that starts from a guess at each class's direction, and learns how far to trust that."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from askwell_worker.engine.arrays import Labels, Values, Vectors

C = 5.0


@dataclass(frozen=True)
class Guess:
    """The weights are drawn around trust * directions, where trust is normal with this mean and deviation."""

    directions: Vectors  # (c, d)
    trust: float
    deviation: float


def regress(vectors: Vectors, classes: Labels, guess: Guess, *, bias_scale: float) -> tuple[Vectors, Values]:
    """`classes` are positions among the directions. Gives the weights and the bias."""
    counts, at = np.bincount(classes, minlength=len(guess.directions)), np.arange(len(classes))
    worth = counts[classes].astype(np.float32) ** -0.5  # fully balanced classes cost accuracy where one is rare
    worth *= len(worth) / (worth.sum() or 1)
    # Each unknown is in units of its own deviation, so the penalty is half the square norm.
    features = np.float32(C**0.5) * np.column_stack([vectors, np.full(len(vectors), bias_scale, np.float32)])
    guessed = guess.directions @ vectors.T  # (c, n)

    def loss(unknowns: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = unknowns[1:].reshape(len(counts), -1).astype(np.float32) @ features.T
        scores += np.float32(guess.trust + guess.deviation * unknowns[0]) * guessed
        scores -= scores.max(axis=0)
        errors = np.exp(scores)
        sums = errors.sum(axis=0)
        value = float(worth @ (np.log(sums) - scores[classes, at])) + float(unknowns @ unknowns) / 2
        errors *= worth / sums
        errors[classes, at] -= worth
        return value, unknowns + np.append(guess.deviation * np.vdot(errors, guessed), errors @ features)

    start = np.zeros(1 + len(counts) * features.shape[1])
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxcor": 5, "ftol": 1e-4, "maxiter": 200}).x
    own = C**0.5 * found[1:].reshape(len(counts), -1)
    weights = own[:, :-1] + (guess.trust + guess.deviation * found[0]) * guess.directions
    return weights.astype(np.float32), (bias_scale * own[:, -1]).astype(np.float32)
