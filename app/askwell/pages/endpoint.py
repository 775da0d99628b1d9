from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from askwell.endpoint import prompts, runs
from askwell.endpoint.prompts import PromptSettings
from askwell.endpoint.schemas import RunIn, RunOut, trial_out
from askwell.endpoint.tables import Run
from askwell.items.tables import Item
from askwell.jobs.kinds import Lane
from askwell.jobs.service import worker_alive
from askwell.projects.admin_settings import require_allowed
from askwell.projects.settings import ProjectPatch
from askwell.projects.tables import Project
from askwell.text import validated
from askwell.web.access import AdminProject, Me
from askwell.web.cards import cards_of
from askwell.web.context import AppSettings, Db, PathId
from askwell.web.rendering import redirect, render, url
from askwell.workflows.project_settings import change_project

router = APIRouter()

PAGE = "/projects/{project_id}/suggestions/endpoint"
RUNS_SHOWN = 20


def _back(request: Request, project: Project) -> Response:
    """htmx follows a plain redirect and swaps the page in, so the admin keeps their place on it."""
    return RedirectResponse(url(request, PAGE.format(project_id=project.id)), 303)


@router.get(PAGE)
def endpoint_page(request: Request, project: AdminProject, db: Db, settings: AppSettings) -> Response:
    chosen = prompts.settings_of(db, project)
    last_trial = runs.last_trial(db, project.id)
    trial = trial_out(db, project, last_trial) if last_trial else None
    tried_ids = [reply.item_id for reply in trial.replies] if trial else []
    tried = db.scalars(select(Item).where(Item.id.in_(tried_ids))).all()
    newest = db.scalars(runs.of_project(project.id).order_by(Run.id.desc()).limit(RUNS_SHOWN))
    return render(
        request,
        "endpoint/endpoint.html",
        host=settings.llm_host,
        model=settings.llm_model,
        prompt=chosen,
        instructions=prompts.instructions_of(project, chosen.template),
        max_examples=prompts.MAX_EXAMPLES,
        trial=trial,
        trial_size=runs.TRIAL_SIZE,
        items={item.id: item for item in tried},
        cards=cards_of(db, project, tried),
        runs=[*map(RunOut.of, newest)],
        default_limit=runs.DEFAULT_LIMIT,
        max_limit=runs.MAX_LIMIT,
        busy=runs.running(db, project.id) is not None,
        worker_alive=worker_alive(db, Lane.ENDPOINT),
    )


@router.post(f"{PAGE}/consent")
def set_consent(
    request: Request, project: AdminProject, me: Me, db: Db, settings: AppSettings, agreed: Annotated[bool, Form()]
) -> Response:
    patch = validated(ProjectPatch, {"use_endpoint": agreed})
    require_allowed(me, settings, patch.changes(), project)
    change_project(db, project_id=project.id, patch=patch, user_id=me.id)
    return _back(request, project)


@router.post(f"{PAGE}/prompt")
def set_prompt(
    request: Request,
    project: AdminProject,
    db: Db,
    settings: AppSettings,
    examples: Annotated[int, Form()],
    template: Annotated[str, Form()] = "",
    then_try: Annotated[bool, Form()] = False,
) -> Response:
    given = validated(PromptSettings, {"template": template, "examples": examples})
    prompts.change(db, project_id=project.id, given=given)
    if not then_try:
        return redirect(request, PAGE.format(project_id=project.id) + "?saved")
    runs.start(db, settings, project_id=project.id, limit=None)
    return _back(request, project)


@router.post(f"{PAGE}/runs")
def start_run(
    request: Request, project: AdminProject, given: Annotated[RunIn, Form()], db: Db, settings: AppSettings
) -> Response:
    runs.start(db, settings, project_id=project.id, limit=given.limit)
    return _back(request, project)


@router.post(f"{PAGE}/runs/{{run_id}}/cancel")
def cancel_run(request: Request, project: AdminProject, run_id: PathId, db: Db) -> Response:
    runs.cancel(db, project_id=project.id, run_id=run_id)
    return _back(request, project)
