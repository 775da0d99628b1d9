"""Where a project's imported items are among a space's rows. It takes a pass over the pool, so it is kept."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from askwell_worker.engine.arrays import Mask, Rows
from askwell_worker.engine.classifiers.prior import SAMPLE
from askwell_worker.engine.clusters import Clusters
from askwell_worker.jobs.store import Embedded
from askwell_worker.jobs.workshop import Catalogue


@dataclass(frozen=True)
class Layout:
    catalogue: Catalogue
    embedded: Embedded

    @cached_property
    def corpus(self) -> Rows:
        return self.embedded.known_rows(self.catalogue.corpus)

    @cached_property
    def reference(self) -> Rows:
        """A random sample of the pool, filled up with seeds. It is embedded first, so it soon stays the same."""
        return self.embedded.known_rows(np.concatenate([self.catalogue.pool[:SAMPLE], self.catalogue.seed[:SAMPLE]]))[
            :SAMPLE
        ]

    @cached_property
    def imported_count(self) -> int:
        return len(self.corpus) + len(self.embedded.known_rows(self.catalogue.test))

    @cached_property
    def clusters(self) -> Clusters:
        found = self.embedded
        assert found.centres is not None
        return Clusters.of(found.centres, found.known_rows(self.catalogue.pool), found.cluster, found.distance)

    @cached_property
    def in_pool(self) -> Mask:
        mask = np.zeros(len(self.embedded.ids), bool)
        mask[self.clusters.members] = True
        return mask
