"""Storing what the worker found out about labelled items."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from askwell.db import insert_many, writing
from askwell.items.tables import Decider, Item
from askwell.models.tables import Finding
from askwell.projects.label_sets import LabelSet, as_stored

_ROWS_A_TRANSACTION = 2000

# Joins an item to the finding that ranks it among the likely errors, until its label changes or a reviewer rules on it.
SUSPECTED = (
    (Finding.item_id == Item.id)
    & Finding.rank.is_not(None)
    & (Finding.label_ids == Item.label_ids)
    & (Item.decided_by != Decider.REVIEWER)
)


class NewFinding(NamedTuple):
    """The columns of a `Finding`."""

    item_id: int
    label_ids: LabelSet
    label_probability: float
    likeliest: list[int]
    suggested_ids: LabelSet | None
    rank: int | None
    sampling_probability: float | None


def _as_stored(found: NewFinding) -> tuple[object, ...]:
    item_id, label_ids, probability, likeliest, suggested_ids, *rest = found
    suggested = None if suggested_ids is None else as_stored(suggested_ids)
    return item_id, as_stored(label_ids), probability, json.dumps(likeliest), suggested, *rest


def replace_findings(db: Session, project_id: int, findings: Iterable[NewFinding]) -> None:
    """Writes in short transactions, so that no annotator waits for long."""
    columns = ("project_id", *NewFinding._fields)
    rows = {found.item_id: (project_id, *_as_stored(found)) for found in findings}
    item_ids = sorted({*db.scalars(select(Finding.item_id).where(Finding.project_id == project_id)), *rows})
    for start in range(0, len(item_ids), _ROWS_A_TRANSACTION):
        chunk = item_ids[start : start + _ROWS_A_TRANSACTION]
        with writing(db):
            db.connection().execute(delete(Finding).where(Finding.item_id.in_(chunk)))
            insert_many(db, Finding, columns, [rows[item_id] for item_id in chunk if item_id in rows])
