from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse

from askwell.goals.report import report_of
from askwell.goals.service import GoalOut, goal_of
from askwell.web.access import ResearchProject
from askwell.web.context import Db

router = APIRouter(tags=["goals"])


@router.get("/projects/{project_id}/goal")
def get_goal(project: ResearchProject, db: Db) -> GoalOut:
    """The goal, whether it is reached, what can be claimed so far, and about how many answers remain."""
    return goal_of(db, project)


@router.get(
    "/projects/{project_id}/goal/report", response_class=Response, responses={200: {"content": {"text/plain": {}}}}
)
def get_goal_report(project: ResearchProject, db: Db) -> Response:
    """The result, the method and the counts, as plain text."""
    return PlainTextResponse(report_of(db, project))
