"""Reading a chat completion, and finding the failures that come with a 200."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from askwell.endpoint.failures import Failure

SMALLEST_CONTEXT = 2048
MISSING_TOKENS = 200  # a smaller shortfall may come from how the server counts
# Each match takes a token at least, with the tokenisers in use: a word, or a few characters of a script with no spaces.
_A_TOKEN_AT_LEAST = re.compile(r"[\u0e00-\u0eff\u2e80-\ud7af]{1,3}|[^\s\u0e00-\u0eff\u2e80-\ud7af]{1,16}")


def _none_if_invalid(given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(given)
    except ValidationError:
        return None


_Dispensable = WrapValidator(_none_if_invalid)


class Usage(BaseModel):
    prompt_tokens: int = Field(default=0, ge=0, le=10**9)
    completion_tokens: int = Field(default=0, ge=0, le=10**9)


class Token(BaseModel):
    token: str
    logprob: float = Field(allow_inf_nan=False)


class _Logprobs(BaseModel):
    content: list[Token]


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: Annotated[str | None, _Dispensable] = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: Annotated[str | None, _Dispensable] = None
    logprobs: Annotated[_Logprobs | None, _Dispensable] = None


class _Body(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: Annotated[Usage | None, _Dispensable] = None


class Completion(NamedTuple):
    text: str  # without any reasoning
    tokens: list[Token]  # empty where the server gives no log-probabilities
    usage: Usage


class EndpointError(Exception):
    """Its detail never holds the key."""

    def __init__(self, failure: Failure, detail: str = "", retry_after: float = 0, usage: Usage | None = None) -> None:
        super().__init__(failure.explained(detail))
        self.failure = failure
        self.detail = detail
        self.retry_after = retry_after
        self.usage = usage or Usage()


def _was_cut(prompt: str, tokens_read: int) -> bool:
    """Whether the server read fewer tokens than the prompt can have, or just as many as a usual context holds."""
    if not tokens_read:
        return False
    if tokens_read + MISSING_TOKENS < len(_A_TOKEN_AT_LEAST.findall(prompt)):
        return True
    return tokens_read >= SMALLEST_CONTEXT and any((tokens_read + spare).bit_count() == 1 for spare in (0, 1))


def _without_reasoning(content: str) -> str:
    """Some servers leave it in the content. Where it never ends, there is no answer."""
    answer = content.rpartition("</think>")[2].strip()
    return "" if answer.startswith("<think>") else answer


def read_completion(body: bytes, prompt: str, quote: Callable[[str], str]) -> Completion:
    said = body.decode(errors="replace")
    try:
        parsed = _Body.model_validate(json.loads(said))
    except (ValueError, RecursionError):
        raise EndpointError(Failure.MALFORMED, quote(said)) from None
    choice, usage = parsed.choices[0], parsed.usage or Usage()
    if _was_cut(prompt, usage.prompt_tokens):
        detail = f"It read {usage.prompt_tokens:,} tokens of a prompt of {len(prompt):,} characters."
        raise EndpointError(Failure.PROMPT_CUT, detail, usage=usage)
    content = choice.message.content or ""
    text = _without_reasoning(content if isinstance(content, str) else "".join(part.text for part in content))
    if text:
        return Completion(text, choice.logprobs.content if choice.logprobs else [], usage)
    if choice.finish_reason == "length":
        raise EndpointError(Failure.OUT_OF_TOKENS, f"It wrote {usage.completion_tokens:,} tokens.", usage=usage)
    raise EndpointError(Failure.DECLINED, quote(choice.message.refusal or ""), usage=usage)
