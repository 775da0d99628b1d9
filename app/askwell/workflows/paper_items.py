"""Moving a paper's records to another item, as files come and go. The project must be locked.

An item's text never changes, since vectors and answers are of that text. So a paper gets another text by getting
another item, and only while nobody has been asked about it.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

from sqlalchemy import ColumnElement, bindparam, delete, insert, select, update
from sqlalchemy.orm import Session, aliased

from askwell.items.staging import ImportReport
from askwell.items.tables import Import, Item, Origin, SourceRow, Status, Use, text_digest
from askwell.labelling import queue
from askwell.labelling.tables import Query, QueryState
from askwell.models import trainings
from askwell.models.service import current_space
from askwell.papers.records import PaperRecord, among_papers, free_digest, fullest, records_by_item
from askwell.projects.tables import Project
from askwell.random_sample import shuffle_key
from askwell.strategies import BY_HAND
from askwell.suggestions.store import note_change
from askwell.suggestions.tables import Suggestion

_IDS_A_STATEMENT = 5000
_ONLY_READY = select(Query.id).where(
    Query.item_id == Item.id, Query.state == QueryState.READY, Query.strategy != BY_HAND
)
_NEVER_ASKED = (Item.use == Use.POOL) & (Item.status == Status.UNLABELLED) & (~Item.queued | _ONLY_READY.exists())
_HAS_DIGEST = select(Item.id).where(Item.project_id == bindparam("project"), Item.digest == bindparam("digest"))
Value = TypeVar("Value")


def _slices(values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    return (values[start : start + _IDS_A_STATEMENT] for start in range(0, len(values), _IDS_A_STATEMENT))


def _item_with(db: Session, project_id: int, digest: bytes) -> int | None:
    return db.connection().scalar(_HAS_DIGEST, {"project": project_id, "digest": digest})


def add_item(db: Session, project: Project, record: PaperRecord) -> int:
    """A new pool item with the record's text. The caller gives it its source rows."""
    item_with = partial(_item_with, db, project.id)
    digest = free_digest(text_digest(record.text), record.keys, lambda digest: item_with(digest) is not None)
    values = {"project_id": project.id, "import_id": record.file.id, "row": record.row, "text": record.text}
    made = {"origin": Origin.IMPORTED, "use": Use.POOL, "digest": digest}
    shuffle = {"shuffle": shuffle_key(digest, project.random_seed)}
    project.item_count += 1
    return db.connection().execute(insert(Item).returning(Item.id), values | made | shuffle).scalar_one()


def _hand_over(db: Session, project: Project, heirs: Mapping[int, int], *conditions: ColumnElement[bool]) -> None:
    """Gives each item's source rows and suggestions to its heir."""
    pairs = [{"old": old, "heir": heir} for old, heir in heirs.items()]
    old, heir = (bindparam(name, type_=Item.id.type) for name in ("old", "heir"))
    db.connection().execute(update(SourceRow).where(SourceRow.item_id == old, *conditions).values(item_id=heir), pairs)
    own = aliased(Suggestion)
    has_own = select(own.item_id).where(own.item_id == heir, own.source_id == Suggestion.source_id).exists()
    db.connection().execute(update(Suggestion).where(Suggestion.item_id == old, ~has_own).values(item_id=heir), pairs)
    note_change(project)


def take_fuller_texts(
    db: Session, project: Project, run: Import, fuller: Mapping[int, bytes], report: ImportReport
) -> None:
    """As a file is published, keeps one of a paper's two items: the old one, or the new one that has its abstract."""
    for some in _slices(list(fuller)):
        new = select(Item.digest, Item.id).where(Item.project_id == project.id, Item.import_id + 0 == run.id)
        new_ids = dict(db.execute(new.where(Item.digest.in_([fuller[old] for old in some]))).all())
        heirs = {}
        for old, never_asked in db.execute(select(Item.id, _NEVER_ASKED).where(Item.id.in_(some))).all():
            if new_id := new_ids.get(fuller[old]):
                heirs.update({old: new_id} if never_asked else {new_id: old})
        if heirs:
            queue.forget_unanswered(db, project, select(Item.id).where(Item.id.in_(heirs), Item.queued))
            _hand_over(db, project, heirs)
            db.connection().execute(delete(Item).where(Item.id.in_(heirs)))
            report.added -= len(heirs)
            report.duplicates += len(heirs)
    if fuller:
        current_space(db, project.id).embedded = 0  # the worker counts again, and keeps the vectors
        for training in trainings.running(db, project):
            trainings.put_off(training)


def take_remaining_texts(db: Session, project: Project, removed: Import, others: Sequence[Import]) -> None:
    """Before a file is removed, gives new items to the papers that show its text and have other records."""
    files = among_papers(others) if removed.paper_fields else {}
    found = records_by_item(db, files, Item.import_id == removed.id, _NEVER_ASKED) if files else ()
    best = [fullest(records) for item, records in found if all(record.text != item.text for record in records)]
    if heirs := {record.item_id: add_item(db, project, record) for record in best}:
        _hand_over(db, project, heirs, SourceRow.import_id + 0 != removed.id)
