from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from askwell.monitoring.overview import label_counts
from askwell.projects import api
from askwell.projects.keys import keyed_labels
from askwell.projects.schemas import LabelIn, LabelPatch, MergeIn
from askwell.text import validated
from askwell.web.access import AdminProject
from askwell.web.context import Db, FormId, PathId
from askwell.web.rendering import redirect, render

router = APIRouter(prefix="/projects/{project_id}/labels")

Typed = Annotated[str, Form()]


@router.get("")
def labels_page(request: Request, project: AdminProject, db: Db) -> Response:
    return render(
        request, "projects/labels.html", project=project, keyed=keyed_labels(project), counts=label_counts(db, project)
    )


@router.post("")
def add_label(request: Request, project: AdminProject, db: Db, given: Annotated[LabelIn, Form()]) -> Response:
    api.add_label(project, given, db)
    return redirect(request, f"/projects/{project.id}/labels?saved")


@router.post("/merge")
def merge_label(request: Request, project: AdminProject, db: Db, into: Typed, label_id: FormId = None) -> Response:
    api.merge_label(project, label_id or 0, validated(MergeIn, {"into": into}), db)
    return redirect(request, f"/projects/{project.id}/labels?saved")


@router.post("/{label_id}")
def change_label(
    request: Request,
    project: AdminProject,
    label_id: PathId,
    db: Db,
    name: Typed,
    description: Typed = "",
    key: Typed = "",
) -> Response:
    patch = validated(LabelPatch, {"name": name, "description": description, "key": key})
    api.change_label(project, label_id, patch, db)
    return redirect(request, f"/projects/{project.id}/labels?saved")
