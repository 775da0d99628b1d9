from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from askwell.db import NEVER_REUSE_IDS, Base, Created, Id


class User(Base):
    __tablename__ = "users"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    username: Mapped[str]
    folded: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    admin: Mapped[bool]
    creates_projects: Mapped[bool] = mapped_column(default=False, server_default=false())  # and manages them
    active: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[Created]
    joined: Mapped[bool] = mapped_column(default=False)  # they have signed in at least once


class Purpose(StrEnum):
    LOGIN = "login"
    API = "api"
    LINK = "link"  # sets its user's password, once
    SETUP = "setup"  # creates the first admin, once


class Credential(Base):
    """A secret that someone holds. Only its hash is stored."""

    __tablename__ = "credentials"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    purpose: Mapped[Purpose]
    digest: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    name: Mapped[str]
    created_at: Mapped[Created]
    expires_at: Mapped[datetime | None]

    user: Mapped[User | None] = relationship(lazy="joined")


class LoginAttempt(Base):
    """A recent attempt that has not succeeded. In the database, so that all web processes share the limit."""

    __tablename__ = "login_attempts"

    id: Mapped[Id]
    name_digest: Mapped[str] = mapped_column(index=True)
    address: Mapped[str] = mapped_column(index=True)
    created_at: Mapped[Created]


class Identity(Base):
    """Who a person is to an OpenID provider. Names and addresses there can change hands, and a subject cannot."""

    __tablename__ = "identities"

    issuer: Mapped[str] = mapped_column(primary_key=True)
    subject: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)


class Change(Base):
    """The audit trail. Only ever appended, but for a project that is deleted."""

    __tablename__ = "changes"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Id]
    project_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"), index=True)  # None outside a project
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # None for a command
    action: Mapped[str]
    details: Mapped[dict[str, Any]]
    created_at: Mapped[Created]

    user: Mapped[User | None] = relationship(lazy="joined")
