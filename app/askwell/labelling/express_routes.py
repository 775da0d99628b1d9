"""The three requests that annotators make all day, served ahead of the router where their case is plain."""

import re
from collections.abc import Callable
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from fastapi import Request, Response
from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from askwell.accounts.tables import Purpose
from askwell.errors import AskwellError
from askwell.items.cards import Card
from askwell.labelling.answers import AnswerIn, PageAnswer
from askwell.labelling.api import TextOut, answer_out, ready_out
from askwell.labelling.express import Desk, NotPlain
from askwell.labelling.pages import render_panel
from askwell.web.access import LOGIN_COOKIE, bearer_token
from askwell.web.context import API_PREFIX
from askwell.web.rates import count_request

THREADS = 4
SMALL_BODY = 4096

Served = tuple[Desk, Callable[[], Response]]  # the reply is made after the commit, with the lock let go


def _json(model: BaseModel) -> Response:
    return Response(model.model_dump_json(), media_type="application/json")


def get_next_task(request: Request, connection: Connection, project_id: int, _: bytes) -> Served:
    desk = Desk(connection, bearer_token(request) or "", Purpose.API, project_id=project_id)
    task = desk.lease()
    return desk, lambda: _json(ready_out(desk.project, task, TextOut(text=task.text)))


def answer_task(request: Request, connection: Connection, task_id: int, body: bytes) -> Served:
    if request.headers.get("Content-Type") != "application/json":
        raise NotPlain
    given = AnswerIn.model_validate_json(body)
    desk = Desk(connection, bearer_token(request) or "", Purpose.API, task_id=task_id)
    stored = desk.answer(task_id, given)
    return desk, lambda: _json(answer_out(desk.project, stored))


def answer(request: Request, connection: Connection, task_id: int, body: bytes) -> Served:
    if not request.headers.get("Content-Type", "").startswith("application/x-www-form-urlencoded"):
        raise NotPlain
    given = PageAnswer.model_validate(dict(parse_qsl(body.decode())))
    desk = Desk(connection, request.cookies.get(LOGIN_COOKIE, ""), Purpose.LOGIN, task_id=task_id)
    desk.answer(task_id, given.meaning(desk.project))
    task, request.state.role = desk.lease(), desk.role
    return desk, lambda: render_panel(request, desk.project, task=task, card=Card(task.text), previous_id=task_id)


_ID = "([1-9][0-9]{0,17})"
_ROUTES = {
    re.compile(f"POST {API_PREFIX}/projects/{_ID}/tasks/next"): get_next_task,
    re.compile(f"PUT {API_PREFIX}/tasks/{_ID}/answer"): answer_task,
    re.compile(f"POST /tasks/{_ID}/answer"): answer,
}


def _serve(request: Request, route: Callable[..., Served], number: int, body: bytes) -> Response | None:
    try:
        with request.app.state.database.transaction() as connection:
            desk, reply = route(request, connection, number, body)
            desk.close()
            count_request(request, desk.user_id)
    except (NotPlain, AskwellError, ValidationError, ValueError, OperationalError):
        return None  # also if the commit's fate is unknown: an answer and a lease can both be asked for twice
    request.scope["express"] = route.__name__
    return reply()


class Express:
    def __init__(self, app: ASGIApp) -> None:
        self.app, self._threads = app, CapacityLimiter(THREADS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        line = f"{scope.get('method')} {scope.get('path')}"
        found = next(((route, match) for pattern, route in _ROUTES.items() if (match := pattern.fullmatch(line))), None)
        if found is None:
            return await self.app(scope, receive, send)
        request, read = Request(scope), list[Message]()
        while not read or (read[-1].get("more_body") and len(read) < 10):
            read.append(await receive())
        body, whole = b"".join(message.get("body", b"") for message in read), not read[-1].get("more_body")
        if whole and read[-1]["type"] == "http.request" and len(body) <= SMALL_BODY:
            response = await to_thread.run_sync(
                _serve, request, found[0], int(found[1][1]), body, limiter=self._threads
            )
            if response:
                return await response(scope, receive, send)

        async def again() -> Message:
            return read.pop(0) if read else await receive()

        return await self.app(scope, again, send)
