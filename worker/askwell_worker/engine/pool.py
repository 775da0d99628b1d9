"""A project's items by id, and where they are among the rows of a space's vectors."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from askwell.strategies import SMALL_POOL
from askwell_worker.engine.arrays import Ids, Labels, Mask, Rows, Values, Vector, Vectors
from askwell_worker.engine.classifiers.class_shares import ClassShares
from askwell_worker.engine.classifiers.pool_stats import REFERENCE_SIZE, PoolStats
from askwell_worker.engine.clusters import Clusters
from askwell_worker.engine.spaces import words


@dataclass(frozen=True, eq=False)
class Examples:
    """Labelled items."""

    ids: Ids
    labels: Labels  # a class for each, or where an item has several, marks as in label_sets.py

    def without(self, item_ids: ArrayLike) -> "Examples":
        others = ~np.isin(self.ids, item_ids)
        return Examples(self.ids[others], self.labels[others])

    def by_id(self) -> dict[int, int]:
        return dict(zip(self.ids.tolist(), self.labels.tolist(), strict=True))


class IdTable:
    """Finds ids in an array of them."""

    def __init__(self, ids: Ids) -> None:
        """Holds position + 1 by id, with a 0 at each end. Other projects' ids are never touched, so are free."""
        self._before = int(ids.min()) - 1 if len(ids) else 0
        self._table = np.zeros(ids.max(initial=self._before) - self._before + 2, np.int32)
        self._table[ids - self._before] = np.arange(1, len(ids) + 1)

    def find(self, item_ids: ArrayLike) -> Rows:
        """Each item's position, or -1."""
        return self._table.take(np.asarray(item_ids, dtype=np.int64) - self._before, mode="clip").astype(np.int64) - 1


class Stratum(NamedTuple):
    """Pool items that all had the same chance of coming into the random sample."""

    items: Ids  # in their shuffled order
    drawn: int  # how many of them, the first ones, are in the sample

    @property
    def sample(self) -> Ids:
        return self.items[: self.drawn]

    @property
    def sampling_probability(self) -> float:
        return self.drawn / len(self.items)


@dataclass(frozen=True, eq=False)
class ItemIds:
    """The ids of a project's imported items, in their shuffled order."""

    pool: Ids
    seed: Ids
    test: Ids
    generated: Ids  # those of them that were generated in an earlier project, and came in with its export
    files: Ids | None = None  # the import of each pool item. None if there is only one

    @cached_property
    def corpus(self) -> Ids:
        return np.concatenate([self.seed, self.pool])

    @cached_property
    def pool_and_seed(self) -> Ids:
        return np.concatenate([self.pool, self.seed])

    @cached_property
    def _positions(self) -> IdTable:
        return IdTable(self.pool_and_seed)

    def positions_of(self, item_ids: ArrayLike) -> Rows:
        """Each item's position in `pool_and_seed`, or -1."""
        return self._positions.find(item_ids)

    @cached_property
    def by_file(self) -> list[Rows]:
        """The positions in `pool` of each file's items, the oldest file first."""
        if self.files is None or not len(self.pool):
            return [np.arange(len(self.pool))] if len(self.pool) else []
        order = self.files.argsort(kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.files[order])) + 1)

    def strata(self, asked: ArrayLike) -> list[Stratum]:
        """A stratum's sample is its items before the first that nobody has been asked about.

        A new file is a stratum of its own, so the files before it keep their sample. Draws go by the shuffled order
        of the whole pool, so they catch it up, and it then joins those files.
        """
        was_asked = np.isin(self.pool, asked)
        members: list[list[Rows]] = []
        drawn: list[int] = []
        last_drawn = end = 0  # of the newest stratum, as positions in the pool. Its sample stops before `end`
        for positions in self.by_file:
            unasked = positions[~was_asked[positions]]
            own_end = int(unasked[0]) if len(unasked) else len(self.pool)
            if not members or own_end < last_drawn:
                members.append([])
                drawn.append(0)
                last_drawn = 0
                end = own_end
            end = min(end, own_end)
            sample = positions[positions < end]
            last_drawn = int(sample.max(initial=last_drawn))
            members[-1].append(positions)
            drawn[-1] += len(sample)
        items = (self.pool[np.sort(np.concatenate(files), kind="stable")] for files in members)
        return [*map(Stratum, items, drawn)]

    def random_sample(self, asked: ArrayLike) -> Ids:
        """The samples of all strata. An estimate for the whole pool must weight them: see `strata`."""
        return np.concatenate([self.pool[:0], *(stratum.sample for stratum in self.strata(asked))])


@dataclass(frozen=True, eq=False)
class Embeddings:
    """The vectors of the items that are embedded so far, with their clusters."""

    ids: Ids  # the item of each row
    vectors: Vectors
    centres: Vectors | None = None
    clustered_on: int = 0  # how many items the centres were found for
    cluster: Rows = field(default_factory=lambda: np.empty(0, np.int64))  # by row
    distance: Values = field(default_factory=lambda: np.empty(0, np.float32))  # by row, from its cluster's centre
    memo: dict[str, Any] = field(default_factory=dict)  # saves work for as long as rows keep their place

    @cached_property
    def _rows(self) -> IdTable:
        return IdTable(self.ids)

    def rows_of(self, item_ids: ArrayLike) -> Rows:
        """Each item's row, or -1 if it has no vector."""
        return self._rows.find(item_ids)

    def known_rows(self, item_ids: ArrayLike) -> Rows:
        rows = self.rows_of(item_ids)
        return rows[rows >= 0]

    def rows_and_labels(self, examples: Examples) -> tuple[Rows, Labels]:
        """The examples that have a vector."""
        rows = self.rows_of(examples.ids)
        return rows[rows >= 0], examples.labels[rows >= 0]


@dataclass(frozen=True)
class Pool:
    """The imported items as rows. Each property takes a pass over the pool, so a `Pool` is worth keeping."""

    item_ids: ItemIds
    embeddings: Embeddings

    @cached_property
    def corpus(self) -> Rows:
        return self.embeddings.known_rows(self.item_ids.corpus)

    @cached_property
    def reference(self) -> Rows:
        """Random pool items, filled up with seeds. They are embedded first, so they soon stay the same."""
        first = np.concatenate([self.item_ids.pool[:REFERENCE_SIZE], self.item_ids.seed[:REFERENCE_SIZE]])
        return self.embeddings.known_rows(first)[:REFERENCE_SIZE]

    def rows_for_stats(self, generated: ArrayLike = ()) -> Rows:
        """The reference. A small pool says little of the space, so these labelled generated items fill it up."""
        added = self.embeddings.known_rows(generated)[: max(0, SMALL_POOL - len(self.item_ids.corpus))]
        return np.concatenate([self.reference, added])

    def stats(
        self,
        label_vectors: dict[int, Vector],
        class_shares: ClassShares,
        *,
        with_words: bool = False,
        generated: ArrayLike = (),
    ) -> PoolStats:
        reference = self.embeddings.vectors[self.rows_for_stats(generated)]
        return PoolStats.of(reference, label_vectors, class_shares, words.WIDTH if with_words else 0)

    @cached_property
    def imported_count(self) -> int:
        return len(self.corpus) + len(self.embeddings.known_rows(self.item_ids.test))

    @property
    def is_clustered(self) -> bool:
        return self.embeddings.centres is not None and len(self.corpus) > 0

    @cached_property
    def clusters(self) -> Clusters:
        found = self.embeddings
        assert found.centres is not None
        return Clusters.of(found.centres, found.known_rows(self.item_ids.pool), found.cluster, found.distance)

    @cached_property
    def in_pool(self) -> Mask:
        mask = np.zeros(len(self.embeddings.ids), bool)
        mask[self.clusters.members] = True
        return mask
