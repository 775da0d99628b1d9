from collections.abc import Iterator

import numpy as np
from sklearn.neighbors import NearestNeighbors

from askwell_worker.engine.arrays import Labels, Values
from askwell_worker.engine.view import Point, View

COMMITTEE = 5


def entropies(votes: Labels) -> Values:
    """(n, voters) to nats. The sum over classes of -p log p is the mean over voters of -log p."""
    agreeing = (votes[:, :, None] == votes[:, None, :]).mean(axis=2, dtype=np.float32)
    found: Values = -np.log(agreeing).mean(axis=1)
    return found


def select(view: View) -> Iterator[Point]:
    """Free pool items whose nearest labelled items disagree most (Hu et al., section III). Scans the whole pool."""
    if len(np.unique(view.labels)) > 1:
        search = NearestNeighbors(n_neighbors=min(COMMITTEE, len(view.labels)), algorithm="brute")
        voters = search.fit(view.vectors[view.labelled]).kneighbors(view.vectors, return_distance=False)
        # Five votes give few values, and ties must not go to the top of a file that is sorted by label.
        yield from view.free_items_by(
            (view.rng.random(len(voters)) / 100 - entropies(view.labels[voters])).astype(np.float32)
        )
