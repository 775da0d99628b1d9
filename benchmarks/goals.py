"""The share of a file that people answer until `label_all` or `find_all` is reached, and what is then true."""

import math
from dataclasses import replace

import numpy as np

from askwell.formats.records import Options
from askwell.goal_kinds import FindAllGoal, LabelAllGoal
from askwell.strategies import STRATEGIES
from askwell_worker.simulation.data import load
from askwell_worker.simulation.run import Run
from benchmarks.suggestions import COLUMNS
from benchmarks.texts import RANDOM_SEED, changed, experiment_on, parser_of, print_table

SUGGESTED = ("misinfo", "phrases")
REVIEWS = ("adhd", "triptans", "kitchenham", "nsaids", "bannach-brown", "beta-blockers")
RECORDS = Options(("title", "abstract"), label_column="label")


def whole_file(given, name):
    if name in REVIEWS:
        path, options = given.data / "screening" / f"{name}.csv", RECORDS
    elif name in SUGGESTED:
        path, options = given.data / "suggested" / f"{name}.csv", COLUMNS
    else:
        path, options = given.data / name / "train.csv", Options()
    data = load(path, None, options, RANDOM_SEED, holds_out=False)
    return experiment_on(given, data, budget=len(data.labels))


def finished(project):
    run = Run(project, STRATEGIES["auto"], None)
    while run.ask_batch():
        pass
    return run


def label_all(given, experiment, name):
    size = len(experiment.vectors)
    for accuracy in given.accuracies:
        goal = changed(experiment, goal=LabelAllGoal(accuracy=accuracy), batch_size=max(10, size // 100))
        without = replace(goal, data=replace(goal.data, suggestions={}))
        for variant in (goal, without) if goal.data.suggestions else (goal,):
            results = [finished(variant.project(number)).goal_result() for number in range(given.runs)]
            spent, achieved = (np.array([result[key] for result in results]) for key in ("spent", "achieved"))
            shares = f"{100 * spent.mean() / size:.1f} ± {100 * spent.std() / size:.1f}"
            suggested = "yes" if variant.data.suggestions else "no"
            yield [name, suggested, f"{accuracy:.0%}", shares, f"{achieved.mean():.1%}", f"{achieved.min():.1%}"]


def find_all(given, experiment, name):
    """As for ASReview: one relevant and one irrelevant seed, and batches of 5."""
    goal = FindAllGoal(label="relevant")
    experiment = changed(experiment, goal=goal, batch_size=5, parameters={"focus_label": "relevant"})
    relevant = experiment.data.labels == experiment.focus
    results = []
    for number in range(given.runs):
        project = experiment.project(number)
        rng = np.random.default_rng(number)
        project.seed = np.array([rng.choice(np.flatnonzero(relevant == kind)) for kind in (True, False)])
        project.seed = project.seed[:0] if given.no_seed else project.seed
        run = finished(project)
        finds = relevant[[*project.seed, *run.asked]].cumsum()
        at_recall = finds.searchsorted(math.ceil(goal.recall * relevant.sum())) + 1
        results.append([at_recall / len(relevant), run.spent / len(relevant), run.goal_result()["achieved"]])
    read, stopped, recall = np.array(results).T
    figures = (read.mean(), stopped.mean(), recall.mean(), recall.min())
    yield [name, len(relevant), relevant.sum(), *(f"{figure:.1%}" for figure in figures)]


def main():
    parser = parser_of(__doc__, sets=(*SUGGESTED, "sst2", "trec", "banking77", *REVIEWS), runs=4)
    parser.add_argument("--accuracies", type=float, nargs="+", default=(0.95, 0.9))
    parser.add_argument("--no-seed", action="store_true", help="start a review from its labels' names alone")
    given = parser.parse_args()
    headers = {
        label_all: ["set", "suggestions", "goal", "answered (%)", "true accuracy", "lowest"],
        find_all: ["review", "records", "relevant", "read at 95% recall", "read at the stop", "true recall", "lowest"],
    }
    for goal, header in headers.items():
        names = [name for name in given.sets if (name in REVIEWS) == (goal is find_all)]
        rows = (row for name in names for row in goal(given, whole_file(given, name), name))
        print_table(header, rows)


if __name__ == "__main__":
    main()
