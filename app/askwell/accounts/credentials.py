"""Logins, API tokens and single-use links: random secrets, of which only a hash is kept."""

import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from askwell.accounts.tables import Credential, Purpose, User
from askwell.db import now, writing
from askwell.errors import NotFound

LIFETIMES = {Purpose.LOGIN: timedelta(days=30), Purpose.LINK: timedelta(days=7), Purpose.SETUP: timedelta(days=7)}


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(db: Session, purpose: Purpose, *, user_id: int | None, name: str = "") -> tuple[Credential, str]:
    secret = f"aw_{secrets.token_urlsafe(32)}"
    expires_at = now() + LIFETIMES[purpose] if purpose in LIFETIMES else None
    credential = Credential(purpose=purpose, digest=digest(secret), user_id=user_id, name=name, expires_at=expires_at)
    with writing(db):
        db.execute(delete(Credential).where(Credential.expires_at < now()))
        db.add(credential)
    return credential, secret


def find(db: Session, secret: str, *purposes: Purpose) -> Credential | None:
    found = db.scalar(select(Credential).where(Credential.digest == digest(secret), Credential.purpose.in_(purposes)))
    if found is None or (found.expires_at and found.expires_at < now()) or (found.user and not found.user.active):
        return None
    return found


def holder(db: Session, secret: str | None, purpose: Purpose) -> User | None:
    found = find(db, secret, purpose) if secret else None
    return found.user if found else None


def revoke(db: Session, secret: str) -> bool:
    """True for only one caller, which is what makes a link single-use."""
    with writing(db):
        return bool(db.scalar(delete(Credential).where(Credential.digest == digest(secret)).returning(Credential.id)))


def revoke_all(db: Session, *purposes: Purpose, user_id: int | None) -> None:
    with writing(db):
        db.execute(delete(Credential).where(Credential.user_id == user_id, Credential.purpose.in_(purposes)))


def api_tokens(user: User) -> Select[Credential]:
    return select(Credential).where(Credential.user_id == user.id, Credential.purpose == Purpose.API)


def revoke_api_token(db: Session, *, user: User, token_id: int) -> None:
    with writing(db):
        token = db.get(Credential, token_id)
        if token is None or token.user_id != user.id or token.purpose != Purpose.API:
            raise NotFound("token")
        db.delete(token)
