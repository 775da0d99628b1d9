"""Which items go to the endpoint, in what order, and with which examples."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.endpoint import calls
from askwell.endpoint.prompts import Prompt
from askwell.endpoint.tables import Run
from askwell.items.tables import Item, Use
from askwell.labelling.examples import labelled_sets
from askwell.labelling.suggesting import CHECK
from askwell.labelling.tables import Query
from askwell.projects.label_sets import LabelSet
from askwell_worker.engine.arrays import Ids, Rows, nearest
from askwell_worker.engine.pool import Embeddings
from askwell_worker.snapshot import Snapshot, read_asked_ids

NEXT_DRAWS = 200  # the random sample is expected to grow by so many, or by a quarter of a smaller pool


def _ids(values: object) -> Ids:
    return np.array(values, np.int64)


def _without(ids: Ids, others: Ids) -> Ids:
    return ids[~np.isin(ids, others)]


def _first_of_each(*parts: Ids) -> Ids:
    ids = np.concatenate(parts)
    return ids[np.sort(np.unique(ids, return_index=True)[1])]


def _measuring_ids(db: Session, snapshot: Snapshot) -> Ids:
    """The items that measure the machine or a person, or soon will. Their labels must not shape the prompt."""
    project_id, item_ids = snapshot.project.id, snapshot.item_ids
    asked = read_asked_ids(db, project_id)
    next_drawn = _without(item_ids.pool, asked)[: min(NEXT_DRAWS, len(item_ids.pool) // 4)]
    sample_soon = item_ids.random_sample(np.concatenate([asked, next_drawn]))
    gold = db.scalars(select(Item.id).where(Item.project_id == project_id, Item.gold.is_not(None))).all()
    checks = db.scalars(select(Query.item_id).where(Query.project_id == project_id, Query.selector == CHECK)).all()
    return np.concatenate([sample_soon, item_ids.test, _ids(gold), _ids(checks)])


def items_for(db: Session, snapshot: Snapshot, run: Run) -> list[int]:
    """A run starts with the items on which sources are compared. A trial avoids them: it is for tuning the prompt."""
    project_id, item_ids = snapshot.project.id, snapshot.item_ids
    labelled = _ids([item_id for item_id, _, _ in labelled_sets(db, project_id, Use.POOL, Use.SEED)])
    labelled = item_ids.corpus[np.isin(item_ids.corpus, labelled)]
    if run.is_trial:
        ids = _first_of_each(labelled, item_ids.corpus)
        last = _measuring_ids(db, snapshot)
    else:
        sample = item_ids.random_sample(read_asked_ids(db, project_id))
        ids = _first_of_each(sample, item_ids.test, labelled, item_ids.corpus)
        ids = _without(ids, _ids(calls.already_suggested(db, run)))
        last = _ids(calls.failed_before(db, run))
    return [*map(int, ids[np.isin(ids, last).argsort(kind="stable")][: run.limit])]


@dataclass(frozen=True)
class ExampleBank:
    """The labelled items that a prompt may show."""

    labels: dict[int, LabelSet]  # by item
    embeddings: Embeddings

    @cached_property
    def _rows(self) -> Rows:
        return self.embeddings.known_rows([*self.labels])

    @cached_property
    def _labels_in_turn(self) -> list[int]:
        by_labels = defaultdict(list)
        for item_id, label_ids in self.labels.items():
            by_labels[label_ids].append(item_id)
        return [*filter(None, chain.from_iterable(zip_longest(*by_labels.values())))]

    def for_item(self, item_id: int, count: int) -> list[int]:
        """The nearest, with the very nearest last. Where vectors are lacking, an item of each label in turn."""
        embeddings, near = self.embeddings, list[int]()
        for row in embeddings.known_rows([item_id]):
            near = embeddings.ids[nearest(embeddings.vectors, self._rows, embeddings.vectors[row], count + 1)].tolist()
        candidates = dict.fromkeys([*near, *self._labels_in_turn[: count + 1]])
        return [other for other in candidates if other != item_id][:count][::-1]


def read_example_labels(db: Session, snapshot: Snapshot, prompt: Prompt) -> dict[int, LabelSet]:
    """An example must be a reply that the prompt allows, and complete: no label is unknown for it."""
    measuring, known = set(_measuring_ids(db, snapshot).tolist()), set(prompt.label_ids.values())
    return {
        item_id: label_ids
        for item_id, label_ids, unknown_after in labelled_sets(db, snapshot.project.id, Use.POOL, Use.SEED)
        if item_id not in measuring and label_ids <= known
        if (unknown_after is None if prompt.multiple else len(label_ids) == 1)
    }
