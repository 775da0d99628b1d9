"""Checking a file's labels, a tenth of them flipped: the errors among the first 100 items, beside cleanlab.

cleanlab gets the held-out probabilities that Askwell has before any answer. Needs cleanlab.
"""

from dataclasses import replace

import numpy as np
from cleanlab.rank import get_label_quality_scores
from scipy.special import softmax

from askwell.strategies import STRATEGIES
from askwell_worker.engine.classifiers.calibration import fit_inverse_temperature
from askwell_worker.engine.classifiers.sources import EXPECTED
from askwell_worker.simulation.run import Run
from benchmarks.goals import whole_file
from benchmarks.texts import changed, parser_of, print_table

FLIPPED, LOOKED_AT = 0.1, 100
METHODS = ("self_confidence", "normalized_margin")


def flipped(experiment, rng, *, similar):
    """A similar class is the one whose mean vector is nearest."""
    labels, count = experiment.data.labels, len(experiment.data.names)
    means = np.stack([experiment.vectors[labels == label].mean(axis=0) for label in range(count)])
    nearest = np.square(means[:, None] - means).sum(axis=2).argsort(axis=1)[:, 1]
    other = nearest[labels] if similar else (labels + rng.integers(1, count, len(labels))) % count
    return np.where(rng.random(len(labels)) < FLIPPED, other, labels)


def errors_found(experiment, number, *, similar):
    given = flipped(experiment, np.random.default_rng(number), similar=similar)
    suggestions = {item: (frozenset([label]), None) for item, label in enumerate(given.tolist())}
    noisy = replace(experiment, data=replace(experiment.data, suggestions=suggestions))
    run = Run(noisy.project(number), STRATEGIES["check-suggestions"], None)
    scores = run.state().suggestions.features(np.arange(len(given)), experiment.vectors)[:, 0, EXPECTED]
    scores += run.state().suggestions.imitations[0].shares
    probabilities = softmax(10 * scores * fit_inverse_temperature(10 * scores, given), axis=1)
    while run.ask_batch():
        pass
    theirs = [get_label_quality_scores(given, probabilities, method=name).argsort()[:LOOKED_AT] for name in METHODS]
    return [np.count_nonzero((given != experiment.data.labels)[items]) for items in (run.asked, *theirs)]


def rows(given):
    for name in given.sets:
        experiment = changed(whole_file(given, name), seed_size=0, budget=LOOKED_AT)
        for similar in (False, True) if len(experiment.data.names) > 2 else (False,):
            found = [errors_found(experiment, number, similar=similar) for number in range(given.runs)]
            yield [name, "to a similar class" if similar else "at random", *np.mean(found, axis=0).round(1)]


def main():
    given = parser_of(__doc__, sets=("sst2", "trec", "agnews", "banking77"), runs=3).parse_args()
    print_table(["set", "flipped", "Askwell", *(f"cleanlab, {name}" for name in METHODS)], rows(given))


if __name__ == "__main__":
    main()
