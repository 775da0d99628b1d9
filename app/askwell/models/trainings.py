"""Long trainings, of generators and of the fine-tuned classifier: when they are due, starting and cancelling them."""

import hashlib
import json
from dataclasses import asdict

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.budget.tables import LedgerEntry
from askwell.db import count
from askwell.errors import Conflict
from askwell.items.service import has_corpus, import_ids, label_set_counts
from askwell.items.tables import Item, Origin, labelled_in
from askwell.jobs import service as jobs
from askwell.kinds import TFIDF, Kind
from askwell.models.service import current_model, current_space
from askwell.models.tables import FINETUNED, Assessment, Training, TrainingState
from askwell.projects.labels import require_labels
from askwell.projects.locking import editing, locked
from askwell.projects.tables import Project, ProjectState
from askwell.stages import due_stage
from askwell.strategies import STAND_INS

MIN_JUDGED = 40  # items of the uniform sample, which a fine-tuning's trial holds out to be compared on
HELD_OUT = 0.25  # of the labels, at most


def of_project(project: Project) -> Select[Training]:
    return select(Training).where(Training.project_id == project.id)


def running(db: Session, project: Project) -> list[Training]:
    """The running trainings, a generator first, since annotators may be waiting for it."""
    found = of_project(project).where(Training.state == TrainingState.RUNNING)
    return list(db.scalars(found.order_by(Training.kind == FINETUNED, Training.id)))


def latest_done(db: Session, project: Project, *kinds: str, basis: str | None = None) -> Training | None:
    done = of_project(project).where(Training.state == TrainingState.DONE, Training.kind.in_(kinds))
    return db.scalar((done.where(Training.basis == basis) if basis else done).order_by(Training.id.desc()).limit(1))


def current_generator(db: Session, project: Project) -> Training | None:
    kind = project.trained_generator
    if kind is None:
        return None
    return latest_done(db, project, kind) or (latest_done(db, project, "vae") if kind in ("cvae", "ssvae") else None)


def is_waited_for(db: Session, project: Project) -> bool:
    """Whether nothing can be asked until the first generator is trained."""
    return bool(project.trained_generator) and not project.stand_in and not current_generator(db, project)


def due_stand_in(db: Session, project: Project) -> str | None:
    waits = project.trained_generator and not current_generator(db, project)
    return STAND_INS[project.while_training] if waits else None


def newest_generator_training(db: Session, project: Project) -> Training | None:
    """In whatever state it is."""
    return db.scalar(of_project(project).where(Training.kind != FINETUNED).order_by(Training.id.desc()).limit(1))


def first_generator_cancelled(db: Session, project: Project) -> bool:
    """Whether the strategy needs a generator that nothing will train, because a person has cancelled that."""
    if project.trained_generator is None or current_generator(db, project):
        return False
    last = newest_generator_training(db, project)
    return last is not None and last.state == TrainingState.CANCELLED and bool(last.stamp)


def _digest(*things: object) -> str:
    return hashlib.blake2b(json.dumps(things, sort_keys=True).encode(), digest_size=8).hexdigest()


def _draft(project: Project, kind: str, basis: str, stage: object) -> Training:
    stamp = _digest(kind, basis, stage, project.parsed_parameters.behind(kind))
    return Training(project_id=project.id, kind=kind, basis=basis, stamp=stamp, parameters=project.parameters)


def _due_generator(db: Session, project: Project) -> Training | None:
    if project.trained_generator is None or not has_corpus(db, project.id):
        return None
    parameters = project.parsed_parameters
    space = current_space(db, project.id)
    model = current_model(db, project.id)
    basis = _digest(import_ids(db, project.id), asdict(parameters.recipe))
    real = labelled_in(project.id) & (Item.origin == Origin.IMPORTED)
    answers = count(db, LedgerEntry, LedgerEntry.project_id == project.id, LedgerEntry.task_id.is_not(None))
    # Once an SSVAE is in use, a moment without all vectors must not send the project back to a plain VAE.
    classified = model is not None and model.space_id == space.id and space.embedded >= project.item_count
    if not classified and project.trained_generator == "ssvae" and latest_done(db, project, "ssvae", basis=basis):
        return None
    stage = due_stage(
        project.trained_generator,
        parameters,
        real_labels=list(label_set_counts(db, real).values()),
        has_classifier=classified,
        has_generator=latest_done(db, project, "vae", "ssvae", basis=basis) is not None,
        answered=answers / max(1, answers + project.total - project.spent),
    )
    return _draft(project, stage.kind, basis, stage.number)


def _due_finetuning(db: Session, project: Project) -> Training | None:
    model = current_model(db, project.id)
    # A fingerprint's first part is of the labels alone, so embedding more of the pool does not make it due again.
    return _draft(project, FINETUNED, project.encoder, model.fingerprint.partition("-")[0]) if model else None


def _wants_finetuning(db: Session, project: Project) -> bool:
    """Whether to fine-tune: as the project's choice, or to compare with `linear` where downloads are wanted."""
    if project.classifier == FINETUNED:
        return True
    adjudicating = project.disputed and project.remaining
    if project.kind != Kind.TEXT or project.encoder == TFIDF or not project.parsed_parameters.compare or adjudicating:
        return False
    if current_space(db, project.id).word_features:  # fine-tuning has none, and learns from the start of each text
        return False
    assessment = db.get(Assessment, project.id)
    model = current_model(db, project.id)
    return bool(assessment and model and min(assessment.report["sampled"], model.trained_on * HELD_OUT) >= MIN_JUDGED)


def _outdated(training: Training, project: Project, due: Training | None) -> bool:
    if training.kind == FINETUNED:
        return training.basis != project.encoder
    return project.trained_generator is None or bool(due and (due.kind, due.basis) != (training.kind, training.basis))


def put_off(training: Training) -> None:
    """Cancels a training, but not as a person does, so it starts again when it is next due."""
    training.state = TrainingState.CANCELLED
    training.stamp = ""


def start_due(db: Session, project: Project, *, labels_settled: bool) -> None:
    """Starts what is due and has not been done or cancelled. The project must be locked."""
    if project.state == ProjectState.ARCHIVED:
        return
    generator = _due_generator(db, project)
    ended = project.ended
    finetuning = _due_finetuning(db, project) if ended and labels_settled and _wants_finetuning(db, project) else None
    busy = set()
    for training in running(db, project):
        if _outdated(training, project, generator):
            put_off(training)
        else:
            busy.add(training.kind == FINETUNED)
    for due in (None if ended else generator, finetuning):
        if due and (due.kind == FINETUNED) not in busy:
            last = db.scalar(of_project(project).where(Training.kind == due.kind).order_by(Training.id.desc()).limit(1))
            if last is None or last.stamp != due.stamp:
                db.add(due)


def train_now(db: Session, *, project_id: int, generator: bool) -> Training:
    """Starts a training, or gives the one that is already running."""
    with editing(db, project_id) as project:
        require_labels(project)
        if project.kind != Kind.TEXT:
            raise Conflict(
                "nothing_to_train",
                f"Only text is trained on. In {project.kind} projects, every answer refits the model.",
            )
        training = next((t for t in running(db, project) if (t.kind != FINETUNED) == generator), None)
        training = training or (_due_generator if generator else _due_finetuning)(db, project)
        if training is None and generator:
            raise Conflict(
                "nothing_to_train", "A generator needs a strategy that trains one, and imported, embedded text."
            )
        if training is None:
            raise Conflict("nothing_to_train", "Fine-tuning needs examples of two labels or more.")
        if training.id is None:
            db.add(training)
            trail.record(db, project.id, "training started", model=training.kind)
        jobs.retry_and_refill(db, project)
        return training


def cancel(db: Session, *, training: Training) -> None:
    with locked(db, training.project_id) as project:
        if training.state == TrainingState.RUNNING:
            training.state = TrainingState.CANCELLED
            trail.record(db, project.id, "training cancelled", model=training.kind)
            jobs.retry_and_refill(db, project)
