"""Storing an answer, charging for it once, and deciding the item's label."""

from collections import Counter
from typing import Annotated, Any, Self

from pydantic import Field, model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.budget.service import charge, locked
from askwell.budget.tables import EntryKind
from askwell.db import now
from askwell.errors import Conflict
from askwell.items.tables import Use
from askwell.labelling import slots
from askwell.labelling.tables import Answer, EarlierAnswer, Query, QueryState, Task, TaskState
from askwell.projects.labels import label_named
from askwell.projects.tables import Project
from askwell.text import Input, Name, Note


class AnswerIn(Input):
    label: Name | None = None
    rejected: bool = False
    reason: Annotated[Note | None, Field(description="Why it is rejected.")] = None
    version: Annotated[int | None, Field(ge=0, description="The version you last saw, or 0 for none.")] = None
    seconds: Annotated[float | None, Field(ge=0, le=1e8, description="By default, the time since the lease.")] = None

    @model_validator(mode="after")
    def _label_or_rejection(self) -> Self:
        if self.rejected == (self.label is not None):
            raise ValueError('Give either a "label" or "rejected": true')
        if self.reason and not self.rejected:
            raise ValueError('A "reason" goes only with a rejection')
        return self


def _value(project: Project, given: AnswerIn) -> dict[str, Any]:
    if given.label is None:
        return {"rejected": True, "reason": given.reason or None}
    return {"labels": [label_named(project, given.label).id]}


def _take_late(db: Session, project: Project, task: Task) -> None:
    lapse = "You skipped it" if task.state == TaskState.SKIPPED else "Your time for it ran out"
    if task.query.state == QueryState.WITHDRAWN:
        raise Conflict("withdrawn", "It has been withdrawn from labelling, so the answer was not saved.")
    if task.query.state == QueryState.FULL:
        raise Conflict("slot_taken", f"{lapse} and it went to someone else, so the answer was not saved.")
    if not slots.can_afford(project, task.query):
        raise Conflict("no_budget", f"{lapse} and the budget has no room for it now, so the answer was not saved.")
    if slots.at_cap(db, project, task.user_id):
        raise Conflict("cap_reached", f"{lapse} and you have no answers left to give, so the answer was not saved.")
    slots.take(db, project, task)


def _answers_to(db: Session, query: Query) -> list[Answer]:
    return list(db.scalars(select(Answer).join(Task).where(Task.query_id == query.id)))


def _add(db: Session, project: Project, task: Task, value: dict[str, Any], seconds: float | None) -> Answer:
    if task.state != TaskState.LEASED:
        _take_late(db, project, task)
    kind = EntryKind.REJECTION if value.get("rejected") else EntryKind.LABEL
    if task.query.slots > 1 and _answers_to(db, task.query):
        kind = EntryKind.OVERLAP
    project.reserved -= 1
    charge(db, project, kind, user_id=task.user_id, task_id=task.id)
    task.state = TaskState.ANSWERED
    if seconds is None:
        seconds = (now() - task.leased_at).total_seconds()
    task.answer = Answer(value=value, version=1, seconds=seconds)
    return task.answer


def _change(db: Session, answer: Answer, value: dict[str, Any], seen: int | None) -> None:
    if seen is not None and seen < answer.version:
        raise Conflict(
            "stale_answer", "You had already answered it otherwise, perhaps in another tab, and that stands."
        )
    db.add(
        EarlierAnswer(task_id=answer.task_id, version=answer.version, value=answer.value, created_at=answer.updated_at)
    )
    answer.value, answer.version, answer.updated_at = value, answer.version + 1, now()


def decide(db: Session, query: Query) -> None:
    """The item's label is the one that more than half of its slots agree on."""
    if query.item.use == Use.POOL:
        label_id, votes = Counter(answer.label_id for answer in _answers_to(db, query)).most_common(1)[0]
        query.item.label_id = label_id if votes * 2 > query.slots else None


def record_answer(db: Session, *, task: Task, given: AnswerIn) -> Answer:
    with locked(db, task.project_id) as project:
        value = _value(project, given)
        slots.expire_leases(db, project)
        answer = task.answer
        if answer is None:
            answer = _add(db, project, task, value, given.seconds)
        elif answer.value == value:
            return answer
        else:
            _change(db, answer, value, given.version)
        decide(db, task.query)
        project.revision += 1
        return answer
