"""Reading and storing a goal's checks and the result of its review."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from safetensors.numpy import load, save
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from askwell.db import now
from askwell.goals.service import is_current, promise_of
from askwell.goals.tables import GoalCheck, GoalStatus
from askwell.models import batch_predict
from askwell.models.tables import BatchPrediction
from askwell.projects.tables import GoalState, Project
from askwell_worker.engine.goals import Progress
from askwell_worker.engine.goals.check import Check
from askwell_worker.snapshot import Snapshot

MAX_HISTORY = 200  # points, of which every other one is then dropped


def _packed(check: Check) -> bytes:
    return save({name: np.array(getattr(check, name), order="C") for name in Check.__dataclass_fields__})


def _unpacked(content: bytes) -> Check:
    fields: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in load(content).items()}
    return Check(**fields)


def read_checks(db: Session, snapshot: Snapshot) -> dict[int, Check]:
    """By their ids, in order."""
    project = snapshot.project
    own = select(GoalCheck).where(GoalCheck.project_id == project.id, GoalCheck.promise == promise_of(project))
    rows = db.scalars(own.order_by(GoalCheck.id)).all()
    ids = tuple(row.id for row in rows)
    return snapshot.context.cached(project, "checks", ids, lambda: {row.id: _unpacked(row.content) for row in rows})


def _extended(history: list[Any], progress: Progress) -> list[Any]:
    decided = progress.details["decided"]
    earlier = [point for point in history if point[0] < decided]
    earlier = earlier[::2] if len(earlier) >= MAX_HISTORY else earlier
    return [*earlier, [decided, progress.estimate, progress.bound, progress.details.get("found", 0)]]


@dataclass(frozen=True)
class Review:
    snapshot: Snapshot
    stored_checks: dict[int, Check]
    progress: Progress

    def _store_checks(self, db: Session, promise: str) -> bool:
        """Whether they have changed."""
        checks = self.progress.checks
        gone = [check_id for check_id, check in self.stored_checks.items() if check not in checks]
        new = [check for check in checks if check not in self.stored_checks.values()]
        db.execute(delete(GoalCheck).where(GoalCheck.id.in_(gone)))
        project_id = self.snapshot.project.id
        db.add_all(GoalCheck(project_id=project_id, promise=promise, content=_packed(check)) for check in new)
        return bool(gone or new)

    def publish(self, db: Session, project: Project) -> None:
        """The project is locked, and its promise is still the snapshot's."""
        progress, promise = self.progress, promise_of(project)
        if not progress.details:
            return
        status = db.get(GoalStatus, project.id) or GoalStatus(project_id=project.id)
        is_new = status.promise != promise
        # The labels that the model gives are those of the checks, so an earlier batch prediction is out of date.
        if (self._store_checks(db, promise) or is_new) and batch_predict.newest_batch(db, project):
            db.add(BatchPrediction(project_id=project.id, revision=self.snapshot.project.revision))
        status.history = _extended([] if is_new else status.history, progress)
        status.promise = promise
        status.imports = [*self.snapshot.imports]
        status.item_count = self.snapshot.project.item_count
        status.estimate = progress.estimate
        status.bound = progress.bound
        status.items_needed = progress.answers_needed
        status.undecided = progress.undecided
        status.details = progress.details
        status.updated_at = now()
        db.add(status)
        if progress.asks or not is_current(db, project, status):
            project.goal_state = GoalState.OPEN
        else:
            project.goal_state = GoalState.REACHED if progress.reached else GoalState.UNDECIDED
