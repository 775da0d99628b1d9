from askwell_worker.engine.decoders.nearest import nearest_free
from askwell_worker.engine.view import Point, View

NEIGHBOURS = 30


def decode(view: View, point: Point) -> int:
    """Of the pool items nearest to the point, the one that the classifier is least sure of."""
    rows = nearest_free(view, point, NEIGHBOURS)
    return int(rows[view.classifier.margins(view.vectors[rows]).argmin() if view.classifier else 0])
