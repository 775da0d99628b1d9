from fastapi import APIRouter, Request, Response

from askwell.explanations import service
from askwell.items.cards import cards_of
from askwell.models.api import WORKER_TURN
from askwell.web.access import ResearchProject
from askwell.web.context import Db, OptionalId, PathId
from askwell.web.rendering import render

router = APIRouter()
PAGE = 50


@router.get("/projects/{project_id}/questions")
def questions_page(request: Request, project: ResearchProject, db: Db, before: OptionalId = None) -> Response:
    queries = service.asked_queries(db, project, before=before, limit=PAGE + 1)
    cards = cards_of(db, project, [query.item for query in queries])
    return render(
        request,
        "explanations/list.html",
        project=project,
        queries=queries[:PAGE],
        more=len(queries) > PAGE,
        cards=cards,
    )


@router.get("/projects/{project_id}/questions/{query_id}")
def why_page(request: Request, project: ResearchProject, query_id: PathId, db: Db) -> Response:
    query = service.asked_query(db, project, query_id)
    return render(
        request, "explanations/why.html", project=project, query=query, cards=cards_of(db, project, [query.item])
    )


@router.post("/projects/{project_id}/questions/{query_id}", dependencies=WORKER_TURN)
def why_findings(request: Request, project: ResearchProject, query_id: PathId, db: Db) -> Response:
    query = service.asked_query(db, project, query_id)
    return render(
        request, "explanations/_findings.html", project=project, query=query, **service.explain(db, project, query)
    )
