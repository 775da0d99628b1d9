"""Undoing a match: one record of a paper becomes an item of its own."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.db import exists
from askwell.errors import Conflict
from askwell.items.service import recount_imports
from askwell.items.tables import Import, ImportState, Item, SourceRow, Use, first_labelled_row
from askwell.jobs import service as jobs
from askwell.labelling import slots
from askwell.models.tables import BatchPrediction
from askwell.papers.records import PaperRecord, paper_files, records_by_item, shown_record
from askwell.projects.locking import editing
from askwell.projects.tables import Project
from askwell.workflows.import_removal import undo_labels
from askwell.workflows.paper_items import add_item
from askwell.workflows.seed_charges import charge_seeds


def _matched_records(db: Session, run: Import, row: int) -> tuple[list[PaperRecord], PaperRecord]:
    """The row's record with those that are identical to it, and the record that stands for the item they leave."""
    item_id = select(SourceRow.item_id).where(SourceRow.import_id == run.id, SourceRow.row == row).correlate(None)
    for item, records in list(records_by_item(db, paper_files(db, run.project_id), Item.id.in_(item_id))):
        shown = shown_record(item.text, records)
        for record in records:
            if (record.file.id, record.row) == (run.id, row) and not record.is_identical(shown):
                return [other for other in records if other.is_identical(record)], shown
    raise Conflict("not_matched", f"Row {row} of this file is not matched to a record that differs from it.")


def _move_file_labels(db: Session, project: Project, moved: list[PaperRecord], new_id: int, user_id: int) -> None:
    """A seed or a test label goes with its row, and a seed that was paid for is not charged again."""
    old_id = moved[0].item_id
    labelled = select(Import).join(SourceRow).where(SourceRow.item_id == new_id, SourceRow.label_ids.is_not(None))
    for run in db.scalars(labelled).all():
        if exists(db, Item.id == old_id, Item.charged_as_seed.is_(True), first_labelled_row(Use.SEED).is_(None)):
            db.get_one(Item, old_id).charged_as_seed = False
            db.get_one(Item, new_id).charged_as_seed = True
        undo_labels(db, project, run, user_id, Item.id.in_([old_id, new_id]))
        charge_seeds(db, project, run, (Item.id == new_id) & (Item.use == Use.SEED), user_id)


def undo_match(db: Session, *, run: Import, row: int, user_id: int) -> int:
    """Gives the new item's id. Answers stay with the old item, whose text they were about."""
    with editing(db, run.project_id) as project:
        if exists(db, Import.project_id == project.id, Import.state == ImportState.RUNNING):
            raise Conflict("importing", "A file is being imported. Undo this match when that is done.")
        slots.expire_leases(db, project)
        moved, shown = _matched_records(db, run, row)
        old = db.get_one(Item, shown.item_id)
        if any((record.file.id, record.row) == (old.import_id, old.row) for record in moved):
            old.import_id, old.row = shown.file.id, shown.row
        new_id = add_item(db, project, moved[0])
        db.execute(update(SourceRow).where(SourceRow.id.in_([record.id for record in moved])).values(item_id=new_id))
        _move_file_labels(db, project, moved, new_id, user_id)
        recount_imports(db, project.id)
        done = (BatchPrediction.project_id == project.id, BatchPrediction.imports.is_not(None))
        db.execute(update(BatchPrediction).where(*done).values(imports=[]))  # none of them has labelled the new item
        trail.record(db, project.id, "match undone", file=run.upload.name, row=row, item=new_id)
        jobs.retry_and_refill(db, project)
    return new_id
