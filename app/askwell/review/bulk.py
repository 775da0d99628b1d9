"""Queueing or labelling many items at once: what that would cost, doing it, and undoing it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.db import count
from askwell.errors import Conflict, Invalid
from askwell.items.tables import Item, published
from askwell.labelling import queue, slots
from askwell.labelling.resolving import rules_of
from askwell.labelling.tables import Query, QueryState, RulingKind
from askwell.projects.label_sets import NO_LABELS, LabelSet, Vote
from askwell.projects.locking import editing
from askwell.projects.tables import Project
from askwell.review import asking, rulings
from askwell.review.filters import ItemFilter, Rule
from askwell.review.search import Matches, among, items_by_id
from askwell.review.tables import BulkAction

MOST_AT_ONCE = 5000  # since annotators wait while the project is locked


@dataclass(frozen=True)
class Done:
    items: int
    action_id: int | None  # to undo it with. None if nothing changed


@dataclass(frozen=True)
class QueuePlan:
    selected: int
    askable: int  # those of them that nobody has labelled or been asked about
    room: int  # how many the budget can pay for, after those that wait in the queue
    item_ids: list[int]
    cost: int  # at most, without disputes


@dataclass(frozen=True)
class NewLabels:
    label_ids: LabelSet | None  # None rejects the items
    added: bool = False  # to the labels that an item has, and not in their place

    def for_item(self, item: Item, user_id: int) -> Vote:
        if self.added and self.label_ids is not None:
            return Vote(user_id, self.label_ids | (item.label_ids or NO_LABELS), item.newest_label_id)
        return Vote(user_id, self.label_ids)


@dataclass(frozen=True)
class LabelPlan:
    selected: int
    item_ids: list[int]
    unanswered: int
    disputed: int
    replaced: int  # items whose labels would change
    affordable: bool

    @property
    def cost(self) -> int:
        return self.unanswered + self.disputed


def selection(
    db: Session, project: Project, wanted: ItemFilter, item_ids: Sequence[int] | None, *more: Rule
) -> Matches:
    """These items, in the filter's order if that is one of confidence. With None, all that match the filter."""
    if item_ids is None:
        return Matches(db, project, wanted, *more)
    return Matches(db, project, ItemFilter(sort=wanted.sort), among(item_ids), *more)


def _require_own(db: Session, project: Project, item_ids: Sequence[int]) -> None:
    own = select(Item.id).where(Item.id.in_(item_ids), Item.project_id + 0 == project.id, published())
    if unknown := set(item_ids).difference(db.scalars(own)):
        raise Invalid("unknown_item", f"This project has no item with the id {min(unknown)}. Nothing was changed.")


def _done(db: Session, action: BulkAction) -> Done:
    db.add(action)
    db.flush()
    return Done(len(action.queued_ids) + len(action.ruling_ids), action.id)


def plan_queueing(
    db: Session, project: Project, wanted: ItemFilter, item_ids: Sequence[int] | None = None, *, most: int | None = None
) -> QueuePlan:
    """Changes nothing. It takes the first `most` of the selection, or by default as many as the budget has room for."""
    asking.require_real_items(project)
    askable = selection(db, project, wanted, item_ids, Rule(asking.NEVER_ASKED))
    waiting = count(db, Query, Query.project_id == project.id, Query.state == QueryState.RETURNED)
    room = max(0, asking.room_in(project) - waiting)
    first = askable.first_ids(min(MOST_AT_ONCE, room if most is None else most))
    selected = selection(db, project, wanted, item_ids).count()
    return QueuePlan(selected, askable.count(), room, first, cost=len(first) * project.overlap)


def queue_items(db: Session, *, project_id: int, item_ids: Sequence[int]) -> Done:
    """Has the items asked about next, as far as the budget goes. It leaves out what is labelled or was asked."""
    with editing(db, project_id) as project:
        _require_own(db, project, item_ids)
        slots.expire_leases(db, project)
        if not (queued := asking.ask_next(db, project, item_ids)):
            return Done(0, None)
        trail.record(db, project.id, "items sent to the queue", items=len(queued))
        return _done(db, BulkAction(project_id=project.id, queued_ids=queued))


def _to_rule_on(project: Project, items: Sequence[Item], labels: NewLabels, user_id: int) -> dict[Item, Vote]:
    """A gold check's label must not move with the others."""
    rules = rules_of(project)
    votes = {item: labels.for_item(item, user_id) for item in items if item.gold is None}
    return {item: vote for item, vote in votes.items() if not rulings.changes_nothing(item, vote, rules)}


def _plan(db: Session, project: Project, selected: int, ruled: dict[Item, Vote]) -> LabelPlan:
    kinds = rulings.kinds_of(db, [*ruled])
    unanswered, disputed = kinds[RulingKind.LABEL], kinds[RulingKind.ADJUDICATION]
    return LabelPlan(
        selected=selected,
        item_ids=[item.id for item in ruled],
        unanswered=unanswered,
        disputed=disputed,
        replaced=sum(item.label_ids not in (None, vote.label_ids) for item, vote in ruled.items()),
        affordable=unanswered <= max(0, project.unheld) and unanswered + disputed <= project.remaining,
    )


def plan_labelling(db: Session, project: Project, chosen: Matches, labels: NewLabels, *, user_id: int) -> LabelPlan:
    """Changes nothing."""
    if len(item_ids := chosen.first_ids(MOST_AT_ONCE + 1)) > MOST_AT_ONCE:
        raise Invalid("too_many", f"At most {MOST_AT_ONCE:,} items can be labelled at once. Narrow the filter.")
    return _plan(db, project, len(item_ids), _to_rule_on(project, items_by_id(db, item_ids), labels, user_id))


def label_items(
    db: Session, *, project_id: int, item_ids: Sequence[int], labels: NewLabels, shown_cost: int, user_id: int
) -> Done:
    """Rules on all of the items or on none. It never charges more than the reviewer was shown."""
    with editing(db, project_id) as project:
        _require_own(db, project, item_ids)
        slots.expire_leases(db, project)
        if not (ruled := _to_rule_on(project, items_by_id(db, item_ids), labels, user_id)):
            return Done(0, None)
        plan = _plan(db, project, len(item_ids), ruled)
        if plan.cost > shown_cost:
            raise Conflict("cost_changed", f"Meanwhile the cost has risen to {plan.cost:,}. Choose the label again.")
        if not plan.affordable:
            raise Conflict("no_budget", f"The budget has no room for {plan.cost:,} more. An admin can raise it.")
        ruling_ids = [ruling.id for ruling in rulings.add_rulings(db, project, ruled)]
        names = rulings.for_the_trail(project, labels.label_ids)
        trail.record(db, project.id, "items labelled" if names else "items rejected", items=len(ruled), label=names)
        return _done(db, BulkAction(project_id=project.id, ruling_ids=ruling_ids))


def find_action(db: Session, project: Project, action_id: int) -> BulkAction | None:
    return db.scalar(select(BulkAction).where(BulkAction.id == action_id, BulkAction.project_id == project.id))


def _unqueue(db: Session, project: Project, item_ids: Sequence[int]) -> int:
    waiting = select(Query.item_id).where(Query.item_id.in_(item_ids), Query.state == QueryState.RETURNED)
    untouched = db.scalars(waiting).all()
    queue.forget_unanswered(db, project, select(Item.id).where(Item.id.in_(untouched)))
    project.revision += 1
    return len(untouched)


def undo(db: Session, *, project_id: int, action_id: int, user_id: int) -> int:
    """Gives how many items are as before. Those that someone has worked on since stay as they are."""
    with editing(db, project_id) as project:
        slots.expire_leases(db, project)
        if (action := find_action(db, project, action_id)) is None:
            raise Conflict("cannot_undo", "This has been undone already.")
        if action.ruling_ids:
            undone = rulings.revoke(db, project, action.ruling_ids, user_id=user_id)
            trail.record(db, project.id, "labelling undone", items=undone)
        else:
            undone = _unqueue(db, project, action.queued_ids)
            trail.record(db, project.id, "items taken out of the queue", items=undone)
        db.delete(action)
        return undone
