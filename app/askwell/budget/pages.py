from fastapi import APIRouter, Request, Response

from askwell.budget import api
from askwell.budget.spending import spending
from askwell.exports.api import EXPORT_TURN
from askwell.labelling.slots import current_budget
from askwell.projects.service import visible_projects
from askwell.projects.tables import Project
from askwell.web.access import Admin, ResearchProject
from askwell.web.context import Db
from askwell.web.paging import Window
from askwell.web.rendering import render

router = APIRouter()
router.add_api_route("/projects/{project_id}/ledger/export", api.export_ledger, dependencies=EXPORT_TURN)

LEDGER_PAGE = 25


@router.get("/projects/{project_id}/budget")
def budget_page(request: Request, project: ResearchProject, window: Window, db: Db) -> Response:
    return render(
        request,
        "budget/budget.html",
        project=project,
        budget=current_budget(db, project),
        spending=spending(db, project),
        ledger=api.list_ledger(project, window.model_copy(update={"limit": LEDGER_PAGE}), db),
    )


@router.get("/budgets")
def budgets_page(request: Request, me: Admin, db: Db) -> Response:
    projects = db.scalars(visible_projects(me).order_by(Project.id.desc()))
    return render(request, "budget/all.html", budgets=[*map(api.budget_of, projects)])
