"""Starting a project from labels and examples alone."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from askwell.db import writing
from askwell.formats.suggestion_cells import MachineColumns
from askwell.items import uploads
from askwell.items.posted import PostedItem
from askwell.items.tables import Use
from askwell.projects.example_list import parse_examples
from askwell.projects.settings import ProjectIn
from askwell.strategies import ENDPOINT_GENERATOR
from askwell.text import Text, validated
from askwell.web.access import Creator
from askwell.web.context import AppSettings, Db
from askwell.web.rendering import redirect, render
from askwell.workflows import import_requests, project_settings

router = APIRouter()


@router.get("/new-without-file")
def no_file_page(request: Request, _: Creator, settings: AppSettings) -> Response:
    return render(request, "projects/no_file.html", endpoint_host=settings.llm_host)


@router.post("/new-without-file")
def create_without_file(
    request: Request,
    me: Creator,
    db: Db,
    settings: AppSettings,
    name: Annotated[str, Form()],
    examples: Annotated[Text, Form()],
    budget: Annotated[int, Form()],
    use_endpoint: Annotated[bool, Form()] = False,
) -> Response:
    labels, items = parse_examples(examples)
    values = {"name": name, "budget": budget, "labels": labels, "strategy": "lm-boundary"}
    values |= {"use_endpoint": True, "generator": ENDPOINT_GENERATOR} if use_endpoint else {}
    given = validated(ProjectIn, values)
    posted = [validated(PostedItem, item) for item in items]
    with writing(db):
        project = project_settings.create_project(db, given=given, settings=settings, user_id=me.id)
        draft = uploads.draft_posted(
            db, settings, project=project, items=posted, use=Use.SEED, machine=MachineColumns(None, None), user_id=me.id
        )
        import_requests.start_import(db, project_id=project.id, draft=draft)
    return redirect(request, f"/projects/{project.id}")
