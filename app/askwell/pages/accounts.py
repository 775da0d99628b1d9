import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from sqlalchemy import select

from askwell.accounts import credentials, logins, service
from askwell.accounts.credentials import Caller
from askwell.accounts.tables import Credential, Purpose, User
from askwell.text import Name
from askwell.web.access import LOGIN_COOKIE, OPEN, Admin, Me
from askwell.web.context import Db, PathId
from askwell.web.rates import address_of
from askwell.web.rendering import link_base, redirect, render, url
from askwell.workflows.membership import change_account

router = APIRouter()
Typed = Annotated[str, Form(max_length=2000)]
Ticked = Annotated[bool, Form()]
_OWN_PAGE = re.compile(r"(/[\w-]+)+(\?[!-~]*)?", re.ASCII)  # a path and a query, so never another site


def with_login(request: Request, login: str, then: str) -> Response:
    response = redirect(request, then if _OWN_PAGE.fullmatch(then) else "/")
    response.set_cookie(
        LOGIN_COOKIE,
        login,
        max_age=int(credentials.LIFETIMES[Purpose.LOGIN].total_seconds()),
        path=url(request, "/"),
        httponly=True,
        samesite="lax",
        secure=link_base(request).startswith("https://"),
    )
    return response


@router.get("/login", dependencies=OPEN)
def login_page(request: Request, db: Db, then: str = "/") -> Response:
    return render(request, "accounts/login.html", then=then, has_admin=service.has_admin(db))


@router.post("/login", dependencies=OPEN)
def sign_in(request: Request, db: Db, username: Typed, password: Typed, then: Typed = "/") -> Response:
    login = logins.sign_in(db, username=username, password=password, address=address_of(request))
    return with_login(request, login, then)


@router.post("/logout", dependencies=OPEN)
def sign_out(request: Request, db: Db) -> Response:
    credentials.revoke(db, request.cookies.get(LOGIN_COOKIE, ""))
    response = redirect(request, "/login")
    response.delete_cookie(LOGIN_COOKIE, path=url(request, "/"))
    return response


@router.get("/welcome/{secret}", dependencies=OPEN)
def welcome_page(request: Request, db: Db, secret: str) -> Response:
    """Opening a link does not use it up: chat programs open links to show a preview."""
    user = logins.open_link(db, secret).user
    return render(request, "accounts/welcome.html", user=user, link=secret, min_length=logins.MIN_PASSWORD_LENGTH)


@router.post("/welcome/{secret}", dependencies=OPEN)
def use_link(request: Request, db: Db, secret: str, password: Typed, username: Typed = "") -> Response:
    return with_login(request, logins.use_link(db, secret=secret, username=username, password=password), "/")


def _account(request: Request, me: Caller, db: Db, new_token: str | None = None) -> Response:
    return render(
        request,
        "accounts/account.html",
        tokens=db.scalars(credentials.api_tokens(me).order_by(Credential.id)).all(),
        new_token=new_token,
        has_password=db.get_one(User, me.id).password_hash is not None,
        min_length=logins.MIN_PASSWORD_LENGTH,
    )


@router.get("/account")
def account_page(request: Request, me: Me, db: Db) -> Response:
    return _account(request, me, db)


@router.post("/account/password")
def change_password(request: Request, me: Me, db: Db, current: Typed, password: Typed) -> Response:
    login = logins.change_password(db, username=me.username, current=current, new=password, address=address_of(request))
    return with_login(request, login, "/account?saved")


@router.post("/account/tokens")
def create_token(request: Request, me: Me, db: Db, name: Annotated[Name, Form()]) -> Response:
    return _account(request, me, db, credentials.issue(db, Purpose.API, user_id=me.id, name=name)[1])


@router.post("/account/tokens/{token_id}/revoke")
def revoke_token(request: Request, me: Me, db: Db, token_id: PathId) -> Response:
    credentials.revoke_api_token(db, user=me, token_id=token_id)
    return redirect(request, "/account")


def _people(request: Request, db: Db, linked: User | None = None) -> Response:
    link = linked and service.password_link(db, user=linked, base=link_base(request))
    people = db.scalars(select(User).order_by(User.folded)).all()
    return render(request, "accounts/people.html", people=people, linked=linked, link=link)


@router.get("/people")
def people_page(request: Request, _: Admin, db: Db) -> Response:
    return _people(request, db)


@router.post("/people")
def invite(
    request: Request, _: Admin, db: Db, username: Typed, admin: Ticked = False, creates_projects: Ticked = False
) -> Response:
    return _people(request, db, service.add_user(db, username=username, admin=admin, creates_projects=creates_projects))


@router.post("/people/{user_id}/link")
def new_link(request: Request, _: Admin, db: Db, user_id: PathId) -> Response:
    return _people(request, db, service.get_user(db, user_id))


@router.get("/people/{user_id}/name")
def rename_page(request: Request, _: Admin, db: Db, user_id: PathId) -> Response:
    return render(request, "accounts/rename.html", person=service.get_user(db, user_id))


@router.post("/people/{user_id}/name")
def rename_person(request: Request, _: Admin, db: Db, user_id: PathId, username: Typed) -> Response:
    service.rename_user(db, user=service.get_user(db, user_id), username=username)
    return redirect(request, "/people?saved")


@router.post("/people/{user_id}")
def change_person(
    request: Request,
    _: Admin,
    db: Db,
    user_id: PathId,
    admin: Annotated[bool | None, Form()] = None,
    active: Annotated[bool | None, Form()] = None,
    creates_projects: Annotated[bool | None, Form()] = None,
) -> Response:
    change_account(
        db, user=service.get_user(db, user_id), admin=admin, active=active, creates_projects=creates_projects
    )
    return redirect(request, "/people")
