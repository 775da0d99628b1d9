from collections.abc import Iterator

import numpy as np

from askwell_worker.engine.view import Point, View


def select(view: View) -> Iterator[Point]:
    """Free pool items, those with the least lead of the likeliest class over the next first. Scans the whole pool."""
    if view.classifier is None:
        return
    free = np.flatnonzero(view.free)
    for row in free[view.classifier.margins(view.vectors)[free].argsort(kind="stable")]:
        yield Point(view.vectors[row], (int(row),))
