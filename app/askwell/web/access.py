"""The named rules. A route is closed unless it depends on one of them: the server does not start otherwise."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, FastAPI, Request
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute, iter_route_contexts
from fastapi.security.utils import get_authorization_scheme_param
from sqlalchemy import bindparam, func
from sqlalchemy.orm import Session

from askwell.accounts import credentials
from askwell.accounts.credentials import Caller
from askwell.accounts.tables import Purpose, User
from askwell.accounts.trail import ACTOR
from askwell.errors import Forbidden, NotFound, Unauthenticated
from askwell.items.tables import Import, ImportState, Item
from askwell.labelling.tables import Task
from askwell.models.tables import ModelVersion, Training
from askwell.projects.service import role_given, role_of
from askwell.projects.tables import Membership, Project, ProjectState, Role
from askwell.review import search
from askwell.web.context import Db, FormId, PathId, is_api
from askwell.web.rates import count_request

LOGIN_COOKIE = "askwell_login"
_SEND_A_TOKEN = "Send a valid API token as 'Authorization: Bearer TOKEN'."
_SIGN_IN_AGAIN = "You are signed out. Sign in again in another tab, then carry on here."


async def anyone(request: Request) -> None:
    """Open to the world."""
    count_request(request, None)


def bearer_token(request: Request) -> str | None:
    scheme, token = get_authorization_scheme_param(request.headers.get("Authorization"))
    return token if scheme.lower() == "bearer" else None


@dataclass(frozen=True)
class Member:
    """A caller in a project that they may work in."""

    user_id: int
    project_id: int
    role: Role
    cap: int | None


_TASK = (Task.id == bindparam("task")) & (Task.user_id == User.id)
_PROJECT = Project.id == func.coalesce(bindparam("project", type_=Project.id.type), Task.project_id)
_CALLER_AND_MEMBERSHIP = (
    credentials.FIND_CALLER.add_columns(Project.id.label("project_id"), Membership.role, Membership.cap)
    .outerjoin(Task, _TASK)
    .outerjoin(Project, _PROJECT & (Project.state != ProjectState.DELETED))
    .outerjoin(Membership, (Membership.project_id == Project.id) & (Membership.user_id == User.id))
)


async def authenticate(request: Request, *, project_id: int | None = None, task_id: int | None = None) -> Member | None:
    """Refuses a request with no valid secret, and notes its caller and their role in `request.state`.

    Gives the caller as a member of that project, or of that task's project if the task is theirs. The API takes only
    tokens and pages take only the cookie, so another site cannot borrow a login for the API.
    """
    api = is_api(request)
    secret = bearer_token(request) if api else request.cookies.get(LOGIN_COOKIE)
    purpose = Purpose.API if api else Purpose.LOGIN
    values = {"digest": credentials.digest(secret or ""), "purpose": purpose, "project": project_id, "task": task_id}
    rows = await asyncio.to_thread(request.app.state.database.fetch, _CALLER_AND_MEMBERSHIP, values)
    found = rows[0] if rows else None
    count_request(request, found.id if found else None)
    if found is None:
        raise Unauthenticated("unauthenticated", _SEND_A_TOKEN if api else _SIGN_IN_AGAIN)
    request.state.user = caller = Caller(found.id, found.username, found.admin, found.creates_projects)
    request.state.role = role = role_given(caller, found.role) if found.project_id else None
    return Member(caller.id, found.project_id, role, found.cap) if role else None


async def member_of_project(project_id: PathId, request: Request) -> Member:
    if member := await authenticate(request, project_id=project_id):
        return member
    raise NotFound("project")  # outsiders are not told that it exists


async def holder_of_task(task_id: PathId, request: Request) -> Member:
    if member := await authenticate(request, task_id=task_id):
        return member
    raise NotFound("task")


async def signed_in(request: Request, db: Db) -> Caller:
    if not hasattr(request.state, "user"):  # or one of the two rules above has just found them
        await authenticate(request)
    caller: Caller = request.state.user
    db.info[ACTOR] = caller.id
    return caller


ProjectMember = Annotated[Member, Depends(member_of_project)]
TaskHolder = Annotated[Member, Depends(holder_of_task)]
Me = Annotated[Caller, Depends(signed_in)]


def admin(me: Me) -> Caller:
    if not me.admin:
        raise Forbidden("admins_only", "Only an admin can do this.")
    return me


def project_creator(me: Me) -> Caller:
    if not (me.admin or me.creates_projects):
        raise Forbidden("admins_only", "Only an admin, or someone whom an admin lets create projects, can do this.")
    return me


Admin = Annotated[Caller, Depends(admin)]
Creator = Annotated[Caller, Depends(project_creator)]


def manages(me: Caller, project: Project, role: Role | None) -> bool:
    """Who may change a project: any admin, and its owner while they may create projects and are its researcher.

    The templates of a project's pages get the answer as `manages`.
    """
    return me.admin or (me.creates_projects and project.owner_id == me.id and role == Role.RESEARCHER)


def _require_manager(db: Session, me: Caller, project: Project) -> None:
    if not manages(me, project, role_of(db, project_id=project.id, user=me)):
        raise Forbidden("admins_only", "Only an admin or this project's owner can do this.")


def uploader(me: Creator, db: Db, project_id: FormId = None) -> Caller:
    """For a form that previews a file, for a new project or for the one that it names."""
    if project := db.get(Project, project_id or 0):
        _require_manager(db, me, project)
    return me


Uploader = Annotated[Caller, Depends(uploader)]


def project_member(request: Request, member: ProjectMember, me: Me, db: Db) -> Project:
    request.state.project = project = db.get_one(Project, member.project_id)
    request.state.manages = manages(me, project, member.role)
    return project


MemberProject = Annotated[Project, Depends(project_member)]


def _require_researcher(role: Role) -> None:
    if role != Role.RESEARCHER:
        raise Forbidden("researchers_only", "Only an admin or one of this project's researchers can do this.")


def project_researcher(member: ProjectMember, project: MemberProject) -> Project:
    _require_researcher(member.role)
    return project


def project_admin(project: MemberProject, me: Me, db: Db) -> Project:
    _require_manager(db, me, project)
    return project


def import_researcher(import_id: PathId, me: Me, db: Db) -> Import:
    run = db.get(Import, import_id)
    if (
        run is None
        or run.state == ImportState.REMOVED
        or role_of(db, project_id=run.project_id, user=me) != Role.RESEARCHER
    ):
        raise NotFound("import")
    return run


def import_admin(run: Annotated[Import, Depends(import_researcher)], me: Me, db: Db) -> Import:
    _require_manager(db, me, db.get_one(Project, run.project_id))
    return run


def training_admin(training_id: PathId, me: Creator, db: Db) -> Training:
    training = db.get(Training, training_id)
    if training and role_of(db, project_id=training.project_id, user=me):
        _require_manager(db, me, db.get_one(Project, training.project_id))
        return training
    raise NotFound("training")


def model_researcher(model_id: PathId, me: Me, db: Db) -> ModelVersion:
    model = db.get(ModelVersion, model_id)
    role = role_of(db, project_id=model.project_id, user=me) if model else None
    if model is None or role is None or db.get_one(Project, model.project_id).state == ProjectState.DELETED:
        raise NotFound("model")
    _require_researcher(role)
    return model


def task_owner(task_id: PathId, _holder: TaskHolder, _me: Me, db: Db) -> Task:
    if task := db.get(Task, task_id):
        return task
    raise NotFound("task")


ResearchProject = Annotated[Project, Depends(project_researcher)]
AdminProject = Annotated[Project, Depends(project_admin)]
ResearchImport = Annotated[Import, Depends(import_researcher)]
AdminImport = Annotated[Import, Depends(import_admin)]
AdminTraining = Annotated[Training, Depends(training_admin)]
ResearchModel = Annotated[ModelVersion, Depends(model_researcher)]
OwnTask = Annotated[Task, Depends(task_owner)]
OPEN = [Depends(anyone)]


def _has_rule(dependant: Dependant) -> bool:
    basic_rules = (anyone, signed_in, member_of_project, holder_of_task)  # every other rule builds on one of these
    return any(child.call in basic_rules or _has_rule(child) for child in dependant.dependencies)


def require_rules(app: FastAPI) -> None:
    for route in iter_route_contexts(app.routes):
        if isinstance(route.original_route, APIRoute) and not _has_rule(route.dependant):
            raise RuntimeError(f"{route.path} names no access rule")


def _researchers_item(project: ResearchProject, item_id: PathId, db: Db) -> Item:
    return search.get_item(db, project, item_id)


ResearchItem = Annotated[Item, Depends(_researchers_item)]
