"""Two sources of suggestions on the same items, which people labelled without seeing a suggestion."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy.orm import Session

from askwell.items.tables import Item
from askwell.labelling.resolving import rules_of
from askwell.labelling.suggesting import ANSWERED_WITH_SUGGESTION
from askwell.paging import Page, Paging
from askwell.projects.tables import Project
from askwell.quality import reference
from askwell.quality.intervals import Interval, WeightedCount, paired_difference
from askwell.quality.reference import Judged, Reference, judged, suggestion_of
from askwell.suggestions.store import in_use
from askwell.suggestions.tables import SuggestionSource


@dataclass(frozen=True)
class Paired:
    """`difference` is the second source's accuracy less the first's."""

    items: int
    differing: int
    only_first_right: int
    only_second_right: int
    first_accuracy: float
    second_accuracy: float
    difference: Interval


@dataclass(frozen=True)
class Comparison:
    """Each is null while it has no item with a suggestion from both. `sample` is weighted, and stands for the pool."""

    blind: Paired | None
    sample: Paired | None


@dataclass(frozen=True)
class Difference:
    item_id: int
    labels: list[str]  # people's
    first: list[str]
    second: list[str]
    first_right: bool
    second_right: bool


def _blind(project: Project) -> Reference:
    return reference.labelled(project, ~ANSWERED_WITH_SUGGESTION)


def _paired(groups: Iterable[Judged]) -> Paired | None:
    whole, both, only_first, only_second = (WeightedCount() for _ in range(4))
    differing = 0
    for truth, (first, second), items, weight in groups:
        whole.add(items, weight)
        if first != second:
            differing += items
        if truth in (first, second):
            (both if first == second else only_first if first == truth else only_second).add(items, weight)
    if not whole.items:
        return None
    gained, lost = only_second.weight / whole.weight, only_first.weight / whole.weight
    return Paired(
        items=whole.items,
        differing=differing,
        only_first_right=only_first.items,
        only_second_right=only_second.items,
        first_accuracy=(both.weight + only_first.weight) / whole.weight,
        second_accuracy=(both.weight + only_second.weight) / whole.weight,
        difference=paired_difference(gained, lost, whole.effective_size),
    )


def compare(db: Session, project: Project, first: SuggestionSource, second: SuggestionSource) -> Comparison:
    return Comparison(
        blind=_paired(judged(db, project, _blind(project), first, second)),
        sample=_paired(judged(db, project, reference.random_sample(project), first, second)),
    )


def differences(
    db: Session, project: Project, first: SuggestionSource, second: SuggestionSource, window: Paging
) -> Page[Difference]:
    """Merged and unknown labels can make two stored suggestions the same, so the page is cut here and not in SQL."""
    rules = rules_of(project)
    index = project.label_index
    both = (suggestion_of(first).label(None), suggestion_of(second).label(None))
    # With + 0, the database goes by the labelled items and not through all of them.
    rows = _blind(project).add_columns(*both).where(both[0] != both[1], Item.id + 0 > window.cursor)
    found = list[Difference]()
    for item_id, truth, newest_id, _, *stored in db.execute(rows.order_by(Item.id + 0)):
        one, other = (in_use(index, label_ids) for label_ids in stored)
        unknown = rules.unknown(truth, newest_id)
        if one is None or other is None or one - unknown == other - unknown:
            continue
        if len(found) == window.limit:
            return Page(results=found, next=str(found[-1].item_id))
        found.append(
            Difference(
                item_id=item_id,
                labels=index.names_of(truth),
                first=index.names_of(one),
                second=index.names_of(other),
                first_right=one - unknown == truth,
                second_right=other - unknown == truth,
            )
        )
    return Page(results=found, next=None)
