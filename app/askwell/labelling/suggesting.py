"""Which tasks show a machine's suggestion, and which stay blind.

People follow suggestions, so whatever measures a machine or a person must be answered without one.
"""

from typing import NamedTuple

from sqlalchemy import bindparam, exists, func, select, union_all
from sqlalchemy.orm import aliased

from askwell.items.tables import Import, ImportState, Item, Use
from askwell.labelling.tables import Query, QueryState, Task, TaskState
from askwell.labelling.unit_of_work import PROJECT_ID, UnitOfWork
from askwell.projects.label_sets import LabelSet
from askwell.projects.tables import Project
from askwell.random_sample import ENOUGH_DRAWN, LATER_EVERY, SHUFFLES
from askwell.strategies import CHECK
from askwell.suggestions.store import in_use
from askwell.suggestions.tables import Suggestion

MIN_WITHHELD, MAX_WITHHELD = 0.1, 0.5  # shares of the items that could show a suggestion
_SPARE_ITEMS = 5

# The condition on an item that someone has answered it with a suggestion in view.
ANSWERED_WITH_SUGGESTION = (
    exists()
    .where(Task.item_id == Item.id, Task.suggestion.is_not(None), Task.state == TaskState.ANSWERED)
    .correlate(Item)
)

_ITEM_ID = bindparam("item", type_=Item.id.type)
_own, _other = aliased(Item), aliased(Item)
_SAME_FILE = _other.import_id == select(_own.import_id).where(_own.id == _ITEM_ID).scalar_subquery()
_UNASKED = union_all(
    select(func.min(_other.shuffle).label("shuffle")).where(_SAME_FILE, _other.use == Use.POOL, ~_other.queued),
    select(select(_other.shuffle).where(_other.id == Query.item_id, _SAME_FILE).scalar_subquery()).where(
        Query.project_id == PROJECT_ID, Query.state == QueryState.READY
    ),
).subquery()
_LABELLED_BY_FILES = select(func.sum(func.coalesce(Import.labelled, Import.added))).where(
    Import.project_id == PROJECT_ID, Import.state == ImportState.DONE, Import.use != Use.POOL, ~Import.superseded
)
_SUGGESTIONS = (
    select(Suggestion.label_ids, Item.shuffle)
    .add_columns(select(func.min(_UNASKED.c.shuffle)).scalar_subquery().label("first_unasked"))
    .add_columns(_LABELLED_BY_FILES.scalar_subquery().label("labelled_by_files"))
    .join_from(Suggestion, Item)
    .where(Suggestion.item_id == _ITEM_ID)
    .order_by(Suggestion.source_id.desc())
)


class TaskSuggestion(NamedTuple):
    shown: LabelSet | None = None
    withheld: LabelSet | None = None


def shows_suggestions(project: Project) -> bool:
    """A generated sentence has no suggestion, so beside those a suggestion would mark an item as real."""
    return project.show_suggestions and project.generated_pipeline is None


def _draws_to_come(project: Project, pool: int) -> float:
    queries = min(pool, project.remaining / project.least_slots)
    draws = project.uniform_share * queries
    if project.evaluation_share is None:
        return min(draws, max(0, ENOUGH_DRAWN - project.drawn) + queries / LATER_EVERY)
    return draws


def _reach(project: Project, pool: int) -> float:
    """How much further the draws can go in the shuffled order. They pass over chosen items, so it is doubled."""
    return SHUFFLES * (2 * _draws_to_come(project, pool) + _SPARE_ITEMS) / pool


def withheld_share(project: Project) -> float:
    """Two items are withheld for each gold check, so that most tasks without a suggestion are no check."""
    twice_the_checks = 2 * project.gold_share / (1 - project.gold_share) if project.gold_share < 1 else MAX_WITHHELD
    return min(MAX_WITHHELD, max(MIN_WITHHELD, twice_the_checks))


def suggestion_for(work: UnitOfWork, query: Query) -> TaskSuggestion:
    """The newest source's suggestion for a new task. It takes one statement, and none unless the project shows them.

    The random sample is the answered front of the shuffled order, so an item that a strategy chose joins it once
    the draws get that far. Whatever they have passed or can still reach has no suggestion.
    """
    project = work.project
    if not shows_suggestions(project) or query.selector == CHECK:
        return TaskSuggestion()
    for stored, shuffle, first_unasked, labelled_by_files in work.rows(_SUGGESTIONS, item=query.item_id):
        pool = max(1, project.item_count - int(labelled_by_files or 0))
        if first_unasked is None or shuffle <= first_unasked + _reach(project, pool):
            break
        if (label_ids := in_use(project.label_index, stored)) is not None:
            # The last digits are random, and the same for everyone who answers the item.
            is_withheld = shuffle % 100 < 100 * withheld_share(project)
            return TaskSuggestion(withheld=label_ids) if is_withheld else TaskSuggestion(shown=label_ids)
    return TaskSuggestion()
