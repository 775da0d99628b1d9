"""What the benchmarks on the five text sets share."""

import argparse
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from askwell.formats.records import Options
from askwell.settings import Settings
from askwell.strategies import STRATEGIES
from askwell_worker.engine.spaces.words import Words
from askwell_worker.simulation.command import open_experiment
from askwell_worker.simulation.data import load
from askwell_worker.simulation.experiment import Experiment
from askwell_worker.simulation.protocol import Protocol
from askwell_worker.simulation.run import Run

SETS = ("sst2", "trec", "cr", "agnews", "banking77")
RANDOM_SEED = 0


@dataclass
class EmbeddedExperiment(Experiment):
    """Its vectors are made once, so that parts of the pool need not be embedded again. So are its word features."""

    vectors: np.ndarray
    test_vectors: np.ndarray
    words: Words | None

    def project(self, number):
        project = super().project(number)
        project.vectors, project.test_vectors, project.words = self.vectors, self.test_vectors, self.words
        return project

    @cached_property
    def first_project(self):
        return self.project(0)

    @cached_property
    def shuffled(self):
        return np.random.default_rng(self.protocol.random_seed).permutation(len(self.vectors))


def parser_of(description, *, sets=SETS, runs=5):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--data", type=Path, required=True, help="with a folder for each set, of train.csv and test.csv"
    )
    parser.add_argument("--sets", nargs="+", default=sets)
    parser.add_argument("--runs", type=int, default=runs)
    parser.add_argument("--validation", action="store_true", help="score on a quarter of train.csv, for tuning")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as for `askwell simulate`")
    return parser


def changed(experiment, *, rows=None, parameters=None, **protocol):
    """The same vectors under another protocol, or only these rows of the pool."""
    data = experiment.data
    rows = np.arange(len(experiment.vectors)) if rows is None else rows
    lists = {name: [getattr(data, name)[row] for row in rows] for name in ("contents", "rows", "digests")}
    new_ids = {old: new for new, old in enumerate(rows.tolist())} | {own: own for own in data.test_ids.tolist()}
    suggestions = {new_ids[old]: suggested for old, suggested in data.suggestions.items() if old in new_ids}
    parameters = experiment.protocol.parameters.model_copy(update=parameters)
    return replace(
        experiment,
        data=replace(data, labels=data.labels[rows], suggestions=suggestions, **lists),
        protocol=replace(experiment.protocol, parameters=parameters, **protocol),
        vectors=experiment.vectors[rows],
    )


def experiment_for(given, name, *, budget=500, whole=False):
    """`whole` leaves it to the caller to hold items out under --validation."""
    data = load(given.data / name / "train.csv", given.data / name / "test.csv", Options(), RANDOM_SEED)
    return experiment_on(given, data, budget=budget, whole=whole)


def experiment_on(given, data, *, budget, whole=False):
    settings = Settings()
    protocol = Protocol.of(
        given.set,
        generator=settings.generator,
        encoder=settings.encoder,
        labeller=None,
        budget=budget,
        seed_size=10,
        batch_size=10,
        random_seed=RANDOM_SEED,
    )
    with open_experiment(settings, data, protocol) as opened:
        project = opened.project(0)
        shared = (opened.cache, opened.pretrained, opened.progress)
        experiment = EmbeddedExperiment(data, protocol, *shared, project.vectors, project.test_vectors, project.words)
    return held_out(experiment) if given.validation and not whole else experiment


def held_out(experiment):
    """A quarter of the pool takes the place of the test file."""
    data = experiment.data
    held, rest = np.split(experiment.shuffled, [len(experiment.shuffled) // 4])
    tuning = changed(experiment, rows=rest)
    data = replace(tuning.data, test_contents=[data.contents[row] for row in held], test_labels=data.labels[held])
    return replace(tuning, data=data, test_vectors=experiment.vectors[held])


def run_with_labels(project, item_ids):
    """A run in which these items have been asked about, in this order."""
    run = Run(project, STRATEGIES["random"], None)
    for item_id in item_ids.tolist():
        if item_id not in run.labels:
            run.ask(item_id)
    return run


def with_rare(experiment, name, share):
    """Rows of the pool, with that label cut to this share of them."""
    rows = experiment.shuffled
    own = experiment.data.labels[rows] == experiment.data.names.index(name)
    return np.sort(np.append(rows[~own], rows[own][: round(share / (1 - share) * (~own).sum())]))


def rows_of(experiment, run):
    position = {row: at for at, row in enumerate(experiment.data.rows)}
    return np.array([position[query["row"]] for query in run["seed"] + run["queries"]])


def calibration_error(confidence, right):
    """The expected one, over 10 bins of confidence."""
    return np.abs(np.bincount((confidence * 10).astype(int).clip(0, 9), confidence - right)).sum() / len(right)


def mean_and_spread(scores):
    return f"{np.mean(scores):.1f} ({np.std(scores):.1f})"


def print_table(header, rows):
    for cells in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    print()
