from fastapi import APIRouter
from pydantic import BaseModel, Field

from askwell.endpoint import prompts, runs
from askwell.endpoint.prompts import PromptSettings
from askwell.endpoint.schemas import RunIn, RunOut, TrialOut, trial_out
from askwell.endpoint.tables import Run
from askwell.errors import NotFound
from askwell.paging import Page, page_of
from askwell.web.access import AdminProject, ResearchProject
from askwell.web.context import AppSettings, Db, PathId, Window

router = APIRouter(tags=["suggestions"])


class PromptOut(BaseModel):
    template: str
    examples: int
    instructions: str = Field(description="The system message that the template gives now.")
    host: str | None = Field(description="Where texts would be sent. Null if no endpoint is set up.")
    model: str | None


@router.get("/projects/{project_id}/suggestions/prompt")
def get_prompt(project: AdminProject, db: Db, settings: AppSettings) -> PromptOut:
    chosen = prompts.settings_of(db, project)
    instructions = prompts.instructions_of(project, chosen.template)
    return PromptOut(**dict(chosen), instructions=instructions, host=settings.llm_host, model=settings.llm_model)


@router.put("/projects/{project_id}/suggestions/prompt")
def set_prompt(project: AdminProject, given: PromptSettings, db: Db, settings: AppSettings) -> PromptOut:
    """What is left out goes back to its default. The next run with another prompt is another source."""
    prompts.change(db, project_id=project.id, given=given)
    return get_prompt(project, db, settings)


@router.post("/projects/{project_id}/suggestions/trial", status_code=202)
def start_trial(project: AdminProject, db: Db, settings: AppSettings) -> TrialOut:
    """Tries the prompt on 20 items. The replies do not become suggestions."""
    return trial_out(db, project, runs.start(db, settings, project_id=project.id, limit=None))


@router.get("/projects/{project_id}/suggestions/trial")
def get_trial(project: AdminProject, db: Db) -> TrialOut:
    if trial := runs.last_trial(db, project.id):
        return trial_out(db, project, trial)
    raise NotFound("trial")


@router.post("/projects/{project_id}/suggestions/runs", status_code=202)
def start_run(project: AdminProject, db: Db, settings: AppSettings, given: RunIn | None = None) -> RunOut:
    """Has the endpoint label items for which this prompt and model have no suggestion yet."""
    return RunOut.of(runs.start(db, settings, project_id=project.id, limit=(given or RunIn()).limit))


@router.get("/projects/{project_id}/suggestions/runs")
def list_runs(project: ResearchProject, window: Window, db: Db) -> Page[RunOut]:
    return page_of(db, runs.of_project(project.id), Run.id, window, RunOut.of)


@router.post("/projects/{project_id}/suggestions/runs/{run_id}/cancel")
def cancel_run(project: AdminProject, run_id: PathId, db: Db) -> RunOut:
    """Of a run or a trial. The suggestions that have arrived are kept."""
    return RunOut.of(runs.cancel(db, project_id=project.id, run_id=run_id))
