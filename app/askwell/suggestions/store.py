"""Storing and reading suggestions. Whatever changes them needs the project locked."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from askwell.db import insert_many
from askwell.projects.label_sets import LabelSet, as_stored
from askwell.projects.tables import Project
from askwell.suggestions.tables import SourceKind, Suggestion, SuggestionSource


class Suggested(NamedTuple):
    item_id: int
    label_ids: LabelSet
    confidence: float | None


def sources_of(db: Session, project_id: int) -> Sequence[SuggestionSource]:
    own = select(SuggestionSource).where(SuggestionSource.project_id == project_id)
    return db.scalars(own.order_by(SuggestionSource.id)).all()


def source_named(db: Session, project: Project, name: str, kind: SourceKind) -> SuggestionSource:
    """Makes the source if the project has none of that name."""
    source = next((source for source in sources_of(db, project.id) if source.name == name), None)
    if source is None:
        db.add(source := SuggestionSource(project_id=project.id, name=name, kind=kind))
        db.flush()
    return source


def note_change(project: Project) -> None:
    project.suggestions_revision += 1
    project.revision += 1


def put(db: Session, project: Project, source: SuggestionSource, suggestions: Iterable[Suggested]) -> None:
    """Each replaces what this source has suggested for its item before."""
    rows = {item_id: (source.id, item_id, as_stored(labels), confidence) for item_id, labels, confidence in suggestions}
    db.execute(delete(Suggestion).where(Suggestion.source_id == source.id, Suggestion.item_id.in_(rows)))
    insert_many(db, Suggestion, ("source_id", "item_id", "label_ids", "confidence"), [*rows.values()])
    note_change(project)


def suggestions_of(db: Session, project: Project, source_id: int) -> list[Suggested]:
    """All of a source's suggestions, in the labels that are in use. One that names a deleted label is left out."""
    index = project.label_index
    in_use = {label.id for label in index.in_use}
    found = select(Suggestion.item_id, Suggestion.label_ids, Suggestion.confidence)
    return [
        Suggested(item_id, labels, confidence)
        for item_id, stored, confidence in db.connection().execute(found.where(Suggestion.source_id == source_id))
        if (labels := frozenset(index.merged_into.get(label_id, label_id) for label_id in stored)) <= in_use
    ]
