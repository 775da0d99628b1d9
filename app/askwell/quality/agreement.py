"""How far a project's annotators agree. A rejection counts as one more label."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.labelling.tables import Answer, Query, Task
from askwell.projects.tables import Project
from askwell.quality.statistics import krippendorff_alpha


@dataclass(frozen=True)
class Agreement:
    alpha: float | None
    items: int  # that have two answers or more


def agreement(db: Session, project: Project) -> Agreement:
    answers = (
        select(Task.query_id, Answer).join(Answer).join(Query).where(Query.project_id == project.id, Query.taken > 1)
    )
    units = [
        Counter(answer.label_id for _, answer in given)
        for _, given in groupby(db.execute(answers.order_by(Task.query_id)), lambda row: row[0])
    ]
    return Agreement(krippendorff_alpha((unit, 1) for unit in units), sum(unit.total() > 1 for unit in units))
