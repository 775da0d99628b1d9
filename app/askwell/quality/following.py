"""How far people follow a machine: their agreement with its suggestion when it is shown, and when it is not."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Select, SQLColumnExpression, func, select
from sqlalchemy.orm import Session

from askwell.items.tables import Item
from askwell.labelling.resolving import rules_of
from askwell.labelling.tables import Answer, Task, TaskState
from askwell.projects.label_sets import LabelSet, Vote
from askwell.projects.tables import Project
from askwell.quality import reference
from askwell.quality.intervals import Interval, independent_difference, wilson
from askwell.suggestions.store import sources_of
from askwell.suggestions.tables import Suggestion


@dataclass(frozen=True)
class AnswerGroup:
    """Answers to one item are alike, so the interval goes by the number of items. A rejection does not agree."""

    answers: int = 0
    items: int = 0
    agreed: int = 0
    agreement: Interval | None = None


@dataclass(frozen=True)
class Following:
    """Only chance parts `shown` from `withheld`, so `difference`, the first less the second, is the effect of showing.

    `sample` is blind too, but its items are easier than those that a strategy chooses.
    """

    shown: AnswerGroup
    withheld: AnswerGroup
    sample: AnswerGroup
    difference: Interval | None


def _answers(project: Project, suggestion: SQLColumnExpression[LabelSet | None]) -> Select[Any]:
    return (
        select(Task.item_id, suggestion.label("suggested"), Answer.label_ids, Answer.newest_label_id)
        .join_from(Task, Answer)
        .where(Task.user_id.not_in(project.set_aside), suggestion.is_not(None))
    )


def _group(db: Session, project: Project, selected: Select[Any]) -> AnswerGroup:
    rules = rules_of(project)
    item_id, *alike = selected.subquery().c
    answers = agreed = 0
    for times, suggested, given, newest_id in db.execute(select(func.count(), *alike).group_by(*alike)):
        one, other = rules.comparable([Vote(0, rules.in_use(suggested)), Vote(0, given, newest_id)])
        answers += times
        if one == other:
            agreed += times
    items = db.scalar(select(func.count(item_id.distinct())))
    return AnswerGroup(answers, items, agreed, wilson(agreed / answers, items)) if items else AnswerGroup()


def _of_the_sample(db: Session, project: Project) -> AnswerGroup:
    """Against the suggestion that a task would show today."""
    if not sources_of(db, project.id):
        return AnswerGroup()
    newest = select(Suggestion.label_ids).where(Suggestion.item_id == Task.item_id)
    answers = _answers(project, newest.order_by(Suggestion.source_id.desc()).limit(1).scalar_subquery())
    sample = reference.random_sample(project).with_only_columns(Item.id)
    return _group(db, project, answers.where(Task.item_id.in_(sample), Task.query_id.is_not(None)))


def following(db: Session, project: Project) -> Following:
    own = (Task.project_id == project.id, Task.state == TaskState.ANSWERED)
    shown = _group(db, project, _answers(project, Task.suggestion).where(*own))
    withheld = _group(db, project, _answers(project, Task.withheld_suggestion).where(*own))
    one, other = shown.agreement, withheld.agreement
    difference = independent_difference(one, other) if one and other else None
    return Following(shown, withheld, _of_the_sample(db, project), difference)
