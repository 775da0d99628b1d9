from typing import Annotated

from fastapi import APIRouter, Query

from askwell.accounts.service import get_user
from askwell.labelling.slots import Budget, current_budget
from askwell.paging import Page, page_of
from askwell.projects import service
from askwell.projects.admin_settings import require_allowed
from askwell.projects.schemas import Confirmation, LabelIn, LabelOut, LabelPatch, MemberIn, MemberOut, MergeIn
from askwell.projects.settings import ProjectIn, ProjectOut, ProjectPatch
from askwell.projects.tables import Membership, Project, Role
from askwell.web.access import AdminProject, Creator, Me, MemberProject, ProjectMember, ResearchProject
from askwell.web.context import AppSettings, Db, PathId, Window
from askwell.workflows import labels, membership, project_deletion, project_settings

router = APIRouter(prefix="/projects", tags=["projects"])


@router.get("")
def list_projects(me: Me, window: Window, db: Db) -> Page[ProjectOut]:
    def shown(project: Project) -> ProjectOut:
        return ProjectOut.of(project, service.role_of(db, project_id=project.id, user=me))

    return page_of(db, service.visible_projects(me), Project.id, window, shown)


@router.post("", status_code=201)
def create_project(me: Creator, given: ProjectIn, db: Db, settings: AppSettings) -> ProjectOut:
    project = project_settings.create_project(db, given=given, settings=settings, user_id=me.id)
    return ProjectOut.of(project, Role.RESEARCHER)


@router.get("/{project_id}")
def get_project(project: MemberProject, member: ProjectMember) -> ProjectOut:
    return ProjectOut.of(project, member.role)


@router.patch("/{project_id}")
def change_project(project: AdminProject, me: Me, patch: ProjectPatch, db: Db, settings: AppSettings) -> ProjectOut:
    """Any change, even an empty one, also retries failed jobs and an exhausted generator."""
    require_allowed(me, settings, patch.changes(), project)
    project = project_settings.change_project(db, project_id=project.id, patch=patch, user_id=me.id)
    return ProjectOut.of(project, Role.RESEARCHER)


@router.delete("/{project_id}", status_code=204)
def delete_project(project: AdminProject, given: Annotated[Confirmation, Query()], db: Db) -> None:
    """With its items, answers, models and files. It cannot be undone."""
    project_deletion.delete_project(db, project_id=project.id, confirm=given.confirm)


@router.post("/{project_id}/labels", status_code=201)
def add_label(project: AdminProject, given: LabelIn, db: Db) -> LabelOut:
    return LabelOut.model_validate(labels.add_label(db, project_id=project.id, given=given))


@router.patch("/{project_id}/labels/{label_id}")
def change_label(project: AdminProject, label_id: PathId, patch: LabelPatch, db: Db) -> LabelOut:
    return LabelOut.model_validate(labels.change_label(db, project_id=project.id, label_id=label_id, patch=patch))


@router.delete("/{project_id}/labels/{label_id}", status_code=204)
def delete_label(project: AdminProject, label_id: PathId, db: Db) -> None:
    """409 if an answer, a ruling, or a seed or test file has given it."""
    labels.delete_label(db, project_id=project.id, label_id=label_id)


@router.post("/{project_id}/labels/{label_id}/merge")
def merge_label(project: AdminProject, label_id: PathId, given: MergeIn, db: Db) -> LabelOut:
    """Gives the label that stays."""
    kept = labels.merge_label(db, project_id=project.id, label_id=label_id, into=given.into)
    return LabelOut.model_validate(kept)


@router.get("/{project_id}/budget")
def get_budget(project: MemberProject, db: Db) -> Budget:
    return current_budget(db, project)


@router.get("/{project_id}/members")
def list_members(project: ResearchProject, window: Window, db: Db) -> Page[MemberOut]:
    return page_of(db, service.members(project), Membership.user_id, window, MemberOut.model_validate)


@router.put("/{project_id}/members/{user_id}")
def set_member(project: AdminProject, user_id: PathId, given: MemberIn, db: Db) -> MemberOut:
    user = get_user(db, user_id)
    member = membership.set_member(db, project_id=project.id, user_id=user.id, role=given.role, cap=given.cap)
    return MemberOut.model_validate(member)


@router.delete("/{project_id}/members/{user_id}", status_code=204)
def remove_member(project: AdminProject, user_id: PathId, db: Db) -> None:
    membership.remove_member(db, project_id=project.id, user_id=user_id)
