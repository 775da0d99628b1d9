"""How far a project's annotators agree. A rejection counts as one more label, and what is set aside not at all."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from askwell.accounts.tables import User
from askwell.labelling.tables import Query
from askwell.projects.tables import Project
from askwell.quality.statistics import cohen_kappa, krippendorff_alpha


@dataclass(frozen=True)
class Pair:
    annotators: tuple[str, str]
    items: int
    agreed: int
    kappa: float | None


@dataclass(frozen=True)
class Cell:
    """How many pairs of answers to one item gave these two labels. Null is a rejection."""

    labels: tuple[str | None, str | None]
    count: int


@dataclass(frozen=True)
class Agreement:
    alpha: float | None
    items: int  # that have two answers or more
    pairs: list[Pair]
    confusion: list[Cell]  # the commonest first


def agreement(db: Session, project: Project) -> Agreement:
    patterns = select(Query.votes, func.count()).where(Query.project_id == project.id, Query.votes.is_not(None))
    units, confusion = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
    between = defaultdict[tuple[str, str], Counter[tuple[str, str]]](Counter)
    for written, items in db.execute(patterns.group_by(Query.votes)):
        votes = [vote.split(":") for vote in (written or "").split()]
        units[tuple(sorted(label for _, label in votes))] += items
        for (one, first), (other, second) in combinations(votes, 2):
            between[one, other][first, second] += items
    for unit, items in units.items():
        for pair in combinations(unit, 2):
            confusion[pair] += items
    people = {str(user_id): name for user_id, name in db.execute(select(User.id, User.username))}
    names = {str(label_id): name for label_id, name in project.label_names.items()}
    pairs = [
        Pair(
            (people[one], people[other]),
            given.total(),
            sum(n for (a, b), n in given.items() if a == b),
            cohen_kappa(given),
        )
        for (one, other), given in between.items()
    ]
    return Agreement(
        alpha=krippendorff_alpha((Counter(unit), items) for unit, items in units.items()),
        items=units.total(),
        pairs=sorted(pairs, key=lambda pair: pair.annotators),
        confusion=[Cell((names.get(first), names.get(second)), n) for (first, second), n in confusion.most_common()],
    )
