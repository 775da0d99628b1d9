from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from askwell.db import count
from askwell.goals.next_step import steps_in
from askwell.goals.sentences import title_of
from askwell.goals.service import current_status, goal_of
from askwell.goals.situation import later_file, situation_of
from askwell.items.service import label_counts, project_imports
from askwell.jobs import service as jobs
from askwell.kinds import OWN_ENCODERS
from askwell.labelling.queue import count_ready
from askwell.labelling.slots import current_budget
from askwell.labelling.tables import Ruling
from askwell.models import trainings
from askwell.models.revisions import revision_of
from askwell.models.service import current_space, refitted_model
from askwell.progress.generation_advice import why_generation_pays
from askwell.progress.holds import holds_of
from askwell.progress.label_summary import label_summary
from askwell.progress.service import progress_of
from askwell.progress.shares import assessed_shares
from askwell.progress.spending import warning_of
from askwell.projects.settings import ProjectPatch
from askwell.projects.tables import Role
from askwell.quality.people import people
from askwell.review import likely_errors
from askwell.review.asking import settle_waiting
from askwell.text import validated
from askwell.web.access import AdminProject, Me, MemberProject
from askwell.web.context import Db, FormId
from askwell.web.rendering import redirect, render
from askwell.workflows.project_settings import change_project

router = APIRouter()


@router.get("/projects/{project_id}")
def overview_page(request: Request, project: MemberProject, me: Me, db: Db) -> Response:
    if request.state.role == Role.ANNOTATOR:
        return redirect(request, f"/projects/{project.id}/label")
    progress = progress_of(db, project)
    goal = goal_of(db, project)
    holds = holds_of(db, project)
    errors = likely_errors.summary(db, project)
    situation = situation_of(db, project, user_id=me.id, goal=goal, holds=holds, likely_errors=errors.to_look_at)
    summary = label_summary(db, project) if project.multiple else None
    counts = summary.counts if summary else label_counts(db, project)
    return render(
        request,
        "monitoring/overview.html",
        goal=goal,
        goal_title=title_of(project.goal),
        goal_status=current_status(db, project),
        situation=situation,
        steps=steps_in(situation),
        later_file=later_file(db, project),
        corrected=errors.corrected,
        rulings=count(db, Ruling, Ruling.project_id == project.id),
        budget=current_budget(db, project),
        label_counts=counts,
        generation_pays=why_generation_pays(db, project, counts),
        summary=summary,
        shares=assessed_shares(db, project),
        people=people(db, project),
        progress=progress,
        class_results={result.label: result for result in progress.classes},
        warning=warning_of(project),
        holds=holds,
        awaits_generator=trainings.first_generator_cancelled(db, project),
        generator=trainings.current_generator(db, project),
        imports=db.scalars(project_imports(project.id)).all(),
        space=current_space(db, project.id),
        model=refitted_model(db, project),
        trainings=trainings.running(db, project),
        generator_revision=revision_of(db, project.id, "generator", project.generator),
        generating_kind=jobs.generating_kind(project),
        ready=count_ready(db, project),
        jobs=jobs.standing_jobs(db, project),
        workers=jobs.live_workers(db),
        worker_alive=jobs.worker_alive(db),
    )


@router.post("/projects/{project_id}/retry")
def retry(
    request: Request, project: AdminProject, me: Me, db: Db, own_encoder: Annotated[bool, Form()] = False
) -> Response:
    change_project(
        db,
        project_id=project.id,
        patch=ProjectPatch.model_validate({"encoder": OWN_ENCODERS[project.kind] if own_encoder else None}),
        user_id=me.id,
    )
    return redirect(request, f"/projects/{project.id}")


@router.post("/projects/{project_id}/settle")
def settle(request: Request, project: AdminProject, db: Db, only_stuck: Annotated[bool, Form()]) -> Response:
    settle_waiting(db, project_id=project.id, only_stuck=only_stuck)
    return redirect(request, f"/projects/{project.id}")


@router.post("/projects/{project_id}/way-out")
def change_budget_or_overlap(
    request: Request, project: AdminProject, me: Me, db: Db, budget: FormId = None, overlap: FormId = None
) -> Response:
    patch = validated(ProjectPatch, {"budget": budget, "overlap": overlap})
    change_project(db, project_id=project.id, patch=patch, user_id=me.id)
    return redirect(request, f"/projects/{project.id}")
