from askwell_worker.engine.view import Point, View


def decode(view: View, point: Point) -> int:
    """For selectors that scan the pool: the point is an item."""
    return point.basis[0]
