"""Taking suggestions from a request, and deleting a source."""

from typing import Annotated, Self

from pydantic import Field, model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.db import MAX_ID
from askwell.errors import Invalid, NotFound
from askwell.items.tables import Item, published
from askwell.projects.labels import labels_named
from askwell.projects.locking import editing
from askwell.projects.schemas import MAX_LABELS
from askwell.projects.tables import Project
from askwell.suggestions import store
from askwell.suggestions.tables import SourceKind, SuggestionSource
from askwell.text import Input, Name

MAX_SUGGESTIONS = 1000


class SuggestionIn(Input):
    item_id: Annotated[int, Field(ge=1, le=MAX_ID)]
    label: Name | None = None
    labels: Annotated[
        list[Name] | None, Field(max_length=MAX_LABELS, description="In place of `label`. Empty: no label applies.")
    ] = None
    confidence: Annotated[float | None, Field(ge=0, le=1)] = None

    @model_validator(mode="after")
    def _label_or_labels(self) -> Self:
        if (self.label is None) == (self.labels is None):
            raise ValueError('Give either a "label" or "labels"')
        return self


class SuggestionsIn(Input):
    source: Annotated[Name, Field(description="The machine's name. A new name makes a new source.")]
    suggestions: Annotated[list[SuggestionIn], Field(min_length=1, max_length=MAX_SUGGESTIONS)]


def _checked(project: Project, item_ids: set[int], position: int, given: SuggestionIn) -> store.Suggested:
    try:
        if given.item_id not in item_ids:
            raise Invalid("unknown_item", "This project has no such item.")
        label_ids = labels_named(project, [given.label] if given.label else given.labels or ())
    except Invalid as refusal:
        where = f"Suggestion {position}, for item {given.item_id}"
        raise Invalid(refusal.code, f"{where}: {refusal.detail} None of the suggestions was stored.") from None
    return store.Suggested(given.item_id, label_ids, given.confidence)


def put_suggestions(db: Session, *, project_id: int, given: SuggestionsIn) -> SuggestionSource:
    """Stores all of them, or none."""
    with editing(db, project_id) as project:
        wanted = Item.id.in_({one.item_id for one in given.suggestions})
        # With + 0, the database goes by the ids and not through all of the project's items.
        item_ids = set(db.scalars(select(Item.id).where(wanted, Item.project_id + 0 == project.id, published())))
        suggestions = [_checked(project, item_ids, at, one) for at, one in enumerate(given.suggestions, 1)]
        source = store.source_named(db, project, given.source, SourceKind.API)
        store.put(db, project, source, suggestions)
        return source


def delete_source(db: Session, *, project_id: int, source_id: int) -> None:
    with editing(db, project_id) as project:
        source = db.get(SuggestionSource, source_id)
        if source is None or source.project_id != project.id:
            raise NotFound("source")
        trail.record(db, project.id, "suggestions deleted", source=source.name)
        db.delete(source)
        store.note_change(project)
