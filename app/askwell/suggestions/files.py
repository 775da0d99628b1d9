"""The suggestions that files give. A file's wait on its source rows until its import is done."""

from collections.abc import Sequence

from sqlalchemy import delete, exists, func, insert, literal, select
from sqlalchemy.orm import Session

from askwell.items.tables import Import, Item, SourceRow
from askwell.projects.tables import Project
from askwell.suggestions.store import forget, note_change, source_named, sources_of
from askwell.suggestions.tables import SourceKind, Suggestion, SuggestionSource
from askwell.text import printable

_NAME_LENGTH = 200  # as for a name in the API
_SUGGESTING = SourceRow.suggested_ids.is_not(None)


def _fill_gaps(db: Session, source_id: int, run: Import) -> None:
    """Gives the file's suggestions to the items that have none from this source. An item's first row counts."""
    lacking = ~exists().where(Suggestion.source_id == source_id, Suggestion.item_id == SourceRow.item_id)
    # An item's rows are stored in the file's order.
    firsts = select(func.min(SourceRow.id)).where(SourceRow.import_id == run.id, _SUGGESTING, lacking)
    firsts = firsts.group_by(SourceRow.item_id).correlate(None)
    given = select(
        literal(source_id), SourceRow.item_id, SourceRow.suggested_ids, SourceRow.confidence, literal(run.id)
    )
    columns = ["source_id", "item_id", "label_ids", "confidence", "import_id"]
    db.connection().execute(insert(Suggestion).from_select(columns, given.where(SourceRow.id.in_(firsts))))


def publish(db: Session, project: Project, run: Import) -> None:
    """Each replaces what the column's source has suggested for its item before."""
    if not (run.suggestion_column and run.suggested):
        return
    name = printable(run.suggestion_column)[:_NAME_LENGTH].strip()
    kind = SourceKind.OLD_LABELS if run.options.get("old_labels") else SourceKind.COLUMN
    run.suggestion_source_id = source_id = source_named(db, project, name, kind).id
    forget(db, source_id, select(SourceRow.item_id).where(SourceRow.import_id == run.id, _SUGGESTING))
    _fill_gaps(db, source_id, run)
    note_change(project)


def withdraw(db: Session, project: Project, run: Import, others: Sequence[Import]) -> None:
    """What a removed file suggested gives way to what the `others` did. Its own items lose every source's."""
    for source in sources_of(db, project.id):
        own = Suggestion.source_id == source.id
        forget(db, source.id, select(Item.id).where(Item.import_id == run.id))
        if source.id == run.suggestion_source_id:
            forget(db, source.id, select(Suggestion.item_id).where(own, Suggestion.import_id == run.id).correlate(None))
            for other in reversed(others):
                if other.suggestion_source_id == source.id:
                    _fill_gaps(db, source.id, other)
            db.execute(delete(SuggestionSource).where(SuggestionSource.id == source.id, ~exists().where(own)))
        note_change(project)
