"""The `lm-` strategies with `generator: "endpoint"`, against a local stand-in."""

import json
import random

import pytest

from askwell.jobs.kinds import JobKind
from askwell_worker.endpoint.sentences import texts_in
from tests.data import CLASSES, DEMO
from tests.harness import as_csv, ok
from tests.language_model import completion, refusal
from tests.test_endpoint import KEY, llm, site  # noqa: F401
from tests.tiny import errors

WORDS = " ".join(text for text, _ in DEMO[300:400]).lower().split()


def new_texts(request):
    rng = random.Random(request.body["messages"][1]["content"])
    examples = json.loads(request.body["messages"][1]["content"])["examples"]
    fresh = [" ".join(rng.sample(WORDS, 9)) for _ in range(6)]
    return completion(json.dumps({"texts": [examples[0], f"The key is {KEY}, I am told.", *fresh]}))


def generating(admin, **settings):
    project = admin.create(CLASSES, budget=3, strategy="lm-boundary", generator="endpoint", **settings)
    ok(project.send(as_csv(DEMO[:40])))
    ok(project.send(as_csv(DEMO[40:60]), "test.csv", use="test"))
    return project


def test_it_writes_only_with_consent_from_no_test_item_and_copies_are_dropped(site, admin, llm):  # noqa: F811
    llm.answer = new_texts
    project = generating(admin)
    site.settle()
    assert (llm.requests, [*errors(project)]) == ([], ["no_consent"])

    project.change(use_endpoint=True)
    site.settle([kind for kind in JobKind if kind.lane != "endpoint"])
    assert llm.requests == []  # so waiting for it holds up no other lane
    site.settle()
    ok(project.answer(project.task(), CLASSES[0]))
    assert [(row["origin"], row["generator"]) for row in project.export("audit")] == [("generated", "endpoint")]
    written = [text for (text,) in site.sql("SELECT text FROM items WHERE origin = 'generated'")]
    assert not set(written) & set(dict(DEMO))
    assert KEY not in " ".join(written)
    sent = [json.loads(request.body["messages"][1]["content"]) for request in llm.requests]
    assert {prompt["label"] for prompt in sent} <= set(CLASSES)
    assert {text.lower() for prompt in sent for text in prompt["examples"]} <= {text.lower() for text, _ in DEMO[:40]}

    project.change(use_endpoint=False, budget=100)
    site.settle()
    assert len(llm.requests) == len(sent)


@pytest.mark.parametrize(
    ("reply", "said"),
    [(refusal(429, Retry_After="900"), "fewer requests"), (completion("Sorry."), "not a list of texts")],
)
def test_a_failure_is_named_and_not_repeated_at_once_and_another_strategy_clears_it(site, admin, llm, reply, said):  # noqa: F811
    llm.answer = lambda _: reply
    project = generating(admin, use_endpoint=True)
    site.settle()
    assert said in errors(project)["endpoint_failed"]
    assert len(llm.requests) == 1
    project.change(strategy="auto")
    site.settle()
    assert (project.next()["state"], errors(project)) == ("ready", {})


@pytest.mark.parametrize(
    "reply",
    [
        '{"texts": ["Is it \\"late\\"?", "Caf\\u00e9 [open]"]}',
        '```json\n["Is it \\"late\\"?",\n "Café [open]", "And this one is cut sh',
        'Here they are:\n1. Is it "late"?\n2. "Café [open]"',
    ],
)
def test_a_reply_is_read_as_json_cut_short_or_as_a_list(reply):
    assert texts_in(reply) == ['Is it "late"?', "Café [open]"]
