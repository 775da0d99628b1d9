"""Each file's rows by label, people's or else the model's. The worker counts them as it ends a batch prediction."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.file_comparison import Comparison
from askwell.items.tables import Item, SourceRow, Status
from askwell.models.batch_predict import labels_rejected_items
from askwell.models.tables import BatchPrediction, Prediction
from askwell.projects.tables import Project


class FileSummary(BaseModel):
    import_id: int
    by_people: int = 0
    by_model: int = 0
    without_label: int = 0
    label_rows: dict[int, int] = {}  # by the label's id
    comparison: Comparison | None = None

    @property
    def labelled(self) -> int:
        return self.by_people + self.by_model


def summarise_files(
    db: Session,
    project: Project,
    batch: BatchPrediction,
    import_ids: Sequence[int],
    comparisons: Mapping[int, Comparison],
) -> list[dict[str, Any]]:
    """As they are stored. The rows have the labels that an export of all rows would give them."""
    summaries = {at: FileSummary(import_id=at, comparison=comparisons.get(at)) for at in import_ids}
    predicted = (Prediction.sweep_id == batch.id) & (Prediction.item_id == Item.id) & Item.label_ids.is_(None)
    if not labels_rejected_items(project):
        predicted &= Item.status != Status.REJECTED
    keys = (SourceRow.import_id, Item.label_ids, Prediction.label_ids)
    groups = select(*keys, func.count()).select_from(SourceRow).outerjoin(Item).outerjoin(Prediction, predicted)
    for import_id, given, guessed, rows in db.execute(groups.where(keys[0].in_(import_ids)).group_by(*keys)):
        summary = summaries[import_id]
        if given is not None:
            summary.by_people += rows
        elif guessed is not None:
            summary.by_model += rows
        else:
            summary.without_label += rows
        for label_id in given or guessed or ():
            summary.label_rows[label_id] = summary.label_rows.get(label_id, 0) + rows
    return [summary.model_dump(mode="json") for summary in summaries.values()]


def summaries_of(batch: BatchPrediction | None) -> dict[int, FileSummary]:
    """By the import's id."""
    return {stored["import_id"]: FileSummary(**stored) for stored in (batch.files if batch else None) or ()}


def label_shares(project: Project, summaries: Iterable[FileSummary]) -> dict[int, float]:
    """Of these files' rows that have a label, by the id of each label in use. Empty if there are no such rows."""
    rows = Counter[int]()
    labelled = 0
    for summary in summaries:
        labelled += summary.labelled
        rows.update(summary.label_rows)
    for gone_id, kept_id in project.label_index.merged_into.items():
        rows[kept_id] += rows[gone_id]
    return {label.id: min(1, rows[label.id] / labelled) for label in project.labels} if labelled else {}
