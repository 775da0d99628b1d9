"""What a reviewer does to an item: settle its label, or make it a gold check."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session, aliased

from askwell.accounts import trail
from askwell.budget.ledger import charge
from askwell.budget.tables import EntryKind
from askwell.errors import Conflict
from askwell.formats.columns import listed
from askwell.items.service import import_ids
from askwell.items.tables import Decider, Item, Status, Use, labelled_in
from askwell.labelling import queue, slots
from askwell.labelling.late_labels import newest_seen
from askwell.labelling.resolution import Rules
from askwell.labelling.resolving import resolve_items, rules_of
from askwell.labelling.tables import Query, Ruling, RulingKind
from askwell.projects.label_sets import LabelSet, Vote
from askwell.projects.labels import labels_named
from askwell.projects.locking import editing
from askwell.projects.schemas import GivenLabels
from askwell.projects.tables import Project
from askwell.random_sample import SHUFFLES
from askwell.review.asking import own_queries, queries_of

MAX_GOLD_SEEDS = 1000

_ACTIONS = {
    RulingKind.CORRECTION: "item corrected",
    RulingKind.ADJUDICATION: "item adjudicated",
    RulingKind.LABEL: "item labelled",
}


def _kind_of(item: Item, query: Query | None) -> RulingKind:
    """Settling a dispute costs an answer, and so does deciding an item that has none. A correction is free."""
    if item.use != Use.POOL:
        return RulingKind.CORRECTION
    if item.status == Status.DISPUTED:
        return RulingKind.ADJUDICATION
    return RulingKind.CORRECTION if item.ruled or (query and query.answered) else RulingKind.LABEL


def kinds_of(db: Session, items: Sequence[Item]) -> Counter[RulingKind]:
    """What rulings on these items would be."""
    queries = queries_of(db, items)
    return Counter(_kind_of(item, queries.get(item.id)) for item in items)


def _entry_kind(ruling: Ruling) -> EntryKind:
    if ruling.kind == RulingKind.ADJUDICATION:
        return EntryKind.ADJUDICATION
    return EntryKind.REJECTION if ruling.label_ids is None else EntryKind.LABEL


def _charge(db: Session, project: Project, ruling: Ruling) -> None:
    if (project.remaining if ruling.kind == RulingKind.ADJUDICATION else project.unheld) < 1:
        raise Conflict("no_budget", "This costs one answer, and the budget has no room for it. An admin can raise it.")
    charge(db, project, _entry_kind(ruling), user_id=ruling.user_id, item_id=ruling.item_id)


def close_queries(db: Session, project: Project, items: Sequence[Item]) -> dict[int, Query]:
    """Nobody is asked about a pool item that has a ruling."""
    queries = own_queries(db, project, items)
    slots.withdraw(db, project, *queries.values())
    return queries


def add_rulings(db: Session, project: Project, ruled: Mapping[Item, Vote]) -> list[Ruling]:
    """Stores and charges a ruling on each item. The project must be locked."""
    queries = close_queries(db, project, [item for item in ruled if item.use == Use.POOL])
    newest_import_id = max(import_ids(db, project.id), default=0)
    rulings = [
        Ruling(
            project_id=project.id,
            item_id=item.id,
            user_id=vote.user_id,
            kind=_kind_of(item, queries.get(item.id)),
            newest_import_id=newest_import_id,
            label_ids_before=item.label_ids,
            label_ids=vote.label_ids,
            newest_label_id=vote.newest_label_id,
        )
        for item, vote in ruled.items()
    ]
    # Disputes go last: their units count as held until the items are resolved.
    for kind in (RulingKind.LABEL, RulingKind.ADJUDICATION):
        for ruling in rulings:
            if ruling.kind == kind:
                _charge(db, project, ruling)
    for item, vote in ruled.items():
        if vote.label_ids is None:
            item.gold = None
    db.add_all(rulings)
    db.flush()
    ruling_ids = [ruling.id for ruling in rulings]
    resolve_items(db, project, Item.id.in_([item.id for item in ruled]))
    project.revision += 1
    return list(db.scalars(select(Ruling).where(Ruling.id.in_(ruling_ids)).order_by(Ruling.id)))


def revoke(db: Session, project: Project, ruling_ids: Sequence[int], *, user_id: int) -> int:
    """Deletes rulings, refunds them, and gives how many they are. The project must be locked.

    It leaves one that a later ruling has replaced, and one on which a gold check now rests.
    """
    later = aliased(Ruling)
    replaced = exists().where(later.item_id == Ruling.item_id, later.id > Ruling.id)
    standing = select(Ruling).join(Item).where(Ruling.id.in_(ruling_ids), ~replaced, Item.gold.is_(None))
    rulings = db.scalars(standing).all()
    item_ids = [ruling.item_id for ruling in rulings]
    for ruling in rulings:
        if ruling.kind != RulingKind.CORRECTION:
            charge(db, project, _entry_kind(ruling), amount=-1, user_id=user_id, item_id=ruling.item_id)
    db.execute(delete(Ruling).where(Ruling.id.in_([ruling.id for ruling in rulings])))
    resolve_items(db, project, Item.id.in_(item_ids))
    unruled = (Item.id.in_(item_ids), Item.use == Use.POOL, Item.decided_by.is_distinct_from(Decider.REVIEWER))
    for query in db.scalars(select(Query).join(Item).where(*unruled, Query.taken > 0)).all():
        slots.reopen(project, query)
    queue.forget_unanswered(db, project, select(Item.id).where(*unruled))
    project.revision += 1
    return len(rulings)


def undo(db: Session, *, item: Item, ruling_id: int, user_id: int) -> None:
    """Takes back one's own ruling on an item, and refunds it."""
    with editing(db, item.project_id) as project:
        slots.expire_leases(db, project)
        own = select(Ruling.id).where(Ruling.id == ruling_id, Ruling.item_id == item.id, Ruling.user_id == user_id)
        if db.scalar(own) is None:
            raise Conflict("cannot_undo", "This has been undone already, or was someone else's decision.")
        if not revoke(db, project, [ruling_id], user_id=user_id):
            raise Conflict("cannot_undo", "It has been ruled on or made a gold check since. Change it on its page.")
        trail.record(db, project.id, "labelling undone", item=item.id)


def changes_nothing(item: Item, ruled: Vote, rules: Rules) -> bool:
    """Whether the same ruling stands already."""
    nothing_new = rules.unknown(item.label_ids, item.newest_label_id) <= rules.unknown_to(ruled)
    return item.ruled and item.label_ids == ruled.label_ids and nothing_new


def _require_newest(db: Session, project: Project, item: Item, seen_id: int) -> None:
    newer = select(Ruling).where(Ruling.item_id == item.id, Ruling.id > seen_id)
    if ruling := db.scalar(newer.order_by(Ruling.id.desc()).limit(1)):
        names = project.names_of(ruling.label_ids)
        done = "rejected it" if names is None else f"labelled it {listed(names)}" if names else "given it no label"
        raise Conflict("stale_ruling", f"{ruling.user.username} has {done} meanwhile. Reload it, to overrule that.")


def for_the_trail(project: Project, label_ids: LabelSet | None) -> str | None:
    names = project.names_of(label_ids)
    return None if names is None else "; ".join(names) or "no label applies"


def rule(db: Session, *, item: Item, given: GivenLabels, user_id: int, seen_id: int | None = None) -> Ruling | None:
    """Gives the item a reviewer's labels, or rejects it. There is no new ruling if the same one stands.

    `seen_id` is the newest ruling that the reviewer saw, or 0 for none. A later one is not overruled unseen.
    """
    with editing(db, item.project_id) as project:
        slots.expire_leases(db, project)
        label_ids = None if given.names is None else labels_named(project, given.names)
        ruled = Vote(user_id, label_ids, newest_seen(project, given.newest_label_id))
        if changes_nothing(item, ruled, rules_of(project)):
            return None
        if seen_id is not None:
            _require_newest(db, project, item, seen_id)
        before, after = for_the_trail(project, item.label_ids), for_the_trail(project, label_ids)
        (ruling,) = add_rulings(db, project, {item: ruled})
        if after and after == before:
            trail.record(db, project.id, "label confirmed", item=item.id, label=after)
        else:
            trail.record(db, project.id, _ACTIONS[ruling.kind], item=item.id, label={"from": before, "to": after})
        return ruling


def set_gold(db: Session, *, item: Item, gold: bool, user_id: int) -> None:
    """Makes an item a gold check, or ends that. A gold item's label must not move, so it becomes a ruling."""
    with editing(db, item.project_id) as project:
        if gold and (item.status != Status.LABELLED or item.use == Use.TEST):
            raise Conflict("cannot_be_gold", "A gold check needs a label, and cannot be a test item.")
        if gold and item.use == Use.POOL and not item.ruled:
            add_rulings(db, project, {item: Vote(user_id, item.label_ids, item.newest_label_id)})
        if gold != (item.gold is not None):
            item.gold = random.randrange(SHUFFLES) if gold else None
            trail.record(db, project.id, "gold added" if gold else "gold removed", item=item.id)


def make_seeds_gold(db: Session, *, project_id: int) -> int:
    """Makes seed items gold checks, and gives how many were not already."""
    with editing(db, project_id):
        seeds = select(Item.id, Item.gold).where(labelled_in(project_id), Item.use == Use.SEED)
        ids = [row.id for row in db.execute(seeds.order_by(Item.shuffle).limit(MAX_GOLD_SEEDS)) if row.gold is None]
        db.execute(update(Item).where(Item.id.in_(ids)).values(gold=Item.shuffle))
        trail.record(db, project_id, "gold added", seeds=len(ids))
        return len(ids)
