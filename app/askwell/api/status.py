from fastapi import APIRouter
from pydantic import BaseModel, Field

from askwell.api.models import ModelOut
from askwell.jobs import service as jobs
from askwell.labelling.queue import count_ready
from askwell.models.service import count_long, current_space, serving_model
from askwell.web.access import ResearchProject
from askwell.web.context import Db
from askwell.web.failures import ErrorOut

router = APIRouter(tags=["projects"])


class StatusOut(BaseModel):
    items: int = Field(description="Imported items: pool, seed and test.")
    embedded: int
    long_texts: int = Field(description="Of the embedded ones, how many are longer than the encoder reads.")
    queued: int = Field(description="Queries that are ready to be asked.")
    model: ModelOut | None
    worker_alive: bool
    caught_up: bool = Field(description="Every item is embedded, and the model and the queries follow every change.")
    generator_exhausted: bool
    errors: list[ErrorOut] = Field(description="Why embedding, generating or training is failing, if it is.")


@router.get("/projects/{project_id}/status")
def get_status(project: ResearchProject, db: Db) -> StatusOut:
    model = serving_model(db, project)
    return StatusOut(
        items=project.item_count,
        embedded=current_space(db, project.id).embedded,
        long_texts=count_long(db, project),
        queued=count_ready(db, project),
        model=ModelOut.model_validate(model) if model else None,
        worker_alive=jobs.worker_alive(db),
        caught_up=jobs.caught_up(db, project.id),
        generator_exhausted=project.exhausted,
        errors=[ErrorOut(code=job.error_code or "", detail=job.error or "") for job in jobs.failures(db, project)],
    )
