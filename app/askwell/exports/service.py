"""An export, written from one snapshot."""

from collections.abc import Generator, Iterator
from typing import Any

from sqlalchemy import Select
from sqlalchemy.orm import Session

from askwell.budget.ledger import EntryOut, entries
from askwell.budget.tables import LedgerEntry
from askwell.db import Database
from askwell.exports.audit import audit_rows, count_answers
from askwell.exports.choice import Choice, Format, Rows, selection_of
from askwell.exports.dataset import dataset_files
from askwell.exports.flat import Table
from askwell.exports.images import image_files
from askwell.exports.original import write_original
from askwell.exports.references import count_references, references_of
from askwell.exports.rows import count_rows, rows_of
from askwell.exports.spooling import Spool
from askwell.exports.typed_cells import with_types
from askwell.formats.writers import xlsx
from askwell.formats.writers.ris import write_ris
from askwell.formats.writers.text import encoded, write_csv, write_jsonl
from askwell.formats.writers.zips import write_zip
from askwell.models.batch_predict import await_batch
from askwell.projects.tables import Project
from askwell.settings import Settings

Only = Select[Any] | None  # the ids of the items that were selected in the list


def count_export(db: Session, *, project: Project, choice: Choice) -> int:
    count = {Format.AUDIT: count_answers, Format.RIS: count_references}.get(choice.format, count_rows)
    return count(db, selection_of(db, project, choice))


def _written(db: Session, settings: Settings, project: Project, choice: Choice, only: Only) -> Iterator[bytes]:
    selection = selection_of(db, project, choice, only)
    rows = rows_of(db, selection)
    table = Table.of(db, selection)
    match choice.format:
        case Format.JSONL:
            return encoded(write_jsonl(rows))
        case Format.AUDIT:
            return encoded(write_jsonl(audit_rows(db, selection)))
        case Format.CSV | Format.CSV_RAW:
            guarded = choice.format == Format.CSV
            return encoded(write_csv(list(table.columns), table.flattened(rows), for_spreadsheet=guarded))
        case Format.XLSX:
            xlsx.check_fits(count_rows(db, selection))
            theirs = dict(enumerate(table.theirs, len(table.ours)))
            typed = with_types(table.flattened(rows), theirs, features=table.features, files=selection.files.values())
            return xlsx.write_xlsx(list(table.columns), typed)
        case Format.PARQUET:
            from askwell.formats.writers.parquet import ListOf, write_parquet

            return write_parquet({**table.columns, "labels": ListOf("string")}, table.flattened(rows))
        case Format.HUGGINGFACE:
            return write_zip(dataset_files(db, settings, selection, choice, rows))
        case Format.RIS:
            return encoded(write_ris(references_of(db, selection)))
        case Format.ZIP:
            return write_zip(image_files(db, settings, rows))
        case Format.ORIGINAL:
            (run,) = selection.files.values()
            return write_original(project, run, lambda: rows_of(db, selection))


def _pieces(
    database: Database, settings: Settings, project_id: int, choice: Choice, only: Only
) -> Generator[bytes, None, None]:
    with database.snapshot() as db:
        yield from _written(db, settings, db.get_one(Project, project_id), choice, only)


def export(
    db: Session, database: Database, settings: Settings, *, project: Project, choice: Choice, only: Only = None
) -> Spool:
    project_id = selection_of(db, project, choice).project.id
    if choice.rows == Rows.ALL and not choice.fill_from and choice.format != Format.RIS:
        await_batch(db, project_id=project_id)
    db.rollback()
    return Spool(_pieces(database, settings, project_id, choice, only), settings.data_dir)


def _ledger_pieces(database: Database, project_id: int) -> Generator[bytes, None, None]:
    with database.snapshot() as db:
        in_order = db.scalars(entries(project_id).order_by(LedgerEntry.id), execution_options={"yield_per": 1000})
        rows = ([*EntryOut.model_validate(entry).model_dump(mode="json").values()] for entry in in_order)
        yield from encoded(write_csv([*EntryOut.model_fields], rows, for_spreadsheet=True))


def export_ledger(database: Database, settings: Settings, *, project_id: int) -> Spool:
    return Spool(_ledger_pieces(database, project_id), settings.data_dir)
