"""A model version, as a zip to take away."""

import os
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from sqlalchemy.orm import Session

from askwell.errors import Unavailable
from askwell.items.contents import feature_columns, text_columns
from askwell.jobs.kinds import PackageParams
from askwell.jobs.tables import Job
from askwell.kinds import Kind
from askwell.models.downloads import download_path
from askwell.models.predicting import not_kept
from askwell.models.tables import Assessment, ModelVersion
from askwell.projects.tables import Project
from askwell_worker.context import WorkerContext
from askwell_worker.engine.classifiers.decision import Decision
from askwell_worker.engine.classifiers.pool_stats import REFERENCE_SIZE
from askwell_worker.folders import space_folder
from askwell_worker.models.loading import decision_of, load_classifier, load_finetuned
from askwell_worker.portable.card import card
from askwell_worker.portable.folder import Manifest, save_fitted
from askwell_worker.vectors.store import VectorStore


def _facts(db: Session, project: Project, model: ModelVersion) -> dict[str, str]:
    facts = {
        "Trained": f"on {model.trained_on:,} labelled items, on {model.created_at:%Y-%m-%d}",
        "Made with": f"Askwell {version('askwell')}",
        "Strategy": project.strategy,
    }
    assessment = db.get(Assessment, project.id)
    curve = assessment.report["curve"] if assessment and assessment.report["measured_on"] == "sample" else []
    if model.scores:
        facts["On the test file"] = f"{model.scores['accuracy']:.1%} accuracy, {model.scores['macro_f1']:.2f} macro-F1"
        facts["On the test file"] += f", {model.scores['micro_f1']:.2f} micro-F1" if model.gives_sets else ""
    if judged := model.settings.get("judged"):
        fact = "{finetuned:.1%} accuracy on {items:,} items, in a trial that held those out"
        facts["On a uniform sample"] = fact.format(**judged)
    elif curve and curve[-1]["labels"] == model.trained_on and not model.training_id:
        score, title = ("micro_f1", "micro-F1") if "micro_f1" in curve[-1] else ("accuracy", "accuracy")
        fact = "{value:.1%} {title}, from {low:.1%} to {high:.1%}"
        facts["On a uniform sample"] = fact.format(title=title, **curve[-1][score])
    return facts


def _without_path(model_name: str) -> str:
    """A download does not tell where on the server a model's folder is."""
    path = Path(model_name)
    return path.name if path.is_absolute() or path.is_dir() else model_name


def _manifest(db: Session, project: Project, model: ModelVersion) -> Manifest:
    stored = decision_of(model)
    decision = stored if isinstance(stored, Decision) else Decision()
    classes = [project.label_names[label_id] for label_id in model.label_ids]
    return Manifest(
        kind=project.kind,
        classifier=model.kind,
        encoder=_without_path(model.space.encoder),
        classes=classes,
        labels=[label.name for label in project.labels],
        columns=feature_columns(db, project) if project.kind == Kind.TABLE else text_columns(db, project),
        focus_label=None if decision.focus is None else classes[decision.focus],
        threshold=decision.threshold,
        sharpness=decision.inverse_temperature,
        unfrozen=model.settings.get("unfrozen", False),
        word_features=bool(model.space.word_features) and not model.training_id,
        thresholds=None if isinstance(stored, Decision) else stored.thresholds,
    )


def _save(context: WorkerContext, project: Project, model: ModelVersion, manifest: Manifest, folder: Path) -> None:
    try:
        if model.training:
            load_finetuned(context, project, model.training).save(folder, manifest.classes)
        else:
            classifier = load_classifier(context, project, model)
            store = VectorStore(space_folder(context.settings, project, model.space_id))
            pool = store.load_unclustered().vectors[:REFERENCE_SIZE]
            save_fitted(folder, manifest, context.encoder(project, model.space), classifier, pool)
    except Unavailable as refusal:
        if refusal.code != "rebuilding":
            raise
        raise not_kept(model.version) from None


def package(context: WorkerContext, job: Job) -> None:
    with context.database.snapshot() as db:
        project = db.get_one(Project, job.project_id)
        model = db.get_one(ModelVersion, PackageParams(**job.params).model_id)
        db.refresh(model, ["space", "training"])
        manifest = _manifest(db, project, model)
        facts = _facts(db, project, model)
    target = download_path(context.settings, model)
    target.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=target.parent) as scratch:
        (folder := Path(scratch) / "model").mkdir()
        _save(context, project, model, manifest, folder)
        manifest.write(folder)
        base = _without_path(model.base_model)
        if model.base_revision:
            base += f" at revision {model.base_revision}"
        (folder / "README.md").write_text(card(manifest, title=project.name, base=base, facts=facts), "utf-8")
        with (whole := Path(scratch) / "model.zip").open("wb") as file:
            with ZipFile(file, "w") as archive:
                for path in sorted(folder.rglob("*")):
                    path.chmod(0o755 if path.is_dir() else 0o644)  # safetensors writes files for their owner alone
                    archive.write(path, path.relative_to(folder))
            file.flush()
            os.fsync(file.fileno())
        whole.replace(target)
