import math
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from sqlalchemy.orm import Session

from askwell.goals.report import report_of
from askwell.goals.sentences import title_of
from askwell.goals.service import current_status, goal_of
from askwell.projects.tables import Project
from askwell.web.access import ResearchProject
from askwell.web.context import Db

router = APIRouter()


def _ticks(highest: float) -> list[tuple[int, str]]:
    """Round numbers from 0 to just past the highest."""
    power = 10 ** math.floor(math.log10(max(highest, 4) / 4))
    step = next(power * size for size in (1, 2, 5, 10) if 4 * power * size >= highest)
    return [(tick, f"{tick:,}") for tick in range(0, math.ceil(max(highest, 1) / step) * step + 1, step)]


def goal_card(db: Session, project: Project) -> dict[str, Any]:
    """What templates/goals/_card.html shows."""
    status = current_status(db, project)
    card = {"title": title_of(project.goal), "goal": goal_of(db, project), "status": status}
    if status is None or len(status.history) < 2:
        return card
    decided, _, _, found = status.history[-1]
    return card | {"x_ticks": _ticks(decided + (status.items_needed or 0)), "found_ticks": _ticks(found)}


@router.get("/projects/{project_id}/goal/report")
def download_report(project: ResearchProject, db: Db) -> Response:
    disposition = f'attachment; filename="askwell-{project.id}-report.txt"'
    return PlainTextResponse(report_of(db, project), headers={"Content-Disposition": disposition})
