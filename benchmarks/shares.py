"""The answers that the goal `shares` needs, whether its guarantee holds, and its estimator beside ppi-python's."""

from dataclasses import replace

import numpy as np
from scipy.stats import norm

from askwell.goal_kinds import SharesGoal
from askwell.strategies import STRATEGIES
from askwell_worker.engine.evaluation.cross_fitting import cross_fitted_probabilities
from askwell_worker.engine.evaluation.share_report import share_estimator
from askwell_worker.simulation.run import Run
from benchmarks.goals import finished, whole_file
from benchmarks.texts import changed, parser_of, print_table
from tests.share_trials import CASES, Case, Trial, play

GOAL = SharesGoal(margin=0.03)
PEER_DRAWS = 300
PEER_COPIES = 100  # of the pool's predictions, since ppi-python takes them for a sample of an endless population


def textbook_size(shares, size):
    """The plain random sample that is enough for all these shares at once, if they were known beforehand."""
    answers = np.arange(1, size)[:, None]
    deviations = np.sqrt(shares * (1 - shares) / answers * (size - answers) / (size - 1))
    return 1 + int(((2 * norm.sf(GOAL.margin / deviations)).sum(axis=1) <= 1 - GOAL.confidence).argmax())


def without_model(project):
    project.stats = None
    return project


def savings(given):
    rows, ratios = [], []
    for name in given.sets:
        experiment = changed(whole_file(given, name), goal=GOAL)
        size, shares = len(experiment.vectors), np.bincount(experiment.data.labels) / len(experiment.vectors)
        hardest = shares[[np.abs(shares - 0.5).argmin()]]
        plain = [finished(without_model(experiment.project(number))).spent for number in range(given.runs)]
        baselines = [np.mean(plain), textbook_size(shares if len(shares) > 2 else hardest, size)]
        baselines.append(textbook_size(hardest, size))
        bare = replace(experiment, data=replace(experiment.data, suggestions={}))
        for variant in (experiment, bare) if experiment.data.suggestions else (experiment,):
            results = [finished(variant.project(number)).goal_result() for number in range(given.runs)]
            spent, errors = (np.array([result[key] for result in results]) for key in ("spent", "achieved"))
            ratios.append((variant is experiment, not variant.data.suggestions, spent.mean() / np.array(baselines)))
            title = name + ", with suggestions" * bool(variant.data.suggestions)
            against = (f"{baseline:.0f} ({spent.mean() / baseline:.0%})" for baseline in baselines)
            kept = f"{(errors <= GOAL.margin).sum()} of {given.runs}"
            rows.append([title, size, f"{spent.mean():.0f} ± {spent.std():.0f}", *against, kept])
    for at, title in enumerate(("mean, with suggestions where there are any", "mean, with none")):
        means = np.mean([of[2] for of in ratios if of[at]], axis=0)
        rows.append([title, "", "", *(f"{mean:.0%}" for mean in means), ""])
    header = ["set", "items", "answers", "same rule, no model", "textbook, all labels", "textbook, one label"]
    print_table([*header, "within the margin"], rows)


def guarantee(given):
    def row(number, name, margin=0.05):
        first = number * given.trials
        outcomes = [play(CASES[name], first + run, size=1000, margin=margin, batch=20) for run in range(given.trials)]
        answers, errors, held, held_anytime = np.transpose(outcomes)
        return [name, f"{answers.mean():.0f}", *(f"{of.mean():.1%}" for of in (errors <= margin, held, held_anytime))]

    header = ["case", "answers", "within the margin", "the goal's intervals always held", "other goals' always held"]
    print_table(header, (row(number, [*CASES][number]) for number in given.cases))


def weekly(given):
    rows = []
    for number in range(given.runs):
        trial = Trial(Case(new_file=500), number, 5000)
        first = trial.play(GOAL.margin, 10).answers
        trial.load(5500)
        rows.append([first, trial.play(GOAL.margin, 10).answers - first])
    print_table(["answers for 5,000 items", "for 500 more"], [np.mean(rows, axis=0).round().astype(int)])


def peer(given):
    from ppi_py import ppi_mean_ci

    rows = []
    for name in given.sets:
        experiment = changed(whole_file(given, name), goal=GOAL, seed_size=0, budget=PEER_DRAWS)
        run = Run(experiment.project(0), STRATEGIES["auto"], None)
        while run.spent < PEER_DRAWS:
            run.ask_batch()
        state = run.state()
        ours, predicted = share_estimator(state).estimate(), cross_fitted_probabilities(state).astype(float)
        truth = np.eye(predicted.shape[1])[experiment.data.labels[run.asked]]
        low, high = ppi_mean_ci(truth, predicted[:PEER_DRAWS], np.tile(predicted, (PEER_COPIES, 1)), alpha=0.05)
        theirs = (high - low) / 2 / norm.ppf(0.975) * (1 - PEER_DRAWS / len(predicted)) ** 0.5
        ratios = np.sqrt(ours.above.variance) / theirs
        gap = np.abs(ours.shares - (low + high) / 2).max()
        rows.append([name, f"{100 * gap:.3f}", f"{ratios.min():.2f} to {ratios.max():.2f}"])
    print_table(["set", "largest difference of a share (points)", "our standard errors over theirs"], rows)


def main():
    parts = {part.__name__: part for part in (savings, guarantee, weekly, peer)}
    parser = parser_of(__doc__, sets=("misinfo", "phrases", "trec", "agnews"), runs=10)
    parser.add_argument("--parts", nargs="+", choices=parts, default=["savings", "guarantee", "weekly"])
    parser.add_argument("--trials", type=int, default=200, help="runs of each case of the guarantee")
    parser.add_argument("--cases", type=int, nargs="+", default=range(len(CASES)), help="those cases' numbers, from 0")
    given = parser.parse_args()
    for name in given.parts:
        parts[name](given)


if __name__ == "__main__":
    main()
