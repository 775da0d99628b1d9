"""Measures of agreement between people, for categories that have no order."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any


def krippendorff_alpha(units: Iterable[tuple[Mapping[Any, int], int]]) -> float | None:
    """Each unit is how often each value was given to an item, with how many items there are like it.

    Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011), C. None while it is not defined.
    """
    totals: Counter[Any] = Counter()
    disagreeing = 0.0
    for values, items in units:
        if (given := sum(values.values())) > 1:
            totals.update({value: count * items for value, count in values.items()})
            disagreeing += items * (given**2 - sum(count**2 for count in values.values())) / (given - 1)
    by_chance = totals.total() ** 2 - sum(count**2 for count in totals.values())
    return 1 - (totals.total() - 1) * disagreeing / by_chance if by_chance else None
