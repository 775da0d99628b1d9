"""Refit the classifier, select, and replace the queries that nobody has leased."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.budget.service import locked
from askwell.items.tables import Item, Use
from askwell.labelling import queue
from askwell.labelling.tables import Query, QueryState
from askwell.models.service import add_model, current_model, current_space, retire_models
from askwell.models.tables import LINEAR
from askwell.monitoring.tables import Job
from askwell.projects.keys import SHORTLIST
from askwell.projects.tables import Project, ProjectState
from askwell.strategies import STRATEGIES
from askwell_worker.engine.routes import choose
from askwell_worker.engine.view import Pick, View
from askwell_worker.jobs.planning import plan, queue_depth
from askwell_worker.jobs.refit import prune, refit
from askwell_worker.jobs.snapshot import Snapshot, take_snapshot
from askwell_worker.jobs.workshop import Workshop


def _choose(snapshot: Snapshot, view: View) -> list[Pick | int]:
    project = snapshot.project
    asked = [query.generated for query in snapshot.queries if not query.unasked]
    return choose(
        STRATEGIES[project.strategy],
        view,
        count=queue_depth(project),
        stock=snapshot.embedded.known_rows(snapshot.stock),
        asked=(asked.count(False), asked.count(True)),
        more=(len(view.clusters.members) < len(snapshot.catalogue.pool), not project.exhausted),
        share=project.generated_share,
    )


def _shortlist(project: Project, view: View | None, choice: Pick | int) -> list[int] | None:
    if not (project.shortlist and view and view.classifier and len(project.labels) > SHORTLIST):
        return None
    scores = view.classifier.scores(view.vectors[choice.row if isinstance(choice, Pick) else choice])
    return sorted(view.classifier.classes[scores.argsort()[-SHORTLIST:]].tolist())


def _replace_ready(
    db: Session, project: Project, snapshot: Snapshot, view: View | None, chosen: list[Pick | int]
) -> None:
    queue.clear_ready(db, project)
    ids, model = snapshot.embedded.ids, current_model(db, project.id)
    version = model.version if model and model.space_id == snapshot.space.id else None
    item_ids = [int(ids[choice.row if isinstance(choice, Pick) else choice]) for choice in chosen]
    # Some may have been leased, or made test items, since the snapshot.
    free = {
        item.id: item
        for item in db.scalars(select(Item).where(Item.id.in_(item_ids), Item.use == Use.POOL, ~Item.queued))
    }
    in_stock = select(Query).where(Query.item_id.in_(item_ids), Query.state == QueryState.CANDIDATE)
    stock = {query.item_id: query for query in db.scalars(in_stock)}
    for rank, (choice, item_id) in enumerate(zip(chosen, item_ids, strict=True)):
        if isinstance(choice, Pick) and item_id in free:
            free[item_id].queued = True
            query = Query(
                project_id=project.id,
                item_id=item_id,
                selector=choice.selector,
                space_id=snapshot.space.id,
                **snapshot.provenance(choice.point),
            )
            db.add(query)
        elif item_id in stock:
            query = stock[item_id]
        else:
            continue
        query.state, query.rank, query.strategy, query.model_version = QueryState.READY, rank, project.strategy, version
        query.shortlist = _shortlist(project, view, choice)


def _still_holds(db: Session, project: Project, snapshot: Snapshot) -> bool:
    """The compare of compare-and-set: no other refill has published, and the settings are those of the snapshot."""
    seen = snapshot.project
    return (
        project.refilled_revision == seen.refilled_revision
        and project.state != ProjectState.DELETED
        and project.strategy == seen.strategy
        and current_space(db, project.id).id == snapshot.space.id
    )


def refill(workshop: Workshop, job: Job) -> None:
    snapshot = take_snapshot(workshop, job.project_id)
    classifier, models = refit(snapshot)
    view = snapshot.view(classifier, turn=0)
    chosen = _choose(snapshot, view) if view else []
    vectors_needed = snapshot.waits_for_vectors
    with workshop.database.session() as db, locked(db, job.project_id) as project:
        if not _still_holds(db, project, snapshot):
            return
        for model in models:
            add_model(db, model)
        if snapshot.models[LINEAR] and len(set(snapshot.training[:, 1])) < 2:
            retire_models(db, project)
        _replace_ready(db, project, snapshot, view, chosen)
        project.refilled_revision = snapshot.project.revision
        plan(db, project, vectors_needed=vectors_needed, fitted=project.revision == snapshot.project.revision)
    if models:
        prune(snapshot.store.folder)
