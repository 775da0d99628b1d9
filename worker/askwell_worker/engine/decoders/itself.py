from askwell_worker.engine.view import Point, View


def decode(view: View, point: Point) -> int:
    """For selectors that scan the pool: the point is an item, or comes with the nearest."""
    return point.basis[0] if point.row is None else point.row
