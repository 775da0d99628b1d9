"""Recording who changed what, in the transaction that changes it."""

from datetime import datetime
from typing import Any

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from askwell.trail.tables import Change

ACTOR = "actor"  # the key in `db.info` under which a request notes whose it is


def record(db: Session, project_id: int | None, action: str, /, **details: Any) -> None:
    db.add(Change(project_id=project_id, user_id=db.info.get(ACTOR), action=action, details=details))


def differences(thing: object, wanted: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {name: {"from": old, "to": new} for name, new in wanted.items() if (old := getattr(thing, name)) != new}


def changes(project_id: int | None) -> Select[Change]:
    """Of one project, or all."""
    return select(Change).where(Change.project_id == project_id) if project_id else select(Change)


def last_change(db: Session, project_id: int) -> datetime | None:
    return db.scalar(
        select(Change.created_at).where(Change.project_id == project_id).order_by(Change.id.desc()).limit(1)
    )
