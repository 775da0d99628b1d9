"""Labels that are added after work has begun. What was labelled before is unknown for them, and not a no.

Answers, rulings and imports have a `newest_label_id`. It is None until a label is added that they did not know,
so the way of an answer has nothing to look up.
"""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from askwell.items.tables import LABELLED, Import, Item, published
from askwell.labelling.resolving import resolve_items
from askwell.labelling.tables import Answer, Ruling
from askwell.projects.label_sets import LabelSet, has_label
from askwell.projects.tables import Label, Project
from askwell.text import fold


def mark_earlier_work(db: Session, project: Project, added: Sequence[Label]) -> None:
    """Records which labels there were before these. The project must be locked.

    With one label an item, an answer rules out every other label, so nothing is unknown.
    """
    if not (project.multiple and added):
        return
    newest_id = max((label.id for label in project.every_label if label not in added), default=0)
    for table in (Answer, Ruling):
        unmarked = update(table).where(table.project_id == project.id, table.newest_label_id.is_(None))
        db.connection().execute(unmarked.values(newest_label_id=newest_id))
    for run in db.scalars(select(Import).where(Import.project_id == project.id, Import.newest_label_id.is_(None))):
        # A file that names a label knew it before the project did.
        if not {label.folded for label in added} <= {fold(name) for name in run.unknown_labels}:
            run.newest_label_id = newest_id
    own = Item.project_id == project.id
    resolve_items(db, project, own, LABELLED, Item.newest_label_id.is_(None), Item.votes.is_(None))
    resolve_items(db, project, own, Item.votes.is_not(None))


def newest_seen(project: Project, shown_id: int | None) -> int | None:
    """What to record for someone whose page showed the labels up to this id, or by default all."""
    return shown_id if project.multiple and shown_id and shown_id < project.label_index.newest_id else None


def unknown_among(labels: Sequence[Label], label_ids: LabelSet | None, newest_label_id: int | None) -> list[Label]:
    """The labels that are unknown for an item with this resolution."""
    if label_ids is None or newest_label_id is None:
        return []
    return [label for label in labels if label.id > newest_label_id and label.id not in label_ids]


def unknown_for(project: Project, label: Label) -> ColumnElement[bool]:
    """The condition on an item that it was labelled before this label was added."""
    earlier = (Item.project_id == project.id) & LABELLED & (Item.newest_label_id < label.id)
    return earlier & ~has_label(Item.label_ids, label.id) & published()
