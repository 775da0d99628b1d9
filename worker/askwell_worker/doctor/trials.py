"""A few steps of each job that uses a GPU, on tiny random models, compared with the same steps on the CPU."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from askwell.errors import AskwellError
from askwell.parameters import Parameters
from askwell_worker.doctor import tiny_models
from askwell_worker.engine.checkpoints import relative_difference
from askwell_worker.engine.finetuning import load_text_classifier
from askwell_worker.engine.finetuning.training import FineTuner
from askwell_worker.engine.generation.generator import Generator
from askwell_worker.engine.generation.language_model import LanguageModel
from askwell_worker.engine.generation.prompts import Prompt
from askwell_worker.engine.generation.training import GeneratorTrainer
from askwell_worker.engine.hub import fetch
from askwell_worker.engine.spaces.sentence import SentenceEncoder
from askwell_worker.engine.spaces.vision import VisionEncoder
from askwell_worker.engine.trainer import Trainer

TOLERANCE = 0.1  # of the relative difference. bfloat16 alone has given 0.04, and a wrong result differs by about 1
TEXTS, LABELS = tiny_models.labelled_texts(128)


@dataclass(frozen=True)
class Outcome:
    per_second: float
    difference: float  # between the outputs on the device and on the CPU, relative to the latter


@dataclass(frozen=True)
class Trial:
    title: str
    unit: str  # what its speed counts
    run: Callable[[str, Path], Outcome]  # takes the device and an empty folder

    def describe(self, device: str, folder: Path) -> str:
        outcome = self.run(device, folder)
        comparison = f"Its output differs from the CPU's by {outcome.difference:.2%}."
        if not outcome.difference <= TOLERANCE:  # also if it is not a number
            raise AskwellError("wrong_result", comparison)
        speed = f"{outcome.per_second:,.0f} {self.unit} a second"
        if device == "cpu":
            return f"{speed}."
        return f"{speed}, against {self.run('cpu', folder).per_second:,.0f} on the CPU. {comparison}"


def _per_second(count: int, work: Callable[[], object]) -> float:
    work()  # the first call chooses and loads a GPU's kernels
    start = time.perf_counter()
    work()
    return count / (time.perf_counter() - start)


def _train(make: Callable[[], Trainer]) -> tuple[Trainer, float]:
    """Takes one step, and has a second trainer resume from there. Gives that one, and its steps a second."""
    first, trainer = make(), make()
    first.step()
    trainer.resume(first.checkpoint())
    start = time.perf_counter()
    trainer.train_for(float("inf"))
    losses = [epoch["loss"] for epoch in trainer.history()]
    seconds = time.perf_counter() - start
    if not losses[-1] < losses[0]:
        raise AskwellError("wrong_result", f"The loss went from {losses[0]:.3g} to {losses[-1]:.3g}.")
    return trainer, (trainer.step_number - 1) / seconds


def embed_texts(device: str, folder: Path) -> Outcome:
    files = fetch(tiny_models.save_text_encoder(folder))
    encode = partial(SentenceEncoder(files, device).encode, TEXTS)
    return Outcome(
        _per_second(len(TEXTS), encode), relative_difference(encode(), SentenceEncoder(files, "cpu").encode(TEXTS))
    )


def embed_images(device: str, folder: Path) -> Outcome:
    files = fetch(tiny_models.save_image_encoder(folder))
    pictures = tiny_models.pictures(32)
    encode = partial(VisionEncoder(files, device).encode, pictures)
    return Outcome(_per_second(32, encode), relative_difference(encode(), VisionEncoder(files, "cpu").encode(pictures)))


def train_vae(device: str, folder: Path) -> Outcome:
    """Dropout is drawn differently on each device, so the trained weights are compared, not two trainings."""
    recipe = Parameters(preset="quick", hidden_size=64, embedding_size=32, vocabulary=300, epochs=4).recipe
    classes = np.eye(2, dtype=np.float32)[LABELS]
    trainer, speed = _train(partial(GeneratorTrainer, "cvae", TEXTS, classes, recipe, seed=0, device=device))
    assert isinstance(trainer, GeneratorTrainer)
    arrays = trainer.generator().to_arrays()
    generator = Generator.from_arrays(arrays, device)
    points = generator.encode(TEXTS)
    generator.decode(points)
    return Outcome(speed, relative_difference(points, Generator.from_arrays(arrays, "cpu").encode(TEXTS)))


def finetune(device: str, folder: Path, *, unfrozen: bool) -> Outcome:
    name = tiny_models.save_text_encoder(folder / "base")
    parameters = Parameters(finetune_model=None if unfrozen else name, finetune_epochs=3, finetune_rate=0.002)
    head = np.eye(2, 64, dtype=np.float32) * 10, np.zeros(2, np.float32)
    make = partial(FineTuner, TEXTS, np.array(LABELS), ["a", "b"], name, head, parameters, seed=0, device=device)
    trainer, speed = _train(make)
    assert isinstance(trainer, FineTuner)
    trainer.classifier.save(folder / "trained")
    on_device, on_cpu = (load_text_classifier(folder / "trained", each, unfrozen=unfrozen) for each in (device, "cpu"))
    return Outcome(speed, relative_difference(on_device.scores(TEXTS), on_cpu.scores(TEXTS)))


def generate(device: str, folder: Path) -> Outcome:
    """A small difference in the scores can change a drawn word, so the scores are compared, not the sentences."""
    files = fetch(tiny_models.save_language_model(folder))
    model = LanguageModel(files, device)
    write = partial(model.write, Prompt(TEXTS[:6]), seed=0)
    on_cpu = LanguageModel(files, "cpu").next_token_scores(TEXTS[0])
    return Outcome(_per_second(len(write()), write), relative_difference(model.next_token_scores(TEXTS[0]), on_cpu))


TRIALS = [
    Trial("Embedding texts", "texts", embed_texts),
    Trial("Embedding images", "images", embed_images),
    Trial("Training a VAE", "steps", train_vae),
    Trial("Fine-tuning the encoder", "steps", partial(finetune, unfrozen=True)),
    Trial("Fine-tuning a transformer", "steps", partial(finetune, unfrozen=False)),
    Trial("Generating sentences", "sentences", generate),
]
