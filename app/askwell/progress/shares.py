"""Each label's share of the items, as the worker estimates it."""

import math
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from askwell.errors import Invalid
from askwell.formats.columns import find_column
from askwell.formats.writers.text import write_csv
from askwell.items.service import imports_in
from askwell.items.tables import ImportState
from askwell.jobs.kinds import SharesParams
from askwell.jobs.waiting import ask_worker
from askwell.models.tables import Assessment
from askwell.projects.labels import require_labels
from askwell.projects.tables import Project
from askwell.text import fold

MAX_GROUPS = 60


class Share(BaseModel):
    label: str
    share: float = Field(description="With no `draws`, the model's guess for the items that have no answer.")
    low: float
    high: float
    group: str | None = Field(default=None, description="The column's value, or a date's month. Only with `by`.")
    items: int = Field(description="What it is a share of: all items, or the group's.")
    draws: int = Field(description="The random draws among those that the estimate rests on.")


class Shares(BaseModel):
    results: list[Share]
    confidence: float = Field(description="That all labels' intervals hold at once. With `by`, it is for each group.")
    by: str | None = None
    unsampled: int = Field(description="Items of files that have too few draws. They count as having any label.")
    unanswered: int = Field(description="Items that were skipped, or are pending or disputed. So do they.")
    rejected: int = Field(description="Items that count as having none of the labels.")

    @property
    def top(self) -> float:
        """The end of a chart's scale: the next tenth above every interval."""
        return max(1, math.ceil(10 * max(result.high for result in self.results))) / 10


def _named(project: Project, found: dict[str, Any]) -> Shares:
    """Labels can be added or merged while the worker is at it."""
    results = [
        Share(label=label.name, **group["labels"][str(label.id)], **group)
        for group in found["groups"]
        for label in project.labels
        if str(label.id) in group["labels"]
    ]
    return Shares(results=results, **found)


def group_columns(db: Session, project: Project, *, with_texts: bool = True) -> list[str]:
    """The columns of the project's files, each as the first file to have it spells it."""
    columns: dict[str, str] = {}
    for file in imports_in(db, project.id, ImportState.DONE):
        for column in file.columns:
            if with_texts or column not in file.text_columns:
                columns.setdefault(fold(column), column)
    return [*columns.values()]


def shares_of(db: Session, project: Project, by: str | None = None) -> Shares:
    """Waits for the worker, so it has every answer that was given before the request."""
    require_labels(project)
    column = find_column(group_columns(db, project), by) if by else None
    found = ask_worker(db, project_id=project.id, params=SharesParams(column))
    if "groups" not in found:
        raise Invalid(
            "too_many_groups",
            f"The column {column!r} has more than {MAX_GROUPS} different values or months. Choose one with fewer.",
        )
    return _named(project, found | {"by": column})


def assessed_shares(db: Session, project: Project) -> Shares | None:
    """As of the last assessment, for a page that must not wait."""
    assessment = db.get(Assessment, project.id)
    found = assessment.report.get("pool_shares") if assessment else None
    return _named(project, found) if found else None


def as_csv(shares: Shares) -> Iterator[str]:
    fields = [*(["group"] if shares.by else []), "label", "share", "low", "high", "items", "draws"]
    rows = ([*(getattr(result, name) for name in fields), shares.confidence] for result in shares.results)
    return write_csv([*fields, "confidence"], rows, for_spreadsheet=True)
