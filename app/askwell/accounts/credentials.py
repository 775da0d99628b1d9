"""Logins, API tokens and single-use links: random secrets, of which only a hash is kept."""

import hashlib
import secrets
from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Select, bindparam, delete, select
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


class Caller(NamedTuple):
    """The person whose secret came with a request."""

    id: int
    username: str
    admin: bool
    creates_projects: bool


UNEXPIRED = Credential.expires_at.is_(None) | (Credential.expires_at >= bindparam("now", callable_=now))
FIND_CALLER = (
    select(User.id, User.username, User.admin, User.creates_projects)
    .join_from(Credential, User)
    .where(Credential.digest == bindparam("digest"), Credential.purpose == bindparam("purpose"), UNEXPIRED, User.active)
)


def find_link(db: Session, secret: str) -> Credential | None:
    is_link = Credential.purpose.in_([Purpose.LINK, Purpose.SETUP])
    found = db.scalar(select(Credential).where(Credential.digest == digest(secret), is_link, UNEXPIRED))
    return found if found and (found.user is None or found.user.active) else None


def revoke(db: Session, secret: str) -> bool:
    """Deletes a secret. Only one caller gets True, which is what makes a link single-use."""
    with writing(db):
        return bool(db.scalar(delete(Credential).where(Credential.digest == digest(secret)).returning(Credential.id)))


def revoke_all(db: Session, *purposes: Purpose, user_id: int | None) -> None:
    with writing(db):
        db.execute(delete(Credential).where(Credential.user_id == user_id, Credential.purpose.in_(purposes)))


def api_tokens(user: Caller) -> Select[Credential]:
    return select(Credential).where(Credential.user_id == user.id, Credential.purpose == Purpose.API)


def revoke_api_token(db: Session, *, user: Caller, token_id: int) -> None:
    with writing(db):
        token = db.get(Credential, token_id)
        if token is None or token.user_id != user.id or token.purpose != Purpose.API:
            raise NotFound("token")
        db.delete(token)
