"""Starting and ending the endpoint's runs and trials. The worker makes the calls."""

from collections.abc import Sequence
from itertools import count

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.db import now
from askwell.endpoint.prompts import Prompt, current_prompt
from askwell.endpoint.tables import Call, CallState, Run, RunState
from askwell.errors import Conflict, Invalid, NotFound
from askwell.jobs import service as jobs
from askwell.jobs.kinds import SuggestParams
from askwell.kinds import Kind
from askwell.projects.labels import require_labels
from askwell.projects.locking import editing, locked
from askwell.projects.tables import Project, ProjectState
from askwell.settings import Settings
from askwell.suggestions import store
from askwell.suggestions.tables import SourceKind, SuggestionSource
from askwell.text import fold

TRIAL_SIZE = 20
DEFAULT_LIMIT = 500
MAX_LIMIT = 100_000


def of_project(project_id: int) -> Select[Run]:
    """Its runs, without its trial."""
    return select(Run).where(Run.project_id == project_id, Run.source_id.is_not(None))


def get_run(db: Session, project_id: int, run_id: int) -> Run:
    run = db.get(Run, run_id)
    if run is None or run.project_id != project_id:
        raise NotFound("run")
    return run


def running(db: Session, project_id: int) -> Run | None:
    return db.scalar(select(Run).where(Run.project_id == project_id, Run.state == RunState.RUNNING))


def last_trial(db: Session, project_id: int) -> Run | None:
    trials = select(Run).where(Run.project_id == project_id, Run.source_id.is_(None))
    return db.scalar(trials.order_by(Run.id.desc()).limit(1))


def replies_of(db: Session, trial: Run) -> Sequence[Call]:
    answered = select(Call).where(Call.run_id == trial.id, Call.state != CallState.WAITING)
    return db.scalars(answered.order_by(Call.position)).all()


def may_send(project: Project) -> bool:
    return project.use_endpoint and project.state in (ProjectState.ACTIVE, ProjectState.PAUSED)


def require_consent(settings: Settings, project: Project) -> str:
    """Gives the name of the model that the project's texts may be sent to."""
    if not (settings.llm_host and settings.llm_model):
        raise Conflict("no_endpoint", "No endpoint is set up. The operator names one with ASKWELL_LLM_URL.")
    if not may_send(project):
        raise Conflict(
            "no_consent",
            f"No admin has agreed that this project's texts are sent to {settings.llm_host} (use_endpoint).",
        )
    return settings.llm_model


def _source_for(db: Session, project: Project, prompt: Prompt) -> SuggestionSource:
    """The source of an earlier run with this very prompt and model, or else a new one."""
    for run in db.scalars(of_project(project.id)):
        if run.source and Prompt(**run.prompt) == prompt:
            return run.source
    taken = {fold(source.name) for source in store.sources_of(db, project.id)}
    names = (f"{prompt.model[-150:]}, prompt {number}" for number in count(1))
    return store.source_named(db, project, next(name for name in names if fold(name) not in taken), SourceKind.ENDPOINT)


def start(db: Session, settings: Settings, *, project_id: int, limit: int | None) -> Run:
    """With no limit it is a trial, which takes the place of the last one."""
    with editing(db, project_id) as project:
        if project.kind == Kind.IMAGE:
            raise Invalid("wrong_kind", "The endpoint labels texts and table rows. Images are never sent to it.")
        model = require_consent(settings, project)
        require_labels(project)
        if running(db, project.id):
            raise Conflict("already_running", "The endpoint is at work on this project. Wait for that, or cancel it.")
        if not project.item_count:
            raise Conflict("no_items", "This project has no items yet. Import a file first.")
        prompt = current_prompt(db, project, model)
        run = Run(project_id=project.id, host=settings.llm_host, prompt=prompt.model_dump(), limit=limit or TRIAL_SIZE)
        if limit:
            run.source = _source_for(db, project, prompt)
        elif earlier := last_trial(db, project.id):
            db.delete(earlier)
        db.add(run)
        db.flush()
        jobs.request(db, project_id=project.id, params=SuggestParams(run.id))
        action = "endpoint tried" if run.is_trial else "endpoint run started"
        trail.record(db, project.id, action, host=run.host, model=prompt.model, limit=run.limit)
        return run


def publish(db: Session, project: Project, run: Run) -> None:
    """Makes suggestions of the replies that have arrived since the last time. Needs the project locked."""
    run.published_at = now()
    if run.source:
        arrived = delete(Call).where(Call.run_id == run.id, Call.state == CallState.LABELLED)
        if rows := db.connection().execute(arrived.returning(Call.item_id, Call.label_ids, Call.confidence)).all():
            store.put(db, project, run.source, map(store.Suggested._make, rows))


def end(db: Session, project: Project, run: Run, state: RunState, error: str | None = None) -> None:
    """A run ends once, and keeps what it has paid for. Needs the project locked."""
    if run.state == RunState.RUNNING:
        run.state = state
        run.error = error
        run.waiting_for = None
        run.ended_at = now()
    publish(db, project, run)


def cancel(db: Session, *, project_id: int, run_id: int) -> Run:
    with locked(db, project_id) as project:
        run = get_run(db, project_id, run_id)
        if run.state == RunState.RUNNING:
            trail.record(db, project.id, "endpoint run cancelled", labelled=run.labelled)
        end(db, project, run, RunState.CANCELLED)
        return run


def fail(db: Session, *, project_id: int, run_id: int, error: str) -> None:
    with locked(db, project_id) as project:
        if run := db.get(Run, run_id):
            end(db, project, run, RunState.FAILED, error)


def follow_consent(db: Session, project: Project) -> None:
    """Stops the run of a project whose texts may no longer be sent. Needs the project locked."""
    if not may_send(project) and (run := running(db, project.id)):
        why = "The project was archived." if project.use_endpoint else "The consent to send texts was withdrawn."
        end(db, project, run, RunState.CANCELLED, why)
