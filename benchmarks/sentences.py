"""The sentences that `lm-boundary` shows, in order, to be read: with their near-repeats and the accuracy that they buy.

python -m benchmarks.sentences --data FOLDER --output sentences.json
"""

import json
from pathlib import Path

from askwell_worker.engine.ngrams import words
from askwell_worker.simulation.command import play
from benchmarks.labeller import labeller_for
from benchmarks.texts import changed, experiment_for, parser_of, print_table

NEAR_REPEAT = 0.6  # the Jaccard overlap of two texts' words. The filter has another rule, so this one can fail
WITH_DISTILBERT = ("sst2", "trec")  # any other set's labeller is `linear` on all of its labels


def near_repeats(texts):
    """The share of the texts that are much like an earlier one."""
    sets = [set(words(text)) for text in texts]
    alike = (
        any(len(own & other) >= NEAR_REPEAT * len(own | other) for other in sets[:at]) for at, own in enumerate(sets)
    )
    return sum(alike) / len(sets)


def main():
    parser = parser_of(__doc__, sets=["sst2", "trec", "banking77"], runs=1)
    parser.add_argument("--sentences", type=int, default=100)
    parser.add_argument("--output", type=Path, required=True)
    given, rows, shown = parser.parse_args(), [], {}
    for name in given.sets:
        experiment = experiment_for(given, name, budget=10 + given.sentences)
        if name in WITH_DISTILBERT:
            experiment = changed(experiment, labeller=labeller_for(experiment, name))
        for strategy in ("lm-boundary", "random"):
            run = play(experiment, strategy, runs=1, classifier="linear")["runs"][0]
            texts = shown[f"{name} {strategy}"] = [query["text"] for query in run["queries"]]
            accuracies = (f"{100 * run['curve'][at]['accuracy']:.1f}" for at in (0, -1))
            rows.append([name, strategy, f"{near_repeats(texts):.0%}", *accuracies])
        given.output.write_text(json.dumps(shown, indent=1), encoding="utf-8")
    print_table(["set", "strategy", "near-repeats", "accuracy with the seed", "at the end"], rows)


if __name__ == "__main__":
    main()
