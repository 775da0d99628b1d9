"""How many answers suggestions save, and what useless or misleading ones cost. A quarter of each file is held out."""

from dataclasses import replace

import numpy as np

from askwell.formats.records import Options
from askwell.strategies import STRATEGIES
from askwell_worker.simulation.data import load
from askwell_worker.simulation.run import Run
from benchmarks.texts import RANDOM_SEED, experiment_on, parser_of, print_table

COLUMNS = Options(("text",), label_column="label", suggestion_column="suggestion", confidence_column="confidence")
ANSWERS = (50, 100, 200)


def variants(data):
    """Each is the suggestions by item id."""
    rng = np.random.default_rng(RANDOM_SEED)
    last = len(data.names) - 1
    swap = {0: last, last: 0}

    def each(change):
        return {item: (frozenset([change(min(labels))]), sure) for item, (labels, sure) in data.suggestions.items()}

    return {
        "none": {},
        "as given": data.suggestions,
        "random": each(lambda _: int(rng.integers(last + 1))),
        "two classes swapped": each(lambda label: swap.get(label, label)),
    }


def scores(experiment, number):
    """The accuracy at each count of answers, and at the first with the held-out items' own suggestions hidden."""
    project = experiment.project(number)
    run = Run(project, STRATEGIES["auto"], None)
    truth, found, on_new_texts = experiment.data.test_labels, [], []
    while run.spent < ANSWERS[-1]:
        run.ask_batch()
        if run.spent in ANSWERS:
            found.append(np.mean(run.predict_test() == truth))
            on_new_texts.append(
                np.mean(Decision().labels(classifier.scores(project.test_vectors), classifier.classes) == truth)
            )
    return [*found, on_new_texts[0]]


def main():
    given = parser_of(__doc__, sets=("misinfo", "phrases"), runs=10).parse_args()
    rows = []
    for name in given.sets:
        data = load(given.data / "suggested" / f"{name}.csv", None, COLUMNS, RANDOM_SEED)
        experiment = experiment_on(given, data, budget=ANSWERS[-1])
        for title, suggestions in variants(data).items():
            variant = replace(experiment, data=replace(data, suggestions=suggestions))
            found = 100 * np.array([scores(variant, number) for number in range(given.runs)])
            rows.append([name, title, *(f"{column.mean():.1f} ± {column.std():.1f}" for column in found.T)])
    print_table(["set", "suggestions", *ANSWERS, f"{ANSWERS[0]}, on texts with no suggestion"], rows)


if __name__ == "__main__":
    main()
