"""The `nearest` classifier: the label of the nearest labelled item, as in Hu et al."""

from dataclasses import dataclass

import numpy as np

from askwell_worker.engine.arrays import Labels, Rows, Vectors, squared_distances

_DISTANCES_AT_ONCE = 2**23


@dataclass(frozen=True)
class Nearest:
    classes: Labels  # (c,)
    examples: Vectors  # by class
    starts: Rows  # (c,) into examples

    @classmethod
    def fit(cls, vectors: Vectors, labels: Labels) -> "Nearest":
        order = labels.argsort(kind="stable")
        classes, starts = np.unique(labels[order], return_index=True)
        return cls(classes, vectors[order], starts)

    def probabilities(self, vectors: Vectors) -> Vectors:
        """In inverse proportion to the squared distance from each class's nearest example."""
        chunks = np.array_split(vectors, 1 + len(vectors) * len(self.examples) // _DISTANCES_AT_ONCE)
        gaps = [np.minimum.reduceat(squared_distances(chunk, self.examples), self.starts, axis=1) for chunk in chunks]
        weights = 1 / np.concatenate(gaps).clip(1e-12)
        found: Vectors = weights / weights.sum(axis=1, keepdims=True)
        return found

    def predict(self, vectors: Vectors) -> Labels:
        found: Labels = self.classes[self.probabilities(vectors).argmax(axis=1)]
        return found
