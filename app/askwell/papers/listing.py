"""The papers that have several records, each with the reason why it was matched."""

from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.formats.paper_keys import Reason, reason_for
from askwell.items.tables import Item, SourceRow, Status
from askwell.paging import Page, Paging, rows_in
from askwell.papers.records import PaperRecord, paper_files, records_by_item, shown_record
from askwell.text import IdOrBlank, printable

MAX_LISTED = 50  # records of one paper
_MAX_LENGTH = 2000


class MatchQuery(Paging):
    import_id: Annotated[IdOrBlank, Field(description="Only the papers that have a record in this file.")] = None


class RecordOut(BaseModel):
    import_id: int
    file: str
    row: int
    reason: Reason | None = Field(description="What it shares with another record. Null for the one that is shown.")
    can_undo: bool = Field(description="False for the record that is shown, and for one that is identical to it.")
    other_title: bool = Field(description="Its title is not the shown record's, in more than case and punctuation.")
    title: str
    abstract: str = Field(description="Its first 2,000 characters.")
    authors: str
    journal: str
    year: int | None
    doi: str | None
    pmid: str | None


class MatchOut(BaseModel):
    item_id: int
    status: Status
    record_count: int
    records: list[RecordOut] = Field(description=f"The first {MAX_LISTED}, with the one that is shown first.")


def _reason(record: PaperRecord, shown: PaperRecord, records: list[PaperRecord]) -> Reason | None:
    if record is shown:
        return None
    if record.is_identical(shown):
        return Reason.IDENTICAL
    return reason_for(record.keys, (other.keys for other in records if not other.is_identical(record)))


def _record_out(record: PaperRecord, shown: PaperRecord, records: list[PaperRecord]) -> RecordOut:
    texts = {name: record.first(name) for name in ("title", "abstract", "journal")}
    texts["authors"] = "; ".join(record.fields.values(record.cells, "authors"))
    return RecordOut(
        import_id=record.file.id,
        file=record.file.upload.name,
        row=record.row,
        reason=_reason(record, shown, records),
        can_undo=not record.is_identical(shown),
        other_title=record.keys.title != shown.keys.title,
        year=record.keys.year or None,
        doi=printable(record.keys.doi) or None,
        pmid=record.keys.pmid or None,
        **{name: printable(text[:_MAX_LENGTH]) for name, text in texts.items()},
    )


def matches_page(db: Session, project_id: int, query: MatchQuery) -> Page[MatchOut]:
    files = {run_id: run for run_id, run in paper_files(db, project_id).items() if not run.superseded}
    several = select(SourceRow.item_id).where(SourceRow.import_id.in_(files), SourceRow.item_id.is_not(None))
    several = several.group_by(SourceRow.item_id).having(func.count() > 1)
    if query.import_id:
        several = several.having(func.count().filter(SourceRow.import_id == query.import_id) > 0)
    item_ids, following = rows_in(db, several, SourceRow.item_id, query)
    results = []
    for item, records in records_by_item(db, files, Item.id.in_(item_ids)):
        shown = shown_record(item.text, records)
        listed = [shown, *(record for record in records if record is not shown)][:MAX_LISTED]
        out = [_record_out(record, shown, listed) for record in listed]
        results.append(MatchOut(item_id=item.id, status=item.status, record_count=len(records), records=out))
    return Page(results=results, next=following)
