"""All that a project has to learn from, and what follows from it: a classifier, and the next queries.

The worker reads this state from the database, and the simulator keeps it in memory. So both ask the same questions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from askwell.parameters import Parameters
from askwell.strategies import Strategy
from askwell_worker.engine.arrays import Ids, Labels, Rows, Vector, Vectors
from askwell_worker.engine.classifiers import CLASSIFIERS, Classifier, Linear, PoolStats, calibration
from askwell_worker.engine.classifiers.decision import Decision, SetDecision, position_of
from askwell_worker.engine.classifiers.per_label import PerLabelLinear
from askwell_worker.engine.classifiers.sources import Source
from askwell_worker.engine.label_sets import YES, are_sets, are_varied, marks_for
from askwell_worker.engine.mixing import interleave
from askwell_worker.engine.pipelines import pick_real, rank_generated
from askwell_worker.engine.pool import Examples, Pool
from askwell_worker.engine.suggestions import Suggestions
from askwell_worker.engine.view import Pick, Step, View

MAX_PENDING = 1000


def queue_size(*, leased: int, unspent: int) -> int:
    """Enough queries for everyone at work to get through a refill. One more than the budget, in case of a skip."""
    return min(20 + 2 * leased, unspent + 1)


class QueryRecord(NamedTuple):
    item_id: int
    generated: bool
    asked: bool = False  # otherwise it is ready, or in stock
    pending: bool = False  # someone has it now, or more answers are wanted
    basis: Sequence[int] = ()  # the items behind its point
    walk: str | None = None  # only while the space or the generator of that walk is in use
    point: Vector | None = None  # needed only with a walk


@dataclass(frozen=True)
class LearningState:
    strategy: Strategy
    parameters: Parameters
    generated_share: float
    random_seed: int
    classes: Labels  # also those with no example yet
    focus: int | None  # the class that matters most
    pool: Pool
    stats: PoolStats | None  # None until some of the pool and the labels' names are embedded
    examples: Examples  # seeds first, and then in the order of their queries
    queries: Sequence[QueryRecord]  # in the order in which they were made
    generator_exhausted: bool
    sources: Sequence[Source] = ()  # of suggestions, the oldest first
    rejected: Ids = field(default_factory=lambda: np.empty(0, np.int64))  # items that people found no label for

    @cached_property
    def labelled(self) -> tuple[Rows, Labels]:
        return self.pool.embeddings.rows_and_labels(self.examples)

    @cached_property
    def asked(self) -> list[QueryRecord]:
        return [query for query in self.queries if query.asked]

    @cached_property
    def asked_ids(self) -> Ids:
        return np.array([query.item_id for query in self.asked], np.int64)

    @cached_property
    def decided(self) -> Ids:
        """The items that people have labelled or rejected."""
        return np.concatenate([self.examples.ids, self.rejected])

    @cached_property
    def with_focus(self) -> Ids:
        """The imported items that people gave the focus label."""
        if self.focus is None:
            return self.examples.ids[:0]
        found: Ids = self.examples.ids[marks_for(self.examples.labels, np.sort(self.classes), self.focus) == YES]
        return found[np.isin(found, self.pool.item_ids.corpus)]

    def free_ids(self, *, but: Sequence[Ids]) -> Ids:
        """The embedded pool items that nobody has been asked about."""
        ids = self.pool.embeddings.ids[self.pool.embeddings.known_rows(self.pool.item_ids.pool)]
        return ids[~np.isin(ids, np.concatenate([self.asked_ids, self.decided, *but]))]

    @cached_property
    def generated_asked(self) -> int:
        return sum(query.generated for query in self.asked)

    @cached_property
    def stock(self) -> list[int]:
        """The generated items that nobody has been asked about."""
        return [query.item_id for query in self.queries if query.generated and not query.asked]

    @property
    def can_fit(self) -> bool:
        return self.stats is not None and are_varied(self.labelled[1])

    @cached_property
    def _stacking(self) -> Suggestions:
        assert self.stats
        return Suggestions(self.sources, self.pool, self.stats, np.sort(self.classes), *self.labelled)

    @property
    def suggestions(self) -> Suggestions | None:
        """None unless a source covers some of the embedded pool."""
        return self._stacking if self.stats and self._stacking.imitations else None

    @property
    def _trusted(self) -> Suggestions | None:
        """Until a source is seen to help, the classifier and its questions are just those of a project with none."""
        return self.suggestions if self.suggestions and self.suggestions.are_trusted else None

    def calibrated_scores(self, rows: Rows) -> Vectors:
        """The logits for labelling the pool: from the answers and any suggestions, at its own class shares."""
        return self._stacking.calibrated_scores(self._of_answers, rows)

    @cached_property
    def _of_answers(self) -> Linear:
        """The `linear` classifier of the answers alone."""
        assert self.stats
        rows, labels = self.labelled
        embeddings = self.pool.embeddings
        if are_sets(labels):
            return PerLabelLinear.fit_sets(embeddings.vectors[rows], labels, np.sort(self.classes), self.stats)
        return Linear.refit(embeddings.vectors, rows, labels, self.stats, embeddings.memo.setdefault("linear", {}))

    def fit(self, kind: str) -> Classifier:
        """Only `linear` learns from suggestions."""
        assert self.stats
        rows, labels = self.labelled
        if CLASSIFIERS[kind] is not Linear and not are_sets(labels):
            return CLASSIFIERS[kind].fit(self.pool.embeddings.vectors[rows], labels, self.stats)
        return self._trusted.taught(self._of_answers) if self._trusted else self._of_answers

    def scores(self, classifier: Classifier, item_ids: Ids, vectors: Vectors) -> Vectors:
        """The scores of this state's classifier, with what the items' own suggestions add."""
        scores = classifier.scores(vectors)
        if isinstance(classifier, Linear) and self._trusted:
            return scores + self._trusted.offsets(item_ids, vectors)
        return scores

    def _inverse_temperature(self, classifier: Classifier) -> float:
        if isinstance(classifier, Linear) and self._trusted:
            return 1.0  # learning the trust has calibrated it
        assert self.stats
        vectors = self.pool.embeddings.vectors
        rows, labels = (part[: calibration.calibration_size(len(part))] for part in self.labelled)
        memo = self.pool.embeddings.memo.setdefault(f"temperature of {type(classifier).__name__}", {})
        if memo.get("inputs") != (inputs := (self.stats, rows.tobytes(), labels.tobytes())):
            found = calibration.cross_validate_temperature(type(classifier), vectors[rows], labels, self.stats)
            memo.update(inputs=inputs, inverse_temperature=found)
        return float(memo["inverse_temperature"])

    def calibrate(self, classifier: Classifier) -> Decision | SetDecision:
        """Fits the classifier's temperature, and the threshold of the focus class."""
        if isinstance(classifier, PerLabelLinear):
            return classifier.decision
        inverse_temperature = self._inverse_temperature(classifier)
        if (focus := position_of(self.focus, classifier.classes)) is None:
            return Decision(inverse_temperature)
        embeddings, reference = self.pool.embeddings, self.pool.reference
        scores = self.scores(classifier, embeddings.ids[reference], embeddings.vectors[reference])
        return Decision.of(inverse_temperature, focus, scores)

    def walk_steps(self, *, generated: bool) -> tuple[Step, ...]:
        """The steps of the walks in the generator's latent space, or of those among the real items."""
        embeddings = self.pool.embeddings
        walked = [query for query in self.queries if query.walk and query.generated == generated]
        labels = self.examples.by_id() if walked else {}
        steps = []
        for query, row in zip(walked, embeddings.rows_of([query.item_id for query in walked]).tolist(), strict=True):
            if generated or (query.asked and row >= 0):
                assert query.walk and query.point is not None
                vector = query.point if generated else embeddings.vectors[row]
                steps.append(Step(query.walk, vector, labels.get(query.item_id), query.pending or not query.asked, row))
        return tuple(steps)

    def view(self, classifier: Classifier | None, *, sentences_tried: int = -1) -> View:
        """What selectors see of a clustered pool.

        A writer says how many sentences were tried so far, dropped ones too, so each batch has other random numbers.
        """
        assert classifier is None or isinstance(classifier, Linear), "only `linear` steers selection"
        embeddings = self.pool.embeddings
        labelled, labels = self.labelled
        asked_rows = embeddings.known_rows([query.item_id for query in self.asked])
        free = self.pool.in_pool.copy()
        free[asked_rows] = False
        pairs = embeddings.rows_of([item for query in self.asked if len(query.basis) == 2 for item in query.basis])
        generated_ids = np.array([query.item_id for query in self.asked if query.generated], np.int64)
        return View(
            vectors=embeddings.vectors,
            corpus=self.pool.corpus,
            clusters=self.pool.clusters,
            free=free,
            labelled=labelled,
            labels=labels,
            class_count=len(self.classes),
            classifier=classifier and classifier.for_pool(),
            used_pairs=frozenset(map(frozenset, pairs.reshape(-1, 2).tolist())),
            asked=len(self.asked),
            rng=np.random.default_rng([self.random_seed, len(self.asked), 1 + sentences_tried]),
            parameters=self.parameters,
            steps=self.walk_steps(generated=False),
            seed_count=int(np.append(np.isin(labelled, asked_rows), True).argmax()),
            pending=np.setdiff1d(asked_rows, labelled)[-MAX_PENDING:],
            generated=embeddings.known_rows(generated_ids[np.isin(generated_ids, self.decided)]),
            stats=self.stats,
            focus=self.focus,
            suggestions=self.suggestions,
            memo=embeddings.memo,
        )

    def next_queries(self, classifier: Classifier | None, count: int) -> list[Pick | int]:
        """The queries to ask next, in order: picks of real items, and the rows of generated ones in stock."""
        if not self.pool.is_clustered:
            return []
        view = self.view(classifier)
        real = pick_real(self.strategy.real, view, count) if self.strategy.real else []
        if self.strategy.generated is None:
            return [*real]
        stock = self.pool.embeddings.known_rows(self.stock)
        generated = stock[rank_generated(self.strategy.generated, view, stock, count)[:count]].tolist()
        if self.strategy.real is None:
            return [*generated]
        more_real = len(real) == count or len(view.clusters.members) < len(self.pool.item_ids.pool)
        order = interleave(
            share=self.generated_share,
            asked=(len(self.asked) - self.generated_asked, self.generated_asked),
            stock=(len(real), len(generated)),
            more=(more_real, len(generated) == count or not self.generator_exhausted),
            rng=view.rng,
        )
        return [generated.pop(0) if is_generated else real.pop(0) for is_generated in islice(order, count)]
