from askwell_worker.engine.arrays import Rows, nearest
from askwell_worker.engine.view import Point, View

SEARCHED = 4000


def nearest_free(view: View, point: Point, count: int) -> Rows:
    return nearest(view.vectors, view.clusters.around(point.vector, view.free, SEARCHED), point.vector, count)


def decode(view: View, point: Point) -> int:
    """The nearest pool item in the clusters around the point."""
    return int(nearest_free(view, point, 1)[0])
