from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from askwell.accounts.service import get_user
from askwell.db import count, exists
from askwell.items.tables import Import, ImportState, Item, Use
from askwell.quality.agreement import agreement
from askwell.quality.following import following
from askwell.quality.people import people, set_aside
from askwell.review.rulings import make_seeds_gold
from askwell.web.access import AdminProject, ResearchProject
from askwell.web.context import Db, PathId
from askwell.web.rendering import redirect, render

router = APIRouter(prefix="/projects/{project_id}/quality")


@router.get("")
def quality_page(request: Request, project: ResearchProject, db: Db) -> Response:
    agreed = agreement(db, project)
    return render(
        request,
        "quality/quality.html",
        people=people(db, project),
        agreement=agreed,
        following=following(db, project),
        cells={labels: cell.count for cell in agreed.confusion for labels in (cell.labels, cell.labels[::-1])},
        gold=count(db, Item, Item.project_id == project.id, Item.gold.is_not(None)),
        seeded=exists(db, Import.project_id == project.id, Import.use == Use.SEED, Import.state == ImportState.DONE),
    )


@router.post("/gold")
def add_gold_seeds(request: Request, project: ResearchProject, db: Db) -> Response:
    make_seeds_gold(db, project_id=project.id)
    return redirect(request, f"/projects/{project.id}/quality?saved")


@router.post("/people/{user_id}")
def set_person_aside(
    request: Request, project: AdminProject, user_id: PathId, aside: Annotated[bool, Form(alias="set_aside")], db: Db
) -> Response:
    set_aside(db, project_id=project.id, user=get_user(db, user_id), aside=aside)
    return redirect(request, f"/projects/{project.id}/quality?saved")
