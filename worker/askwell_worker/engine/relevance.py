"""Ranking items by how likely they are to have the focus label, for a search in which that label is rare."""

import numpy as np
from scipy.linalg import solve
from sklearn.preprocessing import normalize

from askwell_worker.engine.arrays import Mask, Rows, Values, Vectors
from askwell_worker.engine.label_sets import UNKNOWN, YES, marks_for
from askwell_worker.engine.state import LearningState

C = 0.1
SUGGESTION_SCALE = 1.0  # beside unit vectors
CHUNK = 50_000


def _ridge(features: Vectors, relevant: Mask) -> Values:
    """The weights of a regression in which both classes count the same."""
    weights = np.where(relevant, 1 / relevant.mean(), 1 / (~relevant).mean()).astype(np.float32) * np.float32(C / 2)
    centred = features - np.average(features, axis=0, weights=weights)
    weighted = centred.T * weights
    gram = weighted @ centred + np.eye(features.shape[1], dtype=np.float32)
    return np.asarray(solve(gram, weighted @ np.where(relevant, 1, -1).astype(np.float32), assume_a="pos"))


def _standard(scores: Values) -> Values:
    return np.asarray((scores - scores.mean()) / (scores.std() or 1))


def relevance(state: LearningState, rows: Rows) -> Values:
    """The embedding and the word features each have a regression of their own, as they miss different items."""
    stats, embeddings, classes = state.stats, state.pool.embeddings, np.sort(state.classes)
    if stats is None or state.focus is None or not len(rows):
        return np.zeros(len(rows), np.float32)
    position = int(classes.searchsorted(state.focus))
    labelled, labels = state.labelled
    marks = marks_for(labels, classes, state.focus)
    labelled, relevant = labelled[marks != UNKNOWN], marks[marks != UNKNOWN] == YES

    def suggested(of: Rows) -> Vectors:
        found = state.suggestions.features_of(of)[..., position] if state.suggestions else np.zeros((len(of), 0, 0))
        return np.asarray(SUGGESTION_SCALE * found.reshape(len(of), -1), np.float32)

    def blocks(of: Rows) -> list[Vectors]:
        parts = np.split(embeddings.vectors[of] - stats.centre, [-stats.word_width] if stats.word_width else [], axis=1)
        return [np.hstack([normalize(part), suggested(of)]) for part in parts]

    chunks = np.array_split(rows, 1 + len(rows) // CHUNK)
    if not relevant.any():  # the label's name and description lead the search, and any suggestions
        named = 0 if stats.label_directions is None else stats.label_directions[position]
        by_name = np.concatenate([(stats.transform(embeddings.vectors[at]) * named).sum(axis=1) for at in chunks])
        return _standard(by_name) + _standard(np.concatenate([suggested(at).sum(axis=1) for at in chunks]))
    if relevant.all():  # random items stand in for the other class
        others = state.pool.reference[:100]
        labelled, relevant = np.append(labelled, others), np.append(relevant, np.zeros(len(others), bool))
    weights = [_ridge(block, relevant) for block in blocks(labelled)]
    scores = np.hstack([[block @ own for block, own in zip(blocks(at), weights, strict=True)] for at in chunks])
    return np.asarray(np.mean([*map(_standard, scores)], axis=0))
