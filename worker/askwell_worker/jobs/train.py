"""One slice of a long training. The trainer stays in memory between slices, and is checkpointed now and then."""

import math
import shutil
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from askwell.db import count
from askwell.errors import Invalid
from askwell.jobs.service import live_workers
from askwell.jobs.tables import Job
from askwell.labelling import queue
from askwell.models import trainings
from askwell.models.revisions import untried_finetune_model
from askwell.models.service import add_model
from askwell.models.tables import FINETUNED, ModelVersion, Training, TrainingState
from askwell.parameters import Parameters
from askwell.projects.locking import locked
from askwell.projects.tables import Project
from askwell_worker import artifacts, folders
from askwell_worker.context import WorkerContext
from askwell_worker.engine.arrays import Arrays
from askwell_worker.engine.finetuning import role_of_base
from askwell_worker.engine.generation.training_sets import training_set
from askwell_worker.engine.pretrained import CLASSIFIER, loading
from askwell_worker.models import finetuning
from askwell_worker.models.loading import load_generator
from askwell_worker.snapshot import read_snapshot, read_state

SLICE_SECONDS = 5.0
CHECKPOINT_SECONDS = 60.0
SHOWN_SENTENCES = 5
INPUTS_FILE, CHECKPOINT_FILE = "inputs.safetensors", "checkpoint.safetensors"


@dataclass
class _InProgress:
    trainer: Any  # a `Trainer` of the training's kind
    inputs: Arrays
    saved_at: float = field(default_factory=time.monotonic)
    timed_from: tuple[float, float] | None = None  # a moment, and the progress then

    def seconds_left(self, before: float, after: float, started_at: float) -> float:
        """By the clock, so that the time that other jobs take between two slices counts."""
        since, progress = self.timed_from = self.timed_from or (started_at, before)
        return (time.monotonic() - since) * (1 - after) / (after - progress) if after > progress else 0.0


def _choose_inputs(context: WorkerContext, training: Training) -> Arrays:
    """Gives item ids, each with its target: a condition, or a class."""
    with context.database.snapshot() as db:
        state = read_state(db, read_snapshot(context, db, training.project_id))
    state = replace(state, parameters=Parameters(**training.parameters))
    if training.kind == FINETUNED:
        return finetuning.choose_inputs(state, unfrozen=state.parameters.unfreezes(training.basis))
    ids, conditions = training_set(state, training.kind)
    return {"ids": np.ascontiguousarray(ids), "targets": conditions, "classes": state.classes}


def _new_trainer(context: WorkerContext, project: Project, training: Training, inputs: Arrays) -> Any:
    parameters = Parameters(**training.parameters)
    with context.database.session() as db:
        seed = project.random_seed + count(db, Training, Training.project_id == project.id, Training.id < training.id)
        warm = training.kind == "ssvae" and parameters.warm_start
        before = trainings.latest_done(db, project, "vae", "ssvae", basis=training.basis) if warm else None
    run, used = (0, ~inputs["held"]) if finetuning.is_trial(inputs) else (1, slice(None))
    texts, targets = context.contents(project, inputs["ids"][used]), inputs["targets"][used]
    device = context.pretrained.chosen_device()
    if training.kind == FINETUNED:
        from askwell_worker.engine.finetuning.training import FineTuner

        names = [str(label_id) for label_id in inputs["classes"]]  # a download gets the names of its day
        head = (inputs["weights"][run], inputs["bias"][run]) if "weights" in inputs else None
        role = role_of_base(unfrozen=parameters.unfreezes(training.basis))
        with context.model_files(project, role, parameters.finetunes(training.basis)) as base:
            return FineTuner(
                texts,
                targets,
                names,
                training.basis,
                head,
                parameters,
                seed=seed,
                device=device,
                revision=base.revision,
            )
    from askwell_worker.engine.generation.training import GeneratorTrainer

    start = load_generator(context, project, before) if before else None
    return GeneratorTrainer(training.kind, texts, targets, parameters.recipe, seed=seed, device=device, start=start)


def _resume(context: WorkerContext, project: Project, training: Training, folder: Path) -> _InProgress:
    inputs = artifacts.read(folder / INPUTS_FILE)  # frozen, or a resumed run would not be the same run
    if inputs is None:
        shutil.rmtree(folder, ignore_errors=True)
        inputs = _choose_inputs(context, training)
        artifacts.write(folder / INPUTS_FILE, inputs)
    trainer = _new_trainer(context, project, training, inputs)
    if checkpoint := artifacts.read(folder / CHECKPOINT_FILE):
        trainer.resume(checkpoint)
    return _InProgress(trainer, inputs)


def _report_generator(trainer: Any, folder: Path) -> tuple[list[str], list[str]]:
    """Gives some of its sentences, and its warnings. A generator that is finished is saved."""
    generator = trainer.generator()
    if trainer.progress == 1:
        artifacts.write(folder / folders.GENERATOR_FILE, generator.to_arrays())
    texts = generator.decode(generator.draw(SHOWN_SENTENCES, np.random.default_rng(0)))
    return [text or "(a sentence that does not end)" for text in texts], trainer.warnings()


def _finish_classifier(
    context: WorkerContext, project: Project, training: Training, work: _InProgress, folder: Path
) -> ModelVersion | None:
    """Gives None after a trial: the next slice starts anew, on all the labels."""
    classifier = work.trainer.classifier
    context.evict(project, "training")  # it is changed below, so a failure must go back to the checkpoint
    if finetuning.is_trial(work.inputs):
        held_scores = classifier.scores(context.contents(project, work.inputs["ids"][work.inputs["held"]]))
        (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        artifacts.write(folder / INPUTS_FILE, work.inputs | {"held_scores": held_scores})
        return None
    with context.database.snapshot() as db:
        snapshot = read_snapshot(context, db, project.id)
    model = finetuning.save_version(snapshot, training, classifier, work.inputs, folder / folders.FINETUNED_FOLDER)
    model.settings["base_revision"] = work.trainer.base_revision
    return model


def _prune(context: WorkerContext, project: Project) -> None:
    """Keeps what is running, and the newest result of each kind."""
    with context.database.session() as db:
        every = db.scalars(trainings.of_project(project).order_by(Training.id)).all()
    newest = {training.kind: training for training in every if training.state == TrainingState.DONE}
    for training in every:
        folder = folders.training_folder(context.settings, project, training.id)
        if training in newest.values():
            (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
        elif training.state != TrainingState.RUNNING:
            shutil.rmtree(folder, ignore_errors=True)


def _train_slice(context: WorkerContext, project: Project, training: Training) -> None:
    folder = folders.training_folder(context.settings, project, training.id)
    work = context.cached(project, "training", training.id, lambda: _resume(context, project, training, folder))
    trainer = work.trainer
    started_at = time.monotonic()
    before = finetuning.overall_progress(work.inputs, trainer.progress)
    trainer.train_for(SLICE_SECONDS)
    if not all(math.isfinite(epoch["loss"] + epoch["kl"]) for epoch in trainer.history()):
        raise Invalid("diverged", "The training's loss is no longer a number. Lower its learning rate.")
    done = trainer.progress == 1
    report = model = None
    if training.kind != FINETUNED and (done or len(trainer.history()) != len(training.history)):
        report = _report_generator(trainer, folder)
    elif done:
        model = _finish_classifier(context, project, training, work, folder)
    if not done and time.monotonic() - work.saved_at > CHECKPOINT_SECONDS:
        artifacts.write(folder / CHECKPOINT_FILE, trainer.checkpoint())
        work.saved_at = time.monotonic()

    with context.database.session() as db, locked(db, project.id) as project:
        stored = db.get_one(Training, training.id)
        if stored.state == TrainingState.RUNNING:
            stored.worker_id = context.worker_id
            stored.progress = finetuning.overall_progress(work.inputs, trainer.progress)
            stored.seconds_left = work.seconds_left(before, stored.progress, started_at)
            stored.history = trainer.history()
            stored.trained_on = len(work.inputs["ids"])
            if report:
                stored.samples, stored.warnings = report
            if stored.progress == 1:
                stored.state = TrainingState.DONE
                project.revision += 1
                if model:
                    add_model(db, model)
                else:
                    queue.discard_stock(db, project)  # of the generator before
                    project.empty_batches = 0
                    if project.stand_in:
                        project.stand_in = None
                        queue.clear_ready(db, project)
    if stored.state != TrainingState.RUNNING:
        context.evict(project, "training")
        _prune(context, project)


def _try_finetune_model(context: WorkerContext, project: Project, name: str) -> None:
    """Fine-tuning starts when the budget is spent, which is too late to learn that its model cannot be used."""
    device = context.pretrained.chosen_device()
    with context.model_files(project, CLASSIFIER, name) as files, loading(CLASSIFIER, name):
        from askwell_worker.engine.finetuning.transformer import TransformerClassifier

        TransformerClassifier.with_new_head(files.folder, ["first", "second"], 0, device)


def train(context: WorkerContext, job: Job) -> dict[str, Any]:
    """A training stays with the worker that has it in memory, for as long as that one lives."""
    with context.database.session() as db:
        project = db.get_one(Project, job.project_id)
        training = next(iter(trainings.running(db, project)), None)
        others = {worker.id for worker in live_workers(db)} - {context.worker_id}
        untried = untried_finetune_model(db, project)
    if training is None and untried:
        _try_finetune_model(context, project, untried)
    if training is None or training.worker_id in others:
        context.evict(project, "training")
    else:
        _train_slice(context, project, training)
    return {"rest_seconds": 0.2 if training and training.worker_id in others else 0}
