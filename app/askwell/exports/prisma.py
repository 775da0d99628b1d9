"""The counts for the first boxes of a PRISMA 2020 flow chart: identification, and screening by title and abstract."""

from collections import Counter

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.errors import Invalid
from askwell.exports.choice import shown_files
from askwell.items.tables import Item, SourceRow, Status, Use
from askwell.labelling.resolving import rules_of
from askwell.papers.records import in_files
from askwell.projects.labels import label_named
from askwell.projects.tables import Project


class FileCount(BaseModel):
    import_id: int
    file: str
    records: int


class PrismaCounts(BaseModel):
    label: str = Field(description="The label of the included records.")
    files: list[FileCount] = Field(description="A file that was imported twice counts once. Test files do not count.")
    identified: int = Field(description="duplicates + unusable + test_items + not_screened + screened")
    duplicates: int
    unusable: int = Field(description="Rows that could not be imported, as with neither a title nor an abstract.")
    test_items: int = Field(description="Those that a test file took out of the pool.")
    not_screened: int = Field(description="Those with no answer. Once the work has stopped, what the rule left.")
    screened: int = Field(description="excluded + rejected + pending + disputed + included")
    excluded: int
    rejected: int = Field(description="Those that people said they could not label.")
    pending: int = Field(description="Those that await more answers, or were labelled before this label was added.")
    disputed: int
    included: int


def _outcomes(db: Session, project: Project, label_id: int, import_ids: list[int]) -> Counter[str]:
    """How many items have each outcome, by the name of its count."""
    rules = rules_of(project)
    state = (Item.use, Item.status, Item.label_ids, Item.newest_label_id)
    has_row = select(SourceRow.id).where(in_files(import_ids)).exists()
    found = select(*state, func.count()).where(Item.project_id == project.id, has_row).group_by(*state)
    outcomes = Counter[str]()
    for use, status, label_ids, newest_label_id, items in db.execute(found):
        if use == Use.TEST:
            outcome = "test_items"
        elif status == Status.UNLABELLED:
            outcome = "not_screened"
        elif label_ids is None:
            outcome = status.value
        elif label_id in label_ids:
            outcome = "included"
        else:
            outcome = "pending" if label_id in rules.unknown(label_ids, newest_label_id) else "excluded"
        outcomes[outcome] += items
    return outcomes


def prisma_counts(db: Session, project: Project, label: str | None = None) -> PrismaCounts:
    """By default, for the project's focus label."""
    if not (name := label or project.focus_label):
        raise Invalid(
            "choose_label", "Name the label that marks the included records: this project has no focus label."
        )
    chosen = label_named(project, name)
    files = [run for run in shown_files(db, project) if run.use != Use.TEST]
    import_ids = [run.id for run in files]
    rows = select(SourceRow.import_id, func.count(), func.count(SourceRow.item_id))
    found = db.execute(rows.where(SourceRow.import_id.in_(import_ids)).group_by(SourceRow.import_id)).all()
    records = {import_id: every for import_id, every, _ in found}
    usable = sum(with_item for _, _, with_item in found)
    outcomes = _outcomes(db, project, chosen.id, import_ids)
    screened = {name: outcomes[name] for name in ("excluded", "rejected", "pending", "disputed", "included")}
    return PrismaCounts(
        label=chosen.name,
        files=[FileCount(import_id=run.id, file=run.upload.name, records=records[run.id]) for run in files],
        identified=sum(records.values()),
        duplicates=usable - outcomes.total(),
        unusable=sum(records.values()) - usable,
        test_items=outcomes["test_items"],
        not_screened=outcomes["not_screened"],
        screened=sum(screened.values()),
        **screened,
    )
