"""Where a project stands with its goal, from the worker's last review."""

import json
import math

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from askwell.goal_kinds import ClassifierGoal
from askwell.goals.sentences import budget_warning, classifier_sentence, sentence_of
from askwell.goals.tables import GoalStatus
from askwell.items.service import import_ids
from askwell.models.service import refitted_model
from askwell.progress.service import progress_of
from askwell.projects.tables import GoalState, Project
from askwell.text import digest_of


class GoalOut(BaseModel):
    """The goal's own fields are null where its kind does not have them."""

    kind: str
    confidence: float | None = None
    accuracy: float | None = None
    label: str | None = None
    recall: float | None = None
    margin: float | None = None
    reached: bool = False
    estimate: float | None = Field(
        default=None, description="The best guess of the accuracy, the recall or the margin."
    )
    bound: float | None = Field(default=None, description="What can be claimed so far, at the goal's confidence.")
    answers_needed: int | None = Field(default=None, description="A forecast of the answers that are still to come.")
    within_budget: bool | None = Field(default=None, description="Whether the rest of the budget covers that forecast.")
    sentence: str


def promise_of(project: Project) -> str:
    """Names the goal with all that its checks depend on. With other labels, people would answer differently."""
    searched = project.focus_label_id if project.goal.kind == "find_all" else None
    promised = [project.stored_goal, searched, project.multiple, sorted(label.id for label in project.labels)]
    return digest_of(json.dumps(promised, sort_keys=True).encode()).hex()


def is_current(db: Session, project: Project, status: GoalStatus) -> bool:
    items = (import_ids(db, project.id), project.item_count)
    return status.promise == promise_of(project) and (status.imports, status.item_count) == items


def current_status(db: Session, project: Project) -> GoalStatus | None:
    """None until the worker has reviewed this goal with these files."""
    status = db.get(GoalStatus, project.id)
    return status if status and is_current(db, project, status) else None


def _classifier_goal(db: Session, project: Project) -> GoalOut:
    progress = progress_of(db, project)
    accuracy = progress.curve[-1].accuracy if progress.curve else None
    sentence = classifier_sentence(progress, refitted_model(db, project))
    return GoalOut(kind=project.goal.kind, estimate=accuracy.value if accuracy else None, sentence=sentence)


def goal_of(db: Session, project: Project) -> GoalOut:
    goal = project.goal
    if project.needs_labels:
        return GoalOut(**goal.model_dump(), sentence="The project needs two labels first.")
    if isinstance(goal, ClassifierGoal):
        return _classifier_goal(db, project)
    if not project.item_count or (status := current_status(db, project)) is None:
        sentence = "The worker is looking at the items." if project.item_count else "The project has no items yet."
        return GoalOut(**goal.model_dump(), sentence=sentence)
    answers_an_item = 1 + (project.overlap - 1) * project.overlap_share
    needed = None if status.items_needed is None else math.ceil(status.items_needed * answers_an_item)
    reached = project.goal_state == GoalState.REACHED
    left = project.total - project.spent
    warning = "" if reached else budget_warning(needed, left)
    return GoalOut(
        **goal.model_dump(),
        reached=reached,
        estimate=status.estimate,
        bound=status.bound,
        answers_needed=needed,
        within_budget=None if needed is None else needed <= left,
        sentence=f"{sentence_of(goal, status, reached=reached, answers_needed=needed)} {warning}".strip(),
    )
