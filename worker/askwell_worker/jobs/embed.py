"""One slice of embedding, with the clustering that it calls for."""

import time

import numpy as np

from askwell.budget.service import locked
from askwell.models.service import current_space
from askwell.models.tables import Space
from askwell.monitoring.tables import Job
from askwell.strategies import TFIDF
from askwell_worker import artifacts
from askwell_worker.engine import clusters
from askwell_worker.engine.arrays import Rows
from askwell_worker.engine.spaces import Encoder, tfidf
from askwell_worker.jobs.snapshot import Snapshot, take_snapshot, texts_of
from askwell_worker.jobs.store import Embedded
from askwell_worker.jobs.workshop import TFIDF_FILE, Workshop

SLICE_SECONDS = 2.5
BATCH_ITEMS = 128
BATCH_CHARACTERS = 16_000  # so that long texts make short batches
ENCODED_CHARACTERS = 2000  # about what an encoder reads of one text
POOL_BEFORE_TEST = 2000
GROWTH = 1.25  # a learnt encoder and the clusters are made again when the items have grown by this much


def _missing(snapshot: Snapshot) -> Rows:
    """What is waited for comes first, and the test items do not wait for the whole of a large pool."""
    catalogue = snapshot.catalogue
    generated = np.array([query.item_id for query in snapshot.queries if query.generated], np.int64)
    pool = np.split(catalogue.pool, [POOL_BEFORE_TEST])
    ids = np.concatenate([snapshot.needed_now, generated, pool[0], snapshot.testing[:, 0], pool[1]])
    ids = ids[snapshot.embedded.rows_of(ids) < 0]
    return ids[np.sort(np.unique(ids, return_index=True)[1])]


def _embed_slice(workshop: Workshop, snapshot: Snapshot, encoder: Encoder) -> None:
    missing = _missing(snapshot)
    deadline = time.monotonic() + SLICE_SECONDS
    done, vectors = 0, []
    while done < len(missing) and time.monotonic() < deadline:
        texts = texts_of(workshop, missing[done : done + BATCH_ITEMS].tolist())
        fitting = np.cumsum([min(len(text), ENCODED_CHARACTERS) for text in texts]).searchsorted(BATCH_CHARACTERS)
        vectors.append(encoder.encode(texts[:fitting]))
        done += len(vectors[-1])
    if vectors:
        snapshot.store.add(missing[:done].tolist(), np.concatenate(vectors))


def _cluster(snapshot: Snapshot, embedded: Embedded) -> None:
    corpus = embedded.known_rows(snapshot.catalogue.corpus)
    settled = embedded.clustered_on >= clusters.MAX_SAMPLE
    growth = GROWTH if len(corpus) == len(snapshot.catalogue.corpus) else 2  # while more is coming, less often
    if len(corpus) > growth * embedded.clustered_on and (not settled or len(corpus) > 4 * embedded.clustered_on):
        rng = np.random.default_rng(snapshot.project.random_seed)
        snapshot.store.set_centres(clusters.find_centres(embedded.vectors, corpus, rng), len(corpus))


def _learn_tfidf(workshop: Workshop, snapshot: Snapshot) -> int:
    """From imported text, but from test items only while there is nothing else."""
    corpus = snapshot.catalogue.corpus
    sample = (corpus if len(corpus) else snapshot.catalogue.test)[-tfidf.MAX_TEXTS :]
    learnt = tfidf.Tfidf.fit(texts_of(workshop, sample.tolist()))
    artifacts.write(snapshot.store.folder / TFIDF_FILE, vars(learnt))
    return len(corpus)


def _tfidf_outgrown(snapshot: Snapshot) -> bool:
    fitted_on = snapshot.space.fitted_on
    return fitted_on is not None and fitted_on < tfidf.MAX_TEXTS and len(snapshot.catalogue.corpus) > GROWTH * fitted_on


def embed(workshop: Workshop, job: Job) -> None:
    snapshot = take_snapshot(workshop, job.project_id)
    fitted_on, embedded = snapshot.space.fitted_on, snapshot.embedded
    # Vectors from two fits of an encoder cannot be compared, so a new fit starts a new space.
    start_over = snapshot.tfidf_lost or _tfidf_outgrown(snapshot)
    if snapshot.space.encoder == TFIDF and fitted_on is None:
        fitted_on = _learn_tfidf(workshop, snapshot)
    elif not start_over:
        _embed_slice(workshop, snapshot, workshop.encoder(snapshot.project, snapshot.space))
        embedded = snapshot.store.load()
        _cluster(snapshot, embedded)
    imported = snapshot.imported_count(embedded)
    with workshop.database.session() as db, locked(db, job.project_id) as project:
        space = current_space(db, project.id)
        if space.id == snapshot.space.id:
            space.embedded, space.fitted_on = imported, fitted_on
            if start_over:
                db.add(Space(project_id=project.id, encoder=space.encoder))
        project.revision += 1
