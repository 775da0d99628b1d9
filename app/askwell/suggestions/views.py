"""Sources and their suggestions, as a researcher sees them in the API, on the pages and in an export."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.projects.label_sets import LabelSet
from askwell.projects.tables import Project
from askwell.suggestions.store import label_reader
from askwell.suggestions.tables import SourceKind, Suggestion, SuggestionSource


class SourceOut(BaseModel):
    id: int
    name: str
    kind: SourceKind = Field(description="How its first suggestions came in.")
    suggestions: int = Field(description="How many items it has a suggestion for.")
    created_at: datetime


class SuggestionOut(BaseModel):
    source: str
    label: str | None = Field(description="Null with several labels an item.")
    labels: list[str]
    confidence: float | None


def sources_out(db: Session, project: Project, sources: Sequence[SuggestionSource]) -> list[SourceOut]:
    in_use = label_reader(project)
    groups = (Suggestion.source_id, Suggestion.label_ids)
    counted = select(*groups, func.count()).where(Suggestion.source_id.in_([source.id for source in sources]))
    counts = Counter[int]()
    for source_id, stored, number in db.execute(counted.group_by(*groups)):
        if in_use(stored) is not None:
            counts[source_id] += number
    return [
        SourceOut(id=one.id, name=one.name, kind=one.kind, suggestions=counts[one.id], created_at=one.created_at)
        for one in sources
    ]


def suggestion_out(project: Project, source: str, label_ids: LabelSet, confidence: float | None) -> dict[str, Any]:
    """The fields of a `SuggestionOut`. An export makes millions, so they are not validated."""
    names = {"label": project.label_name(label_ids), "labels": project.names_of(label_ids)}
    return {"source": source, **names, "confidence": confidence}


def suggestions_out(db: Session, project: Project, item_ids: Sequence[int]) -> defaultdict[int, list[SuggestionOut]]:
    """By the item's id, the oldest source's first."""
    in_use = label_reader(project)
    given = select(Suggestion.item_id, SuggestionSource.name, Suggestion.label_ids, Suggestion.confidence)
    given = given.join(SuggestionSource).where(Suggestion.item_id.in_(item_ids)).order_by(Suggestion.source_id)
    found = defaultdict(list)
    for item_id, source, stored, confidence in db.execute(given):
        if (label_ids := in_use(stored)) is not None:
            found[item_id].append(SuggestionOut(**suggestion_out(project, source, label_ids, confidence)))
    return found
