"""Requests to the API, with every failure as an `AskwellError`."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from tempfile import TemporaryFile
from typing import IO, Any

import httpx

_TIMEOUT = httpx.Timeout(360, connect=10)  # the server itself waits up to 300 s for its worker
_PAGE = 1000
NO_WORKER_SECONDS = 30  # for which it is waited for, as it may be starting


class AskwellError(Exception):
    """The server refused, failed, or could not be reached. `status` is the HTTP status of its reply, if it had one."""

    def __init__(self, code: str, detail: str, status: int | None = None) -> None:
        super().__init__(code, detail, status)
        self.code = code
        self.detail = detail
        self.status = status

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


def _unexpected(response: httpx.Response) -> AskwellError:
    place = response.headers.get("location")
    advice = f"It redirects to {place}." if place else "Is that Askwell's address, and is Askwell running?"
    detail = f"{response.url} gave status {response.status_code}, in a reply that is not Askwell's. {advice}"
    return AskwellError("unexpected_reply", detail, response.status_code)


def _refusal(response: httpx.Response) -> AskwellError:
    response.read()
    with suppress(ValueError, KeyError, TypeError):
        error = response.json()
        return AskwellError(error["code"], error["detail"], response.status_code)
    return _unexpected(response)


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


class Api:
    def __init__(self, url: str, token: str) -> None:
        if not re.match(r"https?://[^/]", url):
            raise ValueError("The address must be like https://askwell.example or http://127.0.0.1:8000.")
        if not re.fullmatch(r"[!-~]+", token := token.strip()):  # httpx's own refusal would print it
            raise ValueError("The token must be ASCII, with no spaces. Make one on your account page.")
        headers = {"Authorization": f"Bearer {token}"}
        self._http = httpx.Client(base_url=f"{url.rstrip('/')}/api/v1", headers=headers, timeout=_TIMEOUT)

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _response(self, method: str, path: str, **content: Any) -> Iterator[httpx.Response]:
        if not httpx.URL(path).is_relative_url:  # or the token could go to another server
            raise ValueError("Give a route's path, such as /projects, and not a whole address.")
        deadline = time.monotonic() + NO_WORKER_SECONDS
        try:
            while True:
                with self._http.stream(method, path, **content) as response:
                    if response.is_success:
                        yield response
                        return
                    refusal = _refusal(response)
                if refusal.code == "worker_busy" and method == "GET":  # it goes on labelling the rest
                    deadline = time.monotonic() + NO_WORKER_SECONDS
                elif refusal.code != "no_worker" or time.monotonic() > deadline:
                    raise refusal
                time.sleep(0.5)
        except httpx.RequestError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            server = self._http.base_url.netloc.decode()
            raise AskwellError("connection_failed", f"The connection to {server} failed: {cause}.") from error

    def call(self, method: str, path: str, **content: Any) -> Any:
        with self._response(method, path, **content) as response:
            try:
                return response.json() if response.read() else None
            except ValueError:
                raise _unexpected(response) from None

    def results(self, path: str, query: Mapping[str, Any]) -> Iterator[Any]:
        """Of every page of a list."""
        cursor = None
        while True:
            page = self.call("GET", path, params=without_none({"limit": _PAGE, **query, "cursor": cursor}))
            yield from page["results"]
            if (cursor := page["next"]) is None:
                return

    @contextmanager
    def download(self, path: str, query: Mapping[str, Any]) -> Iterator[IO[bytes]]:
        """As a file that is whole, so that a broken connection gives an error and never a part."""
        with TemporaryFile() as file:
            with self._response("GET", path, params=without_none(query)) as response:
                if response.headers.get("content-type", "").startswith("text/html"):
                    raise _unexpected(response)
                file.writelines(response.iter_bytes())
            file.seek(0)
            yield file
