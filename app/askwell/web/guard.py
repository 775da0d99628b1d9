"""What every request passes through: the CSRF check, and the headers that keep users' text inert."""

from urllib.parse import urlsplit

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from askwell.errors import AskwellError, Forbidden
from askwell.formats.source import MAX_FILE_BYTES
from askwell.web.access import authenticate, project_creator
from askwell.web.context import is_api
from askwell.web.failures import error_response

MAX_BODY_BYTES = 8 * 2**20
MAX_UPLOAD_BYTES = MAX_FILE_BYTES + 2**20  # room for the form around the file

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:;"
        " base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def _from_another_site(request: Request) -> bool:
    if request.method in ("GET", "HEAD", "OPTIONS") or is_api(request):
        return False
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    # Browsers send Sec-Fetch-Site only over HTTPS or to localhost, but Origin with every POST.
    origin = request.headers.get("Origin")
    own = (request.headers.get("Host"), urlsplit(request.app.state.settings.public_url or "").netloc or None)
    return origin is not None and origin.partition("://")[2] not in own


def _may_be_a_large_file(request: Request) -> bool:
    """A body is read, and a file written to disk, before a route's own rule is asked."""
    large = "Transfer-Encoding" in request.headers or int(request.headers.get("Content-Length", 0)) > MAX_BODY_BYTES
    return large and request.method == "POST" and request.scope["path"].endswith(("/uploads", "/imports"))


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        prefix = scope["app"].state.settings.path_prefix
        if prefix and f"{scope['path']}/".startswith(f"{prefix}/"):  # a proxy may pass it on or strip it
            scope["path"] = scope["path"].removeprefix(prefix) or "/"
        request = Request(scope)
        too_large = False

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["Cache-Control"] = "no-cache" if scope["path"].startswith("/static/") else "no-store"
            await send(message)

        async def send_unless_too_large(message: Message) -> None:
            nonlocal too_large
            too_large = too_large or message.get("status") == 413
            if not too_large:
                await send_with_headers(message)

        try:
            if _from_another_site(request):
                raise Forbidden("cross_site", "This request came from another site, so it was refused.")
            if _may_be_a_large_file(request):
                await authenticate(request)
                project_creator(request.state.user)
        except AskwellError as error:
            return await error_response(request, error.status, error.code, error.detail)(
                scope, receive, send_with_headers
            )
        await self.app(scope, receive, send_unless_too_large)
        if too_large:  # Starlette's own refusal is plain text, and does not name the limit
            detail = (
                f"The limit is {MAX_FILE_BYTES >> 30} GB for a file and {MAX_BODY_BYTES >> 20} MB for anything else."
            )
            await error_response(request, 413, "too_large", f"That is too large. {detail}")(
                scope, receive, send_with_headers
            )
        return None
