"""What selectors and decoders see, and what they give."""

from dataclasses import dataclass

import numpy as np

from askwell_worker.engine.arrays import Labels, Mask, Rows, Vector, Vectors
from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.clusters import Clusters


@dataclass(frozen=True)
class View:
    vectors: Vectors  # of every embedded item
    corpus: Rows  # imported items, but never test items
    clusters: Clusters
    free: Mask  # by row: pool items that nobody has been or is being asked about
    labelled: Rows  # in the order in which they were asked
    labels: Labels
    class_count: int  # also those with no example yet
    classifier: Linear | None  # None until two classes have an example
    used_pairs: frozenset[frozenset[int]]  # pairs of rows whose midpoint has been asked about
    asked: int  # how many queries have been put to someone
    rng: np.random.Generator


@dataclass(frozen=True)
class Point:
    vector: Vector
    basis: tuple[int, ...] = ()  # the rows behind it


@dataclass(frozen=True)
class Pick:
    row: int
    point: Point
    selector: str
