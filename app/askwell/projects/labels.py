"""A project's labels. Whatever changes them needs the project locked."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from askwell.errors import Conflict, Invalid
from askwell.formats.columns import listed
from askwell.monitoring import jobs
from askwell.projects.schemas import MAX_LABELS, LabelIn
from askwell.projects.tables import Label, Project
from askwell.text import fold, validated


def find_label(project: Project, name: str) -> Label | None:
    return next((label for label in project.labels if label.folded == fold(name)), None)


def label_named(project: Project, name: str) -> Label:
    if label := find_label(project, name):
        return label
    names = listed([label.name for label in project.labels])
    raise Invalid("unknown_label", f"This project has no label {name!r}. Its labels are {names}.")


def add_label(db: Session, project: Project, given: LabelIn) -> Label:
    if find_label(project, given.name):
        raise Conflict("label_exists", f"This project already has the label {given.name!r}.")
    if len(project.labels) >= MAX_LABELS:
        raise Conflict("too_many_labels", f"A project may have {MAX_LABELS:,} labels. Is that the right column?")
    position = project.labels[-1].position + 1
    label = Label(name=given.name, folded=fold(given.name), description=given.description or "", position=position)
    project.labels.append(label)
    jobs.start_afresh(db, project)
    db.flush()
    return label


def add_missing(db: Session, project: Project, names: Iterable[str]) -> None:
    for name in names:
        if not find_label(project, name):
            add_label(db, project, validated(LabelIn, {"name": name}))
