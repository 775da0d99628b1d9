"""A model version, ready to predict."""

from collections.abc import Callable
from typing import Any

from askwell.errors import Unavailable
from askwell.models.tables import ModelVersion
from askwell.projects.tables import Project
from askwell_worker.engine.arrays import Vectors
from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.classifiers.nearest import Nearest
from askwell_worker.jobs.folders import space_folder
from askwell_worker.jobs.refit import load_classifier
from askwell_worker.jobs.trained import load_finetuned
from askwell_worker.jobs.workshop import Workshop


def fitted(workshop: Workshop, project: Project, model: ModelVersion) -> Linear | Nearest:
    if classifier := load_classifier(space_folder(workshop.settings, project, model.space_id), model):
        return classifier
    raise Unavailable("rebuilding", "The model's file is missing. It is being trained again.")


def scorer(workshop: Workshop, project: Project, model: ModelVersion) -> Callable[[list[Any]], Vectors]:
    if model.training:
        return load_finetuned(workshop, project, model.training).scores
    classifier, encoder = fitted(workshop, project, model), workshop.encoder(project, model.space)
    return lambda contents: classifier.scores(encoder.encode(contents))
