"""One slice of embedding, with the clustering that it calls for."""

import time
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import update

from askwell.db import writing
from askwell.items.tables import FROM_A_FILE, Item
from askwell.jobs.kinds import JobKind
from askwell.jobs.service import standing_jobs
from askwell.jobs.tables import Job, JobState
from askwell.kinds import Content, Kind
from askwell.models.service import current_space
from askwell.models.tables import Space
from askwell.projects.locking import locked
from askwell.projects.tables import Project
from askwell_worker import artifacts
from askwell_worker.context import EncoderChanged, WorkerContext
from askwell_worker.engine import clusters
from askwell_worker.engine.arrays import Ids, Vectors
from askwell_worker.engine.classifiers.pool_stats import REFERENCE_SIZE
from askwell_worker.engine.pool import Embeddings, Pool
from askwell_worker.engine.pretrained import MIN_INT8_TEXTS, encode_many
from askwell_worker.engine.spaces import Encoder, PretrainedTextEncoder
from askwell_worker.engine.spaces.columns import Columns
from askwell_worker.engine.spaces.documents import (
    DocumentEncoder,
    beside_words,
    embed_passages,
    in_sentences,
    wants_word_features,
)
from askwell_worker.engine.spaces.learnt import LEARNT, LearntEncoder, arrays_of, fit_encoder, fit_words
from askwell_worker.engine.spaces.words import Words
from askwell_worker.folders import ENCODER_FILE, space_folder
from askwell_worker.snapshot import Snapshot, read_examples, read_queries, read_snapshot
from askwell_worker.vectors import label_names
from askwell_worker.vectors.borrowing import borrow
from askwell_worker.vectors.store import VectorStore

SLICE_SECONDS = 2.5
FIRST_TEXTS = 48  # of a project whose first sentence waits for some vectors
BATCH_ITEMS = {Kind.TEXT: 128, Kind.TABLE: 512, Kind.IMAGE: 16}
BATCH_CHARACTERS = 16_000  # so that long texts make short batches
ENCODED_CHARACTERS = 2000  # about what an encoder reads of one text
GROWTH = 1.25  # a learnt encoder and the clusters are made again when the items have grown by this much
MAX_UNSAVED_ROWS = 20_000  # that each process assigns to clusters for itself


def _missing(snapshot: Snapshot, first: Ids) -> Ids:
    """The items to embed, in order. The test items do not wait for the whole of a large pool."""
    reference, rest = np.split(snapshot.item_ids.pool, [REFERENCE_SIZE])
    ids = np.concatenate([first, snapshot.item_ids.seed, reference, snapshot.item_ids.test, rest])
    ids = ids[snapshot.embeddings.rows_of(ids) < 0]
    return ids[np.sort(np.unique(ids, return_index=True)[1])]


def _batch(contents: list[Content]) -> list[Content]:
    lengths = [min(len(text), ENCODED_CHARACTERS) if isinstance(text, str) else 0 for text in contents]
    return contents[: np.cumsum(lengths).searchsorted(BATCH_CHARACTERS)]


def _embeddings(
    snapshot: Snapshot, ids: list[int], contents: list[Any], encode: Callable[[list[Any]], Vectors]
) -> Vectors:
    def embeddings_of(project: Project, space: Space) -> Embeddings:
        return VectorStore(space_folder(snapshot.context.settings, project, space.id)).load_unclustered()

    with snapshot.context.database.session() as db:
        found = borrow(db, snapshot.space, ids, embeddings_of)
    if new := {item_id: content for item_id, content in zip(ids, contents, strict=True) if item_id not in found}:
        found |= dict(zip(new, encode([*new.values()]), strict=True))
    return np.stack([found[item_id] for item_id in ids])


def _encode_function(
    snapshot: Snapshot, encoder: Encoder, left: int, *, urgent: bool
) -> Callable[[list[Any]], Vectors]:
    """The quickest way to embed, without word features."""
    if isinstance(encoder, DocumentEncoder):
        return partial(embed_passages, _encode_function(snapshot, encoder.sentences, left, urgent=urgent))
    size = partial(in_sentences, word_features=snapshot.space.word_features)
    if not snapshot.can_select or size(len(snapshot.item_ids.corpus)) < MIN_INT8_TEXTS:
        return encoder.encode
    folder = snapshot.context.settings.artifacts_dir / "encoders"
    # Making 8-bit weights takes many seconds, so it is put off while questions are waited for.
    return partial(encode_many, encoder, snapshot.space.encoder, folder=folder, left=0 if urgent else size(left))


def _embed_slice(snapshot: Snapshot, encoder: Encoder, missing: Ids, *, urgent: bool) -> None:
    context, project = snapshot.context, snapshot.project
    deadline = time.monotonic() + SLICE_SECONDS
    encode = _encode_function(snapshot, encoder, len(missing), urgent=urgent)
    done = 0
    vectors = []
    truncated = []
    while done < len(missing) and time.monotonic() < deadline:
        batch: list[Any] = _batch(context.contents(project, missing[done : done + BATCH_ITEMS[project.kind]]))
        ids = missing[done : done + len(batch)]
        embedded = _embeddings(snapshot, ids.tolist(), batch, encode)
        vectors.append(
            beside_words(embedded, encoder.words, batch) if isinstance(encoder, DocumentEncoder) else embedded
        )
        if isinstance(encoder, PretrainedTextEncoder):
            truncated += ids[encoder.too_long(batch)].tolist()
        done += len(batch)
    if truncated:
        with context.database.session() as db, writing(db):
            db.execute(update(Item).where(Item.id.in_(truncated)).values(too_long=snapshot.space.id))
    if vectors:
        snapshot.store.add(missing[:done], np.concatenate(vectors))


def _cluster(snapshot: Snapshot, pool: Pool) -> None:
    found = pool.embeddings
    growth = GROWTH if len(pool.corpus) == len(pool.item_ids.corpus) else 2  # while more is coming, less often
    if len(pool.corpus) > (4 if found.clustered_on >= clusters.MAX_CLUSTERED else growth) * found.clustered_on:
        centres = clusters.find_centres(found.vectors, pool.corpus, snapshot.project.random_seed)
        snapshot.store.save_clusters(centres, len(pool.corpus), *clusters.assign(found.vectors, centres))
    elif found.centres is not None and snapshot.store.unsaved > MAX_UNSAVED_ROWS:
        snapshot.store.save_clusters(found.centres, found.clustered_on, found.cluster, found.distance)


def _set_up_space(snapshot: Snapshot) -> dict[str, Any]:
    """Learns what the space takes from the items: from test items only while there are no others. Gives its columns."""
    project, name, corpus = snapshot.project, snapshot.space.encoder, snapshot.item_ids.corpus
    items = (corpus if len(corpus) else snapshot.item_ids.test, partial(snapshot.context.contents, project))
    if name in LEARNT:
        encoder: LearntEncoder | Words = fit_encoder(name, *items)
    elif project.kind == Kind.TEXT and wants_word_features(snapshot.word_features_setting, *items):
        encoder = fit_words(*items)
    else:
        return {"word_features": False}
    artifacts.write(snapshot.store.folder / ENCODER_FILE, arrays_of(encoder))
    profile = [*map(asdict, encoder.profile)] if isinstance(encoder, Columns) else None
    return {"word_features": isinstance(encoder, Words), "fitted_on": len(corpus), "profile": profile}


def _is_set_up(space: Space) -> bool:
    return (space.fitted_on if space.encoder in LEARNT else space.word_features) is not None


def _encoder_outgrown(space: Space, item_count: int) -> bool:
    if space.fitted_on is None:
        return False
    return space.fitted_on < LEARNT.get(space.encoder, Words).LEARNS_FROM and item_count > GROWTH * space.fitted_on


def embed(context: WorkerContext, job: Job) -> None:
    with context.database.snapshot() as db:
        snapshot = read_snapshot(context, db, job.project_id)
        examples = read_examples(db, job.project_id)
        generated = read_queries(db, snapshot, ~FROM_A_FILE)
        stock_is_short = standing_jobs(db, snapshot.project)[JobKind.GENERATE].state == JobState.QUEUED
    if not snapshot.imports:  # its only file was removed before this ran
        return
    pool = snapshot.pool
    learnt = {}
    # Vectors from two fits of an encoder cannot be compared, so a new fit starts a new space.
    start_over = snapshot.needs_new_space or _encoder_outgrown(snapshot.space, len(snapshot.item_ids.corpus))
    if not _is_set_up(snapshot.space):
        learnt = _set_up_space(snapshot)
    elif not start_over:
        try:
            encoder = context.encoder(snapshot.project, snapshot.space)
        except EncoderChanged:
            return  # the next slice is of the new space
        if snapshot.label_vectors is None:
            label_names.save(snapshot.store.folder, snapshot.project, encoder)
        urgent = snapshot.urgently_unembedded(examples, generated)
        first = np.array([*urgent, *(query.item_id for query in generated)], np.int64)
        # The last few answers are always behind while word features select, and those are no reason to hurry.
        hurry = 2 * len(urgent) > len(examples.ids) or stock_is_short
        missing = _missing(snapshot, first)
        if snapshot.project.language_model and snapshot.has_pretrained_text_encoder and not pool.is_clustered:
            missing = missing[: len(first) + FIRST_TEXTS]
        _embed_slice(snapshot, encoder, missing, urgent=hurry)
        pool = Pool(snapshot.item_ids, snapshot.store.load())
        _cluster(snapshot, pool)
    embedded = pool.imported_count
    with context.database.session() as db, locked(db, job.project_id) as project:
        space = current_space(db, project.id)
        if space.id == snapshot.space.id:
            space.embedded = embedded
            for column, value in learnt.items():
                setattr(space, column, value)
            if start_over:
                db.add(Space(project_id=project.id, encoder=space.encoder))
        project.revision += 1
