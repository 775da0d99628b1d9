from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell.db import NEVER_REUSE_IDS, Base, Counter, Created, Id
from askwell.projects.label_sets import LabelSet, LabelSetType, OptionalLabels

LINEAR, NEAREST, FINETUNED = "linear", "nearest", "finetuned"


class Space(Base):
    """One version of a project's vectors. The newest is the one in use."""

    __tablename__ = "spaces"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    encoder: Mapped[str]
    encoder_revision: Mapped[str | None]  # of a pretrained one, from when the worker first uses it
    embedded: Mapped[Counter]  # imported items
    word_features: Mapped[bool | None]  # beside a pretrained embedding. None until the worker has seen the items
    fitted_on: Mapped[int | None]  # how many pool and seed items there were when its encoder or its words were learnt
    profile: Mapped[list[Any] | None] = mapped_column(deferred=True)  # a table's formats.profile.Column, each
    created_at: Mapped[Created]


class ModelRevision(Base):
    """The revision of a pretrained model that a project first used, and keeps using."""

    __tablename__ = "model_revisions"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    role: Mapped[str] = mapped_column(primary_key=True)  # encoder, generator or classifier
    name: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[str]  # the hub's commit, or a hash of a folder's files


class TrainingState(StrEnum):
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"
    LOST = "lost"  # it was done, but its file is gone


class Training(Base):
    """A long training. One of a generator, once done, is that generator's version."""

    __tablename__ = "trainings"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    kind: Mapped[str]  # ae, vae, cvae, ssvae or finetuned
    state: Mapped[TrainingState] = mapped_column(default=TrainingState.RUNNING)
    # Generators of one basis have the same imports and sizes, so one can start from another.
    # A fine-tuning's is the project's encoder.
    basis: Mapped[str]
    stamp: Mapped[str]  # of why it was due, so that it is not due twice
    parameters: Mapped[dict[str, Any]]
    worker_id: Mapped[str | None]
    trained_on: Mapped[Counter]
    progress: Mapped[float] = mapped_column(default=0.0)
    seconds_left: Mapped[float | None]  # at the pace so far
    history: Mapped[list[Any]] = mapped_column(default=list)  # {"loss", "kl"} for each epoch
    samples: Mapped[list[Any]] = mapped_column(default=list)
    warnings: Mapped[list[Any]] = mapped_column(default=list)
    created_at: Mapped[Created]


class ModelVersion(Base):
    """A trained classifier."""

    __tablename__ = "model_versions"
    __table_args__ = (UniqueConstraint("project_id", "version"), NEVER_REUSE_IDS)

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    version: Mapped[int]
    kind: Mapped[str]
    space_id: Mapped[int] = mapped_column(ForeignKey("spaces.id"))
    training_id: Mapped[int | None] = mapped_column(ForeignKey("trainings.id"))
    revision: Mapped[int]
    trained_on: Mapped[int]
    fingerprint: Mapped[str]  # of what it was trained and scored on; also names its file
    label_ids: Mapped[list[Any]]  # its classes, in order
    settings: Mapped[dict[str, Any]]
    scores: Mapped[dict[str, Any]]
    pinned: Mapped[bool] = mapped_column(default=False)  # its download is kept for good
    retired: Mapped[bool] = mapped_column(default=False)  # too few of the labels that it learnt from are left
    created_at: Mapped[Created]

    space: Mapped[Space] = relationship()
    training: Mapped[Training | None] = relationship()

    @property
    def gives_sets(self) -> bool:
        """Whether it was trained while its project took several labels an item."""
        return "thresholds" in self.settings["decision"]

    @property
    def base_model(self) -> str:
        """The encoder that it classifies with, or the model that it was fine-tuned from."""
        return str(self.settings["finetune_model"]) if self.training_id else self.space.encoder

    @property
    def base_revision(self) -> str | None:
        return self.settings.get("base_revision") if self.training_id else self.space.encoder_revision


class BatchPrediction(Base):
    """One pass of a model over all of a project's imported items, to label the rest."""

    __tablename__ = "sweeps"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    revision: Mapped[int]  # its model must have seen this one
    model_id: Mapped[int | None] = mapped_column(ForeignKey("model_versions.id"))  # once it has begun
    last_item_id: Mapped[Counter]
    predicted: Mapped[Counter]
    imports: Mapped[list[Any] | None]  # the ids of those that it covers, once it is done. Empty if it is partial
    bands: Mapped[list[Any]] = mapped_column(default=list)  # [percent, rows, sum of confidence], of unlabelled rows
    automatic: Mapped[bool] = mapped_column(default=False, server_default=false())  # nobody waits for it
    partial: Mapped[bool] = mapped_column(default=False, server_default=false())  # it skips items with no vector yet
    seconds: Mapped[float] = mapped_column(default=0.0, server_default="0")  # of the worker's time
    finished_at: Mapped[datetime | None]
    files: Mapped[list[Any] | None] = mapped_column(deferred=True)  # a models.file_summaries.FileSummary each

    model: Mapped[ModelVersion | None] = relationship()

    @property
    def done(self) -> bool:
        return self.imports is not None


class Prediction(Base):
    __tablename__ = "predictions"
    __table_args__ = (
        Index("ix_predictions_confidence", "sweep_id", "confidence", "item_id", "label_ids"),
        {"sqlite_with_rowid": False},
    )

    sweep_id: Mapped[int] = mapped_column(ForeignKey("sweeps.id"), primary_key=True)
    item_id: Mapped[int] = mapped_column(primary_key=True)  # no foreign key: it may outlive a removed file
    label_ids: Mapped[LabelSet] = mapped_column(LabelSetType, server_default=",")
    confidence: Mapped[float]


class Assessment(Base):
    __tablename__ = "assessments"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    revision: Mapped[int]
    report: Mapped[dict[str, Any]]  # of engine.assessment.Assessor
    updated_at: Mapped[Created]


class Finding(Base):
    """About a labelled item, from a model that was trained without it."""

    __tablename__ = "findings"
    __table_args__ = (Index(None, "project_id", "rank"), {"sqlite_with_rowid": False})

    item_id: Mapped[int] = mapped_column(primary_key=True, autoincrement=False)
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    label_ids: Mapped[LabelSet] = mapped_column(LabelSetType)  # the item's, at the time
    label_probability: Mapped[float]  # that the model gave those
    suggested_ids: Mapped[OptionalLabels]  # what the model would give it, in a project of several labels
    likeliest: Mapped[list[Any]]  # label ids, best first
    rank: Mapped[int | None]  # among the likely errors, from 1
    sampling_probability: Mapped[float | None]  # with which it came into the uniform sample, if it is in it
