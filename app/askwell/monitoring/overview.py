"""The figures on a project's overview."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.items.tables import Item, labelled_in
from askwell.projects.tables import Project


def label_counts(db: Session, project: Project) -> dict[str, int]:
    counts = dict(
        db.execute(select(Item.label_id, func.count()).where(labelled_in(project.id)).group_by(Item.label_id)).all()
    )
    return {label.name: counts.get(label.id, 0) for label in project.labels}
