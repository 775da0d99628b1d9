"""The labelling screen and My history.

The screen's script knows three replies: the panel, `{"stored": true}`, and an error as JSON. It takes any other for
a proxy's or a Wi-Fi portal's, and sends its request again.
"""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.errors import NotFound
from askwell.labelling import history
from askwell.labelling.answers import PageAnswer
from askwell.labelling.batches import Outcome
from askwell.labelling.history import shows_generated
from askwell.labelling.reasons import NoTask
from askwell.labelling.suggesting import shows_suggestions
from askwell.labelling.tables import Task, TaskState
from askwell.labelling.texts import has_long_texts
from askwell.projects.tables import Project
from askwell.review.flags import FlagIn, add_flag
from askwell.suggestions.store import in_use
from askwell.web.access import Member, MemberProject, OwnTask, ProjectMember, TaskHolder
from askwell.web.cards import cards_of
from askwell.web.context import Db, OptionalId, PathId
from askwell.web.label_buttons import label_buttons, layout_of
from askwell.web.rendering import render
from askwell.web.same_person import not_found_only_for_the_same_person, require_same_person
from askwell.web.submitting import submit

router = APIRouter(dependencies=[Depends(not_found_only_for_the_same_person, scope="function")])
HISTORY_PAGE = 50
_STORED = {"stored": True}


def _panel(
    request: Request,
    db: Session,
    member: Member,
    project: Project,
    shown: Task | NoTask | None,
    *,
    refusal: str | None = None,
    revisited: Task | None = None,
) -> Response:
    """`refusal` is of the request's answer or skip. `revisited` is the past task that it has just answered."""
    task = shown if isinstance(shown, Task) else None
    past = task if task and task.state != TaskState.LEASED else None
    closed = history.closed_tasks(db, project, [past], user_id=member.user_id, cap=member.cap) if past else {}
    earlier = past or revisited
    index = project.label_index
    layout = layout_of(index, project.multiple)
    shortlist = task.shortlist if task else None
    given = frozenset((past.answer and past.answer.label_ids) or ()) if past else None
    return render(
        request,
        "labelling/_panel.html",
        project=project,
        task=task,
        no_task=None if task else shown,
        card=cards_of(db, project, [task.item], as_tasks=True)[task.item_id] if task else None,
        layout=layout,
        buttons=label_buttons(index, layout, shortlist, disabled=not task or bool(closed), given=given),
        suggestion=in_use(index, task.suggestion) if task else None,
        shows_suggestions=shows_suggestions(project),
        position=history.position(db, project, member.user_id, cap=member.cap, before=past),
        cap=member.cap,
        past=past is not None,
        closed=closed.get(past.id) if past else None,
        without_effect=history.why_without_effect(db, project, earlier) if earlier else None,
        revisited=revisited,
        refusal=refusal,
    )


async def _reply(request: Request, member: Member, outcome: Outcome, *, revisiting: bool = False) -> Response:
    """A refused answer does not hold the person up: the next task comes with the refusal."""
    if outcome.next is None:
        if outcome.refusal:
            raise outcome.refusal
        return JSONResponse(_STORED)

    def render_panel() -> Response:
        refusal = outcome.refusal.detail if outcome.refusal else None
        with request.app.state.database.session() as db:
            revisited = db.get(Task, outcome.answer.task_id) if revisiting and outcome.answer else None
            return _panel(request, db, member, outcome.project, outcome.next, refusal=refusal, revisited=revisited)

    return await asyncio.to_thread(render_panel)


@router.get("/projects/{project_id}/label")
def label_page(request: Request, project: MemberProject, db: Db, task: OptionalId = None) -> Response:
    """Only the frame: the script first sends any answer that a reload interrupted, and then asks for a task."""
    return render(
        request,
        "labelling/label.html",
        project=project,
        task_id=task,
        generated=shows_generated(db, project),
        shows_suggestions=shows_suggestions(project),
        tall=has_long_texts(db, project),
    )


@router.post("/projects/{project_id}/label/next")
async def next_panel(request: Request, member: ProjectMember) -> Response:
    require_same_person(request)
    return await _reply(request, member, await submit(request, member, wants_next=True))


@router.post("/tasks/{task_id}/answer")
async def answer(
    request: Request,
    task_id: PathId,
    holder: TaskHolder,
    given: Annotated[PageAnswer, Form()],
    wants_next: bool = True,
    revisiting: bool = False,
) -> Response:
    """One transaction stores the answer, charges it and leases the next task."""
    outcome = await submit(request, holder, task_id, given, wants_next=wants_next)
    return await _reply(request, holder, outcome, revisiting=revisiting)


@router.post("/tasks/{task_id}/skip")
async def skip(request: Request, task_id: PathId, holder: TaskHolder, wants_next: bool = True) -> Response:
    return await _reply(request, holder, await submit(request, holder, task_id, "skip", wants_next=wants_next))


def _past_task(task: OwnTask, db: Db) -> Task:
    if not history.may_revisit(db, task):
        raise NotFound("task")
    return task


PastTask = Annotated[Task, Depends(_past_task)]


@router.get("/tasks/{task_id}")
def past_panel(request: Request, holder: TaskHolder, task: PastTask, db: Db) -> Response:
    return _panel(request, db, holder, db.get_one(Project, task.project_id), task)


@router.get("/tasks/{task_id}/whole")
def whole_past_item(request: Request, task: PastTask, db: Db) -> Response:
    """What an excerpt in My history opens."""
    cards = cards_of(db, db.get_one(Project, task.project_id), [task.item], as_tasks=True)
    return render(request, "items/_opened.html", card=cards[task.item_id])


@router.post("/tasks/{task_id}/flag")
def flag(task: OwnTask, given: Annotated[FlagIn, Form()], db: Db) -> Response:
    add_flag(db, task=task, comment=given.comment)
    return JSONResponse(_STORED)


@router.get("/projects/{project_id}/history")
def history_page(
    request: Request, member: ProjectMember, project: MemberProject, db: Db, before: OptionalId = None
) -> Response:
    last_seen = db.scalar(select(Task).where(Task.id == before, Task.user_id == member.user_id)) if before else None
    if before and last_seen is None:
        raise NotFound("task")
    tasks = history.past_tasks(db, project=project, user_id=member.user_id, before=last_seen, limit=HISTORY_PAGE + 1)
    return render(
        request,
        "labelling/history.html",
        project=project,
        cards=cards_of(db, project, [task.item for task in tasks], as_tasks=True),
        tasks=tasks[:HISTORY_PAGE],
        closed=history.closed_tasks(db, project, tasks, user_id=member.user_id, cap=member.cap),
        more=len(tasks) > HISTORY_PAGE,
    )
