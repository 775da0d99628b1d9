"""Reading the stored predictions."""

from collections.abc import Sequence

from sqlalchemy import ScalarSelect, select
from sqlalchemy.orm import Session

from askwell.models.tables import BatchPrediction, ModelVersion, Prediction


def published_id(project_id: int) -> ScalarSelect[int]:
    """Of the newest batch prediction that is done, unless its model has been retired.

    A statement that holds this, and not an id, is still right once a newer batch has replaced that one.
    """
    done = select(BatchPrediction.id).join(ModelVersion).where(BatchPrediction.imports.is_not(None))
    own = done.where(BatchPrediction.project_id == project_id, ~ModelVersion.retired)
    return own.order_by(BatchPrediction.id.desc()).limit(1).correlate(None).scalar_subquery()


def published_batch(db: Session, project_id: int) -> BatchPrediction | None:
    return db.scalar(select(BatchPrediction).where(BatchPrediction.id == published_id(project_id)))


def predictions_of(db: Session, project_id: int, item_ids: Sequence[int]) -> Sequence[Prediction]:
    own = select(Prediction).where(Prediction.sweep_id == published_id(project_id), Prediction.item_id.in_(item_ids))
    return db.scalars(own).all()
