from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from askwell.errors import Conflict
from askwell.jobs import service as jobs
from askwell.jobs.kinds import InspectParams
from askwell.jobs.waiting import ask_worker
from askwell.models import downloads, predicting, trainings
from askwell.models.inputs import PredictItem
from askwell.models.tables import FINETUNED, Training
from askwell.projects.settings import ProjectPatch
from askwell.text import Note, validated
from askwell.web.access import AdminProject, AdminTraining, Me, ResearchModel, ResearchProject
from askwell.web.context import WORKER_TURN, AppSettings, Db
from askwell.web.rendering import redirect, render
from askwell.workflows.project_settings import change_project

router = APIRouter()


@router.post("/models/{model_id}", dependencies=WORKER_TURN)
def pin(
    request: Request, model: ResearchModel, pinned: Annotated[bool, Form()], db: Db, settings: AppSettings
) -> Response:
    downloads.pin(db, settings, model=model, pinned=pinned)
    return redirect(request, f"/projects/{model.project_id}/model?saved")


@router.post("/projects/{project_id}/model/try", dependencies=WORKER_TURN)
def try_text(
    request: Request, project: ResearchProject, text: Annotated[str, Form()], db: Db, settings: AppSettings
) -> Response:
    item = validated(PredictItem, {"text": text})
    found = predicting.predict(db, settings, project=project, items=[item], version=None)
    return render(request, "models/_tried.html", prediction=found["predictions"][0])


def _page_of(training: Training) -> str:
    return f"/projects/{training.project_id}" + ("/model" if training.kind == FINETUNED else "/generator")


@router.get("/projects/{project_id}/generator")
def generator_page(request: Request, project: ResearchProject, db: Db) -> Response:
    return render(
        request,
        "models/generator.html",
        training=trainings.newest_generator_training(db, project),
        generator=trainings.current_generator(db, project),
        failures=jobs.failures(db, project),
        worker_alive=jobs.worker_alive(db),
    )


@router.post("/projects/{project_id}/generator/{view}", dependencies=WORKER_TURN)
def generator_view(
    request: Request,
    project: ResearchProject,
    db: Db,
    view: Literal["samples", "path", "map"],
    first: Annotated[Note, Form()] = "",
    last: Annotated[Note, Form()] = "",
) -> Response:
    generator = trainings.current_generator(db, project)
    if generator is None:
        raise Conflict("no_generator", "No generator has been trained yet.")
    found = ask_worker(db, project_id=project.id, params=InspectParams(generator.id, view, first, last))
    return render(request, f"models/_{view}.html", found=found)


@router.post("/projects/{project_id}/asking")
def choose_questions(
    request: Request,
    project: AdminProject,
    me: Me,
    db: Db,
    strategy: Annotated[str | None, Form()] = None,
    while_training: Annotated[str | None, Form()] = None,
) -> Response:
    patch = validated(ProjectPatch, {"strategy": strategy, "while_training": while_training})
    change_project(db, project_id=project.id, patch=patch, user_id=me.id)
    return redirect(request, f"/projects/{project.id}")


@router.post("/projects/{project_id}/trainings")
def train_now(request: Request, project: AdminProject, db: Db, generator: Annotated[bool, Form()] = False) -> Response:
    return redirect(request, _page_of(trainings.train_now(db, project_id=project.id, generator=generator)))


@router.post("/trainings/{training_id}/cancel")
def cancel_training(request: Request, training: AdminTraining, db: Db) -> Response:
    trainings.cancel(db, training=training)
    return redirect(request, _page_of(training))
