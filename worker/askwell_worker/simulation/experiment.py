"""What the runs of a simulation start from. Each is a project of its own, set up as the worker would set it up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rich.progress import Progress

from askwell.errors import Invalid
from askwell.formats.columns import listed
from askwell.kinds import Kind
from askwell.random_sample import shuffle_key
from askwell.text import fold
from askwell_worker.engine.arrays import Arrays, Vector, Vectors
from askwell_worker.engine.classifiers.class_shares import ClassShares
from askwell_worker.engine.classifiers.pool_stats import PoolStats, label_text
from askwell_worker.engine.clusters import assign, find_centres
from askwell_worker.engine.generation.filters import CopyDetector
from askwell_worker.engine.label_sets import are_sets
from askwell_worker.engine.pool import Embeddings, ItemIds, Pool
from askwell_worker.engine.pretrained import MIN_INT8_TEXTS, Pretrained, encode_many, model_stamp
from askwell_worker.engine.spaces import Encoder
from askwell_worker.engine.spaces.documents import beside_words, embed_passages, in_sentences, wants_word_features
from askwell_worker.engine.spaces.learnt import LEARNT, arrays_of, fit_encoder, fit_words
from askwell_worker.engine.spaces.words import Words
from askwell_worker.simulation.cache import Cache, digest
from askwell_worker.simulation.data import Data
from askwell_worker.simulation.protocol import Protocol

CHUNK = 512


def stamp_of(name: str, load: Callable[[], object]) -> tuple[str, str | None]:
    """A model's part of a cache key. A model that is not there yet is fetched first, or its key would change later."""
    if model_stamp(name) is None:
        load()
    return name, model_stamp(name)


@dataclass
class Experiment:
    data: Data
    protocol: Protocol
    cache: Cache
    pretrained: Pretrained
    progress: Progress

    @cached_property
    def encoder_stamp(self) -> object:
        name = self.protocol.encoder
        return name if name in LEARNT else stamp_of(name, lambda: self.pretrained.encoder(name, self.data.kind))

    @cached_property
    def focus(self) -> int | None:
        wanted = self.protocol.parameters.focus_label
        names = self.data.names
        if wanted and fold(wanted) not in map(fold, names):
            raise Invalid("unknown_label", f"The file has no label {wanted!r}. Its labels are {listed(names)}.")
        return [*map(fold, names)].index(fold(wanted)) if wanted else None

    @cached_property
    def copies(self) -> CopyDetector:
        return CopyDetector([*self.data.contents, *self.data.test_contents])

    def project(self, number: int) -> "SimulatedProject":
        return SimulatedProject(self, number)


class SimulatedProject:
    """The project of one run, the same for every strategy. An item's id is its position in the data."""

    def __init__(self, experiment: Experiment, number: int) -> None:
        self.experiment = experiment
        self.data, self.protocol, self.cache = experiment.data, experiment.protocol, experiment.cache
        rng = np.random.default_rng([self.protocol.random_seed, number])
        self.seed = np.sort(rng.permutation(len(self.data.labels))[: self.protocol.seed_size])
        self.random_seed = int(rng.integers(2**31))

    @cached_property
    def item_ids(self) -> ItemIds:
        order = np.argsort([shuffle_key(item, self.random_seed) for item in self.data.digests])
        is_seed = np.isin(order, self.seed)
        return ItemIds(pool=order[~is_seed], seed=order[is_seed], test=order[:0], generated=order[:0])

    def _contents_of(self, item_ids: ArrayLike) -> list[Any]:
        return [self.data.contents[at] for at in np.ravel(item_ids)]

    @cached_property
    def has_word_features(self) -> bool:
        if self.data.kind != Kind.TEXT or self.protocol.encoder in LEARNT:
            return False
        setting = self.protocol.parameters.word_features_for(multiple=are_sets(self.data.labels))
        return wants_word_features(setting, self.item_ids.corpus, self._contents_of)

    @cached_property
    def space(self) -> object:
        """The cache key of its embeddings. All projects share a pretrained encoder, but each learns its own."""
        stamp = self.experiment.encoder_stamp
        learnt = self.protocol.encoder in LEARNT
        return digest(stamp, self.data.hash, self.item_ids.corpus) if learnt else (stamp, self.has_word_features)

    @cached_property
    def _embedder(self) -> Encoder:
        if (name := self.protocol.encoder) not in LEARNT:
            return self.experiment.pretrained.encoder(name, self.data.kind)

        def fit() -> Arrays:
            return arrays_of(fit_encoder(name, self.item_ids.corpus, self._contents_of))

        return LEARNT[name](**self.cache.arrays(self.cache.path("vectors", self.space), fit))

    @cached_property
    def words(self) -> Words | None:
        return fit_words(self.item_ids.corpus, self._contents_of) if self.has_word_features else None

    def _with_words(self, embedded: Vectors, contents: Sequence[Any]) -> Vectors:
        return beside_words(embedded, self.words, contents) if self.words else embedded

    def encode(self, contents: Sequence[Any]) -> Vectors:
        """For a few items that no other run will have. `embed` caches its results."""
        return self._with_words(self._embed_chunk(contents, many=False)["vectors"], contents)

    def _embed_chunk(self, contents: Sequence[Any], *, many: bool) -> Arrays:
        with_int8 = partial(encode_many, self._embedder, self.protocol.encoder, folder=self.cache.folder)
        encode = with_int8 if many else self._embedder.encode
        found = embed_passages(encode, contents) if self.has_word_features else encode(contents)
        return {"vectors": np.ascontiguousarray(found)}

    def embed(self, contents: Sequence[Any], *, many: bool = False) -> Vectors:
        progress = self.experiment.progress
        bar = progress.add_task("Embedding", total=len(contents))
        found = []
        for start in range(0, len(contents), CHUNK):
            chunk = contents[start : start + CHUNK]
            path = self.cache.path("vectors", self.space, many, chunk)
            found.append(self.cache.arrays(path, partial(self._embed_chunk, chunk, many=many))["vectors"])
            progress.advance(bar, len(chunk))
        progress.remove_task(bar)
        return self._with_words(np.concatenate(found), contents)

    @cached_property
    def _uses_int8(self) -> bool:
        return in_sentences(len(self.data.contents), word_features=self.has_word_features) >= MIN_INT8_TEXTS

    @cached_property
    def vectors(self) -> Vectors:
        """The vectors by item id."""
        return self.embed(self.data.contents, many=self._uses_int8)

    @cached_property
    def test_vectors(self) -> Vectors:
        contents = self.data.test_contents
        return self.embed(contents, many=self._uses_int8) if contents else self.vectors[:0]

    @cached_property
    def pool(self) -> Pool:
        """The rows are in the order in which the worker embeds: labelled items first, and then the shuffled pool."""
        ids = np.concatenate([self.seed, self.item_ids.pool])
        vectors = self.vectors[ids]
        corpus = Embeddings(ids, vectors).rows_of(self.item_ids.corpus)
        centres = find_centres(vectors, corpus, self.random_seed, self.protocol.parameters.clusters)
        return Pool(self.item_ids, Embeddings(ids, vectors, centres, len(ids), *assign(vectors, centres)))

    @property
    def label_texts(self) -> list[str]:
        return [label_text(name, self.data.descriptions.get(name, "")) for name in self.data.names]

    @cached_property
    def _label_vectors(self) -> dict[int, Vector]:
        return dict(enumerate(self.embed(self.label_texts))) if self.data.kind == Kind.TEXT else {}

    def stats_of(self, pool: Pool, generated: Sequence[int] = ()) -> PoolStats:
        choice = self.protocol.parameters.class_shares_for(multiple=are_sets(self.data.labels))
        has_focus = self.experiment.focus is not None
        shares = ClassShares.of(choice, self.data.test_labels, is_text=self.data.kind == Kind.TEXT, has_focus=has_focus)
        return pool.stats(self._label_vectors, shares, with_words=self.has_word_features, generated=generated)

    @cached_property
    def stats(self) -> PoolStats:
        return self.stats_of(self.pool)
