from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import select

from askwell.db import MAX_ID
from askwell.models import downloads, predicting, trainings
from askwell.models.inputs import PredictItem
from askwell.models.tables import ModelVersion, Training, TrainingState
from askwell.paging import Page, page_of
from askwell.text import Input
from askwell.web.access import AdminProject, AdminTraining, ResearchModel, ResearchProject
from askwell.web.context import WORKER_TURN, AppSettings, Db, Window

router = APIRouter(tags=["models"])


class ModelOut(BaseModel, from_attributes=True):
    id: int
    version: int
    kind: str
    trained_on: int = Field(description="How many labelled items.")
    scores: dict[str, float] = Field(description="`accuracy` and `macro_f1` on the test items, if there are any.")
    base_model: str = Field(
        description="The encoder that it classifies with, or the model that it was fine-tuned from."
    )
    base_revision: str | None = Field(description="That model's commit, or a hash of its folder's files.")
    pinned: bool
    created_at: datetime


class PinIn(Input):
    pinned: bool


class OfferOut(BaseModel, from_attributes=True):
    model: ModelOut | None
    reason: str


class TrainIn(Input):
    kind: Literal["finetuned", "generator"] = "finetuned"


class Epoch(BaseModel):
    loss: float
    kl: float


class TrainingOut(BaseModel, from_attributes=True):
    id: int
    kind: str
    state: TrainingState
    progress: float
    seconds_left: float | None = Field(description="At the pace so far. Null until the first steps are timed.")
    trained_on: int
    history: list[Epoch]
    samples: list[str]
    warnings: list[str]
    created_at: datetime


class PredictIn(Input):
    items: list[PredictItem] = Field(min_length=1, max_length=256)
    model_version: int | None = Field(
        None, ge=1, le=MAX_ID, description="A model's `version`. One that is not pinned is soon dropped."
    )


class Prediction(BaseModel):
    label: str | None = Field(description="Null in a project of several labels an item.")
    labels: list[str]
    probabilities: dict[str, float] = Field(description="With several labels an item, they need not sum to 1.")


class PredictOut(BaseModel):
    model_version: int
    predictions: list[Prediction]


@router.get("/projects/{project_id}/models")
def list_models(project: ResearchProject, window: Window, db: Db) -> Page[ModelOut]:
    versions = select(ModelVersion).where(ModelVersion.project_id == project.id)
    return page_of(db, versions, ModelVersion.id, window, ModelOut.model_validate)


@router.get("/projects/{project_id}/trainings")
def list_trainings(project: ResearchProject, window: Window, db: Db) -> Page[TrainingOut]:
    return page_of(db, trainings.of_project(project), Training.id, window, TrainingOut.model_validate)


@router.post("/projects/{project_id}/models", status_code=202)
def train_now(project: AdminProject, db: Db, given: TrainIn | None = None) -> TrainingOut:
    """Fine-tunes a classifier, or trains the strategy's generator again. `linear` is refitted after every answer."""
    generator = given is not None and given.kind == "generator"
    return TrainingOut.model_validate(trainings.train_now(db, project_id=project.id, generator=generator))


@router.post("/trainings/{training_id}/cancel")
def cancel_training(training: AdminTraining, db: Db) -> TrainingOut:
    trainings.cancel(db, training=training)
    return TrainingOut.model_validate(training)


@router.post("/projects/{project_id}/predict", dependencies=WORKER_TURN)
def predict(project: ResearchProject, given: PredictIn, db: Db, settings: AppSettings) -> PredictOut:
    """The worker computes it: 409 with no model yet or for a version that is no longer kept, 503 with no worker."""
    found = predicting.predict(db, settings, project=project, items=given.items, version=given.model_version)
    return PredictOut.model_validate(found)


@router.get("/projects/{project_id}/models/recommended")
def recommend_model(project: ResearchProject, db: Db) -> OfferOut:
    """The better of `linear` and `finetuned` on the uniform sample, with why."""
    return OfferOut.model_validate(downloads.offer(db, project))


@router.patch("/models/{model_id}", dependencies=WORKER_TURN)
def pin_model(model: ResearchModel, given: PinIn, db: Db, settings: AppSettings) -> ModelOut:
    """A pinned version is never pruned, and goes on answering `predict` as it did."""
    downloads.pin(db, settings, model=model, pinned=given.pinned)
    return ModelOut.model_validate(model)
