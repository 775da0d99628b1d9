"""The clustered pool, and the compact pool of items nearest to its centres (Hu et al., section II-A)."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin_min

from askwell_worker.engine.arrays import Mask, Rows, Values, Vector, Vectors, distances

ITEMS_A_CLUSTER = 10  # the paper's K = N / 10
MAX_CLUSTERS = 1000
MAX_SAMPLE = 20 * MAX_CLUSTERS


def find_centres(vectors: Vectors, corpus: Rows, rng: np.random.Generator) -> Vectors:
    sample = rng.permutation(corpus)[:MAX_SAMPLE]
    count = min(MAX_CLUSTERS, max(1, len(corpus) // ITEMS_A_CLUSTER))
    means = MiniBatchKMeans(count, init="random", n_init=1, max_iter=20, random_state=int(rng.integers(2**31)))
    centres: Vectors = means.fit(vectors[sample]).cluster_centers_
    return centres


def assign(vectors: Vectors, centres: Vectors) -> tuple[Rows, Values]:
    """Each vector's cluster, and its distance from that centre."""
    cluster, distance = pairwise_distances_argmin_min(vectors, centres)
    return cluster, distance


@dataclass(frozen=True)
class Clusters:
    centres: Vectors  # (k, d)
    members: Rows  # the pool's rows, by cluster and then nearest first
    starts: Rows  # (k + 1,) into members

    @classmethod
    def of(cls, centres: Vectors, pool: Rows, cluster: Rows, distance: Values) -> "Clusters":
        order = np.lexsort((distance[pool], cluster[pool]))
        return cls(centres, pool[order], np.searchsorted(cluster[pool][order], np.arange(len(centres) + 1)))

    @property
    def sizes(self) -> Rows:
        return np.diff(self.starts)

    def compact(self, free: Mask) -> Rows:
        """Each cluster's nearest item, while any of those is free; then each one's second nearest, and so on."""
        for depth in range(self.sizes.max()):
            rows = self.members[self.starts[:-1][self.sizes > depth] + depth]
            if free[rows].any():
                return rows[free[rows]]
        return self.members[:0]

    def around(self, point: Vector, free: Mask, at_least: int) -> Rows:
        """The free items of the nearest clusters."""
        found, total = [], 0
        for cluster in np.argsort(distances(self.centres, point)):
            rows = self.members[self.starts[cluster] : self.starts[cluster + 1]]
            found.append(rows[free[rows]])
            total += len(found[-1])
            if total >= at_least:
                break
        return np.concatenate(found)
