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
FIRST_FILE, WEEKLY_FILE = 5000, 500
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


def weekly(given, experiment, name):
    """A first file of 5,000 items, and then files of 500, with the goal reached after each."""
    experiment = changed(experiment, goal=LabelAllGoal(), batch_size=25)
    ends = range(FIRST_FILE, len(experiment.vectors) + 1, WEEKLY_FILE)[:4]
    results = []
    for number in range(given.runs):
        project = experiment.project(number)
        project.seed = project.seed[:0]
        run, every = Run(project, STRATEGIES["auto"], None), project.item_ids
        arrival = np.random.default_rng(number).permutation(len(every.pool))
        files = np.searchsorted(ends, arrival, side="right")
        for file, end in enumerate(ends):
            here, before = arrival < end, run.spent
            run.pool = replace(project.pool, item_ids=replace(every, pool=every.pool[here], files=files[here]))
            while run.ask_batch():
                pass
            wrong = sum(
                np.count_nonzero(
                    (check.predicted != experiment.data.labels[check.ranked]) & ~np.isin(check.ranked, run.asked)
                )
                for check in run.progress.checks
            )
            results.append([file, run.spent - before, 1 - wrong / end])
    for file, end in enumerate(ends):
        _, answers, accuracy = np.array([result for result in results if result[0] == file]).T
        yield [name, end, f"{answers.mean():.0f}", f"{accuracy.min():.1%}"]


HEADERS = {
    label_all: ["set", "suggestions", "goal", "answered (%)", "true accuracy", "lowest"],
    find_all: ["review", "records", "relevant", "read at 95% recall", "read at the stop", "true recall", "lowest"],
    weekly: ["set", "items so far", "answers for the last file", "lowest true accuracy"],
}


def main():
    parser = parser_of(__doc__, sets=(*SUGGESTED, "sst2", "trec", "banking77", *REVIEWS), runs=4)
    parser.add_argument("--accuracies", type=float, nargs="+", default=(0.95, 0.9))
    parser.add_argument("--no-seed", action="store_true", help="start a review from its labels' names alone")
    parser.add_argument("--weekly", action="store_true", help="add files of 500 to a first one of 5,000")
    given = parser.parse_args()
    goals = {find_all: [name for name in given.sets if name in REVIEWS]}
    goals[weekly if given.weekly else label_all] = [name for name in given.sets if name not in REVIEWS]
    for goal, names in goals.items():
        if names:
            print_table(HEADERS[goal], (row for name in names for row in goal(given, whole_file(given, name), name)))


if __name__ == "__main__":
    main()
