"""What a project's suggestions add to its classifier, and which of them are probably wrong."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.special import expit, softmax

from askwell_worker.engine.arrays import Ids, Labels, Rows, Values, Vectors
from askwell_worker.engine.classifiers import Linear, PoolStats, calibration
from askwell_worker.engine.classifiers.decision import SetDecision
from askwell_worker.engine.classifiers.per_label import PerLabelLinear, fit_linear
from askwell_worker.engine.classifiers.sources import Imitation, Source
from askwell_worker.engine.classifiers.trust import Trust, fit_belief, fit_trust, with_unseen
from askwell_worker.engine.label_sets import are_sets, are_varied
from askwell_worker.engine.pool import Pool

Value = TypeVar("Value")
MAX_IMITATED = 12_000  # suggestions of one source
CHUNK = 4096  # items whose features are held at once


def _chunks(rows: Rows) -> Iterator[Rows]:
    return iter(np.array_split(rows, 1 + len(rows) // CHUNK))


@dataclass(frozen=True)
class Suggestions:
    """All of a project's sources, beside the answers that show how far to trust each."""

    sources: Sequence[Source]
    pool: Pool
    stats: PoolStats
    classes: Labels  # in rising order
    labelled: Rows
    labels: Labels

    def _remembered(self, name: str, inputs: Hashable, make: Callable[[], Value]) -> Value:
        memo = self.pool.embeddings.memo.setdefault(name, {})
        if memo.get("inputs") != (inputs, self.stats):
            memo.update(value=make(), inputs=(inputs, self.stats))
        value: Value = memo["value"]
        return value

    def _imitation(self, source: Source) -> Imitation | None:
        embeddings, corpus = self.pool.embeddings, self.pool.corpus

        def fit() -> Imitation | None:
            rows = corpus[source.covers(embeddings.ids[corpus])][:MAX_IMITATED]
            rows = rows[embeddings.ids[rows].argsort()]
            enough = len(rows) > 1
            return Imitation.fit(source, embeddings.ids[rows], embeddings.vectors[rows], self.stats) if enough else None

        return self._remembered(f"imitation of {source.id}", (source, len(corpus)), fit)

    @cached_property
    def imitations(self) -> tuple[Imitation, ...]:
        """Of the sources that cover some of the embedded pool."""
        return tuple(filter(None, map(self._imitation, self.sources)))

    def features(self, item_ids: Ids, vectors: Vectors) -> Vectors:
        found = np.zeros((len(item_ids), len(self.imitations), 3, len(self.classes)), np.float32)
        for at, imitation in enumerate(self.imitations):
            found[:, at] = imitation.features(item_ids, vectors)
        return found

    def features_of(self, rows: Rows) -> Vectors:
        return self.features(self.pool.embeddings.ids[rows], self.pool.embeddings.vectors[rows])

    def truth(self, labels: Labels) -> Labels:
        return labels if are_sets(labels) else self.classes.searchsorted(labels)

    @cached_property
    def _calibrated_on(self) -> tuple[Rows, Labels]:
        count = calibration.calibration_size(len(self.labelled))
        return self.labelled[:count], self.labels[:count]

    @cached_property
    def _stamp(self) -> tuple[bytes, ...]:
        return tuple(part.tobytes() for part in self._calibrated_on)

    @cached_property
    def held_out(self) -> Vectors:
        """The classifier's scores of the first labelled items, each from a fit without its fold."""
        rows, labels = self._calibrated_on

        def score() -> Vectors:
            vectors = self.pool.embeddings.vectors[rows]
            if not are_varied(labels):
                return np.zeros((len(rows), len(self.classes)), np.float32)
            scores = calibration.out_of_fold(
                lambda at: fit_linear(vectors[at], labels[at], self.classes, self.stats), vectors, self.classes
            )
            return with_unseen(scores)

        return self._remembered("held-out scores", self._stamp, score)

    def trust(self, *, free_bias: bool = False) -> Trust:
        rows, labels = self._calibrated_on
        return self._remembered(
            f"trust {free_bias}",
            (self._stamp, self.imitations),
            lambda: fit_trust(self.held_out, self.features_of(rows), self.truth(labels), free_bias=free_bias),
        )

    def widen(self, rows: Rows) -> Vectors:
        """The items' vectors, with their features at the end."""
        return np.hstack([self.pool.embeddings.vectors[rows], self.features_of(rows).reshape(len(rows), -1)])

    def refitted(self, classifier: Linear, positions: Rows) -> Linear:
        """A model of widened vectors, whose trust is learnt from only these of the labelled items."""
        rows, labels = self._calibrated_on
        at = positions[positions < len(rows)]
        trust = fit_trust(self.held_out[at], self.features_of(rows[at]), self.truth(labels[at]))
        return trust.widened(classifier, self.classes)

    def taught(self, classifier: Linear) -> Linear:
        """The classifier with what the suggestions teach about any item. `offsets` adds an item's own suggestions."""
        taught = self._trust.folded(classifier, self.classes, self.imitations)
        if not isinstance(taught, PerLabelLinear):
            return taught
        reference = self.pool.reference
        scores = taught.scores(self.pool.embeddings.vectors[reference]) + self.offsets_of(reference)
        return replace(taught, thresholds=np.array(SetDecision.of(scores).thresholds, np.float32))

    @cached_property
    def _trust(self) -> Trust:
        return self.trust()

    @property
    def are_trusted(self) -> bool:
        """Whether the answers have shown that any source helps."""
        return bool(self._trust.weights.any())

    def offsets(self, item_ids: Ids, vectors: Vectors) -> Vectors:
        """What these items' own suggestions add to the scores of the taught classifier."""
        nothing = np.zeros((len(item_ids), len(self.classes)), np.float32)
        unsuggested = self.features(np.full(len(item_ids), np.iinfo(np.int64).max), vectors)
        return self._trust.scores(nothing, self.features(item_ids, vectors) - unsuggested) - self._trust.bias

    def offsets_of(self, rows: Rows) -> Vectors:
        embeddings = self.pool.embeddings
        return np.concatenate([self.offsets(embeddings.ids[at], embeddings.vectors[at]) for at in _chunks(rows)])

    def _own_scores(self, classifier: Linear | None, rows: Rows) -> Vectors:
        if classifier is None:
            return np.zeros((len(rows), len(self.classes)), np.float32)
        return with_unseen(calibration.scores_for(classifier, self.pool.embeddings.vectors[rows], self.classes))

    def calibrated_scores(self, classifier: Linear, rows: Rows) -> Vectors:
        trust = self.trust(free_bias=True)
        return np.concatenate(
            [trust.scores(self._own_scores(classifier, at), self.features_of(at)) for at in _chunks(rows)]
        )

    @cached_property
    def _untaught(self) -> Linear | None:
        """The classifier of the answers that `held_out` is about, without any suggestion."""
        rows, labels = self._calibrated_on
        vectors = self.pool.embeddings.vectors
        return self._remembered(
            "untaught",
            self._stamp,
            lambda: fit_linear(vectors[rows], labels, self.classes, self.stats) if are_varied(labels) else None,
        )

    def check(self, imitation: Imitation, rows: Rows) -> tuple[Values, Vectors]:
        """For rows that the source covers: the probability that its suggestion is right, and that of each class."""
        embeddings = self.pool.embeddings
        labelled, labels = self._calibrated_on

        def features(of: Rows) -> Vectors:
            return imitation.features(embeddings.ids[of], embeddings.vectors[of])[:, None]

        belief = fit_belief(self.held_out, features(labelled), self.truth(labels), imitation)
        scores = np.concatenate(
            [belief.scores(self._own_scores(self._untaught, at), features(at)) for at in _chunks(rows)]
        )
        marks = imitation.source.marks_of(embeddings.ids[rows])
        if are_sets(labels):
            return np.where(marks, expit(scores), expit(-scores)).prod(axis=1), expit(scores)
        probabilities = softmax(scores, axis=1)
        return (probabilities * marks).sum(axis=1), probabilities
