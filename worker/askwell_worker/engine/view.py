"""What selectors and decoders see, and what they give."""

from collections.abc import Iterator, Set
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from askwell.parameters import Parameters
from askwell_worker.engine.arrays import Ids, Labels, Mask, Rows, Values, Vector, Vectors
from askwell_worker.engine.classifiers import Linear, PoolStats
from askwell_worker.engine.classifiers.linear import Offsets
from askwell_worker.engine.classifiers.per_label import fit_linear
from askwell_worker.engine.clusters import Clusters
from askwell_worker.engine.label_sets import YES, are_sets
from askwell_worker.engine.suggestions import Suggestions

PROMPT_ITEMS = 6


@dataclass(frozen=True)
class Step:
    """A query of a boundary walk."""

    walk: str
    vector: Vector  # of what was shown: the item if it is real, else the point
    label: int | None
    pending: bool = False
    row: int = -1  # of its item


@dataclass(frozen=True)
class View:
    vectors: Vectors  # of every embedded item
    corpus: Rows  # imported items, but never test items
    clusters: Clusters
    free: Mask  # by row: pool items that nobody has been or is being asked about
    labelled: Rows  # seeds first, and then in the order of their queries
    labels: Labels
    class_count: int  # also those with no example yet
    classifier: Linear | None  # uncalibrated, and None until two classes have an example
    used_pairs: Set[frozenset[int]]  # pairs of rows whose midpoint has been asked about
    asked: int  # how many queries have been put to someone
    rng: np.random.Generator
    parameters: Parameters = field(default_factory=Parameters)
    steps: tuple[Step, ...] = ()  # in this space, in order
    seed_count: int = 0  # how many of the labelled items, the first ones, were never asked about
    pending: Rows = field(default_factory=lambda: np.empty(0, np.int64))  # asked about, with no label yet or ever
    generated: Rows = field(default_factory=lambda: np.empty(0, np.int64))  # sentences that were labelled or rejected
    stats: PoolStats | None = None
    focus: int | None = None  # the class that matters most
    suggestions: Suggestions | None = None  # None unless a source covers some of the pool
    memo: dict[str, Any] = field(default_factory=dict)  # kept between views, to save work but never to change a result

    @property
    def unseen_share(self) -> float:
        """The share of the classes that have no example."""
        seen = (self.labels == YES).any(axis=0).sum() if are_sets(self.labels) else len(np.unique(self.labels))
        return 1 - int(seen) / self.class_count

    @property
    def classifier_or_zero_shot(self) -> Linear | None:
        """The classifier, or until two classes have an example, one that goes by their names."""
        if self.classifier or self.stats is None or self.stats.classes is None:
            return self.classifier
        return fit_linear(self.vectors[self.labelled], self.labels, self.stats.classes, self.stats).for_pool()

    def offsets(self, rows: Rows | slice = slice(None)) -> Offsets:
        """What these items' own suggestions add to the classifier's scores."""
        if not (self.suggestions and self.classifier and self.suggestions.are_trusted):
            return 0
        return self.suggestions.offsets_of(np.arange(len(self.vectors))[rows] if isinstance(rows, slice) else rows)

    def free_items_by(self, scores: Values) -> "Points":
        """The free items as points, the lowest score first. This is for selectors that scan the pool."""
        free = np.flatnonzero(self.free)
        return (Point(self.vectors[row], (int(row),)) for row in free[scores[free].argsort(kind="stable")])


class LatentSpace(Protocol):
    @property
    def conditions(self) -> Vectors: ...

    def draw(self, count: int, rng: np.random.Generator, conditions: Vectors | None = None) -> Vectors: ...


@dataclass(frozen=True)
class LatentView:
    """What a selector sees in the latent space of a trained generator."""

    generator: LatentSpace
    codes: Vectors  # of the labelled items that no walk asked about
    labels: Labels
    rng: np.random.Generator
    parameters: Parameters
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True)
class Point:
    vector: Vector
    basis: tuple[int, ...] = ()  # the rows behind it
    walk: str | None = None
    between: tuple[int, ...] = ()  # the classes whose centroids are behind it
    row: int | None = None  # of the nearest free item, if the selector has found it
    label: int | None = None  # the class that a sentence written for it should have

    def provenance(self, item_ids: Ids) -> dict[str, Any]:
        """What a query records of its point, as the columns of its table. `item_ids` are by row."""
        return {
            "point": self.vector.astype("<f4").tobytes(),
            "basis": item_ids[list(self.basis)].tolist(),
            "walk": self.walk,
            "between": [*self.between],
        }


Points = Iterator[Point]  # what a selector gives, best first


@dataclass(frozen=True)
class Pick:
    row: int
    point: Point
    selector: str
