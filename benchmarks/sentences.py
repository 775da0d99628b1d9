"""A reader answers `lm-boundary`'s sentences, ten at a time: how many are rejected, and the accuracy that they buy.

python -m benchmarks.sentences --data FOLDER --sets sst2 --output sentences.json

Reply with a line of ten labels, and a dash for a sentence that is not fluent or has no clear label.
"""

import json
from pathlib import Path

from askwell.strategies import STRATEGIES
from askwell_worker.engine.ngrams import words
from askwell_worker.simulation.run import Run
from benchmarks.texts import experiment_for, parser_of, print_table

NEAR_REPEAT = 0.6  # the Jaccard overlap of two texts' words. The filter has another rule, so this one can fail


class Reader:
    def __init__(self, names):
        self.names = names
        self.answers = {}
        self.run = None

    def answer(self, texts):
        while texts[0] not in self.answers:
            batch = [*texts, *self.run.texts_of(self.run.ready[: self.run.protocol.batch_size - 1])]
            print(*(f"{number}. {text}" for number, text in enumerate(batch, 1)), sep="\n", flush=True)
            typed = input().split()
            if len(typed) == len(batch) and {*typed} <= {*self.names, "-"}:
                labels = (None if name == "-" else self.names.index(name) for name in typed)
                self.answers |= zip(batch, labels, strict=True)
        return [self.answers[texts[0]]]


def near_repeats(texts):
    """The share of the texts that are much like an earlier one."""
    sets = [set(words(text)) for text in texts]
    return sum(
        any(len(own & other) >= NEAR_REPEAT * len(own | other) for other in sets[:at]) for at, own in enumerate(sets)
    ) / len(sets)


def main():
    parser = parser_of(__doc__, sets=["sst2", "trec", "banking77"])
    parser.add_argument("--sentences", type=int, default=100)
    parser.add_argument("--output", type=Path, required=True)
    given, rows, shown = parser.parse_args(), [], {}
    for name in given.sets:
        experiment = experiment_for(given, name, budget=10 + given.sentences)
        for strategy in ("lm-boundary", "random"):
            reader = Reader(experiment.data.names)
            reader.run = Run(experiment.project(0), STRATEGIES[strategy], reader)
            run = reader.run.play(strategy)
            shown[f"{name} {strategy}"] = queries = run["queries"]
            rejected = sum(query["label"] is None for query in queries)
            accuracies = (f"{100 * run['curve'][at]['accuracy']:.1f}" for at in (0, -1))
            rows.append([name, strategy, rejected, f"{near_repeats([of['text'] for of in queries]):.0%}", *accuracies])
        given.output.write_text(json.dumps(shown, indent=1), encoding="utf-8")
    print_table(["set", "strategy", "rejected", "near-repeats", "accuracy with the seed", "at the end"], rows)


if __name__ == "__main__":
    main()
