from askwell_worker.engine.arrays import nearest
from askwell_worker.engine.view import Point, View

SEARCHED = 500


def decode(view: View, point: Point) -> int:
    """The nearest pool item in the clusters around the point."""
    return int(nearest(view.vectors, view.clusters.around(point.vector, view.free, SEARCHED), point.vector, 1)[0])
