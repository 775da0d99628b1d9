"""How a file compares with what was labelled. The worker's engine computes it, and a file's page shows it."""

from dataclasses import dataclass, field
from enum import StrEnum

ORDINARY_SHARE = 0.05  # of the items of a file that is like the others, so many count as unusual all the same
MIN_ITEMS = 20
NEWEST_FILES = 10  # older ones are not compared


class Likeness(StrEnum):
    LIKE = "like"
    UNLIKE = "unlike"
    LEARNT = "learnt"  # many of the labelled items are the file's own
    TOO_FEW = "too_few"  # it has too few new items, or there are too few to compare them with


@dataclass(frozen=True)
class Comparison:
    likeness: Likeness
    unusual_share: float = 0.0
    unusual_ids: list[int] = field(default_factory=list)  # of its most unusual items
