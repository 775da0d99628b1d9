"""Finding answers."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from askwell.accounts.service import annotator_named
from askwell.items.tables import Item
from askwell.labelling.gold_scores import missed_gold
from askwell.labelling.tables import Answer, Task
from askwell.paging import Paging, rows_in
from askwell.projects.label_sets import has_label
from askwell.projects.labels import label_named
from askwell.projects.tables import Project
from askwell.review.filters import CommonFilter, words_rules
from askwell.text import Name, OrBlank, fold


class AnswerSearch(CommonFilter, Paging):
    show: Annotated[Literal["rejected", "proposed", "fast", "gold", "gold_missed"] | None, OrBlank] = None
    proposal: Annotated[Name | None, OrBlank, Field(description="The answers that propose this label.")] = None


def find_answers(db: Session, project: Project, search: AnswerSearch) -> tuple[Sequence[Task], str | None]:
    """A page of answered tasks, newest first, and the cursor of the next page."""
    tasks = select(Task).join(Answer).join(Item, Item.id == Task.item_id).where(Answer.project_id + 0 == project.id)
    tasks = tasks.where(*(rule.holds for rule in words_rules(project, search)))
    tasks = tasks.options(joinedload(Task.answer), joinedload(Task.item))
    if search.origin:
        tasks = tasks.where(Item.origin == search.origin)
    if search.label:
        tasks = tasks.where(has_label(Answer.label_ids, label_named(project, search.label).id))
    if search.annotator:
        tasks = tasks.where(Answer.user_id == annotator_named(db, search.annotator).id)
    if search.proposal:
        tasks = tasks.where(Answer.proposal == fold(search.proposal))
    if search.show == "gold_missed":
        tasks = tasks.where(missed_gold(db, project))
    elif search.show:
        shown: dict[str, Any] = {
            "rejected": Answer.label_ids.is_(None),
            "proposed": Answer.proposal.is_not(None),
            "fast": Answer.seconds < project.fast_seconds,
            "gold": Answer.gold,
        }
        tasks = tasks.where(shown[search.show])
    return rows_in(db, tasks, Answer.task_id, search, newest_first=True)
