"""Whether the learning curve's interval holds, whether stop advice pays, and whether flipped labels are found.

python -m benchmarks.campaign --data FOLDER

Each run is an `auto` project with no test file and a budget of 1,000. The test file only gives the truth.
"""

from functools import cache

import numpy as np

from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.evaluation import estimates
from askwell_worker.engine.evaluation.assessment import Assessor, History
from askwell_worker.simulation.command import play
from benchmarks.texts import experiment_for, parser_of, print_table, rows_of

BUDGET = 1000
LOOKS = np.arange(100, BUDGET + 1, 50)
INTERVALS_AT = (200, 500, 1000)


def assessor_of(project, rows, labels):
    vectors = project.vectors[rows]
    in_sample = np.isin(rows, project.item_ids.random_sample(rows[10:]))
    classes = np.arange(len(project.data.names))
    reference = project.pool.embeddings.vectors[project.pool.reference]
    history = History(vectors, labels, np.arange(len(rows)) + 1, in_sample.astype(float), 10, classes, reference)
    fit = cache(lambda at: Linear.fit(vectors[[*at]], labels[[*at]], project.stats))
    return Assessor(history, lambda at: fit(tuple(at)))


def flips_found(project, rows, number):
    """The share of the flipped tenth that is in the first 15% of the list."""
    rng, labels, count = np.random.default_rng(number), project.data.labels[rows].copy(), len(project.data.names)
    flipped = rng.permutation(len(rows))[: len(rows) // 10]
    labels[flipped] = (labels[flipped] + rng.integers(1, count, len(flipped))) % count
    probabilities, _ = assessor_of(project, rows, labels).label_probabilities()
    return np.isin(flipped, probabilities.argsort()[: int(0.15 * len(rows))]).mean()


def trial(experiment, run, number):
    rows, curve = rows_of(experiment, run), {point["spent"]: point["accuracy"] for point in run["curve"]}
    project = experiment.project(number)
    found = {"curve": [*curve.values()], "stop": BUDGET, "covered": [], "errors": [], "wider": 0}
    for spent in LOOKS:
        assessor = assessor_of(project, rows[:spent], experiment.data.labels[rows[:spent]])
        if found["stop"] == BUDGET and assessor.advice()["state"] == "levelled_off":
            found["stop"] = spent
        if spent in INTERVALS_AT:
            truth, predicted = assessor.evaluate(spent)
            accuracy = estimates.estimate(truth, predicted, wanted=truth)["accuracy"]
            low, high = estimates.wilson_ends(np.mean(truth == predicted), len(truth))
            found["covered"].append(accuracy["low"] <= curve[spent] <= accuracy["high"])
            found["errors"].append(accuracy["value"] - curve[spent])
            found["wider"] += accuracy["high"] - accuracy["low"] > high - low + 1e-6
    at_random = np.random.default_rng(number).permutation(len(experiment.vectors))[:BUDGET]
    return found | {"flips": [flips_found(project, of, number) for of in (at_random, rows)]}


def main():
    given, trials = parser_of(__doc__, runs=5).parse_args(), {}
    for name in given.sets:
        experiment = experiment_for(given, name, budget=BUDGET)
        runs = play(experiment, "auto", runs=given.runs, classifier="linear")["runs"]
        trials[name] = [trial(experiment, run, number) for number, run in enumerate(runs)]
    trials["all"] = [found for of in trials.values() for found in of]
    fixed = np.mean([found["stop"] for found in trials["all"]])

    def lost(found, spent):
        return 100 * (found["curve"][-1] - np.interp(spent, np.arange(10, BUDGET + 1, 10), found["curve"]))

    columns = {
        "the interval holds": lambda found: 100 * np.mean(found["covered"]),
        "estimate less truth": lambda found: 100 * np.mean(found["errors"]),
        "wider than Wilson's": lambda found: found["wider"],
        "advised stop": lambda found: found["stop"],
        "points lost": lambda found: lost(found, found["stop"]),
        f"lost at a fixed {fixed:.0f}": lambda found: lost(found, fixed),
        "flips found, random items": lambda found: 100 * found["flips"][0],
        "flips found, `auto`'s": lambda found: 100 * found["flips"][1],
    }
    rows = [[name, *(f"{np.mean([*map(cell, of)]):.2f}" for cell in columns.values())] for name, of in trials.items()]
    print_table(["set", *columns], rows)


if __name__ == "__main__":
    main()
