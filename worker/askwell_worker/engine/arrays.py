"""Names for arrays. A row is an item's position in a space's matrix of vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float32]  # (d,)
Vectors = NDArray[np.float32]  # (n, d)
Values = NDArray[np.float32]  # (n,)
Floats = NDArray[np.float64]
Rows = NDArray[np.int64]
Ids = NDArray[np.int64]  # of items
Labels = NDArray[np.int64]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]  # what a file holds
ContentsOf = Callable[[ArrayLike], list[Any]]  # from items' ids to their texts, table rows or pictures


def distances(vectors: Vectors, point: Vector) -> Values:
    """The squared distances from the point, less |point|², which changes no order."""
    return np.asarray(np.einsum("nd,nd->n", vectors, vectors) - 2 * (vectors @ point))


def squared_distances(some: Vectors, others: Vectors) -> Vectors:
    """The (n, m) squared distances between (n, d) and (m, d) vectors."""
    found: Vectors = (-2 * some) @ others.T
    found += np.einsum("nd,nd->n", some, some)[:, None]
    found += np.einsum("md,md->m", others, others)
    return found


def nearest_among(some: Vectors, others: Vectors, count: int) -> Rows:
    """The (n, count) nearest positions in `others`. scikit-learn's search works in float64, at half the speed."""
    found = np.empty((len(some), count), np.int64)
    norms = np.einsum("md,md->m", others, others) / 2
    step = max(64, 2**19 // len(others))
    for start in range(0, len(some), step):
        closeness = some[start : start + step] @ others.T
        closeness -= norms
        for rank in range(count):
            found[start : start + step, rank] = best = closeness.argmax(axis=1)
            closeness[np.arange(len(best)), best] = -np.inf
    return found


def nearest(vectors: Vectors, rows: Rows, point: Vector, count: int) -> Rows:
    # A few hundred at a time: they stay in the processor's cache, where a copy of all of them would not.
    chunks = (vectors.take(rows[start : start + 256], axis=0) for start in range(0, len(rows), 256))
    found = np.concatenate([np.empty(0, np.float32), *(distances(chunk, point) for chunk in chunks)])
    best = np.sort(found.argpartition(count)[:count]) if count < len(rows) else np.arange(len(rows))
    return rows[best[found[best].argsort(kind="stable")]]
