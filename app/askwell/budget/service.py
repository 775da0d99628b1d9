"""The counters and the ledger, which change together and only with the project's row locked."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from askwell.budget.tables import EntryKind, LedgerEntry
from askwell.db import writing
from askwell.errors import Conflict, NotFound
from askwell.projects.tables import Project, ProjectState


@contextmanager
def locked(db: Session, project_id: int) -> Iterator[Project]:
    """A write transaction that takes the project's row first, so that writers to one project take turns."""
    with writing(db):
        # FOR NO KEY UPDATE: an import that only refers to the row need not wait.
        yield db.get_one(Project, project_id, with_for_update={"key_share": True})


@contextmanager
def editing(db: Session, project_id: int) -> Iterator[Project]:
    """`locked`, for what an archived project refuses."""
    with locked(db, project_id) as project:
        require_open(project)
        yield project


def require_open(project: Project) -> None:
    if project.state == ProjectState.DELETED:
        raise NotFound("project")
    if project.state == ProjectState.ARCHIVED:
        raise Conflict("archived", "This project is archived, so nothing in it can be changed.")


def _enter(db: Session, project: Project, kind: EntryKind, amount: int, **about: int | None) -> None:
    db.add(LedgerEntry(project_id=project.id, kind=kind, amount=amount, left=project.total - project.spent, **about))


def charge(
    db: Session,
    project: Project,
    kind: EntryKind,
    *,
    amount: int = 1,
    user_id: int | None,
    task_id: int | None = None,
    import_id: int | None = None,
    item_id: int | None = None,
) -> None:
    project.spent += amount
    _enter(db, project, kind, amount, user_id=user_id, task_id=task_id, import_id=import_id, item_id=item_id)


def set_total(db: Session, project: Project, *, total: int, user_id: int | None) -> None:
    if total < project.spent + project.reserved:
        raise Conflict(
            "budget_committed",
            f"The budget cannot go below {project.spent + project.reserved}: {project.spent} spent,"
            f" and {project.reserved} reserved by people who are labelling now.",
        )
    if total != project.total:
        project.total, amount = total, total - project.total
        _enter(db, project, EntryKind.BUDGET, amount, user_id=user_id)
