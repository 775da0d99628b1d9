"""One batch of generated sentences: written, filtered, and put in stock."""

from collections import Counter

from sqlalchemy import select

from askwell.budget.service import locked
from askwell.db import exists
from askwell.items.tables import Item, Origin, Use, published, text_digest
from askwell.labelling.tables import Query, QueryState
from askwell.monitoring.tables import Job
from askwell.projects.tables import Project
from askwell_worker.engine.filters import Copies, why_dropped
from askwell_worker.engine.privacy import Leaks
from askwell_worker.engine.routes import pick_prompt
from askwell_worker.jobs.snapshot import Snapshot, take_snapshot, texts_of
from askwell_worker.jobs.training import stored_classifier
from askwell_worker.jobs.workshop import Workshop


def _all_texts(workshop: Workshop, project: Project, origin: Origin) -> list[str]:
    """Test items too: a generated copy of one would be trained on."""
    with workshop.database.session() as db:
        return list(
            db.scalars(select(Item.text).where(Item.project_id == project.id, Item.origin == origin, published()))
        )


def _filtered(workshop: Workshop, snapshot: Snapshot, lines: list[str | None], outcomes: Counter[str]) -> list[str]:
    project, imports = snapshot.project, snapshot.catalogue.imports
    imported = workshop.kept(project, "copies", imports, lambda: Copies(_all_texts(workshop, project, Origin.IMPORTED)))
    earlier = Copies(_all_texts(workshop, project, Origin.GENERATED))

    def leaks() -> Leaks:
        is_ordinary = workshop.pretrained.generator(project.generator).is_ordinary
        return Leaks(_all_texts(workshop, project, Origin.IMPORTED), is_ordinary)

    kept: list[str] = []
    for line in lines:
        if line is None:
            outcomes["unfinished"] += 1
        elif reason := why_dropped(line, imported=imported, written=[earlier, Copies(kept)]):
            outcomes[reason] += 1
        elif project.generated_only and line in workshop.kept(project, "leaks", (imports, project.generator), leaks):
            outcomes["private"] += 1
        else:
            kept.append(line)
    return kept


def generate(workshop: Workshop, job: Job) -> None:
    snapshot = take_snapshot(workshop, job.project_id)
    seen = snapshot.project
    view = snapshot.view(stored_classifier(snapshot), turn=job.runs)
    if view is None or seen.generated_route is None:
        return
    selector, point = pick_prompt(seen.generated_route, view)
    basis = snapshot.embedded.ids[list(point.basis)].tolist()
    lines = workshop.pretrained.generator(seen.generator).write(
        texts_of(workshop, basis), int(view.rng.integers(2**31))
    )
    outcomes = Counter[str](job.result)
    kept = _filtered(workshop, snapshot, lines, outcomes)
    vectors = workshop.encoder(seen, snapshot.space).encode(kept) if kept else view.vectors[:0]

    with workshop.database.session() as db, locked(db, job.project_id) as project:
        digests = [text_digest(text) for text in kept]
        changed = project.generated_only != seen.generated_only or project.item_count != seen.item_count
        if changed or exists(db, Item.project_id == project.id, Item.digest.in_(digests)):
            return  # the filters have not seen the new setting or the file that is coming in
        items = [
            Item(project_id=project.id, origin=Origin.GENERATED, use=Use.POOL, text=text, digest=digest, queued=True)
            for text, digest in zip(kept, digests, strict=True)
        ]
        db.add_all(
            Query(
                project_id=project.id,
                item=item,
                state=QueryState.CANDIDATE,
                strategy=seen.strategy,
                selector=selector,
                generator=seen.generator,
                space_id=snapshot.space.id,
                point=point.vector.astype("<f4").tobytes(),
                basis=basis,
            )
            for item in items
        )
        db.get_one(Job, job.id).result = dict(outcomes + Counter(kept=len(kept)))
        project.empty_batches = 0 if kept else project.empty_batches + 1
    if items:  # after the commit: the ids of a transaction that is rolled back are used again
        snapshot.store.add([item.id for item in items], vectors)
    with workshop.database.session() as db, locked(db, job.project_id) as project:
        project.revision += 1
