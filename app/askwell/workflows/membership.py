"""Adding people to a project, removing them, and deactivating them."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.accounts import trail
from askwell.accounts.service import change_user, rename_user
from askwell.accounts.tables import User
from askwell.db import writing
from askwell.errors import Conflict, NotFound
from askwell.labelling import slots
from askwell.labelling.tables import Task, TaskState
from askwell.projects.locking import locked
from askwell.projects.tables import Membership, Project, Role


def _refuse_own_lockout(db: Session, project: Project, user_id: int) -> None:
    if user_id == project.owner_id == db.info.get(trail.ACTOR) and not db.get_one(User, user_id).admin:
        raise Conflict("own_project", "You manage this project, so you stay its researcher. An admin can change that.")


def set_member(db: Session, *, project_id: int, user_id: int, role: Role, cap: int | None) -> Membership:
    with locked(db, project_id) as project:
        if role != Role.RESEARCHER:
            _refuse_own_lockout(db, project, user_id)
        trail.record(db, project_id, "member set", person=db.get_one(User, user_id).username, role=role, cap=cap)
        return db.merge(Membership(project_id=project_id, user_id=user_id, role=role, cap=cap))


def add_member(db: Session, *, project_id: int, user: User, role: Role) -> None:
    with locked(db, project_id):
        if known := db.get(Membership, (project_id, user.id)):
            raise Conflict(
                "already_a_member", f"{user.username} is a member already, as {known.role}. Change that in the list."
            )
        set_member(db, project_id=project_id, user_id=user.id, role=role, cap=None)


def remove_member(db: Session, *, project_id: int, user_id: int) -> None:
    """Takes a person out of a project. Their answers stay, and the task they hold goes back."""
    with locked(db, project_id) as project:
        membership = db.get(Membership, (project_id, user_id))
        if membership is None:
            raise NotFound("member")
        _refuse_own_lockout(db, project, user_id)
        slots.release_where(db, project, Task.user_id == user_id)
        trail.record(db, project_id, "member removed", person=membership.user.username)
        db.delete(membership)


def change_account(
    db: Session,
    *,
    user: User,
    admin: bool | None,
    active: bool | None,
    creates_projects: bool | None,
    username: str | None = None,
) -> None:
    """Changes an account, and gives back the tasks that its owner can no longer answer."""
    with writing(db):
        change_user(db, user=user, admin=admin, active=active, creates_projects=creates_projects)
        if username:
            rename_user(db, user=user, username=username)
    leases = select(Task.project_id).where(Task.user_id == user.id, Task.state == TaskState.LEASED)
    for project_id in db.scalars(leases).all():
        with locked(db, project_id) as project:
            membership = db.get(Membership, (project_id, user.id))
            if not (user.active and (user.admin or membership)):
                slots.release_where(db, project, Task.user_id == user.id)
