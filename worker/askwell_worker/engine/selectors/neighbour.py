from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import NearestNeighbors

from askwell_worker.engine.arrays import Labels, Vectors
from askwell_worker.engine.selectors import centroid
from askwell_worker.engine.view import Point, View


def opposite_pairs(labelled: Vectors, labels: Labels) -> list[tuple[int, int]]:
    """Positions of items whose nearest neighbour has another label, each pair once, the oldest pair first."""
    if len(labels) < 2:
        return []
    neighbours = NearestNeighbors(n_neighbors=1).fit(labelled).kneighbors(return_distance=False)[:, 0]
    opposite = np.flatnonzero(labels != labels[neighbours])
    return sorted({(int(max(at, neighbours[at])), int(min(at, neighbours[at]))) for at in opposite})


def select(view: View) -> Iterator[Point]:
    """Midpoints of opposite neighbours, each once, and then of the class centroids (Hu et al., Algorithm 3)."""
    for positions in opposite_pairs(view.vectors[view.labelled], view.labels):
        rows = view.labelled[list(positions)].tolist()
        if frozenset(rows) not in view.used_pairs:
            yield Point(view.vectors[rows].mean(axis=0), tuple(rows))
    yield from centroid.select(view)
