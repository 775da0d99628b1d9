"""Made-up projects whose true shares are known, answered up to a margin. A benchmark uses them too."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from askwell.goal_kinds import SharesGoal
from askwell.parameters import Parameters
from askwell.random_sample import shuffle_key
from askwell.strategies import STRATEGIES
from askwell_worker.engine.classifiers.class_shares import AS_IN_POOL
from askwell_worker.engine.classifiers.sources import Source
from askwell_worker.engine.evaluation.share_report import share_estimator
from askwell_worker.engine.goals import goal_of
from askwell_worker.engine.pool import Embeddings, Examples, ItemIds, Pool
from askwell_worker.engine.state import LearningState, QueryRecord

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Case:
    shares: tuple = (0.5, 0.3, 0.2)
    separation: float = 2.0  # of the classes' vectors, in deviations of their noise
    several: bool = False
    sorted_by_label: bool = False
    wrong_suggestions: bool = False
    rejected: float = 0.0  # these three are shares of the first label's items
    skipped: float = 0.0
    slow: float = 0.0  # they are answered two batches late
    searched: float = 0.0  # the share of each batch that goes to the likeliest items of the last label
    new_file: int = 0  # items, with the shares reversed. It comes once the first file's shares are known


CASES = {
    "a good model": Case(),
    "two labels": Case(shares=(0.6, 0.4)),
    "a useless model": Case(separation=0),
    "confidently wrong suggestions": Case(wrong_suggestions=True),
    "a file sorted by label": Case(sorted_by_label=True),
    "rejections of one label": Case(rejected=0.3),
    "a rare class": Case(shares=(0.98, 0.02)),
    "a rare class, useless model": Case(shares=(0.93, 0.07), separation=0),
    "skips and slow answers of one label": Case(skipped=0.03, slow=0.5),
    "half of the questions are searches": Case(searched=0.5),
    "several labels an item": Case(shares=(0.4, 0.2, 0.02), several=True),
    "a second file": Case(new_file=300),
}


class Outcome(NamedTuple):
    answers: int
    error: float  # the largest of a share, at the end
    held: bool  # every interval that the goal showed, at every look
    held_anytime: bool  # likewise, for those that other goals show


class Trial:
    def __init__(self, case, number, size):
        self.case, self.rng = case, np.random.default_rng(number)
        self.marks = np.concatenate([self._marks(case.shares, size), self._marks(case.shares[::-1], case.new_file)])
        self.vectors = (case.separation * self.marks + self.rng.normal(size=self.marks.shape)).astype(np.float32)
        self.is_rejected, self.is_skipped, self.is_slow = (
            (self.marks[:, 0] == 1) & (self.rng.random(len(self.marks)) < share)
            for share in (case.rejected, case.skipped, case.slow)
        )
        self.first_size, self.random_seed = size, int(self.rng.integers(2**31))
        self.asked, self.sources = [], ()
        if case.wrong_suggestions:  # they never give the first label, and give the last one in its place
            labels, last = self.marks.argmax(axis=1), self.marks.shape[1] - 1
            suggested = [(item, {label or last}, 0.99) for item, label in enumerate(labels.tolist())]
            self.sources = (Source.of(1, np.arange(last + 1), suggested),)
        self.load(size)

    def _marks(self, shares, count):
        if self.case.several:
            return (self.rng.random((count, len(shares))) < shares).astype(int)
        labels = self.rng.choice(len(shares), count, p=shares)
        return np.eye(len(shares), dtype=int)[np.sort(labels) if self.case.sorted_by_label else labels]

    def load(self, size):
        digests = (hashlib.sha256(str(item).encode()).digest() for item in range(size))
        order = np.argsort([shuffle_key(digest, self.random_seed) for digest in digests])
        item_ids = ItemIds(order, *[order[:0]] * 3, files=(order >= self.first_size).astype(int))
        self.pool = Pool(item_ids, Embeddings(np.arange(size), self.vectors[:size]))
        self.stats = self.pool.stats({}, AS_IN_POOL)
        self.truth = (self.marks * ~self.is_rejected[:, None])[:size].mean(axis=0)

    def state(self, batch):
        asked = np.array(self.asked, int)
        pending = self.is_slow[asked] & (np.arange(len(asked)) >= len(asked) - 2 * batch)
        answered = asked[~pending & ~self.is_skipped[asked]]
        labelled = answered[~self.is_rejected[answered]]
        marks = self.marks[labelled]
        return LearningState(
            strategy=STRATEGIES["random"],
            parameters=Parameters(),
            generated_share=0,
            random_seed=self.random_seed,
            classes=np.arange(self.marks.shape[1]),
            focus=None,
            pool=self.pool,
            stats=self.stats,
            examples=Examples(labelled, marks if self.case.several else marks.argmax(axis=1)),
            queries=[QueryRecord(item, False, True, waits) for item, waits in zip(self.asked, pending, strict=True)],
            generator_exhausted=False,
            sources=self.sources,
            rejected=answered[self.is_rejected[answered]],
        )

    def ask(self, draws, batch):
        free = np.setdiff1d(self.pool.item_ids.pool, self.asked)
        searched = free[(-self.vectors[free, -1]).argsort()[: int(self.case.searched * batch)]].tolist()
        self.asked += [*dict.fromkeys([*searched, *draws])][:batch]

    def holds(self, low, high):
        return bool(((low - 1e-9 <= self.truth) & (self.truth <= high + 1e-9)).all())

    def play(self, margin, batch):
        """Looks before the first answer, and after every batch. People decide the items that the goal waits for."""
        goal = goal_of(SharesGoal(margin=margin, confidence=CONFIDENCE))
        held = held_anytime = True
        while True:
            progress = goal.review(state := self.state(batch), (), batch)
            shares, low, high = np.transpose([[*of.values()] for of in progress.details["labels"].values()])
            held &= self.holds(low, high)
            held_anytime &= self.holds(*share_estimator(state).estimate().intervals(CONFIDENCE))
            if progress.reached:
                return Outcome(len(self.asked), np.abs(shares - self.truth).max(), held, held_anytime)
            if progress.undecided:
                waiting = np.setdiff1d(self.asked, state.decided)
                assert len(waiting) == progress.undecided
                self.is_skipped[waiting] = self.is_slow[waiting] = False
            else:
                assert progress.checking
                self.ask(progress.checking, batch)


def play(case, number, *, size, margin, batch):
    """With a second file, the outcome is that of the promise that is made after it."""
    trial = Trial(case, number, size)
    outcome = trial.play(margin, batch)
    if case.new_file:
        trial.load(size + case.new_file)
        outcome = trial.play(margin, batch)
    return outcome
