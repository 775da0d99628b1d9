"""Errors as responses: JSON for the API and for htmx, a page otherwise."""

import logging
from http import HTTPStatus
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import InternalError, OperationalError
from starlette.exceptions import HTTPException

from askwell.errors import AskwellError, Invalid, NotFound, Unavailable, invalid_fields
from askwell.logs import cause_of
from askwell.text import printable
from askwell.upkeep.health import refuses_writes
from askwell.web.context import is_api
from askwell.web.rendering import is_htmx, redirect, render

log = logging.getLogger(__name__)

_STORAGE_ERRORS = (OperationalError, InternalError, OSError)  # a read-only PostgreSQL gives the second
_MAX_KEPT_QUERY = 1000  # characters. Single sign-on keeps the address in a cookie
_TITLES = {403: "Not allowed", 404: "Not found", 410: "This link no longer works"}


class ErrorOut(BaseModel):
    code: str
    detail: str


def _after_signing_in(request: Request) -> str:
    path, query = request.scope["path"], request.url.query
    if request.method != "GET":
        return "/"
    return f"{path}?{query}" if 0 < len(query) <= _MAX_KEPT_QUERY else path


def error_response(request: Request, status: int, code: str, detail: str) -> Response:
    detail = printable(detail)
    if is_api(request) or is_htmx(request):
        headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}}.get(status)
        return JSONResponse({"code": code, "detail": detail}, status, headers)
    if status == 401:
        return redirect(request, "/login?" + urlencode({"then": _after_signing_in(request)}))
    return render(request, "error.html", status=status, title=_TITLES.get(status, "That did not work"), detail=detail)


def _explained(request: Request, error: RequestValidationError) -> AskwellError:
    problems = error.errors()
    if problems[0]["loc"][0] == "path" and not is_api(request):
        return NotFound("page")
    if is_api(request) and problems[0]["type"] in ("json_invalid", "model_attributes_type"):
        return Invalid("invalid", "The body must be a JSON object, sent with 'Content-Type: application/json'.")
    return invalid_fields(problems)


def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = _explained(request, error)
    if isinstance(error, HTTPException) and error.status_code == 404:
        error = NotFound("route" if is_api(request) else "page")
    if refuses_writes(error):
        request.app.state.health.note_refusal()
    if isinstance(error, _STORAGE_ERRORS):
        log.warning("A request could not be served (%s).", cause_of(error))
        error = Unavailable(
            "storage_unavailable",
            "The database or the disk cannot be used just now. Is the disk full? Send it again later.",
        )
    if isinstance(error, AskwellError):
        return error_response(request, error.status, error.code, error.detail)
    if isinstance(error, HTTPException):
        response = error_response(request, error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail)
        response.headers.update(error.headers or {})
        return response
    return error_response(request, 500, "server_error", "Something went wrong on the server. Its log says what.")


def handle_errors(app: FastAPI) -> None:
    for kind in (AskwellError, RequestValidationError, HTTPException, *_STORAGE_ERRORS, Exception):
        app.add_exception_handler(kind, _handle)
