"""Refit the classifier, select, and replace the queries that nobody has leased."""

import time
from collections.abc import Iterable
from typing import Any

from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from askwell.goals.service import promise_of
from askwell.items.tables import Item, Use
from askwell.jobs.tables import Job
from askwell.labelling import queue
from askwell.labelling.tables import Query, QueryState
from askwell.models.service import add_model, current_model, current_space, retire_models
from askwell.models.tables import LINEAR
from askwell.projects.keys import shortlist_size
from askwell.projects.locking import locked
from askwell.projects.tables import Project, ProjectState
from askwell.strategies import CHECK
from askwell_worker.context import WorkerContext
from askwell_worker.engine.classifiers import CLASSIFIERS, Classifier
from askwell_worker.engine.goals import Progress, goal_of
from askwell_worker.engine.label_sets import are_varied
from askwell_worker.engine.state import LearningState
from askwell_worker.engine.view import Pick
from askwell_worker.goal_store import Review, read_checks
from askwell_worker.models.refit import prune, refit
from askwell_worker.runner.planning import plan, queue_depth
from askwell_worker.snapshot import Snapshot, read_examples, read_snapshot, read_state
from askwell_worker.word_selection import merged, word_state

CROWD = 10  # people at work, whose answers would keep a worker refilling without a pause
CROWD_REST, MAX_REST_SECONDS = 3, 3  # times as long as the refill took

Drafts = dict[int, dict[str, Any]]  # the columns of each chosen item's query


def _chosen(
    project: Project, state: LearningState, classifier: Classifier | None, progress: Progress, space_id: int | None
) -> list[tuple[int, dict[str, Any]]]:
    """The next items, each with the columns of its query. Word features alone have no space to keep a point in."""
    embeddings = state.pool.embeddings
    chosen = []
    for choice in goal_of(project.goal).choose(state, classifier, progress.checks, queue_depth(project)):
        row = choice.row if isinstance(choice, Pick) else choice
        columns: dict[str, Any] = {}
        if classifier and project.shortlist and len(state.classes) > (size := shortlist_size(project)):
            likeliest = classifier.scores(embeddings.vectors[row]).argsort()[-size:]
            columns["shortlist"] = sorted(classifier.classes[likeliest].tolist())
        if isinstance(choice, Pick):
            columns |= {"selector": choice.selector, "space_id": space_id} | choice.point.provenance(embeddings.ids)
            columns |= {} if space_id else {"point": None, "model_version": None}
        chosen.append((int(embeddings.ids[row]), columns))
    return chosen


def _in_order(
    snapshot: Snapshot, state: LearningState, classifier: Classifier | None, progress: Progress
) -> Iterable[tuple[int, dict[str, Any]]]:
    project = snapshot.project
    if progress.checking or not progress.asks:
        return [(item_id, {"selector": CHECK}) for item_id in progress.checking]
    by_embedding = _chosen(project, state, classifier, progress, snapshot.space.id)
    words = word_state(snapshot, state)
    by_words = _chosen(project, words, words.fit(LINEAR) if words.can_fit else None, progress, None) if words else []
    return merged(snapshot, state, by_embedding, by_words)


def _draft_queries(snapshot: Snapshot, chosen: Iterable[tuple[int, dict[str, Any]]]) -> Drafts:
    project = snapshot.project
    depth = queue_depth(project)
    common = {
        "project_id": project.id,
        "state": QueryState.READY,
        "strategy": project.strategy_in_use,
        "shortlist": None,
    }
    drafts: Drafts = {}
    for item_id, columns in chosen:
        if len(drafts) < depth:
            drafts.setdefault(item_id, common | {"rank": len(drafts)} | columns)
    return drafts


def _replace_ready(db: Session, project: Project, snapshot: Snapshot, drafts: Drafts) -> None:
    queue.clear_ready(db, project)
    model = current_model(db, project.id)
    version = {"model_version": model.version if model and model.space_id == snapshot.space.id else None}
    connection = db.connection()
    # Some may have been leased, or made test items, since the snapshot.
    free = update(Item).where(Item.id.in_(drafts), Item.use == Use.POOL, ~Item.queued).values(queued=True)
    if real := connection.scalars(free.returning(Item.id)).all():
        in_order = sorted(real, key=lambda item_id: drafts[item_id]["rank"])
        connection.execute(insert(Query), [version | drafts[item_id] | {"item_id": item_id} for item_id in in_order])
    for query in db.scalars(select(Query).where(Query.item_id.in_(drafts), Query.state == QueryState.CANDIDATE)).all():
        connection.execute(update(Query).where(Query.id == query.id).values(drafts[query.item_id] | version))


def _still_holds(db: Session, project: Project, snapshot: Snapshot) -> bool:
    """The compare of compare-and-set: no other refill has published, and the settings are those of the snapshot."""
    return (
        project.refilled_revision == snapshot.project.refilled_revision
        and project.state != ProjectState.DELETED
        and project.multiple == snapshot.project.multiple
        and (not project.stored_goal or promise_of(project) == promise_of(snapshot.project))
        and project.stored_goal == snapshot.project.stored_goal
        and project.strategy_in_use == snapshot.project.strategy_in_use
        and current_space(db, project.id).id == snapshot.space.id
    )


def _waits_for_vectors(snapshot: Snapshot, state: LearningState) -> bool:
    """A project also waits when files are lost: the database counts a file only after it is written."""
    lost = snapshot.needs_new_space or snapshot.pool.imported_count < snapshot.space.embedded
    unstarted = len(snapshot.item_ids.corpus) > 0 and not snapshot.can_select
    return lost or unstarted or len(snapshot.urgently_unembedded(state.examples, state.queries)) > 0


def _only_plan(snapshot: Snapshot, state: LearningState) -> None:
    """A project with too few labels has nothing to fit or to ask, but its items are embedded meanwhile."""
    vectors_needed = _waits_for_vectors(snapshot, state)
    with snapshot.context.database.session() as db, locked(db, snapshot.project.id) as project:
        if _still_holds(db, project, snapshot):
            queue.clear_ready(db, project)
            project.refilled_revision = snapshot.project.revision
            plan(db, project, vectors_needed=vectors_needed)


def refill(context: WorkerContext, job: Job) -> dict[str, float]:
    start = time.monotonic()
    with context.database.snapshot() as db:
        snapshot = read_snapshot(context, db, job.project_id)
        state = read_state(db, snapshot)
        test = read_examples(db, job.project_id, test=True)
        checks = read_checks(db, snapshot)
        kinds = [kind for kind in CLASSIFIERS if kind in (LINEAR, snapshot.project.classifier)]
        current = {kind: current_model(db, job.project_id, kind) for kind in kinds}
    if snapshot.project.needs_labels:
        _only_plan(snapshot, state)
        return {"rest_seconds": 0}
    classifiers, versions = {}, {}
    for kind in kinds if state.can_fit else ():
        classifiers[kind], versions[kind] = refit(snapshot, state, test, kind, current[kind])
    progress = goal_of(snapshot.project.goal).review(state, [*checks.values()], queue_depth(snapshot.project))
    drafts = _draft_queries(snapshot, _in_order(snapshot, state, classifiers.get(LINEAR), progress))
    vectors_needed = _waits_for_vectors(snapshot, state)
    with context.database.session() as db, locked(db, job.project_id) as project:
        if published := _still_holds(db, project, snapshot):
            before = current[LINEAR]
            outdated = before and any(versions.values()) and before.gives_sets != snapshot.project.multiple
            if outdated or (before and not are_varied(state.examples.labels)):
                retire_models(db, project)
            for version in filter(None, versions.values()):
                add_model(db, version)
            Review(snapshot, checks, progress).publish(db, project)
            _replace_ready(db, project, snapshot, drafts)
            project.refilled_revision = snapshot.project.revision
            plan(db, project, vectors_needed=vectors_needed, fitted=project.revision == snapshot.project.revision)
    if published and versions:
        prune(snapshot)
    rest = min(MAX_REST_SECONDS, CROWD_REST * (time.monotonic() - start))
    return {"rest_seconds": rest if snapshot.project.reserved >= CROWD else 0}
