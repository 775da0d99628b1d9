import numpy as np

from askwell_worker.engine.view import Point, Points, View

SCANNED = 200_000  # rows at a time, from a random place in a larger pool
BEST = 2000


def select(view: View) -> Points:
    """Free pool items, the likeliest to have the focus label first. Its name guides the search for the first one."""
    classifier = view.classifier_or_zero_shot
    if classifier is None or view.focus is None or view.focus not in classifier.classes:
        return
    start = int(view.rng.integers(max(0, len(view.vectors) - SCANNED) + 1))
    scanned = slice(start, start + SCANNED)
    leads = classifier.leads(view.vectors[scanned], view.focus, view.offsets(scanned))
    behind = np.where(view.free[scanned], -leads, np.inf)
    for row in (start + behind.argsort()[:BEST]).tolist():
        if view.free[row]:
            yield Point(view.vectors[row], (row,))
