"""Finding the items that match a filter, a page at a time.

SQLite has no statistics to plan with, so the way is chosen here. Common matches fill a page from the first stretch
of items. Where they do not, the search starts from the rule that has the fewest items.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Select, case, func, literal, select, tuple_
from sqlalchemy.orm import Session, aliased

from askwell.errors import NotFound
from askwell.items.tables import Item, published
from askwell.jobs.kinds import SimilarParams
from askwell.jobs.waiting import ask_worker
from askwell.models.predictions import published_id
from askwell.models.tables import Finding, Prediction
from askwell.paging import Paging
from askwell.projects.labels import label_named
from askwell.projects.tables import Project
from askwell.review.filters import ItemFilter, Rule, Show, rules_for

FIRST_STRETCH = 5000  # items
FEW = 50_000  # items. Starting from more than these is slower than reading a table through

# A cursor is one number. In the order of confidence, which is stored to four places, it holds that and an item's id.
_CONFIDENCE_STEPS, _IDS = 10_000, 10**14


class ItemSearch(ItemFilter, Paging):
    pass


@dataclass(frozen=True)
class _Order:
    rows: Select[Any]  # the ids of items, with whatever the keys come from
    keys: tuple[Any, ...]
    indexed: Select[*tuple[Any, ...]] | None = None  # the keys alone, if an index has them in order
    rows_by_index: Select[Any] | None = None  # in place of `rows`, where going through that index needs another join
    descending: bool = False

    def sorted(self, rows: Select[Any], *, by_index: bool) -> Select[Any]:
        """With + 0, the database sorts what it has found, and does not go through the index."""
        keys = self.keys if by_index else [key + 0 for key in self.keys]
        return rows.order_by(*(key.desc() if self.descending else key for key in keys))

    def after(self, values: Sequence[float]) -> ColumnElement[bool]:
        keys, given = tuple_(*self.keys), tuple_(*map(literal, values))
        return keys < given if self.descending else keys > given

    def values_in(self, cursor: int) -> Sequence[float]:
        return [cursor] if len(self.keys) == 1 else [cursor // _IDS / _CONFIDENCE_STEPS, cursor % _IDS]

    def cursor_of(self, values: Sequence[float]) -> str:
        return str(values[0] if len(self.keys) == 1 else round(values[0] * _CONFIDENCE_STEPS) * _IDS + values[1])


def get_item(db: Session, project: Project, item_id: int) -> Item:
    if item := db.scalar(select(Item).where(Item.id == item_id, Item.project_id == project.id, published())):
        return item
    raise NotFound("item")


def _nearest(db: Session, project: Project, wanted: ItemFilter) -> list[int]:
    label = label_named(project, wanted.like_label) if wanted.like_label else None
    params = SimilarParams(
        item_id=get_item(db, project, wanted.like).id if wanted.like else None,
        label_id=label.id if label else None,
        asked=wanted.show not in (None, Show.UNLABELLED) or bool(wanted.label or wanted.annotator or wanted.unknown),
        unknown=not wanted.like and wanted.unknown is not None and label is label_named(project, wanted.unknown),
    )
    found: list[int] = ask_worker(db, project_id=project.id, params=params)["item_ids"]
    return found


def _order_of(project: Project, wanted: ItemFilter, nearest: list[int] | None) -> _Order:
    items = select(Item.id).select_from(Item)
    if wanted.sort:
        own = aliased(Prediction)
        in_batch = own.sweep_id == published_id(project.id)
        keys = (own.confidence, own.item_id)
        # The side with + 0 is the one that SQLite reads first.
        from_items = items.join(own, own.item_id == Item.id + 0).where(in_batch)
        from_index = items.join(own, own.item_id + 0 == Item.id).where(in_batch)
        return _Order(from_items, keys, select(*keys).where(in_batch), from_index, wanted.sort == "-confidence")
    if nearest:
        return _Order(items, (case({item_id: place for place, item_id in enumerate(nearest, 1)}, value=Item.id),))
    if wanted.show == Show.SUSPECT:
        finding = aliased(Finding)
        return _Order(items.join(finding, finding.item_id == Item.id), (finding.rank,))
    return _Order(items, (Item.id,), items.where(Item.project_id + 0 == project.id))


def _start_from(db: Session, project: Project, rules: Sequence[Rule]) -> Select[Any] | None:
    """The ids from which the database finds the matches soonest. None if that is by reading all items."""
    if project.item_count <= FIRST_STRETCH:
        return select(Item.id).where(Item.project_id == project.id).correlate(None)
    indexed = [rule.ids for rule in rules if rule.ids is not None and not rule.scans]
    scanned = [rule.ids for rule in rules if rule.scans]
    if len(indexed) + len(scanned) > 1:
        sizes = [db.scalar(select(func.count()).select_from(ids.limit(FEW).subquery())) or 0 for ids in indexed]
        if min(sizes, default=FEW) < FEW:
            return indexed[sizes.index(min(sizes))]
    return next(iter(scanned + indexed), None)


class Matches:
    """The items that match a filter and any further rules, in the filter's order. `like` asks the worker."""

    def __init__(self, db: Session, project: Project, wanted: ItemFilter, *more: Rule) -> None:
        self._db, self._project = db, project
        self._rules = [*rules_for(db, project, wanted), *more]
        nearest = _nearest(db, project, wanted) if wanted.like or wanted.like_label else None
        if nearest is not None:
            self._rules.append(among(nearest))
        self._order = _order_of(project, wanted, nearest)
        self._conditions = [rule.holds for rule in self._rules]

    def all_ids(self) -> Select[Any]:
        """In no order."""
        start = _start_from(self._db, self._project, self._rules)
        rows = self._order.rows.where(*self._conditions)
        return (rows if start is None else rows.where(Item.id.in_(start))).correlate(None)

    def count(self) -> int:
        return self._db.scalar(self.all_ids().with_only_columns(func.count())) or 0

    def _first(self, count: int, *after: ColumnElement[bool]) -> Sequence[Any]:
        """Rows of an id and the order's keys."""
        order, db = self._order, self._db

        def first_of(rows: Select[Any], *, by_index: bool) -> Sequence[Any]:
            keys = (key.label(f"key_{at}") for at, key in enumerate(order.keys))
            return db.execute(order.sorted(rows.add_columns(*keys).where(*after), by_index=by_index).limit(count)).all()

        if order.indexed is not None and self._project.item_count > FIRST_STRETCH:
            stretch = order.sorted(order.indexed.where(*after), by_index=True)
            end = db.execute(stretch.offset(FIRST_STRETCH).limit(1)).first()
            rows = (order.rows if order.rows_by_index is None else order.rows_by_index).where(*self._conditions)
            found = first_of(rows.where(~order.after(end)) if end else rows, by_index=True)
            if len(found) == count or end is None:
                return found
        # The ids that the search starts from come in rising order, so that order needs no sorting.
        return first_of(self.all_ids(), by_index=order.keys[0] is Item.id)

    def first_ids(self, count: int) -> list[int]:
        return [row.id for row in self._first(count)]

    def page(self, window: Paging) -> tuple[list[Item], str | None]:
        """The items, and the cursor of the next page."""
        after = [self._order.after(self._order.values_in(window.cursor))] if window.cursor else []
        found = self._first(window.limit + 1, *after)
        following = self._order.cursor_of(found[-2][1:]) if len(found) > window.limit else None
        return items_by_id(self._db, [row.id for row in found[: window.limit]]), following


def among(item_ids: Sequence[int]) -> Rule:
    return Rule(Item.id.in_(item_ids), select(Item.id).where(Item.id.in_(item_ids)).correlate(None))


def items_by_id(db: Session, item_ids: Sequence[int]) -> list[Item]:
    found = {item.id: item for item in db.scalars(select(Item).where(Item.id.in_(item_ids)))}
    return [found[item_id] for item_id in item_ids if item_id in found]


def find_items(db: Session, project: Project, search: ItemSearch) -> tuple[list[Item], str | None]:
    return Matches(db, project, search).page(search)
