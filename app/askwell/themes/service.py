"""Asking the worker for themes, and storing what it finds."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from askwell.db import insert_many, now
from askwell.errors import NotFound
from askwell.items.service import has_corpus, import_ids
from askwell.jobs import service as jobs
from askwell.jobs.kinds import ThemesParams
from askwell.projects.label_sets import NO_LABELS, LabelSet
from askwell.projects.locking import editing, locked
from askwell.projects.tables import Project, ProjectState
from askwell.suggestions.store import in_use
from askwell.themes.tables import Among, Clustering, Theme, ThemeItem

MAX_THEMES = 100  # found at a time


class NewTheme(NamedTuple):
    words: list[str]
    item_ids: list[int]  # the most typical first
    mixed: bool


def get_theme(db: Session, project: Project, theme_id: int) -> Theme:
    theme = db.get(Theme, theme_id)
    if theme is None or theme.project_id != project.id:
        raise NotFound("theme. The themes may have been found again since")
    return theme


def labels_of(project: Project, theme: Theme) -> LabelSet:
    return in_use(project.label_index, theme.label_ids) or NO_LABELS


def named_themes(db: Session, project: Project) -> list[Theme]:
    themes = db.scalars(select(Theme).where(Theme.project_id == project.id).order_by(Theme.id))
    return [theme for theme in themes if labels_of(project, theme)]


def _unnamed(db: Session, project: Project, among: Among) -> list[Theme]:
    themes = db.scalars(select(Theme).where(Theme.project_id == project.id, Theme.among == among))
    return [theme for theme in themes if not labels_of(project, theme)]


def items_of_named(db: Session, project: Project, among: Among) -> set[int]:
    named = [theme.id for theme in named_themes(db, project) if theme.among == among]
    return set(db.scalars(select(ThemeItem.item_id).where(ThemeItem.theme_id.in_(named))))


def _request(db: Session, project: Project, among: Among, count: int | None) -> None:
    job = jobs.request(db, project_id=project.id, params=ThemesParams(among))
    basis = {"imports": import_ids(db, project.id), "spent": project.spent}
    db.merge(Clustering(project_id=project.id, among=among, job_id=job.id, requested_at=now(), count=count, **basis))


def find_again(db: Session, *, project_id: int, among: Among, count: int | None) -> None:
    with editing(db, project_id) as project:
        _request(db, project, among, count)


def _is_due(db: Session, project: Project, among: Among) -> bool:
    """Themes change by themselves only with the files, or while there is none to lose."""
    if project.state in (ProjectState.ARCHIVED, ProjectState.DELETED):
        return False
    last = db.get(Clustering, (project.id, among))
    if last is None:
        return has_corpus(db, project.id)
    may_have_come = among == Among.DOUBTFUL and last.spent != project.spent
    return last.imports != import_ids(db, project.id) or (may_have_come and not _unnamed(db, project, among))


def request_if_due(db: Session, project: Project, among: Among) -> None:
    """Most projects never need themes, so they are found when somebody first looks."""
    if _is_due(db, project, among):
        with locked(db, project.id) as project:
            if _is_due(db, project, among):
                last = db.get(Clustering, (project.id, among))
                _request(db, project, among, last.count if last else None)


def replace_unnamed(db: Session, project: Project, among: Among, found: Sequence[NewTheme]) -> None:
    """The project must be locked. A theme may have been named while these were found, and it keeps its items."""
    db.execute(delete(Theme).where(Theme.id.in_([theme.id for theme in _unnamed(db, project, among)])))
    taken = items_of_named(db, project, among)
    for words, item_ids, mixed in found:
        db.add(theme := Theme(project_id=project.id, among=among, words=words, mixed=mixed))
        db.flush()
        rows = [(theme.id, item_id, rank) for rank, item_id in enumerate(item_ids) if item_id not in taken]
        insert_many(db, ThemeItem, ("theme_id", "item_id", "rank"), rows)
