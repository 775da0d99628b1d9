"""Finding each source's least likely suggestions among the unlabelled items, and storing them."""

from typing import Any

import numpy as np
from sqlalchemy import delete
from sqlalchemy.orm import Session

from askwell.db import insert_many
from askwell.projects.label_sets import as_stored
from askwell.suggestions.store import sources_of
from askwell.suggestions.tables import Disagreement
from askwell_worker.engine.arrays import Mask, Vectors
from askwell_worker.engine.label_sets import are_sets
from askwell_worker.engine.state import LearningState

MAX_KEPT, MAX_SCANNED = 2000, 200_000  # of a source

Row = tuple[int, int, Any, float]


def _likeliest_other(probabilities: Vectors, suggested: Mask, *, multiple: bool) -> Mask:
    """The marks that each item most likely has, if its suggestion is wrong. All three are (items, classes)."""
    if not multiple:
        other: Mask = np.eye(suggested.shape[1], dtype=bool)[np.where(suggested, -1, probabilities).argmax(axis=1)]
        return other
    other = probabilities >= 0.5
    same = np.flatnonzero((other == suggested).all(axis=1))
    other[same, np.abs(probabilities[same] - 0.5).argmin(axis=1)] ^= True
    return other


def find_disagreements(state: LearningState) -> list[Row]:
    if (suggestions := state.suggestions) is None:
        return []
    free, classes = state.free_ids(but=[]), suggestions.classes
    rows: list[Row] = []
    for imitation in suggestions.imitations:
        item_ids = free[imitation.source.covers(free)][:MAX_SCANNED]
        right, probabilities = suggestions.check(imitation, state.pool.embeddings.rows_of(item_ids))
        worst = right.argsort()[:MAX_KEPT]
        suggested = imitation.source.marks_of(item_ids[worst]) > 0
        others = _likeliest_other(probabilities[worst], suggested, multiple=are_sets(state.examples.labels))
        for at, other in zip(worst, others, strict=True):
            labels = as_stored(frozenset(classes[other].tolist()))
            rows.append((imitation.source.id, int(item_ids[at]), labels, float(right[at])))
    return rows


def replace_disagreements(db: Session, project_id: int, rows: list[Row]) -> None:
    """The project is locked. A source may have been deleted since the rows were found."""
    sources = {source.id for source in sources_of(db, project_id)}
    db.execute(delete(Disagreement).where(Disagreement.source_id.in_(sources)))
    columns = ("source_id", "item_id", "label_ids", "suggestion_probability")
    insert_many(db, Disagreement, columns, [row for row in rows if row[0] in sources])
