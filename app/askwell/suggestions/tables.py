from enum import StrEnum

from sqlalchemy import ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from askwell.db import NEVER_REUSE_IDS, Base, Created, Id
from askwell.projects.label_sets import LabelSet, LabelSetType


class SourceKind(StrEnum):
    COLUMN = "column"
    OLD_LABELS = "old_labels"  # a file's label column, which came in to be checked
    API = "api"
    ENDPOINT = "endpoint"
    THEMES = "themes"


class SuggestionSource(Base):
    """A machine that suggests labels. With another prompt or model, the endpoint is another source."""

    __tablename__ = "suggestion_sources"
    __table_args__ = (UniqueConstraint("project_id", "name"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    kind: Mapped[SourceKind]
    created_at: Mapped[Created]


class Suggestion(Base):
    """A source's labels for an item. It is not an answer: it has no vote, and is never charged."""

    __tablename__ = "suggestions"
    __table_args__ = (Index(None, "item_id"), {"sqlite_with_rowid": False})

    source_id: Mapped[int] = mapped_column(ForeignKey("suggestion_sources.id", ondelete="CASCADE"), primary_key=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id", ondelete="CASCADE"), primary_key=True)
    label_ids: Mapped[LabelSet] = mapped_column(LabelSetType)  # they may name a label that was merged or deleted since
    confidence: Mapped[float | None]  # from 0 to 1
    import_id: Mapped[int | None]  # of the file that gave it, whose removal takes it away


class Disagreement(Base):
    """An item that nobody has labelled, among those whose suggestion the model finds least likely."""

    __tablename__ = "disagreements"
    __table_args__ = ({"sqlite_with_rowid": False},)

    source_id: Mapped[int] = mapped_column(ForeignKey("suggestion_sources.id", ondelete="CASCADE"), primary_key=True)
    item_id: Mapped[int] = mapped_column(primary_key=True)  # no foreign key: it may outlive a removed file
    label_ids: Mapped[LabelSet] = mapped_column(LabelSetType)  # the likeliest, other than the suggestion
    suggestion_probability: Mapped[float]  # that the suggestion is right
