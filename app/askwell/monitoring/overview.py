"""The figures on a project's overview."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, case, func, select
from sqlalchemy.orm import Session

from askwell.accounts.tables import User
from askwell.items.tables import Item, Origin, labelled_in
from askwell.labelling.tables import Answer, Query, Task
from askwell.projects.tables import Project

_REJECTIONS = func.count(case((Answer.value["rejected"].as_boolean(), 1)))


@dataclass(frozen=True)
class Tally:
    name: str
    answers: int
    rejected: int
    seconds: float  # the mean


def label_counts(db: Session, project: Project) -> dict[str, int]:
    counts = dict(
        db.execute(select(Item.label_id, func.count()).where(labelled_in(project.id)).group_by(Item.label_id)).all()
    )
    return {label.name: counts.get(label.id, 0) for label in project.labels}


def _tallies(db: Session, project: Project, by: Any, *joins: Any) -> Sequence[Row[Any, int, int, Any]]:
    tallies = select(by, func.count(), _REJECTIONS, func.avg(Answer.seconds)).select_from(Answer).join(Task)
    for table in joins:
        tallies = tallies.join(table)
    return db.execute(tallies.where(Task.project_id == project.id).group_by(by).order_by(func.count().desc(), by)).all()


def by_person(db: Session, project: Project) -> list[Tally]:
    return [Tally(*row) for row in _tallies(db, project, User.username, User)]


def by_origin(db: Session, project: Project) -> list[Tally]:
    names = {Origin.IMPORTED: "Real items", Origin.GENERATED: "Generated sentences"}
    return [Tally(names[origin], *rest) for origin, *rest in _tallies(db, project, Item.origin, Query, Item)]
