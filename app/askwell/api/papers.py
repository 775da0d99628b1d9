from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from askwell.exports.prisma import PrismaCounts, prisma_counts
from askwell.paging import Page
from askwell.papers.listing import MatchOut, MatchQuery, matches_page
from askwell.text import Note
from askwell.web.access import AdminImport, Me, ResearchProject
from askwell.web.context import Db, PathId
from askwell.workflows import unmatching

router = APIRouter(tags=["papers"])


class UnmatchedOut(BaseModel):
    item_id: int


@router.get("/projects/{project_id}/matches")
def list_matches(project: ResearchProject, query: Annotated[MatchQuery, Query()], db: Db) -> Page[MatchOut]:
    """The papers that have several records."""
    return matches_page(db, project.id, query)


@router.delete("/imports/{import_id}/matches/{row}")
def undo_match(run: AdminImport, row: PathId, me: Me, db: Db) -> UnmatchedOut:
    """Makes this row's record an item of its own. 409 if it is not matched, or is the record that is shown."""
    return UnmatchedOut(item_id=unmatching.undo_match(db, run=run, row=row, user_id=me.id))


@router.get("/projects/{project_id}/prisma")
def get_prisma_counts(project: ResearchProject, db: Db, label: Note | None = None) -> PrismaCounts:
    """`label` marks the included records. By default it is the project's focus label."""
    return prisma_counts(db, project, label)
