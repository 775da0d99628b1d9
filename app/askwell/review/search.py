"""Finding items and answers."""

import json
import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Select, SQLColumnExpression, Text, case, cast, exists, false, select
from sqlalchemy.orm import Session, joinedload

from askwell.accounts.service import annotator_named
from askwell.errors import Invalid, NotFound
from askwell.items.tables import (
    FROM_A_FILE,
    LABELLED,
    Decider,
    Item,
    Origin,
    SourceRow,
    Status,
    Use,
    has_status,
    published,
)
from askwell.jobs.kinds import SimilarParams
from askwell.jobs.waiting import ask_worker
from askwell.kinds import Kind
from askwell.labelling.gold_scores import missed_gold
from askwell.labelling.late_labels import unknown_for
from askwell.labelling.tables import UNASKED, Answer, Query, QueryState, Task, TaskState
from askwell.models.tables import Finding
from askwell.paging import Paging, rows_in
from askwell.projects.label_sets import NO_LABELS, has_label
from askwell.projects.labels import label_named
from askwell.projects.tables import Project
from askwell.review.flags import open_flags
from askwell.review.tables import Flag
from askwell.text import IdOrBlank, Name, Note, OrBlank

MAX_WORDS = 10


class Show(StrEnum):
    LABELLED = "labelled"
    UNLABELLED = "unlabelled"
    NONE_APPLIES = "none_applies"
    REJECTED = "rejected"
    DISPUTED = "disputed"
    UNDECIDED = "undecided"
    SUSPECT = "suspect"
    FLAGGED = "flagged"
    GOLD = "gold"
    UNAPPROVED = "unapproved"


class _Search(Paging):
    q: Annotated[Note, Field(description="Words that must all be in it, in any letter case.")] = ""
    label: Annotated[Name | None, OrBlank] = None
    annotator: Annotated[Name | None, OrBlank, Field(description="A username.")] = None
    origin: Annotated[Origin | None, OrBlank] = None


class ItemSearch(_Search):
    show: Annotated[Show | None, OrBlank, Field(description="`suspect` lists the likeliest errors first.")] = None
    use: Annotated[Use | None, OrBlank] = None
    like: Annotated[IdOrBlank, Field(description="The items most like the one with this id, nearest first.")] = None
    like_label: Annotated[Name | None, OrBlank, Field(description="Items most like this label's, without it.")] = None
    unknown: Annotated[Name | None, OrBlank, Field(description="Items labelled before this label was added.")] = None


class AnswerSearch(_Search):
    show: Annotated[Literal["rejected", "proposed", "fast", "gold", "gold_missed"] | None, OrBlank] = None


def _contains(column: SQLColumnExpression[str], word: str) -> ColumnElement[bool]:
    """The condition that a text holds a word in any letter case. The databases know only ASCII's cases."""
    if word.isascii():
        return column.icontains(word, autoescape=True)
    cases = ({form for form in (letter, letter.lower(), letter.upper()) if len(form) == 1} for letter in word)
    return column.regexp_match("".join(f"(?:{'|'.join(map(re.escape, sorted(forms)))})" for forms in cases))


def _about_items(project: Project, search: _Search) -> list[ColumnElement[bool]]:
    if len(words := search.q.split()) > MAX_WORDS:
        raise Invalid("invalid", f"Search for at most {MAX_WORDS} words.")
    found = [Item.origin == search.origin] if search.origin else []
    if project.kind == Kind.TEXT or not words:
        return found + [_contains(Item.text, word) for word in words]
    cells = (_contains(cast(SourceRow.cells, Text), json.dumps(word, ensure_ascii=False)[1:-1]) for word in words)
    return [*found, exists().where(SourceRow.item_id == Item.id, *cells).correlate(Item)]


def suspects(project: Project) -> Select[Item]:
    """The likely label errors, but not those that a reviewer has ruled on or whose label has changed since."""
    ranked = select(Item).join(Finding, (Finding.item_id == Item.id) & (Finding.label_ids == Item.label_ids))
    return ranked.where(
        Finding.project_id == project.id, Finding.rank.is_not(None), Item.decided_by != Decider.REVIEWER
    )


def _shown(project: Project, show: Show) -> ColumnElement[bool]:
    queries = select(Query.item_id).where(Query.project_id == project.id)
    own = Item.project_id == project.id
    return {
        Show.LABELLED: own & has_status(Status.LABELLED),
        Show.UNLABELLED: (Item.status != Status.LABELLED) & (Item.use == Use.POOL),
        Show.NONE_APPLIES: own & (Item.label_ids == NO_LABELS),
        Show.REJECTED: own & has_status(Status.REJECTED),
        Show.DISPUTED: own & has_status(Status.DISPUTED),
        Show.UNDECIDED: Item.id.in_(queries.where(Query.state.not_in(UNASKED)))
        & Item.status.not_in([Status.LABELLED, Status.REJECTED]),
        Show.SUSPECT: LABELLED,
        Show.FLAGGED: Item.id.in_(open_flags(project.id).with_only_columns(Flag.item_id)),
        Show.GOLD: own & Item.gold.is_not(None),
        Show.UNAPPROVED: Item.id.in_(queries.where(Query.state == QueryState.UNAPPROVED)),
    }[show]


def get_item(db: Session, project: Project, item_id: int) -> Item:
    if item := db.scalar(select(Item).where(Item.id == item_id, Item.project_id == project.id, published())):
        return item
    raise NotFound("item")


def _nearest(db: Session, project: Project, search: ItemSearch) -> list[int]:
    label = label_named(project, search.like_label) if search.like_label else None
    params = SimilarParams(
        item_id=get_item(db, project, search.like).id if search.like else None,
        label_id=label.id if label else None,
        asked=search.show not in (None, Show.UNLABELLED) or bool(search.label or search.annotator or search.unknown),
        unknown=not search.like and search.unknown is not None and label is label_named(project, search.unknown),
    )
    found: list[int] = ask_worker(db, project_id=project.id, params=params)["item_ids"]
    return found


def find_items(db: Session, project: Project, search: ItemSearch) -> tuple[Sequence[Item], str | None]:
    items, key = (suspects(project), Finding.rank) if search.show == Show.SUSPECT else (select(Item), Item.id)
    # With + 0, the database goes through the items in the order of their ids, and stops when the page is full.
    items = items.where(Item.project_id + 0 == project.id, published(), *_about_items(project, search))
    if search.show:
        items = items.where(_shown(project, search.show))
    if search.show != Show.UNAPPROVED:  # generated sentences that nobody was asked about are only stock
        items = items.where(
            FROM_A_FILE | (Item.decided_by == Decider.REVIEWER) | exists().where(Task.item_id == Item.id)
        )
    if search.use:
        items = items.where(Item.use == search.use)
    if search.label:
        items = items.where(
            Item.project_id == project.id,
            has_status(Status.LABELLED),
            has_label(Item.label_ids, label_named(project, search.label).id),
        )
    if search.unknown:
        items = items.where(unknown_for(project, label_named(project, search.unknown)))
    if search.annotator:
        own = (Task.user_id == annotator_named(db, search.annotator).id, Task.state == TaskState.ANSWERED)
        items = items.where(Item.id.in_(select(Task.item_id).where(Task.project_id == project.id, *own)))
    if not (search.like or search.like_label):
        return rows_in(db, items, key, search)
    places = {item_id: place for place, item_id in enumerate(_nearest(db, project, search), 1)}
    if not places:
        return rows_in(db, items.where(false()), key, search)
    return rows_in(db, items.where(Item.id.in_(places)), case(places, value=Item.id), search)


def find_answers(db: Session, project: Project, search: AnswerSearch) -> tuple[Sequence[Task], str | None]:
    """A page of answered tasks, newest first, and the cursor of the next page."""
    tasks = select(Task).join(Answer).join(Item, Item.id == Task.item_id).where(Answer.project_id + 0 == project.id)
    tasks = tasks.where(*_about_items(project, search)).options(joinedload(Task.answer), joinedload(Task.item))
    if search.label:
        tasks = tasks.where(has_label(Answer.label_ids, label_named(project, search.label).id))
    if search.annotator:
        tasks = tasks.where(Answer.user_id == annotator_named(db, search.annotator).id)
    if search.show == "gold_missed":
        tasks = tasks.where(missed_gold(db, project))
    elif search.show:
        shown: dict[str, Any] = {
            "rejected": Answer.label_ids.is_(None),
            "proposed": Answer.proposal.is_not(None),
            "fast": Answer.seconds < project.fast_seconds,
            "gold": Answer.gold,
        }
        tasks = tasks.where(shown[search.show])
    return rows_in(db, tasks, Answer.task_id, search, newest_first=True)
