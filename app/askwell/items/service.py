"""What a project holds: its files, and its items by label."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session, joinedload

from askwell.db import exists
from askwell.items.tables import Import, ImportState, Item, Use, first_in, labelled_in
from askwell.projects.label_sets import LabelSet
from askwell.projects.tables import Project


def project_imports(project_id: int) -> Select[Import]:
    kept = select(Import).where(
        Import.project_id == project_id, Import.state != ImportState.REMOVED, ~Import.superseded
    )
    return kept.options(joinedload(Import.upload)).order_by(Import.id)


def has_corpus(db: Session, project_id: int) -> bool:
    """Whether there is imported text to ask about or to write from. Test items are neither."""
    done = select(Import.id).where(Import.project_id == project_id, Import.state == ImportState.DONE)
    return exists(db, Item.import_id.in_(done), Item.use.in_([Use.POOL, Use.SEED]))


def imports_in(db: Session, project_id: int, *states: ImportState) -> Sequence[Import]:
    return db.scalars(
        select(Import).where(Import.project_id == project_id, Import.state.in_(states)).order_by(Import.id)
    ).all()


def import_ids(db: Session, project_id: int) -> list[int]:
    """The ids of the project's finished imports."""
    done = select(Import.id).where(Import.project_id == project_id, Import.state == ImportState.DONE)
    return list(db.scalars(done.order_by(Import.id)))


def recount_imports(db: Session, project_id: int) -> None:
    """An item is new in the file that owns it and a repeat in the others, and owners change as files come and go."""
    imports = imports_in(db, project_id, ImportState.DONE)
    ids = [run.id for run in imports]
    # A paper is new in the first file that has it, though its item can have the text of a later one.
    owner = first_in(ids, "import_id") if any(run.paper_fields for run in imports) else Item.import_id
    owners = select(owner.label("owner")).select_from(Item).where(Item.import_id.in_(ids)).subquery()
    owned = dict(db.execute(select(owners.c.owner, func.count()).group_by(owners.c.owner)).all())
    by_upload = defaultdict[int, list[Import]](list)
    for run in imports:
        by_upload[run.upload_id].append(run)
        added = sum(owned.get(earlier.id, 0) for earlier in by_upload[run.upload_id] if earlier.reads_like(run))
        run.duplicates += run.added - added
        run.added = added


def label_set_counts(db: Session, *conditions: ColumnElement[bool]) -> dict[LabelSet, int]:
    counts = db.execute(select(Item.label_ids, func.count()).where(*conditions).group_by(Item.label_ids))
    return {label_ids: items for label_ids, items in counts if label_ids is not None}


def label_counts(db: Session, project: Project) -> dict[str, int]:
    """How many items of the labelled set have each label."""
    counts = Counter[int]()
    for label_ids, items in label_set_counts(db, labelled_in(project.id)).items():
        counts.update(dict.fromkeys(label_ids, items))
    return {label.name: counts[label.id] for label in project.labels}
