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
from askwell_worker.engine.generators import lessons
from askwell_worker.simulation import report
from askwell_worker.simulation.bench import Bench
from askwell_worker.simulation.command import labelled_set, open_bench, play
from askwell_worker.simulation.labeller import Labeller
from askwell_worker.simulation.protocol import Protocol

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
DISTILBERT = "distilbert/distilbert-base-uncased"
PARTS = ("linear", "figure", "checks", "finetuned", "paper-size")


def varied(bench, **changes):
    return Bench(bench.data, replace(bench.protocol, **changes), bench.cache, bench.pretrained, bench.progress)


def spread(accuracies):
    return f"{100 * fmean(accuracies):.1f} ({100 * pstdev(accuracies):.1f})"


def linear_accuracy(bench, run, spent=None):
    """Of the run's labelled set, or of its first answers, in this bench's space."""
    texts, labels = labelled_set(bench, {"seed": [], "queries": (run["seed"] + run["queries"])[:spent]})
    if len(set(labels)) < 2:
        return float((bench.data.test_labels == labels[0]).mean())
    classifier = Linear.fit(bench.encoder.encode(texts), labels, bench.prior)
    return float((classifier.predict(bench.test_vectors) == bench.data.test_labels).mean())


def table(bench, strategies, runs, classifier):
    tfidf = varied(bench, encoder="tfidf")
    print("| strategy | paper | finetuned | linear, e5 | linear, tfidf | spent | rejected |")
    print("|---" * 7 + "|")
    for name in strategies:
        result = play(bench, name, runs=runs, classifier=classifier)
        ends = [run["curve"][-1] for run in result["runs"]]
        cells = [
            spread([end["accuracy"] for end in ends]) if classifier == "finetuned" else "",
            spread([run.get("linear_curve", run["curve"])[-1]["accuracy"] for run in result["runs"]]),
            spread([linear_accuracy(tfidf, run) for run in result["runs"]]),
            f"{fmean(end['spent'] for end in ends):.0f}",
            f"{result['rejected']:.0%}",
        ]
        print(f"| `{name}` | {PAPER[name]} | {' | '.join(cells)} |", flush=True)


def figure(bench, runs, path):
    tfidf, curves = varied(bench, encoder="tfidf"), {}
    for size in (10, 50, 100):
        result = play(varied(bench, seed_size=size), "vae-random", runs=runs, classifier="linear")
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


def checks(bench):
    """With all labels: do sentences follow their class? The labeller judges a CVAE, the classifier an SSVAE."""
    corpus, labels, classes = bench.corpus, bench.data.labels[bench.corpus], np.arange(len(bench.data.names))
    judge = Labeller(varied(bench, parameters=bench.protocol.parameters.model_copy(update={"reject_below": 0})))
    classifier = Linear.fit(bench.vectors[corpus], labels, bench.prior)
    beliefs = lessons.by_belief(
        bench.vectors, corpus, corpus, labels, classes=classes, calibrate=False, prior=bench.prior
    )
    generators = {
        "cvae": bench.generator("cvae", *lessons.by_label(corpus, corpus, labels, classes=classes), None)[0],
        "ssvae": bench.generator("ssvae", *beliefs, bench.generator("vae", *lessons.unconditioned(corpus), None))[0],
    }
    wanted = np.repeat(classes, 500)
    for (kind, generator), paper in zip(generators.items(), ("83%", "76.2%"), strict=True):
        points = generator.sample(len(wanted), np.random.default_rng(0), np.eye(len(classes), dtype=np.float32)[wanted])
        texts = [text or "" for text in generator.decode(points)]
        vectors = bench.encoder.encode(texts)
        judged = judge.answer(texts, vectors) if kind == "cvae" else classifier.predict(vectors)
        print(
            f"{kind}: {np.mean(np.array(judged) == wanted):.1%} of the class asked for (the paper: {paper})", flush=True
        )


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
        ["preset=quick", "filters=paper", "calibrate=false", "walks=1", f"finetune_model={DISTILBERT}", *given.set],
        generator=settings.generator,
        encoder="intfloat/e5-small-v2",
        labeller="distilbert/distilbert-base-uncased-finetuned-sst-2-english",
        budget=500,
        seed_size=100,
        batch_size=10,
        random_seed=0,
    )
    with open_bench(settings, given.data / "train.csv", given.data / "test.csv", protocol, Options()) as bench:
        for classifier in ("linear", "finetuned"):
            if classifier in parts:
                table(bench, given.strategy or PAPER, given.runs, classifier)
        if "figure" in parts:
            figure(bench, given.runs, given.figure)
        if "checks" in parts:
            checks(bench)
        if "paper-size" in parts:
            table(
                varied(bench, parameters=protocol.parameters.model_copy(update={"preset": "paper"})),
                ["vae-random"],
                1,
                "finetuned",
            )


if __name__ == "__main__":
    main()
