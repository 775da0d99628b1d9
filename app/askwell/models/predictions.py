"""Reading the stored predictions."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.models.tables import BatchPrediction, ModelVersion, Prediction


def published_batch(db: Session, project_id: int) -> BatchPrediction | None:
    """The newest batch prediction that is done, unless its model has been retired."""
    done = select(BatchPrediction).where(BatchPrediction.project_id == project_id, BatchPrediction.imports.is_not(None))
    return db.scalar(done.join(ModelVersion).where(~ModelVersion.retired).order_by(BatchPrediction.id.desc()).limit(1))


def predictions_of(db: Session, project_id: int, item_ids: Sequence[int]) -> dict[int, Prediction]:
    if (batch := published_batch(db, project_id)) is None:
        return {}
    found = db.scalars(select(Prediction).where(Prediction.sweep_id == batch.id, Prediction.item_id.in_(item_ids)))
    return {prediction.item_id: prediction for prediction in found}
