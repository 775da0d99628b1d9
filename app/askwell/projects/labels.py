"""A project's labels. Whatever changes them needs the project locked."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from askwell.errors import Conflict, Invalid, NotFound
from askwell.formats.columns import listed
from askwell.monitoring import jobs
from askwell.projects.schemas import MAX_LABELS, LabelIn
from askwell.projects.tables import Label, Project
from askwell.text import fold, validated
from askwell.trail import service as trail


def find_label(project: Project, name: str) -> Label | None:
    return next((label for label in project.labels if label.folded == fold(name)), None)


def label_named(project: Project, name: str) -> Label:
    if label := find_label(project, name):
        return label
    names = listed([label.name for label in project.labels])
    raise Invalid("unknown_label", f"This project has no label {name!r}. Its labels are {names}.")


def get_label(project: Project, label_id: int) -> Label:
    if label := next((label for label in project.labels if label.id == label_id), None):
        return label
    raise NotFound("label")


def require_free_key(project: Project, key: str | None, own: Label | None = None) -> None:
    for label in project.labels:
        if key and label.key == key and label is not own:
            raise Conflict("key_taken", f"The key {key} is that of {label.name!r}.")


def add_label(db: Session, project: Project, given: LabelIn) -> Label:
    if find_label(project, given.name):
        raise Conflict("label_exists", f"This project already has the label {given.name!r}.")
    if len(project.labels) >= MAX_LABELS:
        raise Conflict("too_many_labels", f"A project may have {MAX_LABELS:,} labels. Is that the right column?")
    require_free_key(project, given.key)
    position = project.every_label[-1].position + 1
    label = Label(
        name=given.name,
        folded=fold(given.name),
        description=given.description or "",
        position=position,
        key=given.key or None,
    )
    project.every_label.append(label)
    trail.record(db, project.id, "label added", label=label.name)
    jobs.start_afresh(db, project)
    db.flush()
    return label


def add_missing(db: Session, project: Project, names: Iterable[str]) -> None:
    for name in names:
        if not find_label(project, name):
            add_label(db, project, validated(LabelIn, {"name": name}))
