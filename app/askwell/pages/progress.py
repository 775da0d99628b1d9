from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select

from askwell.errors import Conflict, Invalid
from askwell.models import trainings
from askwell.models.downloads import offer
from askwell.models.service import finetuned_model, refitted_model, serving_model
from askwell.models.tables import FINETUNED, ModelVersion
from askwell.parameters import ClassSharesChoice
from askwell.progress.service import progress_of
from askwell.progress.shares import group_columns, shares_of
from askwell.projects.settings import ProjectPatch
from askwell.web.access import AdminProject, Me, ResearchProject
from askwell.web.context import WORKER_TURN, Db
from askwell.web.rendering import redirect, render
from askwell.workflows.project_settings import change_project

router = APIRouter()


@router.get("/projects/{project_id}/model")
def model_page(request: Request, project: ResearchProject, db: Db) -> Response:
    pinned = db.scalars(select(ModelVersion).where(ModelVersion.project_id == project.id, ModelVersion.pinned))
    versions = {
        refitted_model(db, project),
        finetuned_model(db, project.id),
        (offered := offer(db, project)).model,
        *pinned,
    }
    return render(
        request,
        "progress/model.html",
        progress=progress_of(db, project),
        offer=offered,
        serving=serving_model(db, project),
        versions=sorted(filter(None, versions), key=lambda model: -model.version),
        finetuning=next((training for training in trainings.running(db, project) if training.kind == FINETUNED), None),
    )


@router.get("/projects/{project_id}/shares", dependencies=WORKER_TURN)
def shares_page(request: Request, project: ResearchProject, db: Db, by: str | None = None) -> Response:
    columns = [(column, column) for column in group_columns(db, project, with_texts=False)]
    page = partial(render, request, "progress/shares.html", columns=columns, by=by)
    try:
        return page(shares=shares_of(db, project, by), refusal=None)
    except (Invalid, Conflict) as refusal:
        return page(status=refusal.status, shares=None, refusal=refusal.detail)


@router.post("/projects/{project_id}/class-shares")
def choose_class_shares(
    request: Request, project: AdminProject, me: Me, db: Db, class_shares: Annotated[ClassSharesChoice, Form()]
) -> Response:
    patch = ProjectPatch.model_validate({"parameters": {"class_shares": class_shares}})
    change_project(db, project_id=project.id, patch=patch, user_id=me.id)
    return redirect(request, f"/projects/{project.id}/model?saved")
