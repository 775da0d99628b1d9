"""The counters and the ledger, which change together and only with the project's row locked."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from askwell.budget.tables import EntryKind, LedgerEntry
from askwell.db import writing
from askwell.errors import Conflict
from askwell.projects.tables import Project


@contextmanager
def locked(db: Session, project_id: int) -> Iterator[Project]:
    """A write transaction that takes the project's row first, so that writers to one project take turns."""
    with writing(db):
        # FOR NO KEY UPDATE: an import that only refers to the row need not wait.
        yield db.get_one(Project, project_id, with_for_update={"key_share": True})


def charge(
    db: Session,
    project: Project,
    kind: EntryKind,
    *,
    amount: int = 1,
    user_id: int | None,
    task_id: int | None = None,
    import_id: int | None = None,
) -> None:
    project.spent += amount
    db.add(
        LedgerEntry(
            project_id=project.id, kind=kind, amount=amount, user_id=user_id, task_id=task_id, import_id=import_id
        )
    )


def set_total(db: Session, project: Project, *, total: int, user_id: int | None) -> None:
    if total < project.spent + project.reserved:
        raise Conflict(
            "budget_committed",
            f"The budget cannot go below {project.spent + project.reserved}: {project.spent} spent,"
            f" and {project.reserved} reserved by people who are labelling now.",
        )
    if total != project.total:
        db.add(LedgerEntry(project_id=project.id, kind=EntryKind.BUDGET, amount=total - project.total, user_id=user_id))
        project.total = total
