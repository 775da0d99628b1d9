"""Finding a project's labels by name or by id."""

from collections.abc import Iterable

from askwell.errors import Conflict, Invalid, NotFound
from askwell.formats.columns import listed
from askwell.projects.label_sets import LabelSet
from askwell.projects.tables import Label, Project
from askwell.text import fold


def find_label(project: Project, name: str) -> Label | None:
    return project.label_index.by_folded_name.get(fold(name))


def label_named(project: Project, name: str) -> Label:
    if label := find_label(project, name):
        return label
    names = listed([label.name for label in project.labels])
    known = f"Its labels are {names}." if names else "It has no labels yet."
    raise Invalid("unknown_label", f"This project has no label {name!r}. {known}")


def require_labels(project: Project) -> None:
    if project.needs_labels:
        raise Conflict("needs_labels", "This project needs two labels first. Its themes can help to find some.")


def labels_named(project: Project, names: Iterable[str]) -> LabelSet:
    """The set that an answer or a ruling gives."""
    require_labels(project)
    label_ids = frozenset(label_named(project, name).id for name in names)
    if len(label_ids) != 1 and not project.multiple:
        raise Invalid("one_label_only", "This project takes exactly one label an item.")
    return label_ids


def get_label(project: Project, label_id: int) -> Label:
    if label := next((label for label in project.labels if label.id == label_id), None):
        return label
    raise NotFound("label")


def require_free_key(project: Project, key: str | None, own: Label | None = None) -> None:
    for label in project.labels:
        if key and label.key == key and label is not own:
            raise Conflict("key_taken", f"The key {key} is that of {label.name!r}.")
