"""Loading what a training has left."""

from typing import TYPE_CHECKING, NoReturn

from safetensors import SafetensorError

from askwell.budget.service import locked
from askwell.errors import Unavailable
from askwell.models.tables import Training, TrainingState
from askwell.parameters import Parameters
from askwell.projects.tables import Project
from askwell_worker import artifacts
from askwell_worker.jobs import folders
from askwell_worker.jobs.folders import FINETUNED_FOLDER, GENERATOR_FILE
from askwell_worker.jobs.workshop import Workshop

if TYPE_CHECKING:
    from askwell_worker.engine.classifiers.finetuned import Finetuned
    from askwell_worker.engine.classifiers.unfrozen import Unfrozen
    from askwell_worker.engine.generators.generator import Generator


def _lost(workshop: Workshop, training: Training) -> NoReturn:
    with workshop.database.session() as db, locked(db, training.project_id) as project:
        stored = db.get_one(Training, training.id)
        stored.state, stored.stamp = TrainingState.LOST, ""  # so that it is due again
        project.revision += 1
    raise Unavailable("rebuilding", "A trained model's file is missing or damaged, so it has to be trained again.")


def load_generator(workshop: Workshop, project: Project, training: Training) -> "Generator":
    def load() -> "Generator":
        device = workshop.pretrained.chosen_device()
        from askwell_worker.engine.generators.generator import Generator

        arrays = artifacts.read(folders.training_folder(workshop.settings, project, training.id) / GENERATOR_FILE)
        return Generator.from_arrays(arrays, device) if arrays else _lost(workshop, training)

    return workshop.kept(project, "generator", training.id, load)


def load_finetuned(workshop: Workshop, project: Project, training: Training) -> "Finetuned | Unfrozen":
    def load() -> "Finetuned | Unfrozen":
        device = workshop.pretrained.chosen_device()
        from askwell_worker.engine.classifiers.finetuned import Finetuned
        from askwell_worker.engine.classifiers.unfrozen import Unfrozen

        folder = folders.training_folder(workshop.settings, project, training.id) / FINETUNED_FOLDER
        try:
            unfrozen = Parameters(**training.parameters).unfreezes(training.basis)
            return Unfrozen.load(folder, device) if unfrozen else Finetuned(str(folder), device)
        except (OSError, ValueError, SafetensorError):
            _lost(workshop, training)

    return workshop.kept(project, "finetuned", training.id, load)
