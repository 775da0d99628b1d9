"""A classifier: the strategy chooses, until the budget ends."""

from askwell_worker.engine.goals.base import Goal


class Rule(Goal):
    pass
