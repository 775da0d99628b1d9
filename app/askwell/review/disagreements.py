"""The items whose suggestion the model confidently disagrees with, and having people decide them."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.db import MAX_ID
from askwell.errors import Conflict
from askwell.items.tables import Item, published
from askwell.labelling import slots
from askwell.projects.locking import editing
from askwell.projects.tables import Project
from askwell.review.asking import NEVER_ASKED, ask_next, room_in
from askwell.suggestions.store import in_use
from askwell.suggestions.tables import Disagreement, Suggestion, SuggestionSource
from askwell.text import Input

MOST_AT_ONCE = 500
MAX_PROBABILITY = 0.3  # that a listed suggestion is right


class DisagreementsIn(Input):
    item_ids: list[Annotated[int, Field(ge=1, le=MAX_ID)]] = Field(max_length=MOST_AT_ONCE)


@dataclass(frozen=True)
class Doubted:
    item_id: int
    suggested: list[str]
    predicted: list[str]  # by the model
    suggestion_probability: float  # that the suggestion is right, by the model


@dataclass(frozen=True)
class Disagreements:
    """`item_ids` are the first of `items`, as far as the budget has room. `cost` is theirs, without disputes."""

    items: list[Doubted]  # the least likely suggestion first
    item_ids: list[int]
    cost: int
    cost_each: int  # at most: with an `overlap_share` under 1, some items get one answer


def find(db: Session, project: Project, source: SuggestionSource) -> Disagreements:
    """Leaves out what has been labelled or asked since the worker looked, and what the source has changed to agree."""
    own = select(Suggestion.label_ids).where(Suggestion.source_id == source.id, Suggestion.item_id == Item.id)
    rows = (
        select(Item.id, own.scalar_subquery(), Disagreement.label_ids, Disagreement.suggestion_probability)
        .join_from(Disagreement, Item, Item.id == Disagreement.item_id)
        .where(Disagreement.source_id == source.id, published(), NEVER_ASKED)
        .where(Disagreement.suggestion_probability <= MAX_PROBABILITY)
        .order_by(Disagreement.suggestion_probability, Item.id)
    )
    index = project.label_index
    items = []
    for item_id, suggestion, prediction, probability in db.execute(rows):
        suggested, predicted = in_use(index, suggestion), in_use(index, prediction)
        if suggested is not None and predicted is not None and suggested != predicted:
            items.append(Doubted(item_id, index.names_of(suggested), index.names_of(predicted), probability))
    items = items[:MOST_AT_ONCE]
    paid_for = [item.item_id for item in items[: room_in(project)]]
    return Disagreements(items, paid_for, cost=len(paid_for) * project.overlap, cost_each=project.overlap)


def queue(db: Session, *, project_id: int, item_ids: list[int]) -> int:
    """Has the items asked about next, and says how many they are. Each is charged when it is answered."""
    with editing(db, project_id) as project:
        slots.expire_leases(db, project)
        queued = len(ask_next(db, project, item_ids))
        if queued > room_in(project):
            raise Conflict("no_budget", "The budget has no room for these answers. Ask fewer, or have it raised.")
        if queued:
            trail.record(db, project.id, "doubtful suggestions sent to the queue", items=queued)
        return queued
