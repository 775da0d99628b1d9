from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select

from askwell.accounts import service as accounts
from askwell.accounts.tables import User
from askwell.db import writing
from askwell.formats.drafts import labels_in
from askwell.formats.form_preview import preview_for_form
from askwell.formats.records import Options
from askwell.goals.sentences import title_of
from askwell.items import uploads
from askwell.items.contents import features_of
from askwell.items.service import imports_in
from askwell.items.tables import ImportState, Upload
from askwell.kinds import Kind, strategies_for
from askwell.labelling.other_columns import other_columns
from askwell.labelling.slots import current_budget
from askwell.pages.file_form import FileChoice
from askwell.pages.project_form import WholeForm, as_shown, edits_in, settings_in
from askwell.projects import service
from askwell.projects.admin_settings import require_allowed
from askwell.projects.label_list import parse_labels
from askwell.projects.settings import ProjectIn, ProjectPatch
from askwell.projects.tables import Membership, Project, Role
from askwell.settings import Settings
from askwell.strategies import CHECKING
from askwell.text import Name, validated
from askwell.web.access import AdminProject, Creator, Me
from askwell.web.context import READING_TURN, AppSettings, Db, PathId
from askwell.web.rendering import link_base, redirect, render
from askwell.workflows import import_requests, membership, project_settings
from askwell.workflows.project_deletion import delete_project

router = APIRouter()


@router.get("/")
def projects_page(request: Request, me: Me, db: Db) -> Response:
    projects = db.scalars(service.visible_projects(me).order_by(Project.id.desc()))
    cards = [(p, current_budget(db, p), service.role_of(db, project_id=p.id, user=me)) for p in projects.all()]
    return render(request, "projects/list.html", cards=cards, title_of=title_of)


@router.get("/projects/new")
def new_project_page(request: Request, _: Creator, settings: AppSettings) -> Response:
    defaults = ProjectIn.model_construct(
        name="", budget=500, parameters={}, strategy="auto", encoder="", generator=settings.generator
    )
    return render(request, "projects/new.html", values=defaults, for_sets=strategies_for(Kind.TEXT, multiple=True))


def _typed_labels(settings: Settings, upload: Upload, options: Options, typed: str) -> list[dict[str, str]]:
    """Where a line could be a name with a description or one whole name, the file's labels decide."""
    labels = parse_labels(typed)
    if [label["name"] for label in labels] == typed.strip().splitlines():
        return labels
    found = uploads.read_upload(settings, upload, preview_for_form, options=options, leave_out_ids=False).contents
    return parse_labels(typed, found.names if found else ())


@router.post("/projects", dependencies=READING_TURN)
def create_project(
    request: Request, me: Creator, file: FileChoice, form: WholeForm, db: Db, settings: AppSettings
) -> Response:
    upload = uploads.get_upload(db, settings, file.upload_id)
    file.require_text_column()
    labels = _typed_labels(settings, upload, file.options, str(form.get("labels", "")))
    kind = file.options.kind
    options = replace(file.options, labels=tuple(label["name"] for label in labels))
    draft = file.draft(settings, upload, options, user_id=me.id)
    if not labels:
        labels = [{"name": name} for name in uploads.read_upload(settings, upload, labels_in, options=options)]
    values = settings_in(form, kind) | {"labels": labels, "kind": kind}
    if file.checking and values["strategy"] in (None, "auto"):
        values["strategy"] = CHECKING
    given = validated(ProjectIn, values)
    with writing(db):
        project = project_settings.create_project(db, given=given, settings=settings, user_id=me.id)
        import_requests.start_import(db, project_id=project.id, draft=draft)
    return redirect(request, f"/projects/{project.id}{'' if given.labels else '/themes'}")


@router.get("/projects/{project_id}/settings")
def settings_page(request: Request, project: AdminProject, db: Db) -> Response:
    columns = features_of(imports_in(db, project.id, ImportState.DONE), ()) if project.kind == Kind.TABLE else []
    return render(
        request,
        "projects/settings.html",
        values=project,
        for_sets=strategies_for(project.kind, multiple=True),
        shown=as_shown(project),
        columns=list(dict.fromkeys([*columns, *project.left_out])),
        others=other_columns(db, project),
    )


@router.post("/projects/{project_id}/settings")
def save_settings(
    request: Request, project: AdminProject, me: Me, form: WholeForm, db: Db, settings: AppSettings
) -> Response:
    patch = edits_in(form, project.kind)
    require_allowed(me, settings, patch.changes(), project)
    project_settings.change_project(db, project_id=project.id, patch=patch, user_id=me.id)
    return redirect(request, f"/projects/{project.id}/settings?saved")


@router.post("/projects/{project_id}/state")
def set_state(request: Request, project: AdminProject, me: Me, db: Db, state: Annotated[str, Form()]) -> Response:
    project_settings.change_project(
        db, project_id=project.id, patch=validated(ProjectPatch, {"state": state}), user_id=me.id
    )
    return redirect(request, f"/projects/{project.id}/settings?saved")


@router.post("/projects/{project_id}/delete")
def delete(request: Request, project: AdminProject, db: Db, confirm: Annotated[Name, Form()]) -> Response:
    delete_project(db, project_id=project.id, confirm=confirm)
    return redirect(request, "/")


def _members(request: Request, project: Project, db: Db, linked: User | None = None) -> Response:
    link = linked and accounts.password_link(db, user=linked, base=link_base(request))
    members = db.scalars(service.members(project).order_by(Membership.user_id)).all()
    others = select(User.username).where(User.active, ~User.admin, User.id.not_in([m.user_id for m in members]))
    if not request.state.user.admin:  # the list of all accounts is an admin's
        colleagues = select(Membership.user_id).join(Project).where(Project.owner_id == project.owner_id)
        others = others.where(User.id.in_(colleagues))
    names = db.scalars(others.order_by(User.folded)).all()
    return render(request, "projects/members.html", members=members, others=names, linked=linked, link=link)


@router.get("/projects/{project_id}/members")
def members_page(request: Request, project: AdminProject, db: Db) -> Response:
    return _members(request, project, db)


@router.post("/projects/{project_id}/members")
def add_member(
    request: Request, project: AdminProject, db: Db, username: Annotated[Name, Form()], role: Annotated[Role, Form()]
) -> Response:
    """A name that has no account yet gets one, and an invitation."""
    known = accounts.find_user(db, username)
    user = known or accounts.add_user(db, username=username, admin=False)
    membership.add_member(db, project_id=project.id, user=user, role=role)
    return redirect(request, f"/projects/{project.id}/members?saved") if known else _members(request, project, db, user)


@router.post("/projects/{project_id}/members/{user_id}")
def change_member(
    request: Request,
    project: AdminProject,
    user_id: PathId,
    db: Db,
    role: Annotated[Role, Form()],
    cap: Annotated[int | None, Form(ge=0, le=10**9)] = None,
) -> Response:
    membership.set_member(db, project_id=project.id, user_id=accounts.get_user(db, user_id).id, role=role, cap=cap)
    return redirect(request, f"/projects/{project.id}/members?saved")


@router.post("/projects/{project_id}/members/{user_id}/remove")
def remove_member(request: Request, project: AdminProject, user_id: PathId, db: Db) -> Response:
    membership.remove_member(db, project_id=project.id, user_id=user_id)
    return redirect(request, f"/projects/{project.id}/members")
