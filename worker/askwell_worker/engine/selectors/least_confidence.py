from collections.abc import Iterator

from askwell_worker.engine.view import Point, View


def select(view: View) -> Iterator[Point]:
    """Free pool items, those whose likeliest class has the lowest probability first. Scans the whole pool."""
    if view.classifier:
        yield from view.free_items_by(view.classifier.probabilities(view.vectors).max(axis=1))
