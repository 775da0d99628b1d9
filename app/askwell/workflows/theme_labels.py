"""Giving a theme a label. Its items get that as a suggestion, and never as their label."""

from collections import defaultdict

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.projects.label_sets import NO_LABELS, LabelSet
from askwell.projects.labels import find_label
from askwell.projects.locking import editing
from askwell.projects.schemas import LabelIn
from askwell.projects.tables import Project
from askwell.suggestions import store
from askwell.suggestions.tables import SourceKind
from askwell.themes.service import get_theme, labels_of, named_themes
from askwell.themes.tables import Theme, ThemeItem
from askwell.workflows.labels import add_label, delete_if_unused

SOURCE = "Named themes"


def _update_suggestions(db: Session, project: Project, changed: Theme) -> None:
    """An item can be in a theme of the doubtful items too. If it takes one label, the newer theme gives it."""
    named = {theme.id: labels_of(project, theme) for theme in named_themes(db, project)}
    own = select(ThemeItem.item_id).where(ThemeItem.theme_id == changed.id)
    members = select(ThemeItem.theme_id, ThemeItem.item_id).where(ThemeItem.item_id.in_(own.correlate(None)))
    suggested = defaultdict[int, LabelSet](frozenset)
    for theme_id, item_id in db.execute(members.where(ThemeItem.theme_id.in_(named)).order_by(ThemeItem.theme_id)):
        suggested[item_id] = named[theme_id] | (suggested[item_id] if project.multiple else NO_LABELS)
    source = store.source_named(db, project, SOURCE, SourceKind.THEMES)
    store.forget(db, source.id, own)
    store.put(db, project, source, (store.Suggested(item_id, labels, None) for item_id, labels in suggested.items()))
    if not named and source.kind == SourceKind.THEMES:
        db.delete(source)


def name_theme(db: Session, *, project_id: int, theme_id: int, name: str) -> None:
    """A new name adds a label. Where an item can have several labels, so can a theme."""
    with editing(db, project_id) as project:
        theme = get_theme(db, project, theme_id)
        if (label := find_label(project, name)) is None:
            label = add_label(db, project_id=project.id, given=LabelIn(name=name))
            theme.added_ids |= {label.id}
        theme.label_ids = (theme.label_ids if project.multiple else NO_LABELS) | {label.id}
        trail.record(db, project.id, "theme named", words=", ".join(theme.words), label=label.name)
        _update_suggestions(db, project, theme)


def unname_theme(db: Session, *, project_id: int, theme_id: int) -> None:
    """Takes back its suggestions, and the labels that were made for it if nothing else has them."""
    with editing(db, project_id) as project:
        theme = get_theme(db, project, theme_id)
        added_ids = theme.added_ids
        theme.label_ids = theme.added_ids = NO_LABELS
        trail.record(db, project.id, "theme unnamed", words=", ".join(theme.words))
        _update_suggestions(db, project, theme)
        of_others = (labels_of(project, other) for other in named_themes(db, project))
        delete_if_unused(db, project, added_ids.difference(*of_others))
