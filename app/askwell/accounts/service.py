"""People, and the links that let them in."""

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from askwell.accounts import credentials, trail
from askwell.accounts.tables import Purpose, User
from askwell.db import exists, writing
from askwell.errors import Conflict, Invalid, NotFound
from askwell.text import fold, printable


def find_user(db: Session, username: str) -> User | None:
    return db.scalar(select(User).where(User.folded == fold(printable(username))))


def user_named(db: Session, username: str) -> User:
    if user := find_user(db, username):
        return user
    raise NotFound(f"account as {username!r}")


def annotator_named(db: Session, username: str) -> User:
    """The person whom a search or an export is filtered by."""
    if user := find_user(db, username):
        return user
    raise Invalid("unknown_annotator", f"Nobody has the username {username!r}.")


def get_user(db: Session, user_id: int) -> User:
    if user := db.get(User, user_id):
        return user
    raise NotFound("account")


def _store_name(db: Session, user: User, username: str) -> None:
    username = username.strip()
    if not 1 <= len(username) <= 100 or not username.isprintable():
        raise Invalid("invalid_username", "A user name has 1 to 100 printable characters.")
    user.username = username
    user.folded = fold(username)
    db.add(user)
    try:
        db.flush()
    except IntegrityError:
        raise Conflict("username_taken", f"There is already an account named {username!r}.") from None


def add_user(db: Session, *, username: str, admin: bool, creates_projects: bool = False) -> User:
    user = User(admin=admin, creates_projects=creates_projects)
    with writing(db):
        _store_name(db, user, username)
        trail.record(db, None, "account created", person=user.username, admin=admin, creates_projects=creates_projects)
    return user


def rename_user(db: Session, *, user: User, username: str) -> None:
    with writing(db):
        before = user.username
        _store_name(db, user, username)
        if user.username != before:
            trail.record(db, None, "account renamed", person={"from": before, "to": user.username})


def change_user(
    db: Session, *, user: User, admin: bool | None, active: bool | None, creates_projects: bool | None
) -> None:
    with writing(db):
        admins = db.scalars(select(User).where(User.admin, User.active).order_by(User.id).with_for_update()).all()
        if admins == [user] and False in (admin, active):
            raise Conflict("last_admin", "This is the only admin. Make someone else an admin first.")
        given = {"admin": admin, "active": active, "creates_projects": creates_projects}
        wanted = {name: value for name, value in given.items() if value is not None}
        if changed := trail.differences(user, wanted):
            trail.record(db, None, "account changed", person=user.username, **changed)
        for name, value in wanted.items():
            setattr(user, name, value)
        if not user.active:
            credentials.revoke_all(db, *Purpose, user_id=user.id)


def _new_link(db: Session, purpose: Purpose, *, user_id: int | None, base: str) -> str:
    with writing(db):
        credentials.revoke_all(db, purpose, user_id=user_id)
        return f"{base}/welcome/{credentials.issue(db, purpose, user_id=user_id)[1]}"


def password_link(db: Session, *, user: User, base: str) -> str:
    """Makes a link for an invitation or a reset, which replaces the person's earlier link."""
    require_active(user)
    return _new_link(db, Purpose.LINK, user_id=user.id, base=base)


def require_active(user: User) -> None:
    if not user.active:
        raise Conflict("deactivated", f"The account {user.username!r} is deactivated.")


def has_admin(db: Session) -> bool:
    return exists(db, User.admin.is_(True))


def first_admin_link(db: Session, *, base: str) -> str | None:
    return None if has_admin(db) else _new_link(db, Purpose.SETUP, user_id=None, base=base)
