"""Creating and changing projects and their members."""

import random

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, joinedload

from askwell.accounts.tables import User
from askwell.budget.service import locked, set_total
from askwell.db import writing
from askwell.errors import Invalid, NotFound
from askwell.formats.columns import listed
from askwell.items.fit import resolve_left_out
from askwell.items.tables import Item, Origin
from askwell.kinds import Kind, default_encoder, require_fit
from askwell.labelling import queue, slots
from askwell.labelling.tables import Query, Task
from askwell.models.tables import Space
from askwell.monitoring import jobs
from askwell.projects.schemas import ProjectIn, ProjectPatch
from askwell.projects.tables import Label, Membership, Project, Role
from askwell.settings import Settings
from askwell.text import fold


def _check_settings(project: Project) -> None:
    if project.generated_only and project.kind != Kind.TEXT:
        raise Invalid("wrong_kind", "Only text can be generated, so only a text project can be generated-only.")
    require_fit(project.kind, strategy=project.strategy, encoder=project.encoder, classifier=project.classifier)
    if project.generated_only and project.real_route:
        raise Invalid(
            "shows_real_items",
            "A generated-only project never shows imported text, but this one's strategy shows real items."
            " Choose generated sentences, or turn that setting off.",
        )
    if project.generated_only and project.fallback:
        raise Invalid("shows_real_items", "Fallback shows real items, which a generated-only project never does.")


def create_project(db: Session, *, given: ProjectIn, settings: Settings, user_id: int | None) -> Project:
    defaults = {
        "strategy": "lm-boundary" if given.generated_only else "auto",
        "encoder": default_encoder(given.kind, settings.encoder),
        "generator": settings.generator,
    }
    project = Project(
        **defaults | given.model_dump(exclude={"labels", "budget"}, exclude_none=True),
        random_seed=random.getrandbits(31),
        labels=[
            Label(name=label.name, folded=fold(label.name), description=label.description or "", position=position)
            for position, label in enumerate(given.labels)
        ],
    )
    _check_settings(project)
    project.left_out = resolve_left_out(db, project, given.left_out)
    with writing(db):
        db.add(project)
        db.flush()
        set_total(db, project, total=given.budget, user_id=user_id)
        db.add(Space(project_id=project.id, encoder=project.encoder))
        jobs.add_standing_jobs(db, project)
    return project


def change_project(db: Session, *, project_id: int, patch: ProjectPatch, user_id: int) -> Project:
    given = patch.model_dump(exclude_none=True) | patch.model_dump(include={"fallback"}, exclude_unset=True)
    with locked(db, project_id) as project:
        slots.expire_leases(db, project)
        set_total(db, project, total=given.pop("budget", project.total), user_id=user_id)
        if patch.parameters:
            given["parameters"] = project.parameters | patch.parameters.model_dump(exclude_unset=True)
        if patch.left_out is not None:
            given["left_out"] = resolve_left_out(db, project, patch.left_out)
        was_trained = project.trained_generator
        changed = {name for name, value in given.items() if getattr(project, name) != value}
        for name in changed:
            setattr(project, name, given[name])
        _check_settings(project)
        if changed & {"strategy", "encoder", "left_out", "generated_only"}:
            queue.clear_ready(db, project)
        if "generator" in changed or ("strategy" in changed and (was_trained or project.trained_generator)):
            queue.discard_stock(db, project)
        if changed & {"encoder", "left_out"}:
            db.add(Space(project_id=project.id, encoder=project.encoder))
        if "generated_only" in changed and project.generated_only:
            # Sentences written so far go too: they have not passed the stricter filter.
            queue.withdraw_items(db, project, select(Query.item_id).where(Query.project_id == project.id))
        jobs.start_afresh(db, project)
        return project


def visible_projects(user: User) -> Select[Project]:
    own = select(Membership.project_id).where(Membership.user_id == user.id)
    return select(Project) if user.admin else select(Project).where(Project.id.in_(own))


def find_project(db: Session, wanted: str) -> Project:
    """By id or by name."""
    projects = db.scalars(select(Project).order_by(Project.id)).all()
    named = [project for project in projects if str(project.id) == wanted]
    named = named or [project for project in projects if fold(project.name) == fold(wanted)]
    if len(named) == 1:
        return named[0]
    known = listed([f"{project.id}: {project.name}" for project in named or projects]) or "none"
    if named:
        raise Invalid("ambiguous_project", f"Several projects have that name. Give the id of one: {known}.")
    raise NotFound(f"project as {wanted!r}. The projects are {known}")


def role_of(db: Session, *, project_id: int, user: User) -> Role | None:
    """Admins need no membership, and may do all that a researcher may."""
    if user.admin:
        return Role.RESEARCHER
    membership = db.get(Membership, (project_id, user.id))
    return membership.role if membership else None


def shows_generated(db: Session, project: Project) -> bool:
    """Whether annotators may meet generated sentences, now or from an earlier strategy."""
    asked = select(Task.id).join(Query).join(Item).where(Task.project_id == project.id, Item.origin == Origin.GENERATED)
    return project.generated_route is not None or bool(db.scalar(select(asked.exists())))


def members(project: Project) -> Select[Membership]:
    return select(Membership).where(Membership.project_id == project.id).options(joinedload(Membership.user))


def set_member(db: Session, *, project_id: int, user_id: int, role: Role, cap: int | None) -> Membership:
    with locked(db, project_id):
        return db.merge(Membership(project_id=project_id, user_id=user_id, role=role, cap=cap))


def remove_member(db: Session, *, project_id: int, user_id: int) -> None:
    """Their answers stay, and the task they hold goes back."""
    with locked(db, project_id) as project:
        membership = db.get(Membership, (project_id, user_id))
        if membership is None:
            raise NotFound("member")
        slots.release_where(db, project, Task.user_id == user_id)
        db.delete(membership)
