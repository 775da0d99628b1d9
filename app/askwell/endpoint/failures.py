"""Why a call to the endpoint gave no label, what a run does about it, and what an admin is told."""

from enum import Enum, StrEnum, auto
from typing import Self


class Handling(Enum):
    COUNT = auto()  # the item has failed, and the run goes on
    RETRY = auto()  # the item may be the cause, so it is counted after a few attempts
    WAIT = auto()  # no item would fare better, so the run pauses
    STOP = auto()  # only the operator can mend it


class Failure(StrEnum):
    handling: Handling
    message: str

    def __new__(cls, name: str, handling: Handling, message: str) -> Self:
        failure = str.__new__(cls, name)
        failure._value_, failure.handling, failure.message = name, handling, message
        return failure

    NOT_A_LABEL = "not_a_label", Handling.COUNT, "The reply was not one of the labels."
    NOT_A_LIST = "not_a_list", Handling.COUNT, "The reply was not a list of texts."
    MALFORMED = (
        "malformed",
        Handling.COUNT,
        "The reply was not a chat completion. Does ASKWELL_LLM_URL name an OpenAI-compatible API?",
    )
    PROMPT_CUT = (
        "prompt_cut",
        Handling.COUNT,
        "The server cut the prompt to fit its context, so the reply was not used. Raise the context length"
        " (OLLAMA_CONTEXT_LENGTH for Ollama), or shorten the prompt and use fewer examples.",
    )
    TOO_LONG = (
        "too_long",
        Handling.COUNT,
        "The prompt is longer than the model's context. Raise the context length, or shorten the prompt and use"
        " fewer examples.",
    )
    OUT_OF_TOKENS = (
        "out_of_tokens",
        Handling.COUNT,
        "The model spent all its tokens and returned no content, as a reasoning model can."
        " Raise ASKWELL_LLM_MAX_TOKENS, or use a model that does not reason.",
    )
    DECLINED = "declined", Handling.COUNT, "The model declined to answer, or its reply was empty."
    REFUSED = "refused", Handling.COUNT, "The server refused the request."
    SERVER_ERROR = "server_error", Handling.RETRY, "The server answered with an error."
    TIMEOUT = "timeout", Handling.RETRY, "The server did not answer in time (ASKWELL_LLM_TIMEOUT)."
    DROPPED = "dropped", Handling.RETRY, "The server closed the connection before it had answered."
    RATE_LIMITED = "rate_limited", Handling.WAIT, "The server asks for fewer requests (ASKWELL_LLM_RATE_LIMIT)."
    UNREACHABLE = "unreachable", Handling.WAIT, "The server cannot be reached. Is it running at ASKWELL_LLM_URL?"
    BAD_KEY = "bad_key", Handling.STOP, "The server does not accept the key (ASKWELL_LLM_KEY)."
    NO_CREDIT = "no_credit", Handling.STOP, "The account at the server has no credit left."
    NOT_FOUND = (
        "not_found",
        Handling.STOP,
        "The server has no such model or path. Check ASKWELL_LLM_MODEL, and that ASKWELL_LLM_URL ends in /v1.",
    )
    REDIRECTED = (
        "redirected",
        Handling.STOP,
        "The server points to another address. Texts are sent only to ASKWELL_LLM_URL, so set that to the right one.",
    )

    def explained(self, detail: str) -> str:
        return f"{self.message} ({detail})" if detail else self.message


BY_CAUSE = {str(failure): failure for failure in Failure}
