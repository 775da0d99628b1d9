"""Having an item asked about next, taking that back, and no longer waiting for further answers."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.db import exists
from askwell.errors import Conflict
from askwell.items.tables import FROM_A_FILE, Item, Status, Use, published
from askwell.labelling import queue, settling, slots
from askwell.labelling.resolving import resolve_items
from askwell.labelling.tables import FIRST, Query, QueryState
from askwell.labelling.team import stuck, team_of
from askwell.projects.locking import editing
from askwell.projects.tables import Project
from askwell.strategies import BY_HAND, CHECK

# The condition on an item that it can be put to people for the first time. A ready query has been put to nobody yet,
# but a goal's check has to stay one.
NEVER_ASKED = (
    FROM_A_FILE
    & (Item.use == Use.POOL)
    & (Item.status == Status.UNLABELLED)
    & ~select(Query.id)
    .where(Query.item_id == Item.id, (Query.state != QueryState.READY) | (Query.selector == CHECK))
    .correlate(Item)
    .exists()
)


def queries_of(db: Session, items: Sequence[Item]) -> dict[int, Query]:
    found = db.scalars(select(Query).where(Query.item_id.in_([item.id for item in items])))
    return {query.item_id: query for query in found}


def own_queries(db: Session, project: Project, items: Sequence[Item]) -> dict[int, Query]:
    """The items' queries by item id, made if need be. One that the worker could replace becomes the reviewer's."""
    queries = queries_of(db, items)
    for item in items:
        if (query := queries.get(item.id)) is None:
            queries[item.id] = Query(project_id=project.id, item=item, state=QueryState.READY, strategy=BY_HAND)
            db.add(queries[item.id])
            item.queued = True
        elif query.state == QueryState.READY and item.import_id:
            query.strategy, query.selector = BY_HAND, None
    db.flush()
    return queries


def room_in(project: Project) -> int:
    """How many more items the budget can pay to have asked about."""
    return 0 if project.generated_only else max(0, project.unheld) // project.overlap


def require_real_items(project: Project) -> None:
    if project.generated_only:
        raise Conflict("shows_real_items", "This project never shows annotators imported text.")


def ask_next(db: Session, project: Project, item_ids: Sequence[int]) -> list[int]:
    """Queues those of the items that were never asked about, in this order, and gives their ids.

    The project must be locked. Each is charged when it is answered.
    """
    require_real_items(project)
    # With + 0, the database goes by the few items that are named, and not through all of the project's.
    own = select(Item).where(Item.id.in_(item_ids), Item.project_id + 0 == project.id, published(), NEVER_ASKED)
    found = {item.id: item for item in db.scalars(own)}
    items = [found[item_id] for item_id in dict.fromkeys(item_ids) if item_id in found]
    # Queries of one rank are served in the order of their ids, so the worker's ready ones give way to new ones.
    db.execute(delete(Query).where(Query.item_id.in_(found)))
    for query in own_queries(db, project, items).values():
        query.state = QueryState.RETURNED
        query.rank = FIRST
    if items:
        project.revision += 1
    return [item.id for item in items]


def _ask_one_more(db: Session, project: Project, item: Item, query: Query) -> None:
    """The unit that a dispute holds may go to an answer that can settle it."""
    disputed = item.status == Status.DISPUTED
    could_be_disputed = slots.is_unfinished(query)  # already, as someone is answering it now
    if not (project.unheld >= 0 if disputed else project.has_room(1, may_be_disputed=not could_be_disputed)):
        raise Conflict("no_budget", "The budget has no room for another answer. An admin can raise it.")
    slots.add_slot(project, query)
    if exists(db, Query.id == query.id, stuck(team_of(db, project))):
        raise Conflict(
            "nobody_to_ask", "Everyone who labels here has seen it. Give it a label yourself, or have a member added."
        )
    resolve_items(db, project, Item.id == item.id)


def send_to_queue(db: Session, *, item: Item) -> None:
    """Has the item asked about next. An item that has all of its answers gets one more."""
    with editing(db, item.project_id) as project:
        slots.expire_leases(db, project)
        if item.use != Use.POOL or item.ruled:
            raise Conflict("cannot_be_asked", "Its label is a file's or a reviewer's, so no answer would change it.")
        if item.import_id:
            require_real_items(project)
        query = own_queries(db, project, [item])[item.id]
        if query.state == QueryState.WITHDRAWN and not item.import_id:
            raise Conflict("cannot_be_asked", "This sentence was withdrawn.")
        if not query.taken:
            query.state = QueryState.RETURNED
        slots.reopen(project, query)
        if query.state == QueryState.FULL:
            _ask_one_more(db, project, item, query)
        query.rank = FIRST
        trail.record(db, project.id, "item sent to the queue", item=item.id)
        project.revision += 1


def take_out_of_queue(db: Session, *, item: Item) -> None:
    """An item with answers is decided by those. One with none goes back to the pool, or if generated is withdrawn."""
    with editing(db, item.project_id) as project:
        slots.expire_leases(db, project)
        if not exists(db, Query.item_id == item.id, Query.state.in_([QueryState.STARTED, QueryState.RETURNED])):
            raise Conflict("not_queued", "It is not in the queue, or someone is answering it now.")
        if not settling.settle(db, project, Query.item_id == item.id):
            queue.withdraw_items(db, project, select(Item.id).where(Item.id == item.id))
            queue.forget_unanswered(db, project, select(Item.id).where(Item.id == item.id))
        trail.record(db, project.id, "item taken out of the queue", item=item.id)


def settle_waiting(db: Session, *, project_id: int, only_stuck: bool) -> int:
    """Decides the items that wait for a further answer by those that they have. Gives how many they are."""
    with editing(db, project_id) as project:
        slots.expire_leases(db, project)
        chosen = [stuck(team_of(db, project))] if only_stuck else []
        if settled := settling.settle(db, project, Query.answered > 0, *chosen):
            trail.record(db, project.id, "waiting items settled", items=settled)
        return settled
