"""Which queries are drawn at random, so that the model can be measured. The server and the simulator both ask here."""

from askwell.goal_kinds import GoalSpec
from askwell.strategies import Strategy

DEFAULT_SHARE = 0.2
ENOUGH_DRAWN = 50  # for a first estimate, and to compare two models on
LATER_EVERY = 20  # queries, so that the estimate still gets closer
SHUFFLES = 2**62  # the number of places in the shuffled order


def default_share(strategy: Strategy, generated_share: float, goal: GoalSpec) -> float:
    """The sample holds real items, so it is never a larger share of the queries than those are."""
    if goal.sample_share is not None:
        return goal.sample_share
    real_share = 0.0 if strategy.real is None else 1 - generated_share if strategy.generated else 1.0
    return min(DEFAULT_SHARE, real_share) if strategy.samples else 0.0


def is_due(share: float, *, started: int, drawn: int, shrinks: bool, goal: GoalSpec) -> bool:
    """Whether the next query is drawn, given how many were started and how many of those were drawn.

    The default share `shrinks` once the sample has done its work. One that a user has set does not.
    """
    if shrinks and share < 1 and drawn >= ENOUGH_DRAWN and ((started + 1) % LATER_EVERY or not goal.keeps_sampling):
        return False
    return drawn + 1 <= share * (started + 1) + 1e-9


def shuffle_key(digest: bytes, random_seed: int) -> int:
    """An item's place in a project's shuffled order: the digests' own order, from a start that the project draws."""
    return (int.from_bytes(digest[:8]) // 4 + (random_seed << 31)) % SHUFFLES
