"""Asking again about the items that were labelled before a label was added, the likeliest to have it first."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field
from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.db import MAX_ID, count
from askwell.errors import Conflict
from askwell.items.tables import FROM_A_FILE, LABELLED, Decider, Item, published
from askwell.jobs.kinds import SimilarParams
from askwell.jobs.waiting import ask_worker
from askwell.labelling import slots
from askwell.labelling.late_labels import unknown_among, unknown_for
from askwell.labelling.resolving import resolve_items
from askwell.labelling.tables import FIRST, Query, QueryState
from askwell.labelling.team import new_to_someone, team_of
from askwell.projects.labels import get_label
from askwell.projects.locking import editing
from askwell.projects.tables import Label, Project
from askwell.text import Input

MOST_AT_ONCE = 500


class PlanIn(Input):
    count: int = Field(default=50, ge=1, le=MOST_AT_ONCE, description="How many items to ask about, at most.")


class AskAgainIn(Input):
    item_ids: list[Annotated[int, Field(ge=1, le=MAX_ID)]] = Field(max_length=MOST_AT_ONCE)


@dataclass(frozen=True)
class Plan:
    unknown: int  # items
    askable: int  # those of them that an annotator can be asked about
    item_ids: list[int]  # the likeliest of those, as far as the budget has room
    cost: int
    cost_with_disputes: int  # if every new answer differs from the earlier ones in another label
    limited_by_budget: bool


def unknown_counts(db: Session, project: Project) -> Counter[Label]:
    """For how many items each label is unknown. The labels that are known for all are left out."""
    alike = (Item.label_ids, Item.newest_label_id)
    partly_unknown = select(*alike, func.count()).where(Item.project_id == project.id, LABELLED, published())
    counts = Counter[Label]()
    labels = project.labels
    for label_ids, newest_id, items in db.execute(partly_unknown.where(alike[1].is_not(None)).group_by(*alike)):
        counts.update(dict.fromkeys(unknown_among(labels, label_ids, newest_id), items))
    return counts


def _askable(db: Session, project: Project, label: Label) -> Select[Query]:
    """An answer would not change a file's or a reviewer's labels, and nobody answers an item twice."""
    answered = (Item.decided_by == Decider.ANNOTATORS, Query.state == QueryState.FULL, Query.answered == Query.slots)
    queries = select(Query).join(Item).where(unknown_for(project, label), *answered)
    queries = queries.where(new_to_someone(team_of(db, project)))
    return queries.where(~FROM_A_FILE) if project.generated_only else queries


def plan(db: Session, project: Project, label: Label, wanted: PlanIn) -> Plan:
    """Changes nothing. It needs a worker, unless nothing can be asked."""
    askable = set(db.scalars(_askable(db, project, label).with_only_columns(Query.item_id)))
    params = SimilarParams(item_id=None, label_id=label.id, asked=True, unknown=True)
    ranked = ask_worker(db, project_id=project.id, params=params)["item_ids"] if askable else []
    # The worker ranks only so many, and those may be a file's.
    in_order = [*(item_id for item_id in ranked if item_id in askable), *sorted(askable.difference(ranked))]
    likeliest = in_order[: wanted.count]
    paid_for = [item_id for items, item_id in enumerate(likeliest, 1) if project.can_ask_again(items)]
    return Plan(
        unknown=count(db, Item, unknown_for(project, label)),
        askable=len(askable),
        item_ids=paid_for,
        cost=len(paid_for),
        cost_with_disputes=2 * len(paid_for),
        limited_by_budget=len(paid_for) < len(likeliest),
    )


def ask_again(db: Session, *, project_id: int, label_id: int, item_ids: list[int]) -> int:
    """Gives each item one more answer, and says how many those are. It leaves out what can no longer be asked."""
    with editing(db, project_id) as project:
        slots.expire_leases(db, project)
        label = get_label(project, label_id)
        queries = db.scalars(_askable(db, project, label).where(Item.id.in_(item_ids))).all()
        if not queries:
            return 0
        if not project.can_ask_again(len(queries)):
            raise Conflict("no_budget", "The budget has no room for these answers. Ask fewer, or have it raised.")
        for query in queries:
            slots.add_slot(project, query)
            query.rank = FIRST
        trail.record(db, project.id, "items asked again", label=label.name, items=len(queries))
        resolve_items(db, project, Item.id.in_([query.item_id for query in queries]))
        project.revision += 1
        return len(queries)
