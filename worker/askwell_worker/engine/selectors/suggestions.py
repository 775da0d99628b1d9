import numpy as np

from askwell_worker.engine.view import Point, Points, View

MAX_SCANNED = 200_000


def select(view: View) -> Points:
    """Free pool items, those first whose suggestion by the newest source is least likely to be right."""
    if not view.suggestions:
        return
    embeddings = view.suggestions.pool.embeddings
    imitation = view.suggestions.imitations[-1]
    rows = np.flatnonzero(view.free & imitation.source.covers(embeddings.ids))
    rows = rows if len(rows) <= MAX_SCANNED else np.unique(view.rng.choice(rows, MAX_SCANNED))
    right, _ = view.suggestions.check(imitation, rows)
    for row in rows[right.argsort(kind="stable")].tolist():
        yield Point(view.vectors[row], (row,))
