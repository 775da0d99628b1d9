"""A space's vectors and cluster centres: files in its folder, kept in memory as they appear.

The files alone say what is embedded, so a lost file is simply made again.
"""

import threading
import uuid
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from askwell_worker import artifacts
from askwell_worker.engine.arrays import Arrays, Rows, Values, Vectors
from askwell_worker.engine.clusters import assign


@dataclass(frozen=True)
class Embedded:
    ids: Rows  # the item of each row
    vectors: Vectors
    centres: Vectors | None
    clustered_on: int  # how many items the centres were found for
    cluster: Rows  # by row
    distance: Values

    @cached_property
    def _order(self) -> Rows:
        return self.ids.argsort(kind="stable")

    def rows_of(self, item_ids: ArrayLike) -> Rows:
        """-1 for an item that has no vector."""
        wanted = np.asarray(item_ids, dtype=np.int64)
        if not len(self.ids):
            return np.full(len(wanted), -1)
        rows = self._order[self.ids.searchsorted(wanted, sorter=self._order).clip(max=len(self.ids) - 1)]
        return np.where(self.ids[rows] == wanted, rows, -1)

    def known_rows(self, item_ids: ArrayLike) -> Rows:
        rows = self.rows_of(item_ids)
        return rows[rows >= 0]


_NOTHING = Embedded(
    np.empty(0, np.int64), np.empty((0, 0), np.float32), None, 0, np.empty(0, np.int64), np.empty(0, np.float32)
)


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._turn = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._loaded: set[str] = set()
        self._buffer = _NOTHING.vectors  # with room to grow, so that a new chunk does not copy all the others
        self._embedded = _NOTHING

    def add(self, item_ids: list[int], vectors: Vectors) -> None:
        arrays: Arrays = {"ids": np.array(item_ids, np.int64), "vectors": np.ascontiguousarray(vectors)}
        artifacts.write(self.folder / f"vectors-{uuid.uuid4().hex}.safetensors", arrays)

    def set_centres(self, centres: Vectors, clustered_on: int) -> None:
        arrays: Arrays = {"centres": centres, "clustered_on": np.array([clustered_on])}
        artifacts.write(self.folder / "centres.safetensors", arrays)

    def _append(self, held: int, vectors: Vectors) -> None:
        if held + len(vectors) > len(self._buffer):
            grown = np.empty(((held + len(vectors)) * 3 // 2, vectors.shape[1]), np.float32)
            if held:
                grown[:held] = self._buffer[:held]
            self._buffer = grown
        self._buffer[held : held + len(vectors)] = vectors

    def load(self) -> Embedded:
        with self._turn:
            clustering = artifacts.read(self.folder / "centres.safetensors")
            names = {path.name for path in self.folder.glob("vectors-*")}
            if self._loaded - names:
                self._forget()
            old = self._embedded
            clustered_on = int(clustering["clustered_on"][0]) if clustering else 0
            if names == self._loaded and clustered_on == old.clustered_on:
                return old
            ids = [old.ids]
            held = len(old.ids)
            for name in sorted(names - self._loaded):
                if chunk := artifacts.read(self.folder / name):
                    self._append(held, chunk["vectors"])
                    held += len(chunk["ids"])
                    ids.append(chunk["ids"])
                    self._loaded.add(name)
            vectors, centres = self._buffer[:held], clustering["centres"] if clustering else None
            # New items join the clusters that are there.
            kept = old if clustered_on == old.clustered_on else _NOTHING
            cluster, distance = kept.cluster, kept.distance
            if centres is not None and held > len(cluster):
                joined, away = assign(vectors[len(cluster) :], centres)
                cluster, distance = np.concatenate([cluster, joined]), np.concatenate([distance, away])
            self._embedded = Embedded(np.concatenate(ids), vectors, centres, clustered_on, cluster, distance)
            return self._embedded
