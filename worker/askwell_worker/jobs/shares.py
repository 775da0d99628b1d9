"""The labels' shares, of all items or by the value of a column."""

from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from askwell.items.groups import items_by_value
from askwell.jobs.kinds import SharesParams
from askwell.jobs.tables import Job
from askwell.progress.shares import MAX_GROUPS
from askwell_worker.context import WorkerContext
from askwell_worker.engine.arrays import Ids
from askwell_worker.engine.evaluation.share_report import report_shares
from askwell_worker.snapshot import Snapshot, read_snapshot, read_state


def _read_groups(db: Session, snapshot: Snapshot, column: str) -> dict[str, Ids] | None:
    def read() -> dict[str, Ids] | None:
        found = items_by_value(db, snapshot.imports, column, limit=MAX_GROUPS)
        return None if found is None else {group: np.unique(item_ids) for group, item_ids in found.items()}

    return snapshot.context.cached(snapshot.project, "groups", (snapshot.imports, column), read)


def shares(context: WorkerContext, job: Job) -> dict[str, Any]:
    """The result has no "groups" if there would be too many."""
    column = SharesParams(**job.params).by
    with context.database.snapshot() as db:
        snapshot = read_snapshot(context, db, job.project_id)
        groups = _read_groups(db, snapshot, column) if column else None
        if column and groups is None:
            return {}
        state = read_state(db, snapshot)
    return report_shares(state, snapshot.project.goal, groups)
