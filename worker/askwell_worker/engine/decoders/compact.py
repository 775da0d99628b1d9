from askwell_worker.engine.arrays import nearest
from askwell_worker.engine.view import Point, View


def decode(view: View, point: Point) -> int:
    """The nearest item of the compact pool (Hu et al., Algorithm 1, line 6)."""
    return int(nearest(view.vectors, view.clusters.compact(view.free), point.vector, 1)[0])
