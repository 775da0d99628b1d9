"""Why a person has no task. `finished` only if nothing more can come to them, otherwise `waiting`."""

from dataclasses import dataclass
from typing import Literal

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from askwell.db import exists
from askwell.items.service import has_corpus
from askwell.items.tables import Import, ImportState
from askwell.jobs import service as jobs
from askwell.labelling import queue, slots
from askwell.labelling.tables import OPEN, Query, QueryState, Task, TaskState
from askwell.models import trainings
from askwell.projects.tables import GoalState, Project, ProjectState


@dataclass(frozen=True)
class NoTask:
    state: Literal["waiting", "finished"]
    reason: str
    detail: str


GOAL_REACHED = NoTask("finished", "goal_reached", "The goal is reached, so the work is done.")
GOAL_UNDECIDED = NoTask(
    "waiting",
    "goal_undecided",
    "The goal waits for items that are skipped, disputed or being answered. Your own skips are in your history.",
)
BUDGET_SPENT = NoTask("finished", "budget_spent", "The budget is spent.")
BUDGET_HELD = NoTask(
    "finished", "budget_held", "What is left of the budget is held for others, or is too little for another item."
)
CAP_REACHED = NoTask("finished", "cap_reached", "You have given all the answers that were asked of you.")
POOL_USED_UP = NoTask("finished", "pool_used_up", "There are no more items for you to label.")
REST_SKIPPED = NoTask("finished", "rest_skipped", "Only items that you skipped are left. They are in your history.")
EXHAUSTED = NoTask("finished", "generator_exhausted", "The generator has no new sentences to offer.")
ARCHIVED = NoTask("finished", "archived", "This project is archived.")
SET_ASIDE = NoTask("finished", "set_aside", "An admin has stopped your labelling in this project.")
PAUSED = NoTask("waiting", "paused", "This project is paused.")
APPROVING = NoTask("waiting", "awaiting_approval", "New sentences are waiting for a researcher to approve them.")
BUDGET_RESERVED = NoTask(
    "waiting", "budget_reserved", "Others are working on the last of the budget. Some may come back."
)
AWAITING_OTHERS = NoTask(
    "waiting",
    "awaiting_others",
    "The rest of the budget waits until others have answered your items too. Tell an admin if nobody is going to.",
)
ITEMS_LEASED = NoTask("waiting", "items_leased", "Others are working on the last items. Some may come back.")
IMPORTING = NoTask("waiting", "importing", "A file is being imported.")
NO_ITEMS = NoTask("waiting", "no_items", "This project has no items yet. An admin needs to add a file.")
NEEDS_LABELS = NoTask("waiting", "needs_labels", "This project needs two labels before labelling can start.")
WORKER_DOWN = NoTask("waiting", "worker_down", "The worker that prepares items is not running. Please tell an admin.")
WORKER_FAILED = NoTask(
    "waiting", "worker_failed", "Preparing items has failed. The project's overview tells an admin why."
)
GENERATING = NoTask(
    "waiting",
    "generating",
    "New sentences are being written. That takes some seconds, or longer while the model is downloaded.",
)
TRAINING = NoTask("waiting", "training", "The generator is being trained. That can take from minutes to an hour.")
NO_GENERATOR = NoTask("waiting", "no_generator", "No generator has been trained. An admin needs to start that.")
SELECTING = NoTask("waiting", "selecting", "The next items are being chosen.")


def _leased(db: Session, project: Project, *conditions: ColumnElement[bool]) -> bool:
    return exists(db, Query.id.in_(select(Task.query_id).where(slots.live_in(project))), *conditions)


def _budget_may_come_back(db: Session, project: Project, user_id: int) -> bool:
    """A lapsed lease offers its slot, frees all the units of a query with no answer, or pays for another slot."""
    unanswered = ~select(Task.id).where(Task.query_id == Query.id, Task.state == TaskState.ANSWERED).exists()
    started = (Query.project_id == project.id, Query.state == QueryState.STARTED, queue.new_to(user_id))
    gold = exists(db, slots.live_in(project), Task.query_id.is_(None))
    return (
        gold
        or _leased(db, project, queue.new_to(user_id) | unanswered)
        or (project.reserved > 0 and exists(db, *started))
    )


def _why_no_room(db: Session, project: Project, user_id: int) -> NoTask:
    if _budget_may_come_back(db, project, user_id):
        return BUDGET_RESERVED
    room_if_all_agree = project.can_start_beside(unfinished=0)
    return AWAITING_OTHERS if room_if_all_agree else BUDGET_HELD


def more_to_prepare(db: Session, project: Project) -> bool:
    if project.real_pipeline and queue.next_unasked_item(db, project):
        return True
    if project.generated_pipeline is None:
        return False
    in_stock = Query.state.in_([QueryState.UNAPPROVED, QueryState.CANDIDATE])
    return not project.exhausted or exists(db, Query.project_id == project.id, in_stock)


def _preparing(db: Session, project: Project) -> NoTask:
    if exists(db, Query.project_id == project.id, Query.state == QueryState.UNAPPROVED):
        return APPROVING
    if not jobs.worker_alive(db):
        return WORKER_DOWN
    if jobs.failures(db, project):
        return WORKER_FAILED
    if trainings.is_waited_for(db, project):
        return (
            TRAINING if trainings.running(db, project) or project.revision > project.refilled_revision else NO_GENERATOR
        )
    return GENERATING if project.generated_pipeline else SELECTING


def _only_skipped_left(db: Session, project: Project, user_id: int) -> bool:
    skipped = (Task.project_id == project.id, Task.user_id == user_id, Task.state == TaskState.SKIPPED)
    return exists(db, *skipped, Task.query_id == Query.id, Query.state.in_(OPEN))


def why_barred(project: Project, user_id: int) -> NoTask | None:
    if project.state != ProjectState.ACTIVE:
        return PAUSED if project.state == ProjectState.PAUSED else ARCHIVED
    if project.needs_labels:
        return NEEDS_LABELS
    return SET_ASIDE if user_id in project.set_aside else None


def why_no_task(db: Session, project: Project, user_id: int, *, capped: bool) -> NoTask:
    if project.goal_state == GoalState.REACHED:
        return GOAL_REACHED
    if project.spent == project.total:
        return BUDGET_SPENT
    if capped:
        return CAP_REACHED
    if not project.can_start:
        return _why_no_room(db, project, user_id)
    if exists(db, Import.project_id == project.id, Import.state == ImportState.RUNNING):
        return IMPORTING if jobs.worker_alive(db) else WORKER_DOWN
    if not has_corpus(db, project.id):
        return NO_ITEMS
    if project.goal_state == GoalState.UNDECIDED:
        return GOAL_UNDECIDED
    if more_to_prepare(db, project):
        return _preparing(db, project)
    if _leased(db, project, queue.new_to(user_id)):
        return ITEMS_LEASED
    if _only_skipped_left(db, project, user_id):
        return REST_SKIPPED
    return EXHAUSTED if project.exhausted else POOL_USED_UP
