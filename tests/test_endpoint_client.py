"""One call to the endpoint: what is sent, and what is made of each kind of reply."""

import json
import math
from contextlib import closing

import pytest
from pydantic import ValidationError

from askwell.endpoint.prompts import Prompt
from askwell.settings import Settings
from askwell_worker.endpoint.client import Endpoint
from askwell_worker.endpoint.completions import EndpointError
from askwell_worker.endpoint.labels import confidence_of, labels_in
from tests.language_model import Reply, completion, refusal, serving

KEY = "sk-live/4f9a8b7c6d5e4f3a2b1c"
OPTIONS = {"response_format": {"type": "json_object"}, "logprobs": True, "temperature": 0}


@pytest.fixture
def llm():
    with serving() as server:
        yield server


def client(llm, **settings):
    return closing(Endpoint(Settings(**llm.settings | settings), "tiny"))


def ask(endpoint, text="Hello"):
    return endpoint.complete([{"role": "user", "content": text}], **OPTIONS)


def error_for(llm, reply, text="Hello", **settings):
    llm.answer = reply if callable(reply) else lambda _: reply
    with client(llm, **settings) as endpoint, pytest.raises(EndpointError) as raised:
        ask(endpoint, text)
    return raised.value


@pytest.mark.parametrize("key", [KEY, None])
def test_only_askwells_settings_decide_where_a_text_goes_and_with_which_key(llm, monkeypatch, key):
    with serving() as other:
        for name in ("OPENAI_BASE_URL", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, other.settings["llm_url"])
        for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: Bearer ambient\nHost: ambient\nApi-Key: ambient")
        with client(llm, llm_key=key) as endpoint:
            ask(endpoint)
        redirect = refusal(307, Location=f"{other.settings['llm_url']}/chat/completions")
        assert error_for(llm, redirect).failure == "redirected"
    assert other.requests == []
    sent = llm.requests[0]
    assert (sent.path, sent.body["model"], sent.headers["Host"]) == ("/v1/chat/completions", "tiny", llm.host)
    assert sent.headers.get("Authorization") == (key and f"Bearer {key}")
    assert "ambient" not in str(sent)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (refusal(429), "rate_limited"),
        (Reply({"error": {"code": "insufficient_quota"}}, 429), "no_credit"),
        (Reply("<html>Bad gateway</html>", 502), "server_error"),
        (refusal(401), "bad_key"),
        (refusal(404), "not_found"),
        (refusal(400, "Filtered"), "refused"),
        (refusal(400, "The maximum context length is 4096 tokens. Lower max_tokens."), "too_long"),
        (Reply(None), "dropped"),
        (Reply("<html>Welcome</html>"), "malformed"),
        (Reply({"choices": []}), "malformed"),
        (Reply("[" * 5000), "malformed"),
        (completion(None, finish_reason="length"), "out_of_tokens"),
        (completion("<think>It could be yes", finish_reason="length"), "out_of_tokens"),
        (completion(" "), "declined"),
    ],
)
def test_each_failure_has_its_cause(llm, reply, cause):
    assert error_for(llm, reply).failure == cause


def test_a_silent_server_times_out_and_a_stopped_one_is_unreachable(llm):
    assert error_for(llm, lambda _: llm.released.wait() and Reply(None), llm_timeout=0.05).failure == "timeout"
    llm.shutdown()
    llm.server_close()
    assert error_for(llm, Reply(None)).failure == "unreachable"


@pytest.mark.parametrize(
    ("text", "tokens_read"),
    [("word " * 3500, 4096), ("word " * 3500, 4095), ("word " * 6000, 2050), ("文" * 9000, 1500)],
)
def test_a_prompt_that_the_server_has_cut_is_a_failure_whose_tokens_count(llm, text, tokens_read):
    error = error_for(llm, completion("yes", prompt_tokens=tokens_read), text)
    assert (error.failure, error.usage.prompt_tokens) == ("prompt_cut", tokens_read)
    assert "OLLAMA_CONTEXT_LENGTH" in str(error)


def test_a_long_prompt_that_is_read_whole_or_not_counted_is_no_failure(llm):
    replies = [completion("yes", prompt_tokens=6010), Reply({"choices": [{"message": {"content": "yes"}}]})]
    llm.answer = lambda _: replies.pop()
    with client(llm) as endpoint:
        assert [ask(endpoint, "word " * 6000).text for _ in range(2)] == ["yes", "yes"]


@pytest.mark.parametrize("names_it", [True, False])
@pytest.mark.parametrize("parameter", ["response_format", "logprobs", "temperature", "max_tokens"])
def test_a_parameter_that_the_server_refuses_is_left_out_from_then_on(llm, parameter, names_it):
    refused = refusal(400, f"Unsupported parameter: '{parameter}'" if names_it else "Bad request")
    llm.answer = lambda request: refused if parameter in request.body else completion("yes")
    with client(llm) as endpoint:
        assert ask(endpoint).text == "yes"
        llm.requests.clear()
        ask(endpoint)
    (sent,) = llm.requests
    assert sent.body["max_completion_tokens" if parameter == "max_tokens" else "max_tokens"] == 1024
    assert endpoint.refused == {parameter} if names_it else parameter in endpoint.refused


def test_a_refused_item_costs_the_others_no_parameter(llm):
    llm.answer = lambda request: refusal(400) if request.text == "Rude" else completion("yes")
    with client(llm) as endpoint:
        with pytest.raises(EndpointError):
            ask(endpoint, "Rude")
        ask(endpoint)
    assert set(OPTIONS) < set(llm.requests[-1].body)


@pytest.mark.parametrize(
    "reply",
    [
        refusal(401, f"Incorrect key: {KEY[:6]}***{KEY[-6:]}"),
        refusal(500, "x" * 390 + f" {KEY}"),
        Reply(json.dumps({"headers": f"Bearer {KEY}"}).replace("/", "\\/")),
    ],
)
def test_an_echo_of_the_key_is_not_kept(llm, reply):
    said = str(error_for(llm, reply, llm_key=KEY))
    assert KEY[:6] not in said and KEY[-6:] not in said


def prompt(*, multiple):
    label_ids = {"bug": 1, "Bug, serious": 2, "7": 3}
    return Prompt(model="tiny", instructions="", examples=0, label_ids=label_ids, multiple=multiple)


@pytest.mark.parametrize(
    ("text", "one", "several"),
    [
        ('{"label": "bug"}', {1}, {1}),
        ('```json\n{"label": " BUG", "why": "7"}\n```', {1}, {1}),
        ("Bug.", {1}, {1}),
        ("bug, serious", {2}, {2}),
        ('{"label": 7}', {3}, {3}),
        ('{"labels": ["bug", "7"]}', None, {1, 3}),
        ("bug; 7", None, {1, 3}),
        ('{"labels": []}', None, set()),
        ('{"labels": ["bug", "praise"]}', None, None),
        ('{"label": "bug", "labels": ["7"]}', None, None),
        ('{"label": {"bug": 1}}', None, None),
        ('{"label": "bug', None, None),
        ("It is not a bug", None, None),
        ('The item says {"label": "bug"}', None, None),
        ("null", None, None),
    ],
)
def test_a_reply_is_names_of_labels_and_nothing_else(text, one, several):
    assert [labels_in(prompt(multiple=multiple), text) for multiple in (False, True)] == [one, several]


@pytest.mark.parametrize(
    ("tokens", "log_confidence"),
    [
        ([('{"', -3), ("label", -1), ('": "', -1), ("b", -0.2), ("ug", -0.1), ('"}', -2)], -0.3),
        ([('<think>"label": "7"', -9), ("</think>", -1), ('{"label":"', -1), ("bug", -0.5), ('"}', -1)], -0.5),
        ([('{"labels":', -3), (' ["', -0.1), ("bug", -0.2), ('"]', -0.4), ("}", -1)], -0.7),
        ([("bug", -0.25), ("\n", -4)], -0.25),
    ],
)
def test_the_confidence_is_the_probability_of_the_labels_tokens(llm, tokens, log_confidence):
    llm.answer = lambda _: completion("".join(token for token, _ in tokens), tokens=tokens)
    with client(llm) as endpoint:
        assert confidence_of(ask(endpoint)) == pytest.approx(math.exp(log_confidence))


@pytest.mark.parametrize(
    "settings",
    [
        {"llm_url": "127.0.0.1:11434/v1"},
        {"llm_url": "http://me:password@127.0.0.1/v1"},
        {"llm_url": "http://127.0.0.1/v1?key=secret"},
        {"llm_model": None},
        {"llm_key": "two\nlines"},
    ],
)
def test_settings_that_cannot_work_or_would_show_a_secret_are_refused(settings):
    with pytest.raises(ValidationError):
        Settings(**{"llm_url": "http://127.0.0.1/v1", "llm_model": "tiny"} | settings)
