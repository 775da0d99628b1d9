"""One chat completion from the operator's OpenAI-compatible endpoint. It knows nothing of labels or projects."""

import json
import logging
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
import openai

from askwell.endpoint.failures import Failure
from askwell.settings import Settings
from askwell.text import printable
from askwell_worker.endpoint.completions import Completion, EndpointError, read_completion

logging.getLogger("openai").setLevel(logging.WARNING)  # or OPENAI_LOG could put texts in the log

MAX_BODY_BYTES = 20_000_000
QUOTED_LENGTH = 400
KEY_PIECE = 12  # so many of the key's characters in a row count as the key, which a server may echo cut or escaped
_RAW_RESPONSE = "X-Stainless-Raw-Response"  # a note of the library to itself, to leave the body unparsed

# The parameters that a request can do without, in the order of giving them up, with how a server's refusal names each.
_OPTIONAL = {
    "response_format": r"response.format|json.schema|structured.output|grammar",
    "logprobs": r"log.?prob",
    "temperature": r"temperature",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
}
_TOO_LONG = re.compile(r"context.(length|size|window)|maximum context|prompt is too long|too many tokens", re.I)
_BY_STATUS = {
    401: Failure.BAD_KEY,
    402: Failure.NO_CREDIT,
    404: Failure.NOT_FOUND,
    405: Failure.NOT_FOUND,
    408: Failure.TIMEOUT,
    413: Failure.TOO_LONG,
    429: Failure.RATE_LIMITED,
}


def _failure_of(status: int, said: str) -> Failure:
    if "insufficient_quota" in said:
        return Failure.NO_CREDIT
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if status < 400:
        return Failure.REDIRECTED
    if _TOO_LONG.search(said):
        return Failure.TOO_LONG
    return Failure.SERVER_ERROR if status >= 500 else Failure.REFUSED


def _retry_after(header: str) -> float:
    """The header holds seconds or a date."""
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", header):
        return float(header)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(header).timestamp() - time.time()
    return 0


def _message_in(body: object) -> str:
    message = body.get("message") or body.get("detail") or body if isinstance(body, dict) else body
    return message if isinstance(message, str) else json.dumps(message or "", ensure_ascii=False)


class Endpoint:
    """Threads may share one. It retries nothing but a request that has a parameter which the server refuses."""

    def __init__(self, settings: Settings, model: str, refused: Iterable[str] = ()) -> None:
        assert settings.llm_url, "or the library would choose an address"
        self.refused = frozenset(refused)
        self._settings = settings
        self._model = model
        self._key = settings.llm_key.get_secret_value() if settings.llm_key else ""
        self._has_replied = False
        http = httpx2.Client(
            follow_redirects=False,
            trust_env=settings.llm_url.startswith("https://"),  # a proxy could read plain HTTP
            event_hooks={"request": [self._set_headers]},
        )
        self._client = openai.OpenAI(
            base_url=settings.llm_url, api_key="unused", max_retries=0, timeout=settings.llm_timeout, http_client=http
        )

    def close(self) -> None:
        self._client.close()

    def _set_headers(self, request: httpx2.Request) -> None:
        """Replaces them all: the library takes keys, an organisation and any other header from OPENAI_* variables."""
        headers = {
            "Host": request.url.netloc.decode(),
            "Accept": "application/json",
            "Content-Type": "application/json",
            "Content-Length": str(len(request.content)),
            "User-Agent": "Askwell",
            _RAW_RESPONSE: request.headers[_RAW_RESPONSE],
        }
        request.headers = httpx2.Headers(headers | ({"Authorization": f"Bearer {self._key}"} if self._key else {}))

    def quote(self, said: str) -> str:
        """The start of something that the server said, without the key. Nothing of its is stored in any other form."""
        size = min(KEY_PIECE, len(self._key))
        pieces = {self._key[start : start + size] for start in range(len(self._key) - size + 1)} if size else set()
        words = said[: 100 * QUOTED_LENGTH].split()
        kept = ("[key]" if any(piece in word for piece in pieces) else word for word in words)
        return printable(" ".join(kept))[:QUOTED_LENGTH]

    def _post(self, messages: Sequence[Mapping[str, str]], parameters: dict[str, Any]) -> bytes:
        """The library's timeout is for each read, so a server that keeps sending spaces would never reach it."""
        deadline = time.monotonic() + self._settings.llm_timeout
        request: dict[str, Any] = {"model": self._model, "messages": messages, **parameters}
        body = bytearray()
        try:
            with self._client.chat.completions.with_streaming_response.create(**request) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_BODY_BYTES:
                        raise EndpointError(Failure.MALFORMED, f"It is over {MAX_BODY_BYTES // 10**6} MB.")
                    if time.monotonic() > deadline:
                        raise EndpointError(Failure.TIMEOUT)
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            cause = error.__cause__ if isinstance(error, openai.APIConnectionError) else error
            if isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError):
                raise EndpointError(Failure.UNREACHABLE, self.quote(str(cause))) from None
            timed_out = isinstance(cause, httpx2.TimeoutException)
            raise EndpointError(Failure.TIMEOUT if timed_out else Failure.DROPPED) from None
        return bytes(body)

    def _to_give_up(self, error: openai.APIStatusError, sent: Iterable[str]) -> str | None:
        """The parameter that the refusal names. Until one request has worked, a refusal may be about any."""
        said = str(error.body)
        if _failure_of(error.status_code, said) not in (Failure.REFUSED, Failure.SERVER_ERROR):
            return None
        optional = [name for name in _OPTIONAL if name in sent]
        named = [name for name in optional if re.search(_OPTIONAL[name], said, re.I)]
        unexplained = error.status_code in (400, 422) and not self._has_replied
        return next(iter(named or (optional if unexplained else ())), None)

    def _as_failure(self, error: openai.APIStatusError) -> EndpointError:
        failure = _failure_of(error.status_code, str(error.body))
        # A refusal of the key often quotes its two ends, which are too short for `quote` to know.
        said = "" if failure == Failure.BAD_KEY else self.quote(_message_in(error.body))
        detail = f"HTTP {error.status_code}: {said}" if said.strip('"') else f"HTTP {error.status_code}"
        return EndpointError(failure, detail, _retry_after(error.response.headers.get("Retry-After", "")))

    def complete(self, messages: Sequence[Mapping[str, str]], **parameters: Any) -> Completion:
        """Raises `EndpointError`. The completion's text is as the server sent it: `quote` it before storing it."""
        refused = self.refused
        while True:
            token_limit = "max_completion_tokens" if "max_tokens" in refused else "max_tokens"
            wanted = {token_limit: self._settings.llm_max_tokens} | parameters
            sent = {name: value for name, value in wanted.items() if name not in refused}
            try:
                body = self._post(messages, sent)
            except openai.APIStatusError as error:
                if not (parameter := self._to_give_up(error, sent)):
                    raise self._as_failure(error) from None
                refused |= {parameter}
            else:
                self.refused |= refused  # only now is it known that they were the cause
                self._has_replied = True
                return read_completion(body, "\n".join(message["content"] for message in messages), self.quote)
