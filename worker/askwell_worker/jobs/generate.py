"""One batch of generated sentences: written, filtered, and put in stock."""

from collections import Counter
from collections.abc import Container
from functools import partial

from sqlalchemy import select

from askwell.db import exists
from askwell.endpoint import runs
from askwell.items.tables import Item, Origin, Use, published, text_digest
from askwell.jobs.kinds import JobKind
from askwell.jobs.service import generating_kind
from askwell.jobs.tables import Job
from askwell.labelling.tables import Query, QueryState
from askwell.models.service import current_model
from askwell.models.tables import Training
from askwell.models.trainings import current_generator
from askwell.projects.locking import locked
from askwell.projects.tables import Project
from askwell.strategies import ENDPOINT_GENERATOR
from askwell_worker.context import WorkerContext
from askwell_worker.endpoint.sentences import EndpointModel
from askwell_worker.engine.generation.filters import CopyDetector, SentenceFilter
from askwell_worker.engine.generation.privacy import LeakDetector
from askwell_worker.engine.generation.writers import LatentWriter, PromptWriter, SentenceWriter, stock_shortfall
from askwell_worker.models.loading import classifier_in_space, load_generator
from askwell_worker.runner.planning import queue_depth
from askwell_worker.snapshot import Snapshot, read_snapshot, read_state
from askwell_worker.vectors import label_names

_FILTERS_DEPEND_ON = ("strategy_in_use", "generator", "generated_only", "item_count", "state")


def _all_texts(snapshot: Snapshot, origin: Origin) -> list[str]:
    texts = select(Item.text).where(Item.project_id == snapshot.project.id, Item.origin == origin, published())
    with snapshot.context.database.session() as db:
        return list(db.scalars(texts))


def copy_detector(snapshot: Snapshot) -> CopyDetector:
    """The detector knows the test items too: a generated copy of one would be trained on."""
    return snapshot.context.cached(
        snapshot.project, "copies", snapshot.imports, lambda: CopyDetector(_all_texts(snapshot, Origin.IMPORTED))
    )


def _sentence_filter(snapshot: Snapshot) -> SentenceFilter:
    context, project = snapshot.context, snapshot.project
    is_local = project.language_model not in (None, ENDPOINT_GENERATOR)

    def leaks() -> Container[str]:
        # Only a pretrained model's own vocabulary can tell an ordinary word from a name.
        is_ordinary = context.language_model(project).is_ordinary if is_local else None
        return LeakDetector(_all_texts(snapshot, Origin.IMPORTED), is_ordinary)

    version = (snapshot.imports, project.language_model)
    return SentenceFilter(
        imported=copy_detector(snapshot),
        written=_all_texts(snapshot, Origin.GENERATED),
        leaks=context.cached(project, "leaks", version, leaks) if project.generated_only else (),
        trained=project.language_model is None,
    )


def _endpoint_model(context: WorkerContext, project: Project) -> EndpointModel:
    from askwell_worker.endpoint.client import Endpoint  # slow to import, and most installations never need it

    def require_consent() -> None:
        with context.database.session() as db:
            runs.require_consent(context.settings, db.get_one(Project, project.id))

    model = runs.require_consent(context.settings, project)
    endpoint = context.cached(project, "endpoint", model, lambda: Endpoint(context.settings, model))
    return EndpointModel(endpoint, require_consent)


def _writer(context: WorkerContext, project: Project, training: Training | None) -> SentenceWriter:
    texts_of = partial(context.contents, project)
    if training is None:
        model = _endpoint_model if project.generator == ENDPOINT_GENERATOR else WorkerContext.language_model
        return PromptWriter(model(context, project), texts_of, label_names.texts_of(project))
    generator = load_generator(context, project, training)
    return context.cached(project, "writer", training.id, lambda: LatentWriter(generator, texts_of))


def generate(context: WorkerContext, job: Job) -> None:
    with context.database.snapshot() as db:
        snapshot = read_snapshot(context, db, job.project_id)
        seen = snapshot.project
        training = current_generator(db, seen)
        state = read_state(db, snapshot, training)
        classifier = classifier_in_space(snapshot, current_model(db, job.project_id))
    pipeline = state.strategy.generated
    if pipeline is None or (pipeline.trained and training is None) or job.kind != generating_kind(seen):
        return  # the settings have changed since this was asked for
    writer = _writer(context, seen, training)
    if not state.pool.is_clustered:
        return
    sentence_filter = _sentence_filter(snapshot)
    view = state.view(classifier, sentences_tried=sum(job.result.values()))
    count = stock_shortfall(state, queue_depth(seen))
    written = writer.write(state, view, sentence_filter, count)
    texts = [sentence.text for sentence in written]
    # The endpoint's lane leaves the device alone, so there the refill has the new sentences embedded.
    vectors = context.encoder(seen, snapshot.space).encode(texts) if texts and job.kind == JobKind.GENERATE else None

    with context.database.session() as db, locked(db, job.project_id) as project:
        changed = any(getattr(project, name) != getattr(seen, name) for name in _FILTERS_DEPEND_ON)
        if changed or exists(db, Item.project_id == project.id, Item.digest.in_(map(text_digest, texts))):
            return  # the filters have not seen the new setting or the file that is coming in
        new_item = partial(Item, project_id=project.id, origin=Origin.GENERATED, use=Use.POOL, queued=True)
        queries = [
            Query(
                project_id=project.id,
                item=new_item(text=sentence.text, digest=text_digest(sentence.text)),
                state=QueryState.UNAPPROVED if project.approve_generated else QueryState.CANDIDATE,
                strategy=seen.strategy_in_use,
                selector=sentence.selector,
                generator=training.kind if training else seen.generator,
                training_id=training.id if training else None,
                space_id=snapshot.space.id,
                **sentence.point.provenance(snapshot.embeddings.ids),
            )
            for sentence in written
        ]
        db.add_all(queries)
        db.get_one(Job, job.id).result = dict(Counter[str](job.result) + sentence_filter.outcomes)
        project.empty_batches = 0 if written else project.empty_batches + 1
    if vectors is not None:  # after the commit: the ids of a transaction that is rolled back are used again
        snapshot.store.add([query.item_id for query in queries], vectors)
    context.request_refill(job.project_id)
