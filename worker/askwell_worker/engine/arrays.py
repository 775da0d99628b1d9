"""Names for arrays. A row is an item's position in a space's matrix of vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]  # (d,)
Vectors = NDArray[np.float32]  # (n, d)
Values = NDArray[np.float32]  # (n,)
Rows = NDArray[np.int64]
Labels = NDArray[np.int64]
Mask = NDArray[np.bool_]
Arrays = dict[str, NDArray[Any]]  # what a file holds


def distances(vectors: Vectors, point: Vector) -> Values:
    """Squared, and less |point|², which changes no order."""
    found: Values = np.einsum("nd,nd->n", vectors, vectors) - 2 * (vectors @ point)
    return found


def nearest(vectors: Vectors, rows: Rows, point: Vector, count: int) -> Rows:
    return rows[np.argsort(distances(vectors[rows], point), kind="stable")[:count]]
