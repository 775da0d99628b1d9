"""How good a source of suggestions is, by people's labels."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from sqlalchemy.orm import Session

from askwell.db import count
from askwell.errors import NotFound
from askwell.items.tables import Decider, Item
from askwell.projects.tables import Project
from askwell.quality import reference
from askwell.quality.intervals import Interval, WeightedCount, share_of
from askwell.quality.reference import Judged, judged
from askwell.suggestions.store import sources_of
from askwell.suggestions.tables import SourceKind, Suggestion, SuggestionSource

MIN_ITEMS = 10  # below this, a share is given only as counts


@dataclass(frozen=True)
class Confusion:
    """People gave `label` where the source gave `suggested`. Null is a label that was only missed, or only added."""

    label: str | None
    suggested: str | None
    count: int


@dataclass(frozen=True)
class SourceLabelResult:
    label: str
    items: int  # to which people gave it
    suggested: int
    right: int
    precision: Interval | None
    recall: Interval | None


@dataclass(frozen=True)
class SourceReport:
    """The counts are of items. The shares are weighted by each item's chance of being drawn."""

    id: int
    name: str
    kind: SourceKind
    suggestions: int
    coverage: float  # the share of the project's items that have one
    measured_on: Literal["sample", "test"] | None
    items: int  # of those, that have a suggestion
    right: int  # with several labels an item, the whole set
    accuracy: Interval | None
    confusions: list[Confusion]  # the commonest first
    labels: list[SourceLabelResult]
    checked: int  # its items that annotators or reviewers have labelled, however they were chosen
    corrected: int  # those of them that they labelled differently


def get_source(db: Session, project: Project, source_id: int | None) -> SuggestionSource:
    """By default, the newest."""
    for source in reversed(sources_of(db, project.id)):
        if source_id in (None, source.id):
            return source
    raise NotFound("source")


def _share(part: WeightedCount, whole: WeightedCount) -> Interval | None:
    return share_of(part, whole) if whole.items >= MIN_ITEMS else None


def _confusions(project: Project, groups: Sequence[Judged]) -> list[Confusion]:
    counts = Counter[tuple[int, int]]()
    for truth, (suggested,), items, _ in groups:
        if truth != suggested:
            counts.update(dict.fromkeys(product(truth - suggested or [0], suggested - truth or [0]), items))
    names = project.label_names
    in_order = sorted(counts.items(), key=lambda cell: (-cell[1], cell[0]))
    return [Confusion(names.get(missed), names.get(added), items) for (missed, added), items in in_order]


def _by_label(project: Project, groups: Sequence[Judged]) -> list[SourceLabelResult]:
    given, suggested, right = (defaultdict[int, WeightedCount](WeightedCount) for _ in range(3))
    for truth, (label_ids,), items, weight in groups:
        for counts, members in ((given, truth), (suggested, label_ids), (right, truth & label_ids)):
            for label_id in members:
                counts[label_id].add(items, weight)
    return [
        SourceLabelResult(
            label=label.name,
            items=given[label.id].items,
            suggested=suggested[label.id].items,
            right=right[label.id].items,
            precision=_share(right[label.id], suggested[label.id]),
            recall=_share(right[label.id], given[label.id]),
        )
        for label in project.labels
    ]


def _right_and_all(groups: Sequence[Judged]) -> tuple[WeightedCount, WeightedCount]:
    right, whole = WeightedCount(), WeightedCount()
    for truth, (suggested,), items, weight in groups:
        whole.add(items, weight)
        if truth == suggested:
            right.add(items, weight)
    return right, whole


def _report(db: Session, project: Project, source: SuggestionSource) -> SourceReport:
    """It is measured on the test file or the random sample, whichever has more items with a suggestion."""
    tested = [*judged(db, project, reference.test_file(db, project), source)] if project.tested else []
    sampled = [*judged(db, project, reference.random_sample(project), source)]
    groups = max(tested, sampled, key=lambda groups: sum(group.items for group in groups))
    right, whole = _right_and_all(groups)
    by_people = reference.labelled(project, Item.decided_by != Decider.FILE)
    confirmed, checked = _right_and_all([*judged(db, project, by_people, source)])
    suggestions = count(db, Suggestion, Suggestion.source_id == source.id)
    return SourceReport(
        id=source.id,
        name=source.name,
        kind=source.kind,
        suggestions=suggestions,
        coverage=min(1, suggestions / max(1, project.item_count)),
        measured_on=None if not groups else "test" if groups is tested else "sample",
        items=whole.items,
        right=right.items,
        accuracy=_share(right, whole),
        confusions=_confusions(project, groups),
        labels=_by_label(project, groups),
        checked=checked.items,
        corrected=checked.items - confirmed.items,
    )


def source_reports(db: Session, project: Project) -> list[SourceReport]:
    """The newest source first."""
    return [_report(db, project, source) for source in reversed(sources_of(db, project.id))]
