"""Labels for someone's items, from the current model."""

from base64 import b64decode
from typing import Any

from askwell.budget.service import locked
from askwell.errors import Unavailable
from askwell.kinds import Kind
from askwell.models.service import serving_model
from askwell.models.tables import ModelVersion
from askwell.monitoring.tables import Job
from askwell.projects.tables import Project
from askwell_worker.engine.arrays import Vectors
from askwell_worker.jobs.folders import space_folder
from askwell_worker.jobs.refit import load_classifier
from askwell_worker.jobs.trained import load_finetuned
from askwell_worker.jobs.workshop import Workshop


def _probabilities(workshop: Workshop, project: Project, model: ModelVersion, contents: list[Any]) -> Vectors:
    if model.training:
        return load_finetuned(workshop, project, model.training).probabilities(contents)
    classifier = load_classifier(space_folder(workshop.settings, project, model.space_id), model)
    if classifier is None:
        raise Unavailable("rebuilding", "The model's file is missing. It is being trained again.")
    return classifier.probabilities(workshop.encoder(project, model.space).encode(contents))


def _predict(workshop: Workshop, job: Job) -> dict[str, Any]:
    with workshop.database.snapshot() as db:
        project = db.get_one(Project, job.project_id)
        model = serving_model(db, project)
        assert model, "a prediction is asked for only once there is a model"
        db.refresh(model, ["space", "training"])
        names = {label.id: label.name for label in project.labels}
    given, predictions = job.params["items"], []
    contents = [*map(b64decode, given)] if project.kind == Kind.IMAGE else given
    for chances in _probabilities(workshop, project, model, contents).tolist():
        known = {names[label_id]: chance for label_id, chance in zip(model.label_ids, chances, strict=True)}
        label = max(known, key=known.__getitem__)
        predictions.append({"label": label, "probabilities": dict.fromkeys(names.values(), 0.0) | known})
    return {"model_version": model.version, "predictions": predictions}


def predict(workshop: Workshop, job: Job) -> dict[str, Any]:
    try:
        return _predict(workshop, job)
    except Unavailable:
        with workshop.database.session() as db, locked(db, job.project_id) as project:
            project.revision += 1  # a refill notices what is missing
        raise
