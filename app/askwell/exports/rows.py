"""An export's rows, as JSON Lines has them."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, groupby
from operator import attrgetter
from typing import Any

from sqlalchemy import ColumnElement, Label, Result, Select, Text, cast, func, select
from sqlalchemy.orm import Session, aliased

from askwell.db import count
from askwell.exports.choice import Rows, Selection
from askwell.exports.images import path_in_zip
from askwell.formats.columns import cell_of
from askwell.items.contents import feature_columns
from askwell.items.tables import Decider, Item, SourceRow, Status, StoredPicture
from askwell.kinds import Kind
from askwell.labelling.tables import Query
from askwell.models.batch_predict import labels_rejected_items
from askwell.models.predictions import published_batch
from askwell.models.tables import Prediction
from askwell.projects.label_sets import LabelSet
from askwell.strategies import BY_HAND
from askwell.suggestions.store import label_reader
from askwell.suggestions.tables import Suggestion
from askwell.suggestions.views import suggestion_out

_BATCH_CELLS = 20_000
_BATCH_CHARACTERS = 4_000_000


def _in_files(selection: Selection) -> Any:
    # With + 0, the database goes from an item to its rows, and not through all the rows of the files.
    return (SourceRow.item_id == Item.id) & (SourceRow.import_id + 0).in_(selection.files)


def count_rows(db: Session, selection: Selection) -> int:
    if selection.rows == Rows.ALL:
        chosen = [Item.id == SourceRow.item_id, *selection.only] if selection.only else []
        return count(db, SourceRow, SourceRow.import_id.in_(selection.files), *chosen)
    items = select(func.count()).select_from(Item).where(*selection.items)
    return db.scalar(items.outerjoin(SourceRow, _in_files(selection)) if selection.rows == Rows.SOURCE else items) or 0


def _suggestion_columns(source_id: int) -> list[Label[Any]]:
    """As subqueries, since SQLite joins no more than 64 tables."""
    own = aliased(Suggestion)
    of_item = (own.source_id == source_id, own.item_id == Item.id)
    return [
        select(own.label_ids).where(*of_item).correlate(Item).label(f"suggested_{source_id}"),
        select(own.confidence).where(*of_item).correlate(Item).label(f"confidence_{source_id}"),
    ]


class _RowShaper:
    """Reads an item with one of its source rows, and gives the fields that an export has for them."""

    def __init__(self, db: Session, selection: Selection) -> None:
        self._db = db
        self._kind = selection.project.kind
        self._features = feature_columns(db, selection.project)
        self._files = {run.id: run.upload.name for run in selection.files.values()}
        self._width = max((len(run.columns) for run in selection.files.values()), default=1)
        self._project = selection.project
        self._sources = selection.sources
        self.labels = lru_cache(maxsize=4096)(self._labels)
        self.in_use = label_reader(selection.project)

    def _labels(self, label_ids: LabelSet | None, newest_id: int | None = None) -> dict[str, Any]:
        """A row's fields for these labels. Labels with an id above `newest_id` are unknown, unless they are in it."""
        project = self._project
        fields: dict[str, Any] = {"label": project.label_name(label_ids), "labels": project.names_of(label_ids)}
        if project.multiple:
            later = frozenset(label.id for label in project.labels if newest_id is not None and label.id > newest_id)
            fields["unknown_labels"] = None if label_ids is None else project.names_of(later - label_ids)
        return fields

    def fetch(self, joined: Select[Any], *more: Any) -> Result[Any]:
        of_item = (Item.id, Item.text, Item.status, Item.decided_by, Item.origin, Item.use)
        of_labels = (Item.label_ids, Item.newest_label_id)
        of_row = (SourceRow.import_id, SourceRow.row, SourceRow.cells)
        more += tuple(column for source in self._sources or () for column in _suggestion_columns(source.id))
        rows = joined.with_only_columns(*of_item, *of_labels, *of_row, Query.strategy, StoredPicture.suffix, *more)
        rows = rows.outerjoin(Query, (Query.item_id == Item.id) & ((Query.taken > 0) | (Query.strategy == BY_HAND)))
        rows = rows.outerjoin(StoredPicture, StoredPicture.item_id == Item.id)
        lengths = joined.with_only_columns(func.max(func.length(cast(SourceRow.cells, Text)))).order_by(None)
        longest = self._db.scalar(lengths) or 1
        batch = min(_BATCH_CELLS // max(20, self._width), 1 + _BATCH_CHARACTERS // longest)
        return self._db.connection().execute(rows, execution_options={"yield_per": batch})

    def source(self, found: Any) -> dict[str, Any]:
        return {"source_file": self._files.get(found.import_id), "source_row": found.row, "source": found.cells or {}}

    def _suggestions(self, found: Any) -> Iterator[dict[str, Any]]:
        for source in self._sources or ():
            stored, confidence = (getattr(found, f"{name}_{source.id}") for name in ("suggested", "confidence"))
            if (label_ids := self.in_use(stored)) is not None:
                yield suggestion_out(self._project, source.name, label_ids, confidence)

    def item(self, found: Any) -> dict[str, Any]:
        row = {
            "item_id": found.id,
            "text": found.text or None,
            **self.labels(found.label_ids, found.newest_label_id),
            "status": found.status or Status.UNLABELLED,  # a row that could not be read has no item
            "decided_by": found.decided_by,
            "origin": found.origin,
            "use": found.use,
            "strategy": found.strategy,
        }
        if self._sources is not None:
            row["suggestions"] = [*self._suggestions(found)]
        if self._kind == Kind.TABLE:
            row["fields"] = {column: cell_of(found.cells or {}, column) for column in self._features}
        if self._kind == Kind.IMAGE:
            folder = "images" if self._project.multiple else row["label"] or "unlabelled"
            row["file_name"] = found.id and path_in_zip(found.id, folder, found.suffix)
        return row


def _labelled(shaper: _RowShaper, selection: Selection) -> Iterator[dict[str, Any]]:
    items = select(Item).select_from(Item).outerjoin(SourceRow, _in_files(selection))
    by_item = items.where(*selection.items).order_by(Item.import_id.nulls_last(), Item.row, Item.id)
    in_order = by_item.order_by(SourceRow.import_id, SourceRow.row)
    if selection.rows == Rows.SOURCE:
        yield from (shaper.item(found) | shaper.source(found) for found in shaper.fetch(in_order))
        return
    for _, group in groupby(shaper.fetch(in_order), attrgetter("id")):
        yield _with_duplicates(shaper, group)


def _with_duplicates(shaper: _RowShaper, group: Iterator[Any]) -> dict[str, Any]:
    """An item can have millions of duplicates, so they come as an iterator, to be read before the next row."""
    first = next(group)
    second = next(group, None)
    duplicates = map(shaper.source, chain([second], group)) if second else []
    return shaper.item(first) | shaper.source(first) | {"duplicates": duplicates}


def _label_source(found: Any, shaper: _RowShaper, selection: Selection) -> dict[str, Any]:
    """The fields that only rows=all has, and a machine's labels where an item is not labelled."""
    if found.status == Status.LABELLED:
        return {"label_source": "human", "confidence": None, "rejected": False}
    fields = {"label_source": "none", "confidence": found.confidence, "rejected": found.status == Status.REJECTED}
    label_ids, decider = found.guessed, Decider.MODEL
    if selection.fill_from:
        label_ids, decider = shaper.in_use(label_ids), Decider.SUGGESTION
    stays_rejected = fields["rejected"] and not labels_rejected_items(selection.project)
    if label_ids is not None and (found.confidence or 0) >= selection.min_confidence and not stays_rejected:
        fields |= shaper.labels(label_ids) | {"label_source": "model", "decided_by": decider}
    return fields


def _guesses(db: Session, selection: Selection) -> tuple[type[Prediction | Suggestion], ColumnElement[bool]]:
    """The table that labels the rest, and which of its rows do."""
    if selection.fill_from:
        return Suggestion, Suggestion.source_id == selection.fill_from.id
    batch = published_batch(db, selection.project.id)
    return Prediction, Prediction.sweep_id == (batch.id if batch else 0)


def _all(db: Session, shaper: _RowShaper, selection: Selection) -> Iterator[dict[str, Any]]:
    guess, chosen = _guesses(db, selection)
    rows = select(SourceRow).select_from(SourceRow).outerjoin(Item, Item.id == SourceRow.item_id)
    rows = rows.outerjoin(guess, chosen & (guess.item_id == SourceRow.item_id))
    for import_id in selection.files:
        of_file = rows.where(SourceRow.import_id == import_id, *selection.only).order_by(SourceRow.row)
        for found in shaper.fetch(of_file, guess.label_ids.label("guessed"), guess.confidence):
            yield shaper.item(found) | _label_source(found, shaper, selection) | shaper.source(found)


def rows_of(db: Session, selection: Selection) -> Iterator[dict[str, Any]]:
    shaper = _RowShaper(db, selection)
    return _all(db, shaper, selection) if selection.rows == Rows.ALL else _labelled(shaper, selection)
