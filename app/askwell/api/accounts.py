from datetime import datetime

from fastapi import APIRouter, Request
from pydantic import BaseModel
from sqlalchemy import select

from askwell.accounts import credentials, service
from askwell.accounts.tables import Credential, Purpose, User
from askwell.paging import Page, page_of
from askwell.text import Input, Name
from askwell.web.access import Admin, Me
from askwell.web.context import Db, PathId, Window
from askwell.web.rendering import link_base
from askwell.workflows.membership import change_account

router = APIRouter(tags=["accounts"])


class MeOut(BaseModel, from_attributes=True):
    id: int
    username: str
    admin: bool
    creates_projects: bool


class UserOut(MeOut):
    active: bool


class UserIn(Input):
    username: Name
    admin: bool = False
    creates_projects: bool = False


class UserPatch(Input):
    username: Name | None = None
    admin: bool | None = None
    creates_projects: bool | None = None
    active: bool | None = None


class LinkOut(BaseModel):
    link: str


class TokenIn(Input):
    name: Name


class TokenOut(BaseModel, from_attributes=True):
    id: int
    name: str
    created_at: datetime


class NewTokenOut(TokenOut):
    token: str


@router.get("/me")
def get_me(me: Me) -> MeOut:
    return MeOut.model_validate(me)


@router.get("/users")
def list_users(_: Admin, window: Window, db: Db) -> Page[UserOut]:
    return page_of(db, select(User), User.id, window, UserOut.model_validate)


@router.post("/users", status_code=201)
def create_user(_: Admin, given: UserIn, db: Db) -> UserOut:
    return UserOut.model_validate(service.add_user(db, **given.model_dump()))


@router.patch("/users/{user_id}")
def change_user(_: Admin, user_id: PathId, patch: UserPatch, db: Db) -> UserOut:
    user = service.get_user(db, user_id)
    change_account(db, user=user, **patch.model_dump())
    return UserOut.model_validate(user)


@router.post("/users/{user_id}/links", status_code=201)
def create_password_link(_: Admin, user_id: PathId, db: Db, request: Request) -> LinkOut:
    """A single-use link with which the person sets their password."""
    return LinkOut(link=service.password_link(db, user=service.get_user(db, user_id), base=link_base(request)))


@router.get("/tokens")
def list_tokens(me: Me, window: Window, db: Db) -> Page[TokenOut]:
    return page_of(db, credentials.api_tokens(me), Credential.id, window, TokenOut.model_validate)


@router.post("/tokens", status_code=201)
def create_token(me: Me, given: TokenIn, db: Db) -> NewTokenOut:
    """The token is shown only in this reply."""
    made, token = credentials.issue(db, Purpose.API, user_id=me.id, name=given.name)
    return NewTokenOut(id=made.id, name=made.name, created_at=made.created_at, token=token)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(me: Me, token_id: PathId, db: Db) -> None:
    credentials.revoke_api_token(db, user=me, token_id=token_id)
