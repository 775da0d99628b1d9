"""Finding a project's themes."""

from datetime import timedelta
from typing import Any

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.db import now
from askwell.errors import Unavailable
from askwell.items.service import import_ids
from askwell.items.tables import Item
from askwell.jobs.kinds import JobKind, ThemesParams
from askwell.jobs.service import standing_jobs
from askwell.jobs.tables import Job
from askwell.kinds import Kind
from askwell.models.tables import LINEAR
from askwell.projects.locking import locked
from askwell.themes.service import NewTheme, items_of_named, replace_unnamed
from askwell.themes.tables import Among, Clustering
from askwell.themes.views import WITHOUT_A_LABEL
from askwell_worker.context import WorkerContext
from askwell_worker.engine import themes
from askwell_worker.engine.arrays import Ids
from askwell_worker.engine.spaces.documents import without_words
from askwell_worker.engine.state import LearningState
from askwell_worker.snapshot import Snapshot, read_snapshot, read_state

MAX_ITEMS = 20_000  # the time grows with the square of this
MAX_CELLS = 1_000_000
ENOUGH_EMBEDDED, MIN_EMBEDDED, MAX_EMBEDDED = 1500, 600, 2500  # texts. A few hundred add nothing to the words
PATIENCE = timedelta(seconds=15)  # for the encoder
DOUBTFUL_SHARE = 0.15

_WAIT = {"unfinished": True, "rest_seconds": 0.5}
_DONE = {"unfinished": False}


def _waits_for_vectors(snapshot: Snapshot, clustering: Clustering, *, embedding_failed: bool) -> bool:
    """Texts can do without them. Rows and images cannot, so they wait for the first ones however long that takes."""
    is_text = snapshot.project.kind == Kind.TEXT
    if embedding_failed or (is_text and not snapshot.has_pretrained_text_encoder):
        return False
    embedded, corpus = len(snapshot.pool.corpus), len(snapshot.item_ids.corpus)
    patient = abs(now() - clustering.requested_at) < PATIENCE or not (is_text or embedded)
    return patient and embedded < min(corpus, ENOUGH_EMBEDDED if is_text else MAX_ITEMS)


def _without_a_label(db: Session, snapshot: Snapshot) -> Ids:
    own = Item.project_id == snapshot.project.id
    ids = np.fromiter(db.scalars(select(Item.id).where(own, WITHOUT_A_LABEL)), np.int64)
    return np.intersect1d(ids, snapshot.item_ids.corpus)


def _doubted_by_model(snapshot: Snapshot, state: LearningState) -> Ids:
    pool = snapshot.item_ids.pool[:MAX_ITEMS]
    if snapshot.project.needs_labels or not state.can_fit:
        return pool[:0]
    embeddings = snapshot.embeddings
    rows = embeddings.known_rows(pool[~np.isin(pool, state.decided)])
    scores = state.scores(state.fit(LINEAR), embeddings.ids[rows], embeddings.vectors[rows])
    return embeddings.ids[rows[themes.least_fitting(scores, DOUBTFUL_SHARE)]]


def _teaching(snapshot: Snapshot, ids: Ids) -> Ids:
    """The positions of the texts whose embeddings are used."""
    if not snapshot.has_pretrained_text_encoder:
        return ids[:0]
    embedded = np.flatnonzero(snapshot.embeddings.rows_of(ids) >= 0)[:MAX_EMBEDDED]
    return embedded if len(embedded) >= min(MIN_EMBEDDED, len(ids)) else ids[:0]


def _usable(snapshot: Snapshot, ids: Ids) -> Ids:
    if snapshot.project.kind == Kind.TEXT:
        return ids[:MAX_ITEMS]
    ids = ids[snapshot.embeddings.rows_of(ids) >= 0][:MAX_ITEMS]
    if snapshot.project.kind == Kind.TABLE and len(ids):
        return ids[: MAX_CELLS // max(1, len(snapshot.context.contents(snapshot.project, ids[:1])[0]))]
    return ids


def _texts(snapshot: Snapshot, ids: Ids) -> list[str]:
    """Only their starts are held at once."""
    parts = (snapshot.context.contents(snapshot.project, part) for part in np.array_split(ids, 1 + len(ids) // 500))
    return [text[: themes.READ_CHARACTERS] for part in parts for text in part]


def _clusters(snapshot: Snapshot, ids: Ids, count: int | None) -> list[themes.Cluster]:
    project, embeddings = snapshot.project, snapshot.embeddings
    if not len(ids):
        return []
    if project.kind == Kind.TEXT:
        teaching = _teaching(snapshot, ids)
        vectors = embeddings.vectors[embeddings.rows_of(ids[teaching])]
        vectors = without_words(vectors) if snapshot.space.word_features else vectors
        return themes.themes_of_texts(_texts(snapshot, ids), teaching, vectors, count)
    vectors = embeddings.vectors[embeddings.rows_of(ids)]
    if project.kind == Kind.TABLE:
        return themes.themes_of_rows(snapshot.context.contents(project, ids), vectors, count)
    return themes.themes_of_images(vectors, count)


def find_themes(context: WorkerContext, job: Job) -> dict[str, Any]:
    key = (job.project_id, among := Among(ThemesParams(**job.params).among))
    with context.database.snapshot() as db:
        clustering = db.get(Clustering, key)
        if clustering is None or clustering.job_id != job.id:  # a later request has taken its place
            return _DONE
        snapshot = read_snapshot(context, db, job.project_id)
        embedding_error = standing_jobs(db, snapshot.project)[JobKind.EMBED].error
        if _waits_for_vectors(snapshot, clustering, embedding_failed=bool(embedding_error)):
            return _WAIT
        taken = [*items_of_named(db, snapshot.project, among)]
        state = read_state(db, snapshot) if among == Among.DOUBTFUL else None
        ids = _without_a_label(db, snapshot) if state else snapshot.item_ids.pool_and_seed
    if state:
        ids = np.concatenate([ids, _doubted_by_model(snapshot, state)])
    wanted = ids[~np.isin(ids, taken)]
    ids = _usable(snapshot, wanted)
    if embedding_error and len(wanted) and not len(ids):
        raise Unavailable("not_embedded", f"The items could not be embedded. {embedding_error}")
    clusters = _clusters(snapshot, ids, clustering.count)
    found = [NewTheme(words, ids[members].tolist(), mixed) for words, members, mixed in clusters]
    with context.database.session() as db, locked(db, job.project_id) as project:
        if tuple(import_ids(db, project.id)) != snapshot.imports:  # some of the items may be gone
            return _WAIT
        if (clustering := db.get(Clustering, key)) and clustering.job_id == job.id:
            replace_unnamed(db, project, among, found)
            clustering.imports = [*snapshot.imports]
            clustering.sampled = len(ids) < len(wanted)
            clustering.lacked_encoder = snapshot.has_pretrained_text_encoder and len(
                _teaching(snapshot, ids)
            ) == 0 < len(ids)
    return _DONE
