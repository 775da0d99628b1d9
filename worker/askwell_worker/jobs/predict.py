"""Labels for someone's items, from the current model or from a version that they name."""

from base64 import b64decode
from collections.abc import Callable
from typing import Any
from zipfile import BadZipFile, ZipFile

from askwell.errors import Unavailable
from askwell.jobs.kinds import PredictParams
from askwell.jobs.tables import Job
from askwell.kinds import Kind
from askwell.models.downloads import download_path
from askwell.models.predicting import damaged_pin, not_kept, usable_version
from askwell.models.service import serving_model
from askwell.models.tables import ModelVersion
from askwell.projects.tables import Project
from askwell.upkeep.scratch import scratch_folder
from askwell_worker.context import WorkerContext
from askwell_worker.engine.arrays import Vectors
from askwell_worker.models.loading import decision_of, load_scorer
from askwell_worker.portable import folder as portable


def _from_download(context: WorkerContext, model: ModelVersion) -> Callable[[list[Any]], list[dict[str, Any]]]:
    """A download holds its own encoder and its labels' names, so nothing that the project does later changes it."""
    with scratch_folder(context.settings.data_dir) as folder:
        try:
            with ZipFile(download_path(context.settings, model)) as archive:
                archive.extractall(folder)
        except BadZipFile:
            raise damaged_pin(model.version) from None
        manifest = portable.Manifest.read(folder)
        score = portable.load_scorer(folder, manifest, context.pretrained)
    return lambda contents: manifest.decision.predictions(score(contents), manifest.classes, manifest.labels)


def _from_artifacts(
    context: WorkerContext, project: Project, model: ModelVersion, *, named: bool
) -> Callable[[list[Any]], Vectors]:
    try:
        return load_scorer(context, project, model)
    except Unavailable as refusal:
        context.request_refill(project.id)
        if named and refusal.code == "rebuilding":  # which gives another version
            raise not_kept(model.version) from None
        raise


def predict(context: WorkerContext, job: Job) -> dict[str, Any]:
    params = PredictParams(**job.params)
    with context.database.snapshot() as db:
        project = db.get_one(Project, job.project_id)
        model = usable_version(db, project.id, params.version) if params.version else serving_model(db, project)
        assert model, "a prediction is asked for only once there is a model"
        db.refresh(model, ["space", "training"])
        names = project.label_names
        labels = [label.name for label in project.labels]
    contents = [*map(b64decode, params.items)] if project.kind == Kind.IMAGE else params.items
    if params.version and model.pinned:
        # One that was unpinned and pinned again may have been packaged anew.
        packaged = (model.id, download_path(context.settings, model).stat().st_mtime_ns)
        found = context.cached(project, "pinned", packaged, lambda: _from_download(context, model))(contents)
    else:
        score = _from_artifacts(context, project, model, named=bool(params.version))
        classes = [names[label_id] for label_id in model.label_ids]
        found = decision_of(model).predictions(score(contents), classes, labels)
    return {"model_version": model.version, "predictions": found}
