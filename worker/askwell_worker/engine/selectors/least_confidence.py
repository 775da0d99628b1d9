from askwell_worker.engine.view import Points, View


def select(view: View) -> Points:
    """Free pool items, those whose prediction has the lowest probability first. Scans the whole pool."""
    if view.classifier:
        yield from view.free_items_by(view.classifier.confidences(view.vectors, view.offsets()))
