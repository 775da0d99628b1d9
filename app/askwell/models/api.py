from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field
from sqlalchemy import select

from askwell.models import service
from askwell.models.tables import ModelVersion
from askwell.text import Input, Text
from askwell.web.access import ResearchProject
from askwell.web.context import Db
from askwell.web.paging import Page, Window, page_of

router = APIRouter(prefix="/projects/{project_id}", tags=["models"])


class ModelOut(BaseModel, from_attributes=True):
    id: int
    version: int
    kind: str
    trained_on: int = Field(description="How many labelled items.")
    scores: dict[str, float] = Field(description="`accuracy` and `macro_f1` on the test items, if there are any.")
    created_at: datetime


class PredictItem(Input):
    text: Annotated[Text, Field(min_length=1)]


class PredictIn(Input):
    items: list[PredictItem] = Field(min_length=1, max_length=256)


class Prediction(BaseModel):
    label: str
    probabilities: dict[str, float]


class PredictOut(BaseModel):
    model_version: int
    predictions: list[Prediction]


@router.get("/models")
def list_models(project: ResearchProject, window: Window, db: Db) -> Page[ModelOut]:
    versions = select(ModelVersion).where(ModelVersion.project_id == project.id)
    return page_of(db, versions, ModelVersion.id, window, ModelOut.model_validate)


async def _turn() -> AsyncIterator[None]:
    """A prediction keeps a session while it waits. Only a few may, so that annotators always get one."""
    yield


@router.post("/predict", dependencies=[Depends(_turn, scope="function", max_concurrency=4)])
def predict(project: ResearchProject, given: PredictIn, db: Db) -> PredictOut:
    """The worker computes it: 409 with no model yet, 503 with no worker."""
    return PredictOut.model_validate(
        service.predict(db, project_id=project.id, texts=[item.text for item in given.items])
    )
