"""The worker's last assessment of a project, in words and by label name."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from askwell.models.tables import Assessment
from askwell.projects.tables import Project

MIN_SHARE_GAP, MIN_SHARE_RATIO = 0.05, 2


class Estimate(BaseModel):
    """With its 90% interval."""

    value: float
    low: float
    high: float


class CurvePoint(BaseModel):
    spent: int
    labels: int
    accuracy: Estimate = Field(description="With several labels an item, the share of items whose whole set is right.")
    micro_f1: Estimate | None = Field(default=None, description="Only with several labels an item.")
    macro_f1: Estimate | None = Field(description="Null while a label that has examples has none to be measured on.")


class ClassResult(BaseModel):
    """An estimate is null where there are too few items to say."""

    label: str
    items: int
    found: int = Field(description="Of those items, the ones that the model gave this label.")
    predicted: int
    recall: Estimate | None
    precision: Estimate | None
    f1: float | None


class LabelShares(BaseModel):
    label: str
    pool: float = Field(description="As the model estimates it.")
    test: float


class Advice(BaseModel):
    state: Literal["too_early", "improving", "levelled_off"] = "too_early"
    sentence: str


class Progress(BaseModel):
    measured_on: Literal["test", "sample"] | None = None
    items: int = Field(default=0, description="In the test file, or labelled in the uniform sample.")
    unmeasured: int = Field(
        default=0, description="Items of new files that the estimates leave out, until those have ten random draws."
    )
    curve: list[CurvePoint] = Field(default_factory=list)
    classes: list[ClassResult] = Field(default_factory=list)
    differing_shares: list[LabelShares] = Field(
        default_factory=list, description="The labels whose share of the test file is far from that of the pool."
    )
    advice: Advice
    current: bool = Field(default=False, description="Nothing has changed since it was worked out.")
    updated_at: datetime | None = None


def _advice(project: Project, found: dict[str, Any]) -> Advice:
    about = f" for “{project.focus_label}”" if project.focus_label else ""
    if found["state"] == "too_early":
        return Advice(sentence=f"Too early to say: there are not enough answers{about} to see a trend.")
    changed = (
        f"the last {found['over_labels']:,} labels changed {found['changed']:.1%} of the model's predictions{about}"
    )
    if found["state"] == "improving":
        return Advice(state="improving", sentence=f"Still improving: {changed}, so more answers are likely to help.")
    return Advice(state="levelled_off", sentence=f"Levelled off: {changed}, so more answers are unlikely to help much.")


def _differ(pool: float, test: float) -> bool:
    return abs(pool - test) >= MIN_SHARE_GAP and max(pool, test) >= MIN_SHARE_RATIO * min(pool, test)


def progress_of(db: Session, project: Project) -> Progress:
    assessment = db.get(Assessment, project.id)
    if assessment is None:
        return Progress(advice=_advice(project, {"state": "too_early"}))
    report = assessment.report
    results = {result["label_id"]: result for result in report["classes"]}
    return Progress(
        measured_on=report["measured_on"],
        items=report["items"],
        unmeasured=report.get("unmeasured", 0),
        curve=report["curve"],
        classes=[ClassResult(label=label.name, **results[label.id]) for label in project.labels if label.id in results],
        differing_shares=[
            LabelShares(label=project.label_names[shares["label_id"]], **shares)
            for shares in report.get("shares", ())  # which the first release's reports lack
            if shares["label_id"] in project.label_names and _differ(shares["pool"], shares["test"])
        ],
        advice=_advice(project, report["advice"]),
        current=assessment.revision == project.revision,
        updated_at=assessment.updated_at,
    )
