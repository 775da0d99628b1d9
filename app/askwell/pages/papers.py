from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from askwell.exports.prisma import prisma_counts
from askwell.papers.listing import MatchQuery, matches_page
from askwell.papers.records import paper_files
from askwell.text import Note
from askwell.web.access import AdminImport, Me, ResearchProject
from askwell.web.context import Db, PathId
from askwell.web.rendering import render
from askwell.workflows import unmatching

router = APIRouter()


@router.get("/projects/{project_id}/data/matches")
def list_matches(request: Request, project: ResearchProject, query: Annotated[MatchQuery, Query()], db: Db) -> Response:
    files = [run for run in paper_files(db, project.id).values() if not run.superseded]
    page = matches_page(db, project.id, query)
    return render(request, "papers/matches.html", page=page, files=files, import_id=query.import_id)


@router.post("/imports/{import_id}/matches/{row}/undo")
def undo_match(request: Request, run: AdminImport, row: PathId, me: Me, db: Db) -> Response:
    """Replaces only the record's own card, so the admin keeps their place in a long list."""
    item_id = unmatching.undo_match(db, run=run, row=row, user_id=me.id)
    return render(request, "papers/_undone.html", run=run, row=row, item_id=item_id)


@router.get("/projects/{project_id}/prisma")
def prisma_page(request: Request, project: ResearchProject, db: Db, label: Note | None = None) -> Response:
    prisma = prisma_counts(db, project, label) if label or project.focus_label else None
    return render(request, "papers/prisma.html", prisma=prisma)
