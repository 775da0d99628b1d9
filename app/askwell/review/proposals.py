"""Labels that annotators have proposed, where none of the project's fitted."""

from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.budget.service import editing
from askwell.errors import NotFound
from askwell.labelling.answers import revise
from askwell.labelling.tables import Answer, Query, Task
from askwell.labelling.verdicts import decide_all
from askwell.projects.labels import add_label, find_label
from askwell.projects.schemas import LabelIn
from askwell.projects.tables import Label, Project
from askwell.text import fold
from askwell.trail import service as trail

LISTED = 1000


@dataclass(frozen=True)
class Proposal:
    name: str
    answers: int
    people: int


def proposals(db: Session, project: Project) -> list[Proposal]:
    """The commonest first."""
    columns = (func.min(Answer.value["proposal"].as_string()), func.count(), func.count(Answer.user_id.distinct()))
    found = select(*columns).where(Answer.project_id == project.id, Answer.proposal.is_not(None))
    in_order = found.group_by(Answer.proposal).order_by(func.count().desc(), Answer.proposal)
    return [Proposal(*row) for row in db.execute(in_order.limit(LISTED))]


def _answers(db: Session, project: Project, name: str) -> list[Answer]:
    if found := db.scalars(select(Answer).where(Answer.project_id == project.id, Answer.proposal == fold(name))).all():
        return list(found)
    raise NotFound("proposal")


def accept(db: Session, *, project_id: int, name: str, label: str | None) -> tuple[Label, int]:
    """Those answers become `label`, which is added if it is new, at no charge. Gives it, and how many they are."""
    with editing(db, project_id) as project:
        answers, wanted = _answers(db, project, name), label or name
        accepted = find_label(project, wanted) or add_label(db, project, LabelIn(name=wanted))
        for answer in answers:
            revise(db, answer, {"labels": [accepted.id]})
        trail.record(db, project.id, "proposal accepted", proposal=name, label=accepted.name, answers=len(answers))
        now_its = (
            select(Task.query_id).join(Answer).where(Answer.project_id == project.id, Answer.label_id == accepted.id)
        )
        decide_all(db, project, Query.id.in_(now_its))
        project.revision += 1
        return accepted, len(answers)


def dismiss(db: Session, *, project_id: int, name: str) -> None:
    """Those answers stay rejections."""
    with editing(db, project_id) as project:
        for answer in _answers(db, project, name):
            answer.proposal = None
        trail.record(db, project.id, "proposal dismissed", proposal=name)
