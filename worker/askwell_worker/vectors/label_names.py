"""The vectors of a text project's label names, which the `linear` classifier starts from."""

import hashlib
from pathlib import Path

import numpy as np

from askwell.projects.tables import Project
from askwell_worker import artifacts
from askwell_worker.engine.arrays import Vector
from askwell_worker.engine.classifiers.pool_stats import label_text
from askwell_worker.engine.spaces import Encoder


def texts_of(project: Project) -> dict[int, str]:
    return {label.id: label_text(label.name, label.description) for label in project.labels}


def stamp(project: Project) -> str:
    return hashlib.blake2b(repr(texts_of(project)).encode(), digest_size=8).hexdigest()


def load(folder: Path, project: Project) -> dict[int, Vector] | None:
    vectors = (artifacts.read(folder / "names.safetensors") or {}).get(stamp(project))
    return None if vectors is None else dict(zip(texts_of(project), vectors, strict=True))


def encode(project: Project, encoder: Encoder) -> dict[int, Vector]:
    texts = texts_of(project)
    return dict(zip(texts, encoder.encode([*texts.values()]), strict=True))


def save(folder: Path, project: Project, encoder: Encoder) -> None:
    artifacts.write(folder / "names.safetensors", {stamp(project): np.stack([*encode(project, encoder).values()])})
