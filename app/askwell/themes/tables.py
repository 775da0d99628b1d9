from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from askwell.db import NEVER_REUSE_IDS, Base, Id
from askwell.projects.label_sets import NO_LABELS, LabelSet, LabelSetType


class Among(StrEnum):
    ALL = "all"
    DOUBTFUL = "doubtful"  # the items that people found no label for, and those that fit none of the model's


class Clustering(Base):
    """The last time that a project's themes were asked for."""

    __tablename__ = "clusterings"

    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    among: Mapped[Among] = mapped_column(primary_key=True)
    job_id: Mapped[int]  # no foreign key: jobs are pruned
    requested_at: Mapped[datetime]
    imports: Mapped[list[Any]]  # these two are the project's, at the time
    spent: Mapped[int]
    count: Mapped[int | None]  # how many themes were asked for. None goes by the number of items
    sampled: Mapped[bool] = mapped_column(default=False)  # some items were left out
    lacked_encoder: Mapped[bool] = mapped_column(default=False)  # it was not ready, so only words were used


class Theme(Base):
    """A cluster of items. It is named once it has a label, and then stays when themes are found again."""

    __tablename__ = "themes"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), index=True)
    among: Mapped[Among]
    words: Mapped[list[Any]]  # the most telling first
    mixed: Mapped[bool]  # it holds the items that fit no other theme
    label_ids: Mapped[LabelSet] = mapped_column(LabelSetType, default=NO_LABELS)  # some may be merged or deleted since
    added_ids: Mapped[LabelSet] = mapped_column(LabelSetType, default=NO_LABELS)  # those that were made for it


class ThemeItem(Base):
    __tablename__ = "theme_items"
    __table_args__ = (Index(None, "item_id"), {"sqlite_with_rowid": False})

    theme_id: Mapped[int] = mapped_column(ForeignKey("themes.id", ondelete="CASCADE"), primary_key=True)
    item_id: Mapped[int] = mapped_column(ForeignKey("items.id", ondelete="CASCADE"), primary_key=True)
    rank: Mapped[int]  # from 0, the most typical first
