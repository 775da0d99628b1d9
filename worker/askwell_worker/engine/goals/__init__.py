"""A goal says what to ask, how to measure, and when to stop. Each kind is a module here with a class `Rule`."""

from importlib import import_module

from askwell.goal_kinds import GoalSpec
from askwell_worker.engine.goals.base import Goal, Progress

__all__ = ["Goal", "Progress", "goal_of"]


def goal_of(spec: GoalSpec) -> Goal:
    goal: Goal = import_module(f"{__name__}.{spec.kind}").Rule(spec)
    return goal
