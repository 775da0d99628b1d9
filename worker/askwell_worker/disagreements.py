"""Finding the unlabelled items whose suggestion is probably wrong, and storing the worst of each source."""

from typing import Any

import numpy as np
from sqlalchemy import delete
from sqlalchemy.orm import Session

from askwell.db import insert_many
from askwell.projects.label_sets import as_stored
from askwell.suggestions.store import sources_of
from askwell.suggestions.tables import Disagreement
from askwell_worker.engine.label_sets import are_sets
from askwell_worker.engine.state import LearningState

MAX_KEPT, MAX_SCANNED = 2000, 200_000  # of a source
MAX_PROBABILITY = 0.3  # that the suggestion is right

Row = tuple[int, int, Any, float]


def find_disagreements(state: LearningState) -> list[Row]:
    if (suggestions := state.suggestions) is None:
        return []
    free, classes = state.free_ids(but=[]), suggestions.classes
    rows: list[Row] = []
    for imitation in suggestions.imitations:
        item_ids = free[imitation.source.covers(free)][:MAX_SCANNED]
        right, probabilities = suggestions.check(imitation, state.pool.embeddings.rows_of(item_ids))
        worst = right.argsort()[:MAX_KEPT]
        least = 0.5 if are_sets(state.examples.labels) else probabilities[worst].max(axis=1, keepdims=True)
        given = probabilities[worst] >= least
        differs = (given != imitation.source.marks_of(item_ids[worst])).any(axis=1)
        for at in np.flatnonzero(differs & (right[worst] <= MAX_PROBABILITY)):
            labels = as_stored(frozenset(classes[given[at]].tolist()))
            rows.append((imitation.source.id, int(item_ids[worst[at]]), labels, float(right[worst[at]])))
    return rows


def replace_disagreements(db: Session, project_id: int, rows: list[Row]) -> None:
    """The project is locked. A source may have been deleted since the rows were found."""
    sources = {source.id for source in sources_of(db, project_id)}
    db.execute(delete(Disagreement).where(Disagreement.source_id.in_(sources)))
    columns = ("source_id", "item_id", "label_ids", "suggestion_probability")
    insert_many(db, Disagreement, columns, [row for row in rows if row[0] in sources])
