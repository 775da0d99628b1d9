"""An export's rows, as JSON Lines has them."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from sqlalchemy import Result, Select, func, select
from sqlalchemy.orm import Session

from askwell.db import count
from askwell.exports.choice import Rows, Selection
from askwell.exports.images import path_in_zip
from askwell.formats.columns import cell_of
from askwell.items.contents import feature_columns
from askwell.items.tables import Item, SourceRow, StoredPicture
from askwell.kinds import Kind
from askwell.labelling.tables import Answer, Query, Task
from askwell.models.tables import Prediction, Sweep
from askwell.strategies import BY_HAND

_BATCH_CELLS = 20_000


def _in_files(selection: Selection) -> Any:
    # With + 0, the database goes from an item to its rows, and not through all the rows of the files.
    return (SourceRow.item_id == Item.id) & (SourceRow.import_id + 0).in_(selection.files)


def count_rows(db: Session, selection: Selection) -> int:
    if selection.rows == Rows.ALL:
        return count(db, SourceRow, SourceRow.import_id.in_(selection.files))
    items = select(func.count()).select_from(Item).where(*selection.items)
    return db.scalar(items.outerjoin(SourceRow, _in_files(selection)) if selection.rows == Rows.SOURCE else items) or 0


class _Shaper:
    def __init__(self, db: Session, selection: Selection) -> None:
        self._db, self._kind = db, selection.project.kind
        self._features = feature_columns(db, selection.project)
        self._files = {run.id: run.upload.name for run in selection.files.values()}
        self._width = max((len(run.columns) for run in selection.files.values()), default=1)
        self.names = selection.project.label_names

    def fetch(self, joined: Select[Any], *more: Any) -> Result[Any]:
        columns = (Item.id, Item.text, Item.label_id, Item.origin, Item.use, Query.strategy, StoredPicture.suffix)
        rows = joined.with_only_columns(*columns, SourceRow.import_id, SourceRow.row, SourceRow.cells, *more)
        rows = rows.outerjoin(Query, (Query.item_id == Item.id) & ((Query.taken > 0) | (Query.strategy == BY_HAND)))
        rows = rows.outerjoin(StoredPicture, StoredPicture.item_id == Item.id)
        return self._db.connection().execute(
            rows, execution_options={"yield_per": _BATCH_CELLS // max(20, self._width)}
        )

    def source(self, found: Any) -> dict[str, Any]:
        return {"source_file": self._files.get(found[7]), "source_row": found[8], "source": found[9] or {}}

    def row(self, found: Any) -> dict[str, Any]:
        item_id, text, label_id, origin, use, strategy, suffix, _, _, cells = found[:10]
        label = self.names.get(label_id)
        row = {
            "item_id": item_id,
            "text": text or None,
            "label": label,
            "origin": origin,
            "use": use,
            "strategy": strategy,
        }
        if self._kind == Kind.TABLE:
            row["fields"] = {column: cell_of(cells or {}, column) for column in self._features}
        if self._kind == Kind.IMAGE:
            row["file_name"] = item_id and path_in_zip(item_id, label or "unlabelled", suffix)
        return row


def _labelled(shaper: _Shaper, selection: Selection) -> Iterator[dict[str, Any]]:
    items = select(Item).select_from(Item).outerjoin(SourceRow, _in_files(selection))
    in_order = items.where(*selection.items).order_by(Item.import_id.nulls_last(), Item.row, Item.id)
    for _, group in groupby(shaper.fetch(in_order), lambda found: found[0]):
        first, *others = sorted(group, key=lambda found: found[7:9])
        if selection.rows == Rows.SOURCE:
            yield from (shaper.row(found) | shaper.source(found) for found in (first, *others))
        else:
            yield shaper.row(first) | shaper.source(first) | {"duplicates": [*map(shaper.source, others)]}


def _all(db: Session, shaper: _Shaper, selection: Selection) -> Iterator[dict[str, Any]]:
    project = selection.project
    done = select(Sweep).where(Sweep.project_id == project.id, Sweep.imports.is_not(None))
    sweep = db.scalar(done.order_by(Sweep.id.desc()).limit(1))
    sweep_id = sweep.id if sweep and sweep.model and not sweep.model.retired else 0
    rejections = select(Query.item_id).join(Task).join(Answer).where(Task.project_id == project.id)
    rejected = set(db.scalars(rejections.where(Answer.label_id.is_(None))))
    rows = select(SourceRow).select_from(SourceRow).outerjoin(Item, Item.id == SourceRow.item_id)
    rows = rows.outerjoin(Prediction, (Prediction.sweep_id == sweep_id) & (Prediction.item_id == SourceRow.item_id))
    for import_id in selection.files:
        of_file = rows.where(SourceRow.import_id == import_id).order_by(SourceRow.row)
        for found in shaper.fetch(of_file, Prediction.label_id.label("guess"), Prediction.confidence):
            row, guess, confidence = shaper.row(found), found.guess, found.confidence
            guess = guess if guess and confidence >= selection.min_confidence else None
            if row["label"] is not None:
                row |= {"label_source": "human", "confidence": None, "rejected": False}
            else:
                row["label"] = shaper.names.get(guess or 0)
                source = "model" if guess else "none"
                row |= {"label_source": source, "confidence": confidence, "rejected": row["item_id"] in rejected}
            yield row | shaper.source(found)


def rows_of(db: Session, selection: Selection) -> Iterator[dict[str, Any]]:
    shaper = _Shaper(db, selection)
    return _all(db, shaper, selection) if selection.rows == Rows.ALL else _labelled(shaper, selection)
