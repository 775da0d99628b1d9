"""Refusals that a person can act on. Routes turn them into responses, commands into a message and an exit status."""

from collections.abc import Iterable, Mapping
from typing import Any


class AskwellError(Exception):
    status = 400

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail


class Unauthenticated(AskwellError):
    status = 401


class Forbidden(AskwellError):
    status = 403


class NotFound(AskwellError):
    status = 404

    def __init__(self, what: str) -> None:
        super().__init__("not_found", f"There is no such {what}.")


class Conflict(AskwellError):
    status = 409


class Invalid(AskwellError):
    status = 422


class TooManyAttempts(AskwellError):
    status = 429


class Unavailable(AskwellError):
    status = 503


class TryLater(Unavailable):
    """A job that fails with this is not run again for at least so many seconds."""

    def __init__(self, code: str, detail: str, seconds: float) -> None:
        super().__init__(code, detail)
        self.seconds = seconds


_PLAINER = {"extra_forbidden": "This is not a field that can be set here", "string_too_short": "Must not be empty"}


def invalid_fields(problems: Iterable[Mapping[str, Any]]) -> Invalid:
    """Pydantic's problems as one message that names each field, and never echoes the input."""
    sentences = []
    for problem in list(problems)[:5]:
        field = ".".join(str(part) for part in problem["loc"] if part not in ("body", "query", "path"))
        message = problem["msg"].removeprefix("Value error, ").rstrip(".")
        message = _PLAINER.get(problem.get("type", ""), message)
        sentences.append(f"{field}: {message}." if field else f"{message}.")
    return Invalid("invalid", " ".join(sentences).encode(errors="replace").decode())
