"""Reading a project into the engine's terms. A job calls the readers that it needs, all in one transaction."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from sqlalchemy import ColumnElement, SQLColumnExpression, case, select
from sqlalchemy.orm import Session

from askwell.items.service import import_ids
from askwell.items.tables import FROM_A_FILE, Item, Origin, Status, Use, has_status, labelled_in
from askwell.kinds import TFIDF, Kind
from askwell.labelling.examples import labelled_sets
from askwell.labelling.slots import live_in
from askwell.labelling.tables import UNASKED, Query, QueryState, Task
from askwell.models.service import current_space
from askwell.models.tables import Space, Training
from askwell.projects.label_sets import only_label
from askwell.projects.tables import Project
from askwell.strategies import SMALL_POOL, STRATEGIES
from askwell.suggestions.store import sources_of, suggestions_of
from askwell_worker.context import WorkerContext
from askwell_worker.engine.arrays import Ids, Labels, Vector
from askwell_worker.engine.classifiers import PoolStats
from askwell_worker.engine.classifiers.class_shares import ClassShares
from askwell_worker.engine.classifiers.sources import Source
from askwell_worker.engine.label_sets import as_marks
from askwell_worker.engine.pool import Embeddings, Examples, ItemIds, Pool
from askwell_worker.engine.state import LearningState, QueryRecord
from askwell_worker.folders import ENCODER_FILE
from askwell_worker.vectors import label_names
from askwell_worker.vectors.store import VectorStore

_DISCARDED = ~FROM_A_FILE & Query.state.in_([QueryState.WITHDRAWN, QueryState.UNAPPROVED]) & (Query.taken == 0)
_MAX_LISTED = 10_000  # ids in a statement, whose parameters both databases limit


@dataclass(frozen=True)
class Snapshot:
    """A project's settings, its space and its imported items, at one revision. Its ORM objects are detached."""

    context: WorkerContext
    project: Project
    space: Space
    imports: tuple[int, ...]
    item_ids: ItemIds
    class_shares: ClassShares
    generated: Sequence[int]  # the labelled generated items that fill up a small pool

    @property
    def classes(self) -> Labels:
        return np.array([label.id for label in self.project.labels])

    @cached_property
    def store(self) -> VectorStore:
        return self.context.store(self.project, self.space)

    @cached_property
    def embeddings(self) -> Embeddings:
        return self.store.load()

    @cached_property
    def pool(self) -> Pool:
        parts = (self.item_ids, self.embeddings)
        return self.context.cached(self.project, "pool", parts, lambda: Pool(*parts))

    @cached_property
    def label_vectors(self) -> dict[int, Vector] | None:
        """The names' vectors, or None until they are embedded. Only texts can be compared with a label's name."""
        has_names = self.project.kind == Kind.TEXT and not self.project.needs_labels
        return label_names.load(self.store.folder, self.project) if has_names else {}

    @cached_property
    def stats_stamp(self) -> str:
        ids = self.embeddings.ids[self.pool.rows_for_stats(self.generated)].tobytes()
        others = f"{self.space.id} {label_names.stamp(self.project)} {self.class_shares.stamp}"
        return hashlib.blake2b(ids + others.encode()).hexdigest()

    @cached_property
    def stats(self) -> PoolStats | None:
        if (label_vectors := self.label_vectors) is None or not len(self.pool.reference):
            return None
        make = partial(self.pool.stats, label_vectors, self.class_shares, with_words=bool(self.space.word_features))
        return self.context.cached(self.project, "stats", self.stats_stamp, lambda: make(generated=self.generated))

    @property
    def can_select(self) -> bool:
        return self.pool.is_clustered and self.label_vectors is not None

    @property
    def needs_new_space(self) -> bool:
        """Whether what the space has learnt is lost, or the project now wants word features added or taken away."""
        space = self.space
        wanted = self.word_features_setting if self.has_pretrained_text_encoder else None
        changed = wanted is not None and space.word_features not in (None, wanted)
        return changed or (space.fitted_on is not None and not (self.store.folder / ENCODER_FILE).exists())

    @property
    def word_features_setting(self) -> bool | None:
        return self.project.parsed_parameters.word_features_for(multiple=self.project.multiple)

    @property
    def has_pretrained_text_encoder(self) -> bool:
        return self.project.kind == Kind.TEXT and self.space.encoder != TFIDF

    def urgently_unembedded(self, examples: Examples, queries: Sequence[QueryRecord]) -> Ids:
        """The items with no vector for which the classifier or the queue is waiting."""
        stock = np.array([query.item_id for query in queries if query.generated and not query.asked], np.int64)
        ids = np.concatenate([examples.ids, stock])
        return ids[self.embeddings.rows_of(ids) < 0]


def read_snapshot(context: WorkerContext, db: Session, project_id: int) -> Snapshot:
    project = db.get_one(Project, project_id)
    db.refresh(project, ["every_label"])
    imports = tuple(import_ids(db, project_id))

    def shuffled(condition: ColumnElement[bool], column: SQLColumnExpression[int | None] = Item.id) -> Ids:
        found = select(column).where(Item.import_id.in_(imports), condition).order_by(Item.shuffle)
        return np.fromiter(db.connection().scalars(found, execution_options={"yield_per": 10_000}), np.int64)

    def read_item_ids() -> ItemIds:
        pool, seed, test = (shuffled(Item.use == use) for use in (Use.POOL, Use.SEED, Use.TEST))
        files = shuffled(Item.use == Use.POOL, Item.import_id) if len(imports) > 1 else None
        return ItemIds(pool, seed, test, shuffled(Item.origin == Origin.GENERATED), files)

    # Undoing a match adds an item, and no file.
    item_ids = context.cached(project, "item ids", (imports, project.item_count), read_item_ids)
    choice = project.parsed_parameters.class_shares_for(multiple=project.multiple)
    test_labels = read_examples(db, project_id, test=True).labels if choice == "test" else np.empty(0, np.int64)
    shares = ClassShares.of(
        choice, test_labels, is_text=project.kind == Kind.TEXT, has_focus=bool(project.focus_label_id)
    )
    labelled = select(Item.id).where(labelled_in(project_id), ~FROM_A_FILE).order_by(Item.id).limit(SMALL_POOL)
    generated = db.scalars(labelled).all() if len(item_ids.corpus) < SMALL_POOL else ()
    return Snapshot(context, project, current_space(db, project_id), imports, item_ids, shares, generated)


def read_examples(db: Session, project_id: int, *, test: bool = False) -> Examples:
    project = db.get_one(Project, project_id)
    found = labelled_sets(db, project_id, *([Use.TEST] if test else [Use.POOL, Use.SEED]))
    ids = np.array([item_id for item_id, _, _ in found], np.int64)
    if project.multiple:
        classes = np.sort([label.id for label in project.labels])
        return Examples(ids, as_marks(classes, ((label_ids, newest) for _, label_ids, newest in found)))
    return Examples(ids, np.array([only_label(label_ids) for _, label_ids, _ in found], np.int64))


def read_asked_ids(db: Session, project_id: int) -> Ids:
    """The items that someone has been asked about, in the order of their queries."""
    asked = select(Query.item_id).join(Item).where(Query.project_id == project_id, ~Query.state.in_(UNASKED))
    return np.fromiter(db.connection().scalars(asked.where(~_DISCARDED).order_by(Query.id)), np.int64)


def _is_leased(project: Project) -> ColumnElement[bool]:
    return Query.id.in_(select(Task.query_id).where(live_in(project), Task.query_id.is_not(None)))


def _read_records(
    db: Session, snapshot: Snapshot, generator: Training | None, *conditions: ColumnElement[bool]
) -> dict[int, QueryRecord]:
    """By the queries' ids, in order. Walks in an earlier space, or in that of any generator but this one, are over."""
    project = snapshot.project
    pending = _is_leased(project) | (Query.state == QueryState.STARTED)
    in_use = FROM_A_FILE & (Query.space_id == snapshot.space.id)
    walking = Query.walk.is_not(None) & (in_use | (Query.training_id == generator.id) if generator else in_use)
    columns = (Query.id, Query.item_id, ~FROM_A_FILE, ~Query.state.in_(UNASKED), pending, Query.basis)
    found = select(*columns, case((walking, Query.walk)), case((walking, Query.point))).join(Item)
    found = found.where(Query.project_id == project.id, ~_DISCARDED, *conditions).order_by(Query.id)
    return {
        query_id: QueryRecord._make([*fields, point and np.frombuffer(point, "<f4")])
        for query_id, *fields, point in db.connection().execute(found)
    }


def read_queries(db: Session, snapshot: Snapshot, *conditions: ColumnElement[bool]) -> list[QueryRecord]:
    return [*_read_records(db, snapshot, None, *conditions).values()]


def _read_all_queries(db: Session, snapshot: Snapshot, generator: Training | None) -> list[QueryRecord]:
    """A query that has all its answers always gives the same record, so those are read only once."""
    project = snapshot.project
    version = (snapshot.imports, snapshot.space.id, generator and generator.id)
    known: dict[int, QueryRecord] = snapshot.context.cached(project, "answered queries", version, dict)
    every = select(Query.id).where(Query.project_id == project.id)
    ids = db.connection().scalars(every.order_by(Query.id)).all()
    changing = set(db.scalars(every.where((Query.state != QueryState.FULL) | _is_leased(project))))
    wanted = [query_id for query_id in ids if query_id in changing or query_id not in known]
    read = _read_records(db, snapshot, generator, *([Query.id.in_(wanted)] if len(wanted) <= _MAX_LISTED else []))
    known |= {query_id: record for query_id, record in read.items() if query_id not in changing}
    records = (read.get(query_id) if query_id in changing else known[query_id] for query_id in ids)
    return [*filter(None, records)]


def read_sources(db: Session, snapshot: Snapshot) -> tuple[Source, ...]:
    project, classes = snapshot.project, np.sort(snapshot.classes)

    def read() -> tuple[Source, ...]:
        found = sources_of(db, project.id)
        return tuple(Source.of(source.id, classes, suggestions_of(db, project, source.id)) for source in found)

    version = (project.suggestions_revision, project.labels_revision, snapshot.imports)
    return snapshot.context.cached(project, "sources", version, read)


def read_state(db: Session, snapshot: Snapshot, generator: Training | None = None) -> LearningState:
    project = snapshot.project
    rejected = select(Item.id).where(Item.project_id == project.id, has_status(Status.REJECTED))
    return LearningState(
        strategy=STRATEGIES[project.strategy_in_use],
        parameters=project.parsed_parameters,
        generated_share=project.generated_share,
        random_seed=project.random_seed,
        classes=snapshot.classes,
        focus=project.focus_label_id,
        examples=read_examples(db, project.id),
        queries=_read_all_queries(db, snapshot, generator),
        pool=snapshot.pool,
        stats=snapshot.stats,
        generator_exhausted=project.exhausted,
        sources=read_sources(db, snapshot),
        rejected=np.fromiter(db.scalars(rejected), np.int64),
    )
