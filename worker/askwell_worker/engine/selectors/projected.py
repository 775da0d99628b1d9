from collections.abc import Iterator

from askwell_worker.engine.selectors import centres
from askwell_worker.engine.view import Point, View

MIN_LABELS = 10  # a boundary through fewer is noise
SHORTLIST = 100


def select(view: View) -> Iterator[Point]:
    """Uncertain cluster centres, moved onto the boundary between their two likeliest classes.

    While classes have no example, a matching share of the points are plain centres, which may find them.
    """
    classifier, all_centres = view.classifier, view.clusters.centres
    if classifier is None or len(view.labels) < MIN_LABELS:
        return
    unseen_share, exploring = view.unseen_share, centres.select(view)
    shortlist = classifier.margins(all_centres).argsort()[: min(SHORTLIST, max(10, len(all_centres) // 5))]
    while True:
        for centre in all_centres[view.rng.permutation(shortlist)]:
            yield next(exploring) if view.rng.random() < unseen_share else Point(classifier.onto_boundary(centre))
