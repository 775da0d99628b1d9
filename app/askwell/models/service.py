"""The spaces and model versions in use."""

from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from askwell.db import count
from askwell.items.tables import Item, published
from askwell.models.tables import FINETUNED, LINEAR, NEAREST, ModelVersion, Space, Training, TrainingState
from askwell.projects.tables import Project

NO_MODEL = "There is no model yet. One is trained once two labels each have an example, and those are embedded."


def current_space(db: Session, project_id: int) -> Space:
    return db.scalars(select(Space).where(Space.project_id == project_id).order_by(Space.id.desc()).limit(1)).one()


def _newest(db: Session, project_id: int, *conditions: ColumnElement[bool]) -> ModelVersion | None:
    versions = select(ModelVersion).where(ModelVersion.project_id == project_id, ~ModelVersion.retired, *conditions)
    return db.scalar(versions.order_by(ModelVersion.version.desc()).limit(1))


def current_model(db: Session, project_id: int, kind: str = LINEAR) -> ModelVersion | None:
    """By default the fast classifier, which steers selection."""
    return _newest(db, project_id, ModelVersion.kind == kind)


def refitted_model(db: Session, project: Project) -> ModelVersion | None:
    """The one that follows every answer and is the project's choice."""
    nearest = current_model(db, project.id, NEAREST) if project.classifier == NEAREST else None
    return nearest or current_model(db, project.id)


def finetuned_model(db: Session, project_id: int) -> ModelVersion | None:
    kept = select(Training.id).where(Training.project_id == project_id, Training.state == TrainingState.DONE)
    return _newest(db, project_id, ModelVersion.training_id.in_(kept))


def serving_model(db: Session, project: Project) -> ModelVersion | None:
    """A model of one label an item does not serve a project that has been switched to several."""
    finetuned = finetuned_model(db, project.id) if project.classifier == FINETUNED else None
    models = (finetuned, refitted_model(db, project))
    return next((model for model in models if model and model.gives_sets == project.multiple), None)


def add_model(db: Session, model: ModelVersion) -> None:
    """The project must be locked."""
    before = db.scalar(select(func.max(ModelVersion.version)).where(ModelVersion.project_id == model.project_id))
    model.version = (before or 0) + 1
    db.add(model)


def retire_models(db: Session, project: Project) -> None:
    db.execute(update(ModelVersion).where(ModelVersion.project_id == project.id).values(retired=True))


def count_long(db: Session, project: Project) -> int:
    long = (Item.too_long.is_not(None), Item.too_long == current_space(db, project.id).id)
    return count(db, Item, Item.project_id == project.id, *long, published())
