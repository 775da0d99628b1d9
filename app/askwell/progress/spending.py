"""What the budget went on."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import func, select, true
from sqlalchemy.orm import Session

from askwell.budget.tables import EntryKind, LedgerEntry
from askwell.db import count
from askwell.items.tables import Item, Origin, Use, labelled_in
from askwell.labelling.tables import Answer, EarlierAnswer
from askwell.projects.tables import Project, ProjectState

WARN_AT = 0.8
BURN_POINTS = 200


@dataclass(frozen=True)
class Yield:
    """What real items, or generated ones, have cost and given. Seed labels are left out."""

    origin: Origin
    answers: int  # by annotators, without gold checks
    charged: int  # those, and the gold checks and rulings that were paid for
    seconds_per_answer: float | None
    rejection_rate: float | None
    usable_labels: int
    answers_per_label: float | None
    cost_per_label: float | None


@dataclass(frozen=True)
class Balance:
    at: datetime
    left: int


@dataclass(frozen=True)
class Spending:
    cost: float | None  # at today's price
    warning: Literal["nearly_spent", "spent"] | None
    usable_labels: int  # with the seed labels that were paid for
    cost_per_label: float | None  # all that is spent, over the usable labels
    by_kind: dict[EntryKind, int]
    by_origin: list[Yield]
    burn_down: list[Balance]


def warning_of(project: Project) -> Literal["nearly_spent", "spent"] | None:
    if project.spent == project.total or (project.ended and not project.disputed):
        return "spent"
    return "nearly_spent" if project.spent >= WARN_AT * project.total else None


def _charged_for_generated(db: Session, project: Project) -> int:
    rulings = select(LedgerEntry.item_id).where(LedgerEntry.project_id == project.id, LedgerEntry.item_id.is_not(None))
    ruled = rulings.join(Item, Item.id == LedgerEntry.item_id).where(Item.origin == Origin.GENERATED)
    answers = count(db, Answer, Answer.project_id == project.id, Answer.generated == true())
    return answers + int(db.scalar(ruled.with_only_columns(func.sum(LedgerEntry.amount))) or 0)


def _usable_labels(db: Session, project: Project) -> Counter[Origin]:
    by_origin = select(Item.origin, func.count()).where(labelled_in(project.id), Item.use == Use.POOL)
    return Counter(dict(db.execute(by_origin.group_by(Item.origin)).all()))


def _cost_per_label(project: Project, charged: int, usable: int) -> float | None:
    return project.price * charged / usable if charged and usable and project.price is not None else None


def _yields(db: Session, project: Project, usable: Counter[Origin], charged_in_all: int) -> Iterator[Yield]:
    sums = select(Answer.generated, func.count(), func.count(Answer.label_ids), func.avg(Answer.seconds))
    asked = sums.where(Answer.project_id == project.id, ~Answer.gold).group_by(Answer.generated)
    given = {generated: rest for generated, *rest in db.execute(asked)}
    for_generated = _charged_for_generated(db, project)
    for origin, charged in ((Origin.IMPORTED, charged_in_all - for_generated), (Origin.GENERATED, for_generated)):
        answers, labels, seconds = given.get(origin == Origin.GENERATED, (0, 0, None))
        yield Yield(
            origin=origin,
            answers=answers,
            charged=charged,
            seconds_per_answer=seconds,
            rejection_rate=1 - labels / answers if answers else None,
            usable_labels=usable[origin],
            answers_per_label=charged / usable[origin] if charged and usable[origin] else None,
            cost_per_label=_cost_per_label(project, charged, usable[origin]),
        )


def _by_kind(db: Session, project: Project) -> dict[EntryKind, int]:
    """A first answer counts as what it is now: an accepted proposal is a label, whatever its entry says."""
    own = LedgerEntry.project_id == project.id
    kinds = [kind for kind in EntryKind if kind != EntryKind.BUDGET]
    sums = select(*(func.coalesce(func.sum(LedgerEntry.amount).filter(LedgerEntry.kind == kind), 0) for kind in kinds))
    amounts: dict[EntryKind, int] = dict(zip(kinds, map(int, db.execute(sums.where(own)).one()), strict=True))
    revised = select(LedgerEntry.kind, Answer.label_ids.is_(None), func.count()).join(
        Answer, Answer.task_id == LedgerEntry.task_id
    )
    first_answers = LedgerEntry.kind.in_([EntryKind.LABEL, EntryKind.REJECTION])
    revised = revised.where(own, first_answers, LedgerEntry.task_id.in_(select(EarlierAnswer.task_id)))
    for kind, rejects, answers in db.execute(revised.group_by(LedgerEntry.kind, Answer.label_ids.is_(None))):
        amounts[kind] -= answers
        amounts[EntryKind.REJECTION if rejects else EntryKind.LABEL] += answers
    return {kind: amount for kind, amount in amounts.items() if amount}


def _burn_down(db: Session, project: Project) -> list[Balance]:
    own = LedgerEntry.project_id == project.id
    last = select(func.max(LedgerEntry.id)).where(own).correlate(None).scalar_subquery()
    now_and_then = LedgerEntry.left % (1 + project.spent // BURN_POINTS) == 0
    kept = now_and_then | (LedgerEntry.amount != 1) | (LedgerEntry.id == last)
    entries = select(LedgerEntry.created_at, LedgerEntry.left).where(own, kept).order_by(LedgerEntry.id)
    return [Balance(*row) for row in db.execute(entries)]


def spending(db: Session, project: Project) -> Spending:
    by_kind = _by_kind(db, project)
    usable = _usable_labels(db, project)
    for_seeds = by_kind.get(EntryKind.SEED, 0) + by_kind.get(EntryKind.REFUND, 0)
    seeds = count(db, Item, labelled_in(project.id), Item.charged_as_seed == true()) if for_seeds else 0
    return Spending(
        cost=project.cost,
        warning=warning_of(project),
        usable_labels=usable.total() + seeds,
        cost_per_label=_cost_per_label(project, project.spent, usable.total() + seeds),
        by_kind=by_kind,
        by_origin=list(_yields(db, project, usable, project.spent - for_seeds)),
        burn_down=_burn_down(db, project),
    )


class ProjectBudget(BaseModel):
    project_id: int
    name: str
    state: ProjectState
    total: int
    spent: int
    cost: float | None
    currency: str
    warning: Literal["nearly_spent", "spent"] | None


def budget_of(project: Project) -> ProjectBudget:
    plain = {name: getattr(project, name) for name in ("name", "state", "total", "spent", "currency")}
    return ProjectBudget(project_id=project.id, cost=project.cost, warning=warning_of(project), **plain)
