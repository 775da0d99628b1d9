from collections.abc import Iterator

from askwell_worker.engine.pairs import opposite_midpoints
from askwell_worker.engine.selectors import centroid
from askwell_worker.engine.view import Point, View


def select(view: View) -> Iterator[Point]:
    """Midpoints of opposite neighbours, each once, and then of the class centroids (Hu et al., Algorithm 3)."""
    yield from opposite_midpoints(view, neighbourhood=None)
    yield from centroid.select(view)
