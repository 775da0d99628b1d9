"""Table 2, Figure 6 and the checks of section 6.1 of Piedboeuf and Langlais, on SST-2.

python -m benchmarks.first_paper --data FOLDER    # FOLDER holds train.csv and test.csv

All parts take some four hours of one core. Everything is cached as `askwell simulate` caches it, so the command can be
stopped and run again.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from statistics import fmean, pstdev

import numpy as np

from askwell.formats.records import Options
from askwell.settings import Settings
from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.generation.generator import CLASS_GUIDANCE
from askwell_worker.engine.generation.training_sets import training_set
from askwell_worker.simulation import report
from askwell_worker.simulation.command import labelled_set, open_experiment, play
from askwell_worker.simulation.data import load
from askwell_worker.simulation.labeller import Labeller
from askwell_worker.simulation.protocol import Protocol
from askwell_worker.simulation.training import train_generator
from benchmarks.labeller import SST2_LABELLER
from benchmarks.texts import mean_and_spread, run_with_labels

# Its Table 2, for a seed of 100.
PAPER = {
    "seed-only": "61.6 (2.6)",
    "random": "82.5 (2.6)",
    "least-confidence": "84.7 (1.4)",
    "vae-random": "84.7 (4.1)",
    "vae-boundary": "65.1 (5.4)",
    "cvae-random": "60.3 (2.6)",
    "ae-random": "73.5 (6.7)",
    "ssvae-random": "82.1 (1.0)",
    "ssvae-confidence": "82.1 (3.5)",
}
SMALL_BERT = "sentence-transformers/all-MiniLM-L6-v2"  # 23 million weights, where the paper's has 29
PAPER_PROTOCOL = ("evaluation_share=0", "filters=paper", "calibrate=false", "walks=1")
PARTS = ("linear", "figure", "checks", "finetuned", "paper-size")


def varied(experiment, **changes):
    return replace(experiment, protocol=replace(experiment.protocol, **changes))


def spread(accuracies):
    return mean_and_spread(100 * np.array(accuracies))


def linear_accuracy(project, run, spent=None):
    """Of the run's labelled set, or of its first answers, in this project's space."""
    texts, labels = labelled_set(project.data, {"seed": [], "queries": (run["seed"] + run["queries"])[:spent]})
    if len(set(labels)) < 2:
        return float((project.data.test_labels == labels[0]).mean())
    classifier = Linear.fit(project.encode(texts), labels, project.stats)
    return float((classifier.predict(project.test_vectors) == project.data.test_labels).mean())


def table(experiment, strategies, runs, classifier):
    tfidf = varied(experiment, encoder="tfidf").project(0)
    print("| strategy | paper | finetuned | linear, e5 | linear, tfidf | spent | rejected |")
    print("|---" * 7 + "|")
    for name in strategies:
        result = play(experiment, name, runs=runs, classifier=classifier)
        ends = [run["curve"][-1] for run in result["runs"]]
        cells = [
            spread([end["accuracy"] for end in ends]) if classifier == "finetuned" else "",
            spread([run.get("linear_curve", run["curve"])[-1]["accuracy"] for run in result["runs"]]),
            spread([linear_accuracy(tfidf, run) for run in result["runs"]]),
            f"{fmean(end['spent'] for end in ends):.0f}",
            f"{result['rejected']:.0%}",
        ]
        print(f"| `{name}` | {PAPER[name]} | {' | '.join(cells)} |", flush=True)


def figure(experiment, runs, path):
    tfidf, curves = varied(experiment, encoder="tfidf").project(0), {}
    for size in (10, 50, 100):
        result = play(varied(experiment, seed_size=size), "vae-random", runs=runs, classifier="linear")
        curves[f"seed {size}, e5"] = result["curve"]
        scores = {
            spent: [linear_accuracy(tfidf, run, spent) for run in result["runs"]]
            for spent in (size, *range(150, 501, 50))
        }
        curves[f"seed {size}, tfidf"] = [
            {"spent": spent, "accuracy": fmean(of), "std": pstdev(of)} for spent, of in scores.items()
        ]
    report.draw(curves, path)
    print(f"Figure 6 is in {path}")


def checks(experiment):
    """With all labels: do sentences follow their class? The labeller judges a CVAE, the classifier an SSVAE."""
    project = experiment.project(0)
    run = run_with_labels(project, project.item_ids.corpus)
    classifier = run.classifier()
    judge = Labeller(
        varied(experiment, parameters=experiment.protocol.parameters.model_copy(update={"reject_below": 0}))
    )

    def trained(kind, before=None):
        ids, conditions = training_set(run.state(), kind)
        return train_generator(experiment, kind, run.texts_of(ids), conditions, before)

    generators = {"cvae": trained("cvae").generator, "ssvae": trained("ssvae", trained("vae")).generator}
    classes = np.arange(len(experiment.data.names))
    wanted = np.repeat(classes, 500)
    for (kind, generator), paper in zip(generators.items(), ("83%", "76.2%"), strict=True):
        for guidance in (1, CLASS_GUIDANCE):
            conditions = np.eye(len(classes), dtype=np.float32)[wanted]
            points = generator.draw(len(wanted), np.random.default_rng(0), conditions, guidance)
            texts = [text or "" for text in generator.decode(points)]
            judged = judge.answer(texts) if kind == "cvae" else classifier.predict(project.encode(texts))
            right = np.mean(np.array(judged) == wanted)
            print(f"{kind}, guidance {guidance}: {right:.1%} of the class asked for (the paper: {paper})", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--part", choices=PARTS, action="append")
    parser.add_argument("--strategy", choices=PAPER, action="append")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--figure", type=Path, default=Path("docs/seed-and-budget.png"))
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    settings, parts = Settings(), given.part or PARTS[1:]
    protocol = Protocol.of(
        [*PAPER_PROTOCOL, "preset=quick", f"finetune_model={SMALL_BERT}", *given.set],
        generator=settings.generator,
        encoder="intfloat/e5-small-v2",
        labeller=SST2_LABELLER,
        budget=500,
        seed_size=100,
        batch_size=10,
        random_seed=0,
    )
    data = load(given.data / "train.csv", given.data / "test.csv", Options(), protocol.random_seed)
    with open_experiment(settings, data, protocol) as experiment:
        for classifier in ("linear", "finetuned"):
            if classifier in parts:
                table(experiment, given.strategy or PAPER, given.runs, classifier)
        if "figure" in parts:
            figure(experiment, given.runs, given.figure)
        if "checks" in parts:
            checks(experiment)
        if "paper-size" in parts:
            table(
                varied(experiment, parameters=protocol.parameters.model_copy(update={"preset": "paper"})),
                ["vae-random"],
                1,
                "finetuned",
            )


if __name__ == "__main__":
    main()
