"""Reading a project into the facts that its next step depends on."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.budget.tables import LedgerEntry
from askwell.db import count, exists
from askwell.goals.next_step import Situation
from askwell.goals.service import GoalOut, current_status
from askwell.items.service import has_corpus, imports_in
from askwell.items.tables import Import, ImportState, Use, labelled_in
from askwell.labelling.queue import new_to
from askwell.labelling.reasons import more_to_prepare
from askwell.labelling.tables import FIRST, OPEN, Query, QueryState, Task
from askwell.labelling.team import new_to_someone, team_of
from askwell.models import trainings
from askwell.models.service import serving_model
from askwell.progress.holds import Holds
from askwell.progress.service import progress_of
from askwell.projects.tables import GoalState, Project
from askwell.review.likely_errors import old_label_sources
from askwell.review.waiting import waiting

# Whoever answers a file's doubtful rows also meets a few draws of the random sample, and goes a little past the end.
MOVED_ON_AFTER = 25  # answers


def later_file(db: Session, project: Project) -> Import | None:
    """The newest file, if it brought items to label and is not the project's first."""
    files = [run for run in imports_in(db, project.id, ImportState.DONE) if run.use != Use.TEST and not run.superseded]
    return files[-1] if len(files) > 1 and files[-1].use == Use.POOL and files[-1].added else None


def _has_new_file(db: Session, project: Project) -> bool:
    """Answers about the rows that a reviewer sent to the queue are part of sorting the file, so they leave it new."""
    file = later_file(db, project)
    if file is None or serving_model(db, project) is None:
        return False
    charged = select(LedgerEntry.created_at).join(Task, Task.id == LedgerEntry.task_id).join(Query)
    usual = charged.where(LedgerEntry.project_id == project.id, Query.rank != FIRST)
    answered_at = db.scalar(usual.order_by(LedgerEntry.id.desc()).offset(MOVED_ON_AFTER - 1).limit(1))
    return answered_at is None or answered_at < file.created_at


def _has_questions(db: Session, project: Project, user_id: int) -> bool:
    if project.reserved or more_to_prepare(db, project):
        return True
    people = [*{*team_of(db, project), user_id}]
    return exists(db, Query.project_id == project.id, Query.state.in_(OPEN), new_to_someone(people))


def situation_of(
    db: Session, project: Project, *, user_id: int, goal: GoalOut, holds: Holds, likely_errors: int
) -> Situation:
    for_review = waiting(db, project)
    status = current_status(db, project) if project.goal_state == GoalState.UNDECIDED else None
    is_classifier = goal.kind == "classifier"
    sent = (Query.state.in_([QueryState.RETURNED, QueryState.STARTED]), Query.rank == FIRST)
    return Situation(
        state=project.state,
        needs_file=not has_corpus(db, project.id),
        importing=bool(imports_in(db, project.id, ImportState.RUNNING)),
        needs_labels=project.needs_labels,
        needs_generator=trainings.is_waited_for(db, project),
        needs_people=bool(holds.stuck_items) or (project.overlap > max(1, holds.team) and not project.ended),
        has_team=holds.team > 0,
        has_budget=project.can_start or project.held > 0 or project.reserved > 0,
        budget_lacks=holds.short_by,
        goal_lacks_budget=not is_classifier and not goal.reached and (project.ended or goal.within_budget is False),
        has_questions=_has_questions(db, project, user_id),
        checks_old_labels=is_classifier and bool(old_label_sources(db, project)),
        has_result=exists(db, labelled_in(project.id)),
        reached=goal.reached,
        levelled_off=is_classifier and progress_of(db, project).advice.state == "levelled_off",
        new_file=is_classifier and _has_new_file(db, project),
        queued=count(db, Query, Query.project_id == project.id, *sent, new_to(user_id)),
        disputed=for_review.disputed,
        undecided=max(0, status.undecided - for_review.disputed) if status else 0,
        unapproved=for_review.unapproved,
        proposals=for_review.proposals,
        flagged=for_review.flagged,
        likely_errors=likely_errors,
    )
