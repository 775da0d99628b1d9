"""Asking where an answer would settle most: MaxHerding (Bae, Noh and Sutherland 2024), weighted by uncertainty."""

from collections.abc import Iterator

import numpy as np
from sklearn.preprocessing import normalize

from askwell_worker.engine.arrays import Rows, Vector, Vectors, squared_distances
from askwell_worker.engine.view import View

CANDIDATES, TARGETS = 300, 3000  # the least certain items: those that may be chosen, and those to be covered
KERNEL_VARIANCE = 0.35
RECENT = 2000  # of the labelled items


def herd(view: View, rows: Rows) -> Iterator[tuple[Vector, int]]:
    """Yields points, each with the position in `rows` of the item that is nearest to it.

    An item's uncertainty is covered as far as it is near an answer. The candidate that would cover the most is found,
    and the point is the mean of the items that it would cover, weighted by how much.
    """
    classifier = view.classifier_or_zero_shot
    assert classifier is not None

    def features(of: Rows) -> Vectors:
        assert view.stats
        found = view.stats.transform(view.vectors[of])
        return found if view.stats.label_directions is None or not len(of) else normalize(found)

    def kernel(some: Vectors) -> Vectors:
        return np.asarray(np.exp(squared_distances(some, targets) / np.float32(-2 * KERNEL_VARIANCE)))

    chunks = np.array_split(rows, 1 + len(rows) // 512)
    margins = np.concatenate([classifier.margins(view.vectors[chunk], view.offsets(chunk)) for chunk in chunks])
    order = margins.argsort(kind="stable")[:TARGETS]
    targets = features(rows[order])
    uncertainty = np.sqrt((1 - margins[order]).clip(1e-6))
    similarity = kernel(targets[:CANDIDATES])  # (candidates, targets)
    covered = kernel(features(np.concatenate([view.labelled[-RECENT:], view.pending]))).max(axis=0, initial=0)
    vectors = view.vectors[rows[order]]
    half_norms = np.einsum("nd,nd->n", vectors, vectors) / 2
    taken = np.zeros(len(order), bool)
    while not taken[:CANDIDATES].all():
        best = np.where(taken[:CANDIDATES], -np.inf, np.maximum(similarity, covered) @ uncertainty).argmax()
        gains = (similarity[best] - covered).clip(0) * uncertainty
        point = gains @ vectors / gains.sum() if gains.sum() > 0 else vectors[best]
        nearest = np.where(taken, -np.inf, vectors @ point - half_norms).argmax()
        taken[nearest] = True
        covered = np.maximum(covered, kernel(targets[[nearest]])[0])
        yield point, int(order[nearest])
