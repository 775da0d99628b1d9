"""One simulated run, from its seed to the end of its budget. It does in memory what the jobs and the server do."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import f1_score

from askwell import random_sample
from askwell.kinds import Kind
from askwell.stages import Stage, due_stage
from askwell.strategies import MAX_EMPTY_BATCHES, Strategy
from askwell_worker.engine.arrays import Ids, Labels, Vectors
from askwell_worker.engine.classifiers import Classifier, PoolStats
from askwell_worker.engine.classifiers.decision import Decision
from askwell_worker.engine.evaluation.estimates import accuracy_and_f1
from askwell_worker.engine.generation.filters import PaperFilter, SentenceFilter
from askwell_worker.engine.generation.training_sets import training_set
from askwell_worker.engine.generation.writers import LatentWriter, PromptWriter, SentenceWriter, stock_shortfall
from askwell_worker.engine.goals import Progress, goal_of
from askwell_worker.engine.label_sets import are_sets, as_set, marks_for
from askwell_worker.engine.pool import Examples
from askwell_worker.engine.state import LearningState, QueryRecord, queue_size
from askwell_worker.engine.view import Pick, Point
from askwell_worker.simulation.experiment import SimulatedProject
from askwell_worker.simulation.labeller import Labeller
from askwell_worker.simulation.training import Trained, train_generator

CURVE_EVERY = 10


class Run:
    def __init__(
        self, project: SimulatedProject, strategy: Strategy, labeller: Labeller, scored: str = "linear"
    ) -> None:
        """`scored` is the kind of classifier that the curve is of."""
        self.project = project
        self.experiment, self.protocol = project.experiment, project.protocol
        self.strategy = strategy
        self.labeller = labeller
        self.scored = scored
        self.pool = project.pool
        self.contents = list(project.data.contents)  # by item id. Generated sentences come after the file's items
        self.labels = {item_id: project.data.labels[item_id].tolist() for item_id in project.seed.tolist()}
        self.queries: dict[int, QueryRecord] = {}  # by item id, in the order in which they were made
        self.ready: list[int] = []
        self.asked: list[int] = []
        self.drawn = 0  # of the queries, for the random sample
        self.outcomes: Counter[str] = Counter()  # of the generated sentences
        self.empty_batches = 0
        self.stage: Stage | None = None
        self.trained: Trained | None = None
        self.writer: SentenceWriter | None = None
        self.seconds = 0.0
        self.goal = goal_of(self.protocol.goal)
        self.progress = Progress()
        self.rejected: list[int] = []
        self._fitted: dict[tuple[str, int], Classifier] = {}  # by kind and number of labels
        self._filled_up: dict[int, PoolStats] = {}  # by the number of generated items in them

    @property
    def spent(self) -> int:
        return len(self.project.seed) + len(self.asked)

    @contextmanager
    def timed(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start

    def texts_of(self, item_ids: ArrayLike) -> list[str]:
        return [self.contents[item_id] for item_id in np.ravel(item_ids)]

    def _labels_of(self, item_ids: list[int]) -> Labels:
        found = np.array([self.labels[item_id] for item_id in item_ids], np.int64)
        return found.reshape(len(item_ids), *self.project.data.labels.shape[1:])

    def _stats(self) -> PoolStats:
        generated = sorted(item_id for item_id in self.labels if item_id >= len(self.project.data.contents))
        if (added := len(self.pool.rows_for_stats(generated)) - len(self.pool.reference)) == 0:
            return self.project.stats
        if added not in self._filled_up:
            self._filled_up = {added: self.project.stats_of(self.pool, generated)}
        return self._filled_up[added]

    def state(self) -> LearningState:
        ids = [*self.project.seed.tolist(), *(item_id for item_id in self.queries if item_id in self.labels)]
        return LearningState(
            strategy=self.strategy,
            parameters=self.protocol.parameters,
            generated_share=self.protocol.parameters.generated_share,
            random_seed=self.project.random_seed,
            classes=np.arange(len(self.project.data.names)),
            focus=self.experiment.focus,
            pool=self.pool,
            stats=self._stats(),
            examples=Examples(np.array(ids, np.int64), self._labels_of(ids)),
            queries=[*self.queries.values()],
            generator_exhausted=self.empty_batches >= MAX_EMPTY_BATCHES,
            sources=self.project.data.sources,
            rejected=np.array(self.rejected, np.int64),
        )

    def classifier(self, kind: str = "linear", state: LearningState | None = None) -> Classifier | None:
        key = (kind, len(self.labels))
        if key not in self._fitted and (state := state or self.state()).can_fit:
            with self.timed() if kind == "linear" else nullcontext():
                self._fitted = {key: state.fit(kind)}
        return self._fitted.get(key)

    def _scored_on(self) -> tuple[Ids, Vectors, Labels]:
        """The test items. Under a goal there are none, and the model is scored on the whole file."""
        project, data = self.project, self.project.data
        if self.protocol.has_goal:
            return np.arange(len(data.labels)), project.vectors, data.labels
        return data.test_ids, project.test_vectors, data.test_labels

    def predict_test(self) -> Labels:
        """Until two classes have an example, the one that has is predicted for everything."""
        item_ids, vectors, truth = self._scored_on()
        if (classifier := self.classifier(self.scored)) is None:
            return np.full_like(truth, next(iter(self.labels.values()), 0))
        state = self.state()
        # Without a threshold, the temperature changes no prediction.
        has_threshold = self.experiment.focus is not None or are_sets(truth)
        decision = state.calibrate(classifier) if has_threshold else Decision()
        return decision.labels(state.scores(classifier, item_ids, vectors), classifier.classes)

    def curve_point(self) -> dict[str, float]:
        truth, predicted = self._scored_on()[2], self.predict_test()
        point = {"spent": self.spent} | accuracy_and_f1(truth, predicted)
        if (focus := self.experiment.focus) is not None:
            classes = np.arange(len(self.project.data.names))
            own, given, found = (
                marks_for(of, classes, focus) for of in (truth, predicted, self._labels_of([*self.labels]))
            )
            point["focus_f1"] = float(f1_score(own, given, zero_division=0))
            point["focus_found"] = int(found.sum())
        return point

    def _add_query(self, item_id: int, point: Point, *, generated: bool) -> None:
        basis = self.pool.embeddings.ids[list(point.basis)].tolist()
        self.queries[item_id] = QueryRecord(item_id, generated, basis=basis, walk=point.walk, point=point.vector)

    def _due_stage(self, kind: str) -> Stage:
        real = Counter(label for item_id, label in self.labels.items() if item_id < len(self.project.data.contents))
        return due_stage(
            kind,
            self.protocol.parameters,
            real_labels=[*real.values()],
            has_classifier=self.state().can_fit,
            has_generator=self.trained is not None,
            answered=len(self.asked) / (self.protocol.budget - len(self.project.seed)),
        )

    def _retrain(self, stage: Stage) -> None:
        """The stock of the generator before is discarded, and walks start again in the new latent space."""
        ids, conditions = training_set(self.state(), stage.kind)
        self.trained = train_generator(self.experiment, stage.kind, self.texts_of(ids), conditions, self.trained)
        self.writer = LatentWriter(self.trained.generator, self.texts_of)
        self.stage = stage
        asked = (query._replace(walk=None) if query.generated else query for query in self.state().asked)
        self.queries = {query.item_id: query for query in asked}
        self.empty_batches = 0

    def _sentence_filter(self) -> SentenceFilter:
        if self.protocol.parameters.filters == "paper":
            return PaperFilter(labelled=self.texts_of([*self.labels, *self.state().stock]))
        written = self.contents[len(self.project.data.contents) :]
        return SentenceFilter(imported=self.experiment.copies, written=written, trained=self.trained is not None)

    def _prompt_writer(self) -> PromptWriter:
        model = self.experiment.pretrained.generator(self.protocol.parameters.generator)
        return PromptWriter(model, self.texts_of, dict(enumerate(self.project.label_texts)))

    def _write_batch(self, state: LearningState, classifier: Classifier | None, count: int) -> None:
        writer = self.writer or self._prompt_writer()
        sentence_filter = self._sentence_filter()
        with self.timed():
            view = state.view(classifier, sentences_tried=self.outcomes.total())
            written = writer.write(state, view, sentence_filter, count)
        self.outcomes += sentence_filter.outcomes
        self.empty_batches = 0 if written else self.empty_batches + 1
        for sentence in written:
            self._add_query(len(self.contents), sentence.point, generated=True)
            self.contents.append(sentence.text)
        if written:
            old = self.pool.embeddings
            ids = np.append(old.ids, np.arange(len(old.ids), len(self.contents)))
            vectors = np.concatenate([old.vectors, self.project.encode(self.contents[len(old.ids) :])])
            self.pool = replace(self.pool, embeddings=replace(old, ids=ids, vectors=vectors))

    def refill(self) -> None:
        """Replaces the real items that are ready, and first has the stock of sentences filled up."""
        self.queries = {item_id: query for item_id, query in self.queries.items() if query.asked or query.generated}
        real, generated = self.strategy.real, self.strategy.generated
        depth = min(self.protocol.batch_size, self.protocol.budget - self.spent)
        # The picks behind the batch matter only to the stock and to a draw, which may take one of them.
        if generated or self.protocol.evaluation_share(self.strategy):
            depth = max(depth, queue_size(leased=0, unspent=self.protocol.budget - self.spent))
        state = self.state()
        with self.timed():
            self.progress = self.goal.review(state, self.progress.checks, depth)
        if self.progress.checking or not self.progress.asks:
            self.ready = [*self.progress.checking]
            return
        is_steered = self.goal.uses_classifier and any(part and part.steered for part in (real, generated))
        classifier = self.classifier(state=state) if is_steered else None
        if generated:
            # An SSVAE is due as soon as the VAE that it starts from is trained.
            while generated.trained and (stage := self._due_stage(generated.trained)) != self.stage:
                self._retrain(stage)
            while not (state := self.state()).generator_exhausted and (count := stock_shortfall(state, depth)) > 0:
                self._write_batch(state, classifier, count)
        with self.timed():
            self.publish(self.goal.choose(state, classifier, self.progress.checks, depth))

    def publish(self, choices: list[Pick | int]) -> None:
        self.ready = []
        for choice in choices:
            self.ready.append(int(self.pool.embeddings.ids[choice.row if isinstance(choice, Pick) else choice]))
            if isinstance(choice, Pick):
                self._add_query(self.ready[-1], choice.point, generated=False)

    def ask_next(self) -> None:
        """Asks the first ready query, or draws for the random sample when that is due, as the server does."""
        item_id = self.ready[0]
        share = self.protocol.evaluation_share(self.strategy)
        shrinks = not self.protocol.sets_evaluation_share
        if random_sample.is_due(
            share, started=len(self.asked), drawn=self.drawn, shrinks=shrinks, goal=self.protocol.goal
        ):
            self.drawn += 1
            undrawn = self.pool.item_ids.pool[len(self.pool.item_ids.random_sample(self.asked)) :]
            item_id = int(undrawn[0]) if len(undrawn) else item_id
        self.ask(item_id)

    def ask(self, item_id: int) -> None:
        self.ready = [other for other in self.ready if other != item_id]
        self.asked.append(item_id)
        query = self.queries.get(item_id, QueryRecord(item_id, generated=False))
        self.queries[item_id] = query._replace(asked=True)
        if not query.generated:
            self.labels[item_id] = self.project.data.labels[item_id].tolist()
        elif (label := self.labeller.answer([self.contents[item_id]])[0]) is not None:
            self.labels[item_id] = label
        else:
            self.rejected.append(item_id)

    def _item_json(self, item_id: int) -> dict[str, Any]:
        data = self.project.data
        own = as_set(np.array(self.labels[item_id]), np.arange(len(data.names))) if item_id in self.labels else None
        names = None if own is None else [data.names[at] for at in sorted(own)]
        return {
            "row": data.rows[item_id] if item_id < len(data.rows) else None,
            "text": self.contents[item_id] if data.kind == Kind.TEXT else None,
            "label": names[0] if names and not are_sets(data.labels) else None,
            "labels": names,
        }

    def ask_batch(self, after_each: Callable[[], None] = lambda: None) -> bool:
        """Refills the queue and asks a batch from it. False if there was nothing to ask."""
        self.refill()
        before = self.spent
        while self.ready and self.spent < min(before + self.protocol.batch_size, self.protocol.budget):
            self.ask_next()
            after_each()
        return self.spent > before

    def goal_result(self) -> dict[str, Any]:
        state = self.state()
        progress = self.goal.review(state, self.progress.checks, 0)
        claimed = {"reached": progress.reached, "spent": self.spent, "bound": progress.bound}
        outcome = self.goal.outcome(state, progress, self.project.data.labels)
        for share in outcome.get("shares", ()):
            share["label"] = self.project.data.names[share["label"]]
        return claimed | outcome

    def play(self, title: str) -> dict[str, Any]:
        bar = self.experiment.progress.add_task(title, total=self.protocol.budget, completed=self.spent)
        curve = [self.curve_point()]

        def extend_curve() -> None:
            if self.spent % CURVE_EVERY == 0 and not self.protocol.has_goal:
                curve.append(self.curve_point())

        ended_short = None
        while self.spent < self.protocol.budget and (self.strategy.real or self.strategy.generated):
            if not self.ask_batch(extend_curve):
                used_up = "generator_exhausted" if self.strategy.generated else "pool_used_up"
                ended_short = None if self.progress.reached else used_up
                break
            self.experiment.progress.update(bar, completed=self.spent)
        if curve[-1]["spent"] != self.spent:
            curve.append(self.curve_point())
        self.experiment.progress.remove_task(bar)
        return {
            "curve": curve,
            "ended_short": ended_short,
            "random_seed": self.project.random_seed,
            "seed": [self._item_json(item_id) for item_id in self.project.seed.tolist()],
            "queries": [self._item_json(item_id) for item_id in self.asked],
            "generated": dict(self.outcomes),
            "seconds": self.seconds,
        } | ({"goal": self.goal_result()} if self.protocol.has_goal else {})
