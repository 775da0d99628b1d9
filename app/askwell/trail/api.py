from datetime import datetime
from typing import Any

from fastapi import APIRouter
from pydantic import AliasPath, BaseModel, Field

from askwell.trail.service import changes
from askwell.trail.tables import Change
from askwell.web.access import Admin, ResearchProject
from askwell.web.context import Db
from askwell.web.paging import Page, Window, page_of

router = APIRouter(tags=["audit trail"])


class ChangeOut(BaseModel, from_attributes=True):
    id: int
    project_id: int | None
    username: str | None = Field(None, validation_alias=AliasPath("user", "username"))
    action: str
    details: dict[str, Any] = Field(description="For people to read. Its keys may change.")
    created_at: datetime


@router.get("/projects/{project_id}/changes")
def list_project_changes(project: ResearchProject, window: Window, db: Db) -> Page[ChangeOut]:
    return page_of(db, changes(project.id), Change.id, window, ChangeOut.model_validate, newest_first=True)


@router.get("/changes")
def list_changes(_: Admin, window: Window, db: Db) -> Page[ChangeOut]:
    """Of every project, and of accounts."""
    return page_of(db, changes(None), Change.id, window, ChangeOut.model_validate, newest_first=True)
