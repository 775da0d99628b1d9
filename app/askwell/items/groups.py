"""A project's items by the value of one of its files' columns. It reads every row, so only the worker calls it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.formats.cells import date_in, number_in, puts_day_first
from askwell.formats.columns import as_text, cell_of
from askwell.items.tables import SourceRow
from askwell.text import fold

_TIME = re.compile(r"[ tT]\d\d?:\d\d.*")  # left out, so that a date is in the month that it names, in any time zone
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def _month(date: str, day_first: bool) -> str:
    days = date_in(date, day_first)
    return date if days is None else f"{_EPOCH + timedelta(days=days):%Y-%m}"


def _order(group: str) -> tuple[bool, bool, float, str]:
    """Numbers by their value, then the rest by their spelling, and the empty cells last."""
    number = number_in(group)
    return not group, number is None, number or 0, fold(group)


def items_by_value(db: Session, import_ids: Sequence[int], column: str, *, limit: int) -> dict[str, list[int]] | None:
    """The items' ids by value, or for dates by month. None if that makes more than `limit` groups.

    An item that has rows in several groups is in each of them.
    """
    rows = select(SourceRow.item_id, SourceRow.cells).where(SourceRow.import_id.in_(import_ids))
    groups = defaultdict[str, list[int]](list)
    dates = defaultdict[str, list[int]](list)
    with db.connection().execute(rows, execution_options={"yield_per": 2000}) as found:
        for item_id, cells in found:
            if item_id is None:
                continue
            value = as_text(cell_of(cells, column))
            date = _TIME.sub("", value)
            (groups[value] if date_in(date) is None else dates[date]).append(item_id)
            if len(groups) > limit:
                return None
    day_first = any(map(puts_day_first, dates))
    for date, item_ids in dates.items():
        groups[_month(date, day_first)] += item_ids
    return {group: groups[group] for group in sorted(groups, key=_order)} if len(groups) <= limit else None
