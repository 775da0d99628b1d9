"""People's labels beside sources' suggestions, which is what a source is measured on.

Each statement starts from the labelled items and looks their suggestions up, so none grows with the suggestions.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, case, func, literal, select
from sqlalchemy.orm import Session

from askwell.items.service import import_ids
from askwell.items.tables import LABELLED, Item, Use, published
from askwell.labelling.resolving import rules_of
from askwell.labelling.suggesting import ANSWERED_WITH_SUGGESTION
from askwell.models.tables import Finding
from askwell.projects.label_sets import LabelSet
from askwell.projects.tables import Project
from askwell.random_sample import SHUFFLES
from askwell.suggestions.store import in_use
from askwell.suggestions.tables import Suggestion, SuggestionSource

Reference = Select[Any]  # items, as their `id`, `label_ids`, `newest_label_id` and `probability` of being drawn


class Judged(NamedTuple):
    """Items that are alike. A label that is unknown for them is left out of the suggestions."""

    truth: LabelSet
    suggested: Sequence[LabelSet]  # by each source
    items: int
    weight: float  # of each


def labelled(project: Project, *conditions: ColumnElement[bool]) -> Reference:
    columns = select(Item.id, Item.label_ids, Item.newest_label_id, literal(1.0).label("probability"))
    return columns.where(Item.project_id == project.id, LABELLED, published(), *conditions)


def test_file(db: Session, project: Project) -> Reference:
    return labelled(project, Item.import_id.in_(import_ids(db, project.id)), Item.use == Use.TEST)


def random_sample(project: Project) -> Reference:
    """The sample's labelled items, in each file up to the first that was answered with a suggestion in view.

    The draws get that far only if the budget was raised, or most of the pool is answered. Leaving out just those
    items would leave out hard ones, as a strategy chose them.
    """
    drawn = (Finding.project_id == project.id, Finding.sampling_probability.is_not(None))
    ends = (
        select(Item.import_id, func.min(Item.shuffle).label("shuffle"))
        .join_from(Finding, Item, Item.id == Finding.item_id)
        .where(*drawn, ANSWERED_WITH_SUGGESTION)
        .group_by(Item.import_id)
        .subquery()
    )
    before_end = ends.c.shuffle / float(SHUFFLES)
    probability = case((before_end < Finding.sampling_probability, before_end), else_=Finding.sampling_probability)
    return (
        select(Item.id, Item.label_ids, Item.newest_label_id, probability.label("probability"))
        .join_from(Finding, Item, Item.id == Finding.item_id)
        .outerjoin(ends, ends.c.import_id == Item.import_id)
        .where(*drawn, LABELLED, Item.use == Use.POOL, Item.shuffle < func.coalesce(ends.c.shuffle, SHUFFLES))
    )


def suggestion_of(source: SuggestionSource) -> ColumnElement[LabelSet]:
    """An item's, or null."""
    own = select(Suggestion.label_ids).where(Suggestion.source_id == source.id, Suggestion.item_id == Item.id)
    return own.correlate(Item).scalar_subquery()


def judged(db: Session, project: Project, reference: Reference, *sources: SuggestionSource) -> Iterator[Judged]:
    """The items of the reference for which all of these sources have a suggestion."""
    rules = rules_of(project)
    index = project.label_index
    rows = reference.add_columns(*(suggestion_of(source).label(None) for source in sources)).subquery()
    _, *alike = rows.c
    for items, truth, newest_id, probability, *stored in db.execute(select(func.count(), *alike).group_by(*alike)):
        suggested = [label_ids for each in stored if (label_ids := in_use(index, each)) is not None]
        if len(suggested) == len(sources):
            unknown = rules.unknown(truth, newest_id)
            yield Judged(truth, [label_ids - unknown for label_ids in suggested], items, 1 / probability)
