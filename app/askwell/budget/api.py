from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import AliasPath, BaseModel, Field
from sqlalchemy import Select, select

from askwell.budget.spending import Spending, spending, warning_of
from askwell.budget.tables import EntryKind, LedgerEntry
from askwell.exports.api import EXPORT_TURN
from askwell.formats.writers.text import encoded, write_csv
from askwell.projects.service import visible_projects
from askwell.projects.tables import Project, ProjectState
from askwell.web.access import Admin, ResearchProject
from askwell.web.context import AppDatabase, Db
from askwell.web.paging import Page, Window, page_of

router = APIRouter(tags=["budget"])


class EntryOut(BaseModel, from_attributes=True):
    id: int
    created_at: datetime
    kind: EntryKind
    amount: int = Field(description="A charge, or for `budget` the change of the total.")
    left: int = Field(description="The total less what was spent, after it.")
    username: str | None = Field(None, validation_alias=AliasPath("user", "username"))
    task_id: int | None
    item_id: int | None
    import_id: int | None


class ProjectBudget(BaseModel):
    project_id: int
    name: str
    state: ProjectState
    total: int
    spent: int
    cost: float | None
    currency: str
    warning: Literal["nearly_spent", "spent"] | None


def _entries(project_id: int) -> Select[LedgerEntry]:
    return select(LedgerEntry).where(LedgerEntry.project_id == project_id)


@router.get("/projects/{project_id}/spending")
def get_spending(project: ResearchProject, db: Db) -> Spending:
    return spending(db, project)


@router.get("/projects/{project_id}/ledger")
def list_ledger(project: ResearchProject, window: Window, db: Db) -> Page[EntryOut]:
    return page_of(db, _entries(project.id), LedgerEntry.id, window, EntryOut.model_validate, newest_first=True)


@router.get(
    "/projects/{project_id}/ledger/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {}}}},
    dependencies=EXPORT_TURN,
)
def export_ledger(project: ResearchProject, database: AppDatabase) -> StreamingResponse:
    """All of it as CSV, oldest first."""

    def rows(project_id: int) -> Iterator[list[object]]:
        with database.snapshot() as db:
            for entry in db.scalars(
                _entries(project_id).order_by(LedgerEntry.id), execution_options={"yield_per": 1000}
            ):
                yield [*EntryOut.model_validate(entry).model_dump(mode="json").values()]

    return StreamingResponse(
        encoded(write_csv([*EntryOut.model_fields], rows(project.id), for_spreadsheet=True)),
        media_type="text/csv",
        headers={"Content-Disposition": f'attachment; filename="ledger-{project.id}.csv"'},
    )


def budget_of(project: Project) -> ProjectBudget:
    plain = {name: getattr(project, name) for name in ("name", "state", "total", "spent", "currency")}
    return ProjectBudget(project_id=project.id, cost=project.cost, warning=warning_of(project), **plain)


@router.get("/budgets")
def list_budgets(me: Admin, window: Window, db: Db) -> Page[ProjectBudget]:
    return page_of(db, visible_projects(me), Project.id, window, budget_of)
