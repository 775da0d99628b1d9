"""Items and answers as a reviewer sees them, on the pages and in the API."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session, joinedload

from askwell.accounts.tables import User
from askwell.items.contents import contents_of
from askwell.items.tables import Decider, Item, Origin, Status, Use
from askwell.kinds import Kind
from askwell.labelling.answers import labels_in
from askwell.labelling.late_labels import unknown_among
from askwell.labelling.resolution import Rules, tally
from askwell.labelling.resolving import rules_of
from askwell.labelling.tables import OPEN, EarlierAnswer, Query, QueryState, Ruling, Task, TaskState
from askwell.models.predictions import predictions_of
from askwell.models.tables import Finding
from askwell.projects.label_sets import LabelSet
from askwell.projects.tables import LabelIndex, Project
from askwell.review.flags import open_flags
from askwell.review.tables import Flag
from askwell.suggestions.store import label_reader
from askwell.suggestions.views import SuggestionOut, suggestions_out


class GivenAnswer(BaseModel):
    task_id: int
    item_id: int
    annotator: str
    label: str | None
    labels: list[str] | None
    reason: str | None
    proposal: str | None
    gold: bool
    set_aside: bool
    seconds: float
    version: int
    shortlist: list[str] | None
    suggestion: list[str] | None
    updated_at: datetime


class OpenFlag(BaseModel):
    id: int
    annotator: str
    comment: str
    created_at: datetime


class Dispute(BaseModel):
    agreed: list[str] = Field(description="The labels that a majority gave.")
    in_question: list[str] = Field(description="The labels that the answers do not decide.")
    newest_label_id: int | None = Field(description="Send it with the ruling, and later labels stay unknown.")


class PredictionOut(BaseModel):
    label: str | None
    labels: list[str]
    confidence: float


class ReviewedItem(BaseModel):
    id: int
    text: str | None
    fields: dict[str, Any] | None
    origin: Origin
    use: Use
    label: str | None
    labels: list[str] | None = Field(description="Null unless it is labelled. Empty: no label applies.")
    unknown_labels: list[str] = Field(description="Those that were added after it was labelled.")
    status: Status
    decided_by: Decider | None = Field(description="Who gave it its label, or rejected it.")
    ruled: bool = Field(description="Its label is a reviewer's.")
    ruling_id: int = Field(description="Of its newest ruling, or 0.")
    gold: bool
    disputed: bool
    dispute: Dispute | None = Field(description="For a disputed item, with several labels an item.")
    queued: bool = Field(description="It waits for an answer, and the worker will not replace it.")
    suggestion: str | None = Field(description="The label that a model trained without it would give.")
    suggested_labels: list[str] | None = Field(description="The same, as a list, which every project has.")
    chance: float | None = Field(description="What that model gives its own label, or its least likely yes or no.")
    prediction: PredictionOut | None = Field(description="The model's, as the worker last stored it.")
    suggestions: list[SuggestionOut] = Field(description="Machines' labels for it, one from each source that has one.")
    answers: list[GivenAnswer]
    flags: list[OpenFlag]


class Event(BaseModel):
    at: datetime
    username: str
    what: str = Field(description="`answer`, `gold`, `correction`, `confirmation`, `adjudication` or `label`.")
    label: str | None = Field(description="As it was given, even if it was merged later. Null is a rejection.")
    labels: list[str] | None = Field(description="The same, as a list. With several an item, `label` is null.")


def answers_out(db: Session, project: Project, tasks: Sequence[Task]) -> list[GivenAnswer]:
    people = dict(db.execute(select(User.id, User.username).where(User.id.in_({t.user_id for t in tasks}))).all())
    names = project.label_names
    return [
        GivenAnswer(
            task_id=task.id,
            item_id=task.item_id,
            annotator=people[task.user_id],
            label=project.label_name(answer.label_ids),
            labels=project.names_of(answer.label_ids),
            reason=answer.value.get("reason"),
            proposal=answer.value.get("proposal"),
            gold=answer.gold,
            set_aside=task.user_id in project.set_aside,
            seconds=answer.seconds,
            version=answer.version,
            shortlist=task.shortlist and [names[label_id] for label_id in task.shortlist],
            suggestion=project.names_of(task.suggestion),
            updated_at=answer.updated_at,
        )
        for task in tasks
        if (answer := task.answer)
    ]


def _answered(db: Session, item_ids: Sequence[int]) -> Sequence[Task]:
    tasks = select(Task).where(Task.item_id.in_(item_ids), Task.state == TaskState.ANSWERED)
    return db.scalars(tasks.options(joinedload(Task.answer)).order_by(Task.id)).all()


def _dispute(item: Item, index: LabelIndex, rules: Rules) -> Dispute:
    agreed, in_question, newest_label_id = tally(item.votes, rules)
    return Dispute(
        agreed=index.names_of(agreed), in_question=index.names_of(in_question), newest_label_id=newest_label_id
    )


def _suggested(finding: Finding, rules: Rules) -> LabelSet:
    """Without the labels that were deleted since."""
    suggested = frozenset(finding.likeliest[:1]) if finding.suggested_ids is None else finding.suggested_ids
    return (rules.in_use(suggested) or suggested).intersection(rules.oldest_ids)


def _predictions(db: Session, project: Project, item_ids: Sequence[int]) -> dict[int, PredictionOut]:
    in_use, index = label_reader(project), project.label_index
    return {
        row.item_id: PredictionOut(label=project.label_name(ids), labels=index.names_of(ids), confidence=row.confidence)
        for row in predictions_of(db, project.id, item_ids)
        if (ids := in_use(row.label_ids)) is not None
    }


def items_out(db: Session, project: Project, items: Sequence[Item]) -> list[ReviewedItem]:
    ids = [item.id for item in items]
    index = project.label_index
    rules = rules_of(project)
    rows: Sequence[Any] = contents_of(db, project, ids) if project.kind == Kind.TABLE else [None] * len(ids)
    queries = {query.item_id: query for query in db.scalars(select(Query).where(Query.item_id.in_(ids)))}
    newest = select(Ruling.item_id, func.max(Ruling.id)).where(Ruling.item_id.in_(ids)).group_by(Ruling.item_id)
    rulings = dict(db.execute(newest).all())
    findings = {found.item_id: found for found in db.scalars(select(Finding).where(Finding.item_id.in_(ids)))}
    suggestions = suggestions_out(db, project, ids)
    predictions = _predictions(db, project, ids)
    answers, flags = defaultdict(list), defaultdict(list)
    for answer in answers_out(db, project, _answered(db, ids)):
        answers[answer.item_id].append(answer)
    for flag in db.scalars(open_flags(project.id).where(Flag.item_id.in_(ids)).options(joinedload(Flag.user))):
        flags[flag.item_id].append(
            OpenFlag(id=flag.id, annotator=flag.user.username, comment=flag.comment, created_at=flag.created_at)
        )

    def out(item: Item, fields: Any) -> ReviewedItem:
        query = queries.get(item.id)
        finding = findings.get(item.id)
        return ReviewedItem(
            id=item.id,
            text=item.text or None,
            fields=fields,
            origin=item.origin,
            use=item.use,
            label=project.label_name(item.label_ids),
            labels=project.names_of(item.label_ids),
            unknown_labels=[label.name for label in unknown_among(index.in_use, item.label_ids, item.newest_label_id)],
            status=item.status,
            decided_by=item.decided_by,
            ruled=item.ruled,
            ruling_id=rulings.get(item.id, 0),
            gold=item.gold is not None,
            disputed=item.status == Status.DISPUTED,
            dispute=_dispute(item, index, rules) if project.multiple and item.status == Status.DISPUTED else None,
            queued=query is not None and query.state in OPEN and query.state != QueryState.READY,
            suggestion=project.label_name(frozenset(finding.likeliest[:1])) if finding else None,
            suggested_labels=index.names_of(_suggested(finding, rules)) if finding else None,
            chance=finding.label_probability if finding and finding.label_ids == item.label_ids else None,
            prediction=predictions.get(item.id),
            suggestions=suggestions[item.id],
            answers=answers[item.id],
            flags=flags[item.id],
        )

    return [out(item, fields) for item, fields in zip(items, rows, strict=True)]


def history_of(db: Session, project: Project, item: Item) -> list[Event]:
    """Every version of every answer, and every ruling, oldest first."""

    def event(at: datetime, username: str, what: str, label_ids: LabelSet | None) -> Event:
        names = None if label_ids is None else [label.name for label in project.every_label if label.id in label_ids]
        label = names[0] if names and not project.multiple else None
        return Event(at=at, username=username, what=what, label=label, labels=names)

    events = []
    for task in _answered(db, [item.id]):
        assert task.answer
        earlier = db.scalars(select(EarlierAnswer).where(EarlierAnswer.task_id == task.id))
        username = db.get_one(User, task.user_id).username
        what = "answer" if task.query_id else "gold"
        for at, value in [
            *((old.created_at, old.value) for old in earlier),
            (task.answer.updated_at, task.answer.value),
        ]:
            events.append(event(at, username, what, labels_in(value)))
    for ruling in db.scalars(select(Ruling).where(Ruling.item_id == item.id).order_by(Ruling.id)):
        confirms = ruling.label_ids is not None and ruling.label_ids == ruling.label_ids_before
        what = "confirmation" if confirms else ruling.kind
        events.append(event(ruling.created_at, ruling.user.username, what, ruling.label_ids))
    return sorted(events, key=lambda event: event.at)
