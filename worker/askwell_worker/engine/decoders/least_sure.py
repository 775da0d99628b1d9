from askwell_worker.engine.arrays import nearest
from askwell_worker.engine.view import Point, View

NEIGHBOURS = 30
SEARCHED = 500


def decode(view: View, point: Point) -> int:
    """Of the pool items nearest to the point, the one that the classifier is least sure of."""
    rows = nearest(view.vectors, view.clusters.around(point.vector, view.free, SEARCHED), point.vector, NEIGHBOURS)
    return int(rows[view.classifier.margins(view.vectors[rows]).argmin() if view.classifier else 0])
