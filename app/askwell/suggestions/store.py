"""Storing and reading suggestions. Whatever changes them needs the project locked."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from askwell.db import insert_many
from askwell.errors import Conflict, Invalid
from askwell.formats.columns import listed
from askwell.projects.label_sets import LabelSet, as_stored
from askwell.projects.tables import LabelIndex, Project
from askwell.suggestions.tables import Disagreement, SourceKind, Suggestion, SuggestionSource
from askwell.text import fold

MAX_SOURCES = 100  # an export has columns for each


class Suggested(NamedTuple):
    item_id: int
    label_ids: LabelSet
    confidence: float | None


def sources_of(db: Session, project_id: int) -> Sequence[SuggestionSource]:
    own = select(SuggestionSource).where(SuggestionSource.project_id == project_id)
    return db.scalars(own.order_by(SuggestionSource.id)).all()


def _named(sources: Iterable[SuggestionSource], name: str) -> SuggestionSource | None:
    return next((source for source in sources if fold(source.name) == fold(name)), None)


def find_source(db: Session, project: Project, name: str) -> SuggestionSource:
    sources = sources_of(db, project.id)
    if source := _named(sources, name):
        return source
    known = listed([source.name for source in sources]) or "none"
    raise Invalid("unknown_source", f"This project has no source of suggestions {name!r}. It has {known}.")


def source_named(db: Session, project: Project, name: str, kind: SourceKind) -> SuggestionSource:
    """Makes the source if the project has none of that name. Files and the API can add to each other's."""
    sources = sources_of(db, project.id)
    source = _named(sources, name)
    if source and source.kind == SourceKind.ENDPOINT and kind != SourceKind.ENDPOINT:
        raise Conflict("endpoint_source", f"The source {source.name!r} is the endpoint's. Give yours another name.")
    if source is None:
        if len(sources) >= MAX_SOURCES:
            raise Conflict("too_many_sources", f"A project may have {MAX_SOURCES} sources of suggestions. Delete one.")
        db.add(source := SuggestionSource(project_id=project.id, name=name, kind=kind))
        db.flush()
    return source


def note_change(project: Project) -> None:
    project.suggestions_revision += 1
    project.revision += 1


def forget(db: Session, source_id: int, item_ids: list[int] | Select[Any]) -> None:
    """Deletes a source's suggestions for these items, and what the model made of them."""
    for table in (Disagreement, Suggestion):
        db.connection().execute(delete(table).where(table.source_id == source_id, table.item_id.in_(item_ids)))


def follow_labels(db: Session, project: Project) -> None:
    """After a label was merged or deleted. The worker then looks for disagreements again."""
    if source_ids := [source.id for source in sources_of(db, project.id)]:
        db.connection().execute(delete(Disagreement).where(Disagreement.source_id.in_(source_ids)))
        note_change(project)


def put(db: Session, project: Project, source: SuggestionSource, suggestions: Iterable[Suggested]) -> None:
    """Each replaces what this source has suggested for its item before."""
    rows = {item_id: (source.id, item_id, as_stored(labels), confidence) for item_id, labels, confidence in suggestions}
    forget(db, source.id, [*rows])
    insert_many(db, Suggestion, ("source_id", "item_id", "label_ids", "confidence"), [*rows.values()])
    note_change(project)


def in_use(index: LabelIndex, suggested: LabelSet | None) -> LabelSet | None:
    """The suggestion in today's labels. It no longer counts once all that it named have been deleted."""
    if not suggested:
        return suggested
    label_ids = (index.merged_into.get(label_id, label_id) for label_id in suggested)
    return frozenset(label_id for label_id in label_ids if label_id in index.oldest_ids) or None


def label_reader(project: Project) -> Callable[[LabelSet | None], LabelSet | None]:
    """`in_use`, for many suggestions."""
    return lru_cache(maxsize=4096)(partial(in_use, project.label_index))


def suggestions_of(db: Session, project: Project, source_id: int) -> list[Suggested]:
    """All of a source's suggestions, in the labels that are in use."""
    read = label_reader(project)
    found = select(Suggestion.item_id, Suggestion.label_ids, Suggestion.confidence)
    return [
        Suggested(item_id, labels, confidence)
        for item_id, stored, confidence in db.connection().execute(found.where(Suggestion.source_id == source_id))
        if (labels := read(stored)) is not None
    ]
