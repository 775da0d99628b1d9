"""Made-up projects whose true labels are known, worked until `label_all` or `find_all` says that it is reached."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from askwell.goal_kinds import FindAllGoal, LabelAllGoal
from askwell.strategies import STRATEGIES
from askwell_worker.engine.classifiers.sources import Source
from askwell_worker.engine.clusters import assign
from askwell_worker.engine.evaluation.estimates import are_right
from askwell_worker.engine.goals import Progress, goal_of
from tests.share_trials import Case, Trial

# The first label is the one that is searched for, and that the wrong suggestions never give.
SHARES = (0.2, 0.5, 0.3)
CASES = {
    "a good model": Case(SHARES, separation=3),
    "a useless model": Case(SHARES, separation=0),
    "confidently wrong suggestions": Case(SHARES, wrong_suggestions=True),
    "a file sorted by label": Case(SHARES, sorted_by_label=True),
    "rejections": Case(SHARES, separation=3, rejected=0.2),
    "a rare class": Case((0.06, 0.94), separation=1.5),
    "hits that the model is sure are none": Case(SHARES, separation=8),
    "skips, slow answers and searches": Case(SHARES, separation=3, skipped=0.05, slow=0.5, searched=0.2),
    "a second file": Case(SHARES, separation=3, new_file=200),
}
GOALS = {"label_all": LabelAllGoal(), "find_all": FindAllGoal(label="first")}


class Outcome(NamedTuple):
    answered: float  # a share of the items
    kept: bool
    bound_held: bool  # at every look


class GoalTrial(Trial):
    def __init__(self, case, number, size, spec):
        super().__init__(case, number, size)
        self.spec, self.goal, self.progress = spec, goal_of(spec), Progress()
        if case.separation == 8:
            self._hide_hits(size)
        if self.sources:  # one in ten of them is wrong, and the machine is surest of those
            labels = self.marks.argmax(axis=1)
            wrong = (labels == 0) & (self.rng.random(size) < 0.5)
            suggested = [
                (item, {1 if wrong[item] else label}, 0.7 + 0.29 * wrong[item]) for item, label in enumerate(labels)
            ]
            self.sources = (Source.of(1, np.arange(len(case.shares)), suggested),)

    def _hide_hits(self, size):
        """The hardest case: one hit too many looks like the second label at its most typical."""
        first = np.flatnonzero(self.marks[:, 0])
        hidden = first[: 1 + int(0.05 * (size if self.spec.kind == "label_all" else len(first)))]
        self.vectors[hidden] = self.vectors[self.rng.choice(np.flatnonzero(self.marks[:, 1]), len(hidden))]
        self.load(size)

    def load(self, size):
        super().load(size)
        embeddings, centres = self.pool.embeddings, self.vectors[:10]
        cluster, distance = assign(embeddings.vectors, centres)
        self.pool = replace(
            self.pool, embeddings=replace(embeddings, centres=centres, cluster=cluster, distance=distance)
        )

    def achieved(self, state):
        """Of the labels that an export would give, or of the finds. A rejected item is not one to find."""
        size = len(self.pool.item_ids.pool)
        labels, rejected = self.marks[:size].argmax(axis=1), self.is_rejected[:size]
        if self.spec.kind == "find_all":
            return len(state.with_focus) / np.count_nonzero((labels == 0) & ~rejected)
        right = np.zeros(size, bool)
        for check in self.progress.checks:
            right[check.ranked] = are_right(labels[check.ranked], check.predicted) & ~rejected[check.ranked]
        right[state.decided] = True
        return right.mean()

    def play(self, batch):
        """Looks after every batch. People decide the items that the goal waits for."""
        bound_held = True
        while True:
            state = replace(
                self.state(batch), strategy=STRATEGIES["margin"], focus=0 if self.spec.kind == "find_all" else None
            )
            self.progress = progress = self.goal.review(state, self.progress.checks, batch)
            achieved = self.achieved(state)
            bound_held &= progress.bound <= achieved + 1e-9
            if progress.reached:
                return Outcome(len(self.asked) / len(self.pool.item_ids.pool), achieved >= 0.95 - 1e-9, bound_held)
            if progress.undecided:
                waiting = np.setdiff1d(self.asked, state.decided)
                self.is_skipped[waiting] = self.is_slow[waiting] = False
                continue
            classifier = (
                state.fit("linear") if state.can_fit and self.goal.uses_classifier and not progress.checking else None
            )
            chosen = progress.checking or [
                pick.row for pick in self.goal.choose(state, classifier, progress.checks, batch)
            ]
            assert chosen, "the goal neither asks nor waits"
            self.ask(chosen, batch)


def play(goal, case, number, *, size, batch):
    """With a second file, the outcome is that of the promise that is made after it."""
    trial = GoalTrial(case, number, size, GOALS[goal])
    outcome = trial.play(batch)
    if case.new_file:
        trial.load(size + case.new_file)
        outcome = trial.play(batch)
    return outcome
