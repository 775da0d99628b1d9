"""Shares and their differences, with 90% intervals, as the model's accuracy has."""

from dataclasses import dataclass
from math import hypot, sqrt
from statistics import NormalDist

Z = NormalDist().inv_cdf(0.95)


@dataclass(frozen=True)
class Interval:
    """An estimate with its 90% interval."""

    value: float
    low: float
    high: float


@dataclass
class WeightedCount:
    """Items that may have had different chances of being drawn."""

    items: int = 0
    weight: float = 0.0
    squared_weight: float = 0.0

    def add(self, items: int, weight_each: float) -> None:
        self.items += items
        self.weight += items * weight_each
        self.squared_weight += items * weight_each**2

    @property
    def effective_size(self) -> float:
        """The size of an unweighted sample that is as precise (Kish)."""
        return self.weight**2 / self.squared_weight


def wilson(share: float, size: float) -> Interval:
    middle = share + Z**2 / (2 * size)
    half = Z * sqrt(max(0, share * (1 - share)) / size + Z**2 / (4 * size**2))
    scale = 1 + Z**2 / size
    return Interval(share, max(0, (middle - half) / scale), min(1, (middle + half) / scale))


def share_of(part: WeightedCount, whole: WeightedCount) -> Interval | None:
    return wilson(part.weight / whole.weight, whole.effective_size) if whole.items else None


def independent_difference(one: Interval, other: Interval) -> Interval:
    """`one` less `other`, from their Wilson intervals (Newcombe's hybrid score interval)."""
    value = one.value - other.value
    below = hypot(one.value - one.low, other.high - other.value)
    above = hypot(one.high - one.value, other.value - other.low)
    return Interval(value, value - below, value + above)


def paired_difference(gained: float, lost: float, size: float) -> Interval:
    """The change in accuracy on the same items, from the shares of them that became right and became wrong.

    Bonett and Price's adjusted Wald interval adds one item of each kind, so it does not shrink to a point.
    """
    up, down = ((share * size + 1) / (size + 2) for share in (gained, lost))
    half = Z * sqrt((up + down - (up - down) ** 2) / (size + 2))
    return Interval(gained - lost, max(-1, up - down - half), min(1, up - down + half))
