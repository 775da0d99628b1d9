import asyncio
from datetime import datetime
from functools import lru_cache
from typing import Any, Literal, Self, cast

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from askwell.db import Database
from askwell.items.contents import contents_of
from askwell.items.tables import Item
from askwell.kinds import Kind
from askwell.labelling.answers import AnswerIn
from askwell.labelling.reasons import NoTask
from askwell.labelling.tables import Answer, Task
from askwell.labelling.texts import may_have_cells, text_cells
from askwell.projects.schemas import LabelOut
from askwell.projects.tables import LabelIndex, Project
from askwell.review.flags import FlagIn, add_flag
from askwell.suggestions.store import in_use
from askwell.web.access import OwnTask, ProjectMember, TaskHolder
from askwell.web.context import API_PREFIX, Db, PathId
from askwell.web.rendering import link_base
from askwell.web.submitting import submit

router = APIRouter(tags=["labelling"])


class _ItemOut(BaseModel):
    id: int


class CellOut(BaseModel, from_attributes=True):
    name: str
    text: str


class TextOut(_ItemOut):
    """A generated sentence or a gold check has the same fields as any other task."""

    kind: Literal["text"] = "text"
    text: str
    parts: list[CellOut] = Field(
        default=[],
        exclude_if=lambda cells: not cells,
        description="For a text of several columns, the filled cells that it joins.",
    )
    shown_columns: list[CellOut] = Field(
        default=[], exclude_if=lambda cells: not cells, description="The filled cells of the project's `shown_columns`."
    )


class RowOut(_ItemOut):
    kind: Literal["table"] = "table"
    fields: dict[str, Any] = Field(description="The cells as the file has them, without the label and those left out.")


class ImageOut(_ItemOut):
    kind: Literal["image"] = "image"
    image_url: str = Field(description="Needs the same token.")


class SuggestionOut(BaseModel):
    label: str | None = Field(description="Null with several labels an item.")
    labels: list[str]


class TaskOut(BaseModel):
    id: int
    expires_at: datetime
    labels: list[LabelOut]
    item: TextOut | RowOut | ImageOut
    shortlist: list[str] | None = Field(
        default=None,
        exclude_if=lambda names: not names,
        description="The model's five likeliest labels, or nine with several an item, in the project's order.",
    )
    suggestion: SuggestionOut | None = Field(
        default=None,
        exclude_if=lambda suggestion: suggestion is None,
        description="A machine's labels, if the project shows suggestions and this task need not be blind.",
    )


class NextOut(BaseModel):
    state: Literal["ready", "waiting", "finished"]
    reason: str | None = Field(default=None, description="Why there is no task, as a code.")
    detail: str | None = Field(default=None, description="The same, as a sentence.")
    task: TaskOut | None = None


class AnswerOut(BaseModel):
    task_id: int
    label: str | None
    labels: list[str] | None
    rejected: bool
    reason: str | None
    proposal: str | None
    version: int
    seconds: float

    @classmethod
    def of(cls, project: Project, answer: Answer) -> Self:
        return cls(
            task_id=answer.task_id,
            label=project.label_name(answer.label_ids),
            labels=project.names_of(answer.label_ids),
            rejected=answer.label_ids is None,
            reason=answer.value.get("reason"),
            proposal=answer.value.get("proposal"),
            version=answer.version,
            seconds=answer.seconds,
        )


class SkipOut(BaseModel):
    task_id: int
    skipped: Literal[True] = True


def _from_source_row(database: Database, project: Project, item: Item) -> TextOut | RowOut:
    with database.session() as db:
        if project.kind == Kind.TABLE:
            return RowOut(id=item.id, fields=cast(dict[str, Any], contents_of(db, project, [item.id])[0]))
        parts, shown = text_cells(db, project, [item], as_tasks=True)[item.id]
    return TextOut.model_validate({"id": item.id, "text": item.text, "parts": parts, "shown_columns": shown})


async def _item_out(request: Request, project: Project, task: Task) -> TextOut | RowOut | ImageOut:
    if project.kind == Kind.IMAGE:
        return ImageOut(id=task.item_id, image_url=f"{link_base(request)}{API_PREFIX}/tasks/{task.id}/image")
    if project.kind == Kind.TEXT and not may_have_cells(project, task.item):
        return TextOut(id=task.item_id, text=task.item.text)
    return await asyncio.to_thread(_from_source_row, request.app.state.database, project, task.item)


@lru_cache(maxsize=32)
def _labels_out(index: LabelIndex) -> list[LabelOut]:
    return [LabelOut.model_validate(label) for label in index.in_use]


def _suggestion_out(project: Project, task: Task) -> SuggestionOut | None:
    if (label_ids := in_use(project.label_index, task.suggestion)) is None:
        return None
    return SuggestionOut(label=project.label_name(label_ids), labels=project.label_index.names_of(label_ids))


async def _task_out(request: Request, project: Project, task: Task) -> TaskOut:
    labels = _labels_out(project.label_index)
    shortlist = [label.name for label in labels if label.id in task.shortlist] if task.shortlist else None
    item = await _item_out(request, project, task)
    suggestion = _suggestion_out(project, task)
    return TaskOut(
        id=task.id, expires_at=task.expires_at, labels=labels, item=item, shortlist=shortlist, suggestion=suggestion
    )


@router.post("/projects/{project_id}/tasks/next")
async def get_next_task(request: Request, member: ProjectMember) -> NextOut:
    """Leases a task, which reserves a unit of the budget. The same task until it is answered, skipped or expired."""
    outcome = await submit(request, member, wants_next=True)
    if isinstance(outcome.next, NoTask):
        return NextOut(state=outcome.next.state, reason=outcome.next.reason, detail=outcome.next.detail)
    assert outcome.next
    return NextOut(state="ready", task=await _task_out(request, outcome.project, outcome.next))


@router.put("/tasks/{task_id}/answer")
async def answer_task(request: Request, task_id: PathId, holder: TaskHolder, given: AnswerIn) -> AnswerOut:
    """Repeating or changing an answer is free."""
    outcome = await submit(request, holder, task_id, given)
    if outcome.refusal:
        raise outcome.refusal
    assert outcome.answer
    return AnswerOut.of(outcome.project, outcome.answer)


@router.post("/tasks/{task_id}/skip")
async def skip(request: Request, task_id: PathId, holder: TaskHolder) -> SkipOut:
    """Free. The query goes to someone else."""
    if refusal := (await submit(request, holder, task_id, "skip")).refusal:
        raise refusal
    return SkipOut(task_id=task_id)


@router.post("/tasks/{task_id}/flag", status_code=204)
def flag_task(task: OwnTask, given: FlagIn, db: Db) -> None:
    """Free. Tells the reviewers about its item. The task is still to be answered or skipped."""
    add_flag(db, task=task, comment=given.comment)
