from fastapi import APIRouter

from askwell.progress.service import Progress, progress_of
from askwell.progress.shares import Shares, shares_of
from askwell.web.access import ResearchProject
from askwell.web.context import WORKER_TURN, Db

router = APIRouter(tags=["models"])


@router.get("/projects/{project_id}/progress")
def get_progress(project: ResearchProject, db: Db) -> Progress:
    """The learning curve, results by class, and whether more answers are worth paying for."""
    return progress_of(db, project)


@router.get("/projects/{project_id}/shares", response_model_exclude_none=True, dependencies=WORKER_TURN)
def get_shares(project: ResearchProject, db: Db, by: str | None = None) -> Shares:
    """Each label's share of the items, with an interval. `by` names a column to group by. Dates go by month."""
    return shares_of(db, project, by)
