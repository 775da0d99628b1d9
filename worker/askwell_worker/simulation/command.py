"""`askwell simulate`."""

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from askwell.errors import Invalid
from askwell.formats.records import Options
from askwell.kinds import require_fit
from askwell.settings import Settings
from askwell.strategies import ENDPOINT_GENERATOR, STRATEGIES, Strategy
from askwell_worker.engine.arrays import Labels
from askwell_worker.engine.label_sets import are_sets
from askwell_worker.engine.pretrained import Pretrained, model_stamp
from askwell_worker.engine.spaces.learnt import LEARNT
from askwell_worker.simulation import report
from askwell_worker.simulation.cache import Cache, code_hash, digest
from askwell_worker.simulation.data import Data, as_labels, load
from askwell_worker.simulation.experiment import Experiment, stamp_of
from askwell_worker.simulation.labeller import Labeller
from askwell_worker.simulation.protocol import Protocol
from askwell_worker.simulation.run import Run
from askwell_worker.simulation.training import finetuned_scores

_STRATEGIES = STRATEGIES | {"seed-only": Strategy("seed-only", "Only the seed")}


@contextmanager
def open_experiment(settings: Settings, data: Data, protocol: Protocol) -> Iterator[Experiment]:
    cache = Cache(settings.data_dir / "simulations")
    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal) as progress:
        yield Experiment(data, protocol, cache, Pretrained(settings.device), progress)


def labelled_set(data: Data, run: dict[str, Any]) -> tuple[list[str], Labels]:
    answered = [query for query in run["seed"] + run["queries"] if query["labels"] is not None]
    sets = [{*map(data.names.index, query["labels"])} for query in answered]
    return [query["text"] for query in answered], as_labels(sets, len(data.names), multiple=are_sets(data.labels))


def play(experiment: Experiment, name: str, *, runs: int, classifier: str) -> dict[str, Any]:
    data, protocol = experiment.data, experiment.protocol
    strategy = _STRATEGIES[name]
    labeller = Labeller(experiment)
    scored = "nearest" if classifier == "nearest" else "linear"
    share = protocol.evaluation_share(strategy)
    sample = (share, protocol.sets_evaluation_share)
    key = [data.hash, data.descriptions, protocol.to_json(), sample, experiment.encoder_stamp, name, scored]
    key += [[item_id, sorted(labels), confidence] for item_id, (labels, confidence) in data.suggestions.items()]
    if strategy.generated and protocol.labeller:
        key.append(stamp_of(protocol.labeller, lambda: labeller.model))
    if strategy.generated and not strategy.generated.trained:
        if (generator := protocol.parameters.generator) == ENDPOINT_GENERATOR:
            raise Invalid("invalid", "A simulation sends nothing to the endpoint. Name a model with --set generator=.")
        key.append(stamp_of(generator, lambda: experiment.pretrained.generator(generator)))

    def one(number: int) -> dict[str, Any]:
        project = experiment.project(number)

        def fresh() -> dict[str, Any]:
            if strategy.generated:
                assert labeller.model  # one that does not fit is refused before an hour of training, not after it
            return Run(project, strategy, labeller, scored).play(f"{name}, run {number + 1} of {runs}")

        run = experiment.cache.json(experiment.cache.path("run", *key, number), fresh)
        texts, labels = labelled_set(data, run)
        if classifier == "finetuned" and texts:
            end = run["curve"][-1] | finetuned_scores(project, texts, labels)
            return run | {"curve": [end], "linear_curve": run["curve"]}
        return run

    summary = report.summary(name, [one(number) for number in range(runs)], end_only=classifier == "finetuned")
    return summary | {"evaluation_share": share}


def simulate(
    settings: Settings,
    protocol: Protocol,
    *,
    file: Path,
    test: Path | None,
    labels: Path | None,
    options: Options,
    strategies: Sequence[str],
    runs: int,
    classifier: str,
    plot: Path | None,
    as_json: bool,
) -> None:
    names = [*dict.fromkeys(strategies)]
    for name in names:
        if name not in _STRATEGIES:
            raise Invalid("unknown_strategy", f"There is no strategy {name!r}. Choose among {', '.join(_STRATEGIES)}.")
        require_fit(
            options.kind, strategy=name, encoder=protocol.encoder, classifier=classifier, multiple=options.multiple
        )
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise Invalid("invalid", "--plot must end in .png, .svg or .pdf.")
    if protocol.has_goal and (test or classifier != "linear" or any(_STRATEGIES[name].generated for name in names)):
        raise Invalid(
            "invalid",
            "Under --goal the whole file is the pool: leave out --test, --classifier, and strategies that generate.",
        )
    data = load(file, test, options, protocol.random_seed, labels, holds_out=not protocol.has_goal)
    with open_experiment(settings, data, protocol) as experiment:
        results = [play(experiment, name, runs=runs, classifier=classifier) for name in names]
    for line in report.short_runs(results):
        print(line, file=sys.stderr)
    described = protocol.to_json() | {"classifier": classifier, "descriptions": data.descriptions}
    if as_json:
        parameters = protocol.parameters
        models = [protocol.encoder, protocol.labeller, parameters.generator, parameters.finetunes(protocol.encoder)]
        about = {
            "data_hash": data.hash,
            "protocol": described,
            "model_revisions": {name: model_stamp(name) for name in models if name and name not in LEARNT},
            "code_version": f"{version('askwell')}+{code_hash('run')}",
        }
        print(json.dumps({"results": results} | about))
    elif protocol.has_goal:
        report.print_goal_table(results, len(data.labels))
    else:
        report.print_table(results)
        plot = plot or experiment.cache.folder / f"curves-{digest(data.hash, described, names)}.png"
    if plot:
        report.draw({result["strategy"]: result["curve"] for result in results}, plot)
        print(f"The curves are in {plot}", file=sys.stderr)
