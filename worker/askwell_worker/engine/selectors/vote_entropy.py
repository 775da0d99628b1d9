from collections.abc import Iterator

import numpy as np

from askwell_worker.engine.arrays import Labels, Values, nearest_among
from askwell_worker.engine.view import Point, View

COMMITTEE = 5


def entropies(votes: Labels) -> Values:
    """(n, voters) to nats. The sum over classes of -p log p is the mean over voters of -log p."""
    by_voter = np.ascontiguousarray(votes.T)
    agreeing = (by_voter[:, None] == by_voter).mean(axis=0, dtype=np.float32)
    found: Values = -np.log(agreeing).mean(axis=0)
    return found


def select(view: View) -> Iterator[Point]:
    """Free pool items whose nearest labelled items disagree most (Hu et al., section III). Scans the whole pool."""
    if len(np.unique(view.labels)) > 1:
        voters = nearest_among(view.vectors, view.vectors[view.labelled], min(COMMITTEE, len(view.labels)))
        # Five votes give few values, and ties must not go to the top of a file that is sorted by label.
        yield from view.free_items_by(
            (view.rng.random(len(voters)) / 100 - entropies(view.labels[voters])).astype(np.float32)
        )
