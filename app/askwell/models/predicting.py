"""Predictions for someone's items, which the worker computes."""

import json
from collections.abc import Sequence
from typing import Any
from zipfile import BadZipFile, ZipFile

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.db import exists
from askwell.errors import Conflict, NotFound
from askwell.items.contents import feature_columns
from askwell.jobs.kinds import PredictParams
from askwell.jobs.waiting import ask_worker
from askwell.kinds import MODEL_MANIFEST
from askwell.models.downloads import download_path
from askwell.models.inputs import PredictItem, for_worker
from askwell.models.service import NO_MODEL, serving_model
from askwell.models.tables import ModelVersion
from askwell.projects.tables import Project
from askwell.settings import Settings


def not_kept(version: int) -> Conflict:
    return Conflict("pruned", f"Model version {version} is no longer kept. Take the newest, and pin it to keep it.")


def damaged_pin(version: int) -> Conflict:
    return Conflict("pruned", f"The file of pinned version {version} is missing or damaged. Take it from a backup.")


def usable_version(db: Session, project_id: int, version: int) -> ModelVersion:
    """One that is not pinned may still turn out to have lost its files."""
    own = ModelVersion.project_id == project_id
    model = db.scalar(select(ModelVersion).where(own, ModelVersion.version == version))
    if model is None and not exists(db, own, ModelVersion.version > version):
        raise NotFound("model version")
    if model is None or (model.retired and not model.pinned):
        raise not_kept(version)
    return model


def _pinned_columns(settings: Settings, model: ModelVersion) -> list[str]:
    try:
        with ZipFile(download_path(settings, model)) as archive:
            return list(json.loads(archive.read(MODEL_MANIFEST))["columns"])
    except (FileNotFoundError, BadZipFile, KeyError):
        raise damaged_pin(model.version) from None


def predict(
    db: Session, settings: Settings, *, project: Project, items: Sequence[PredictItem], version: int | None
) -> dict[str, Any]:
    """A pinned version reads a table's columns as they were, whichever the project has left out since."""
    named = usable_version(db, project.id, version) if version else None
    columns = _pinned_columns(settings, named) if named and named.pinned else feature_columns(db, project)
    given = for_worker(items, project.kind, columns)
    if named is None and serving_model(db, project) is None:
        raise Conflict("no_model", NO_MODEL)
    return ask_worker(db, project_id=project.id, params=PredictParams(given, version))
