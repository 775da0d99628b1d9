import random
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    CheckConstraint,
    ColumnElement,
    ForeignKey,
    Index,
    ScalarSelect,
    SQLColumnExpression,
    UniqueConstraint,
    false,
    literal_column,
    select,
)
from sqlalchemy.orm import Mapped, aliased, mapped_column, relationship

from askwell.db import NEVER_REUSE_IDS, Base, Counter, Created, Id, partial_index
from askwell.formats.paper_fields import PaperFields, paper_fields
from askwell.projects.label_sets import OptionalLabels, Vote, VotesType
from askwell.random_sample import SHUFFLES
from askwell.text import digest_of


class Origin(StrEnum):
    IMPORTED = "imported"
    GENERATED = "generated"


class Use(StrEnum):
    POOL = "pool"
    SEED = "seed"
    TEST = "test"


class Status(StrEnum):
    UNLABELLED = "unlabelled"  # no answer counts for it
    PENDING = "pending"  # its answers decide nothing yet, and more are awaited
    LABELLED = "labelled"
    REJECTED = "rejected"
    DISPUTED = "disputed"  # all its answers are in, and they decide nothing


class Decider(StrEnum):
    ANNOTATORS = "annotators"
    REVIEWER = "reviewer"
    FILE = "file"
    MODEL = "model"  # only of an exported row that the model labelled
    SUGGESTION = "suggestion"  # only of an exported row that was filled from a source's suggestions


class ImportState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    REMOVED = "removed"  # only the ledger still refers to it


class Upload(Base):
    __tablename__ = "uploads"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    name: Mapped[str]  # as the user called it; never part of a path
    stored_as: Mapped[str]
    user_id: Mapped[int | None]  # who sent it, and alone may preview or import it
    digest: Mapped[bytes]
    created_at: Mapped[Created]


class Import(Base):
    __tablename__ = "imports"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    upload_id: Mapped[int] = mapped_column(ForeignKey("uploads.id"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    use: Mapped[Use]
    options: Mapped[dict[str, Any]]  # formats.records.Options
    columns: Mapped[list[Any]]
    separator: Mapped[str | None]  # between the cells of a CSV file or the like
    label_column: Mapped[str | None]  # as it was named, or worked out
    suggestion_source_id: Mapped[int | None]  # once it is done. No foreign key: the source may have been deleted
    suggested: Mapped[int] = mapped_column(server_default="0")  # rows that gave a suggestion
    posted: Mapped[bool] = mapped_column(default=False)  # its items came in a request, and not in a file
    superseded: Mapped[bool] = mapped_column(default=False)  # a later import read the same upload, and stands for both
    language: Mapped[str | None]
    newest_label_id: Mapped[int | None]  # set once a label is added that the file did not know
    state: Mapped[ImportState] = mapped_column(default=ImportState.RUNNING)
    progress: Mapped[float] = mapped_column(default=0.0)
    added: Mapped[Counter]
    duplicates: Mapped[Counter]
    labelled: Mapped[int | None]  # rows that gave a label. None if an earlier release did not count them
    warnings: Mapped[list[Any]] = mapped_column(default=list)
    problem_count: Mapped[Counter]
    problems: Mapped[list[Any]] = mapped_column(default=list, deferred=True)  # the first ones
    unknown_labels: Mapped[list[Any]] = mapped_column(default=list)  # whose rows were left out
    error: Mapped[str | None]
    created_at: Mapped[Created]

    upload: Mapped[Upload] = relationship()

    @property
    def text_columns(self) -> list[str]:
        """In the order in which they are joined."""
        return list(self.options["text_columns"])

    @property
    def encoding(self) -> str | None:
        return self.options["encoding"] or None

    @property
    def suggestion_column(self) -> str | None:
        return self.options.get("suggestion_column") or None

    @property
    def confidence_column(self) -> str | None:
        return self.options.get("confidence_column") or None

    @property
    def paper_fields(self) -> PaperFields | None:
        """None unless the file's rows are records of papers."""
        return paper_fields(self.columns, self.text_columns)

    @property
    def matched(self) -> int | None:
        """Its records of papers that an earlier record has too. None if the file is not bibliographic."""
        return self.duplicates if self.paper_fields else None

    def reads_like(self, other: "Import") -> bool:
        """Whether the two are one file imported twice, as when its unknown labels were added."""
        return (self.upload_id, self.use, self.options) == (other.upload_id, other.use, other.options)


class Item(Base):
    """An imported item is invisible until its import is done."""

    __tablename__ = "items"
    __table_args__ = (
        UniqueConstraint("project_id", "digest"),
        Index("ix_items_next_unasked", "import_id", "use", "queued", "shuffle"),
        partial_index(
            "ix_items_labelled", "project_id", "label_ids", "use", "import_id", "origin", where="label_ids IS NOT NULL"
        ),
        partial_index("ix_items_status", "project_id", "status", "id", where="status != 'unlabelled'"),
        partial_index("ix_items_votes", "project_id", "votes", where="votes IS NOT NULL"),
        CheckConstraint("(status = 'labelled') = (label_ids IS NOT NULL)", name="labels_fit_status"),
        partial_index("ix_items_gold", "project_id", "gold", where="gold IS NOT NULL"),
        partial_index(
            "ix_items_partly_unknown",
            *("project_id", "label_ids", "newest_label_id", "use", "import_id"),
            where="newest_label_id IS NOT NULL",
        ),
        partial_index("ix_items_generated", "project_id", where="origin = 'generated'"),
        partial_index("ix_items_long", "project_id", where="too_long IS NOT NULL"),
        NEVER_REUSE_IDS,
    )

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"))  # None if our generator wrote it
    row: Mapped[int | None]  # the first that has it, in that file
    origin: Mapped[Origin]  # a generated item stays one when an export of it is imported
    use: Mapped[Use]
    text: Mapped[str]  # empty for a table row, which is its source row's cells, and for an image
    digest: Mapped[bytes]
    # One random order serves embedding and fallback, so the first items asked are the first ones embedded.
    shuffle: Mapped[int] = mapped_column(default=lambda: random.randrange(SHUFFLES))
    queued: Mapped[bool] = mapped_column(default=False)  # it has a query
    charged_as_seed: Mapped[bool] = mapped_column(server_default=false())
    too_long: Mapped[int | None]  # the id of the space whose encoder read only its start
    gold: Mapped[int | None]  # its place in the order in which gold checks are given, if it is one

    # Its resolution. Only `store` in labelling/resolving.py writes these.
    status: Mapped[Status] = mapped_column(server_default=Status.UNLABELLED)
    label_ids: Mapped[OptionalLabels]
    # Labels with a higher id were added after it was labelled, so they are unknown for it. None if there are none.
    newest_label_id: Mapped[int | None]
    decided_by: Mapped[Decider | None]
    votes: Mapped[tuple[Vote, ...]] = mapped_column(VotesType, nullable=True)  # once two answers count

    @property
    def ruled(self) -> bool:
        """Whether a reviewer's ruling stands, which no answer changes."""
        return self.decided_by == Decider.REVIEWER


FROM_A_FILE = Item.import_id.is_not(None)
LABELLED = Item.label_ids.is_not(None)  # the same as its status, and what ix_items_labelled holds
# These two repeat the conditions of partial indexes word for word, or SQLite would not use those.
GENERATED = Item.origin == literal_column("'generated'")
HAS_A_STATUS = Item.status != literal_column("'unlabelled'")


def published() -> ColumnElement[bool]:
    """Items that no unfinished import hides."""
    unfinished = select(Import.id).where(Import.state != ImportState.DONE).correlate(None)
    return Item.import_id.is_(None) | Item.import_id.not_in(unfinished)


def labelled_in(project_id: int) -> ColumnElement[bool]:
    """The labelled set: what is counted, trained on and exported."""
    return (Item.project_id == project_id) & LABELLED & (Item.use != Use.TEST) & published()


def text_digest(text: str) -> bytes:
    return digest_of(text.encode())


class StoredPicture(Base):
    """A formats.pictures.Picture. In the database, so that it comes and goes with its item."""

    __tablename__ = "pictures"

    item_id: Mapped[int] = mapped_column(ForeignKey("items.id", ondelete="CASCADE"), primary_key=True)
    media_type: Mapped[str]
    side: Mapped[int]
    suffix: Mapped[str]
    content: Mapped[bytes]  # last, so that SQLite need not read it to reach the others


class SourceRow(Base):
    __tablename__ = "source_rows"

    id: Mapped[Id]
    import_id: Mapped[int] = mapped_column(ForeignKey("imports.id"), index=True)
    row: Mapped[int]
    item_id: Mapped[int | None] = mapped_column(ForeignKey("items.id"), index=True)  # None if it could not be used
    cells: Mapped[dict[str, Any]]
    label_ids: Mapped[OptionalLabels]  # as the file gave them. A pool import gives none
    # Kept here, so that an import shows none until it is done, and its removal can bring back an earlier file's.
    suggested_ids: Mapped[OptionalLabels]
    confidence: Mapped[float | None]


def first_in(import_ids: list[int], column: str) -> ScalarSelect[int]:
    """The given column of an item's first source row in these files."""
    row = aliased(SourceRow)
    # With + 0, the database goes by the item and not through all the rows of those files.
    found = select(getattr(row, column)).where(row.item_id == Item.id, (row.import_id + 0).in_(import_ids))
    return found.order_by(row.import_id, row.row).limit(1).scalar_subquery()


def first_labelled_row(use: SQLColumnExpression[Use] | Use) -> ScalarSelect[int]:
    """The id of an item's first source row that has a label, in the project's files of that use."""
    row, file = aliased(SourceRow), aliased(Import)
    kept = (file.state == ImportState.DONE) | (file.state == ImportState.RUNNING)
    found = select(row.id).join(file, file.id == row.import_id + 0)
    found = found.where(row.item_id == Item.id, row.label_ids.is_not(None), file.use == use, kept)
    return found.order_by(row.import_id, row.row).limit(1).correlate(Item).scalar_subquery()


def has_status(status: Status) -> ColumnElement[bool]:
    """The condition for any status but `unlabelled`. It repeats that of ix_items_status, or SQLite would not use it."""
    return (Item.status == status) & HAS_A_STATUS
