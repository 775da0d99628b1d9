"""How often `label_all` and `find_all` keep a promise of 95% made with 95% confidence, on made-up projects."""

import argparse

import numpy as np

from benchmarks.texts import print_table
from tests.goal_trials import CASES, GOALS, play

SIZE, BATCH = 600, 30


def row(goal, number, name, runs):
    outcomes = [play(goal, CASES[name], number * runs + run, size=SIZE, batch=BATCH) for run in range(runs)]
    return [goal, name, *(f"{mean:.1%}" for mean in np.mean(outcomes, axis=0))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--goals", nargs="+", choices=GOALS, default=GOALS)
    given = parser.parse_args()
    rows = (row(goal, number, name, given.runs) for goal in given.goals for number, name in enumerate(CASES))
    print_table(["goal", "case", "answered", "promise kept", "bound held at every look"], rows)


if __name__ == "__main__":
    main()
