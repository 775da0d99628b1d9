from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from askwell.labelling.answers import AnswerIn, record_answer
from askwell.labelling.reasons import NoTask
from askwell.labelling.tasks import next_task, skip_task
from askwell.projects.schemas import LabelOut
from askwell.projects.tables import Label
from askwell.web.access import Me, MemberProject, OwnTask
from askwell.web.context import Db

router = APIRouter(tags=["labelling"])


class ItemOut(BaseModel):
    """Nothing here tells a generated sentence from a real one."""

    kind: str
    text: str


class TaskOut(BaseModel):
    id: int
    expires_at: datetime
    labels: list[LabelOut]
    item: ItemOut


class NextOut(BaseModel):
    state: Literal["ready", "waiting", "finished"]
    reason: str | None = Field(default=None, description="Why there is no task, as a code.")
    detail: str | None = Field(default=None, description="The same, as a sentence.")
    task: TaskOut | None = None


class AnswerOut(BaseModel):
    task_id: int
    label: str | None
    rejected: bool
    reason: str | None
    version: int
    seconds: float


class SkipOut(BaseModel):
    task_id: int
    skipped: Literal[True] = True


@router.post("/projects/{project_id}/tasks/next")
def get_next_task(project: MemberProject, me: Me, db: Db) -> NextOut:
    """Leases a task, which reserves a unit of the budget. The same task until it is answered, skipped or expired."""
    task = next_task(db, project_id=project.id, user_id=me.id)
    if isinstance(task, NoTask):
        return NextOut(state=task.state, reason=task.reason, detail=task.detail)
    item = ItemOut(kind=project.kind, text=task.query.item.text)
    labels = [LabelOut.model_validate(label) for label in project.labels]
    return NextOut(state="ready", task=TaskOut(id=task.id, expires_at=task.expires_at, labels=labels, item=item))


@router.put("/tasks/{task_id}/answer")
def answer_task(task: OwnTask, given: AnswerIn, db: Db) -> AnswerOut:
    """Repeating or changing an answer is free."""
    answer = record_answer(db, task=task, given=given)
    return AnswerOut(
        task_id=answer.task_id,
        label=db.get_one(Label, answer.label_id).name if answer.label_id else None,
        rejected=answer.label_id is None,
        reason=answer.value.get("reason"),
        version=answer.version,
        seconds=answer.seconds,
    )


@router.post("/tasks/{task_id}/skip")
def skip(task: OwnTask, db: Db) -> SkipOut:
    """Free. The query goes to someone else."""
    skip_task(db, task=task)
    return SkipOut(task_id=task.id)
