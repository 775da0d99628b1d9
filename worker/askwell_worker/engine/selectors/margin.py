from askwell_worker.engine.view import Points, View


def select(view: View) -> Points:
    """Free pool items, those with the least lead of the likeliest class over the next first. Scans the whole pool."""
    if view.classifier:
        yield from view.free_items_by(view.classifier.margins(view.vectors, view.offsets()))
