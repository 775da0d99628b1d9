import json

import pytest

from askwell.items import importing
from tests.data import numbered, with_items
from tests.harness import as_csv, ok


class Killed(BaseException):
    pass


def labels_by_text(project):
    return {row["text"]: (row["label"], row["use"]) for row in project.export()}


def asked_texts(project):
    texts = []
    while task := project.next()["task"]:
        texts.append(task["item"]["text"])
        ok(project.answer(task))
    return sorted(texts)


def test_repeats_are_counted_and_skipped(admin):
    project = admin.create()
    content = as_csv([("One", ""), ("Two", ""), (" One ", ""), ("one", "")])
    assert [(run["added"], run["duplicates"]) for run in (project.load(content), project.load(content))] == [
        (3, 1),
        (0, 4),
    ]
    assert project.get("/status")["items"] == 3
    assert asked_texts(project) == ["One", "Two", "one"]


def test_bad_rows_are_named_and_the_rest_is_stored(admin):
    lines = [
        json.dumps({"text": "Good", "odd": "\0", "score": float("nan")}),
        json.dumps({"text": "a\0b"}),
        json.dumps({"text": "Fine", "note": "\ud83d"}),
        "",
        json.dumps({"text": " "}),
        "{oops",
        json.dumps({"text": "x" * 100_001}),
        json.dumps({"text": {"nested": 1}}),
    ]
    project = admin.create()
    run = project.load("\n".join(lines), "items.jsonl")
    assert (run["state"], run["added"]) == ("done", 1)
    reasons = {problem["row"]: problem["reason"] for problem in run["problems"]}
    expected = {2: "NUL", 3: "surrogate", 5: "no text", 6: "not valid JSON", 7: "limit", 8: "object"}
    assert reasons.keys() == expected.keys()
    assert all(word in reasons[row] for row, word in expected.items())
    ok(project.answer(project.task()))
    assert project.export()[0]["source"] == {"text": "Good", "odd": "\0", "score": None}


def test_a_pool_file_s_labels_are_neither_shown_nor_learnt(admin):
    project = admin.create()
    project.load(as_csv([(f"Item {n}", "hidden-label" if n % 2 else "yes") for n in range(10)]))
    assert "hidden-label" not in json.dumps(project.next())
    assert project.export() == []
    assert project.get("/status")["model"] is None


def test_a_seed_keeps_its_labels_and_pools_the_rest(admin):
    project = admin.create()
    rows = [("A", "YES "), ("B", "no"), ("C", ""), ("D", "maybe"), ("A", "no"), ("E", ""), ("E", "no")]
    run = project.load(as_csv(rows), use="seed")
    assert run["problems"] == [
        {"row": 5, "reason": "The project has no label 'maybe'.", "file": None},
        {"row": 6, "reason": "The same item already has another label, which stands.", "file": None},
    ]
    assert labels_by_text(project) == {"A": ("yes", "seed"), "B": ("no", "seed"), "E": ("no", "seed")}
    assert project.get("/status")["model"]["trained_on"] == 3
    assert project.get("/budget")["spent"] == 0
    assert asked_texts(project) == ["C"]


def test_a_later_seed_labels_pool_items_but_does_not_overrule_a_person(admin):
    project = with_items(admin, 3)
    answered = project.task()
    ok(project.answer(answered, "yes"))
    project.load(as_csv([(f"Item number {n}", "no") for n in range(3)]), use="seed")
    labels = labels_by_text(project)
    assert labels.pop(answered["item"]["text"]) == ("yes", "pool")
    assert list(labels.values()) == [("no", "seed")] * 2
    assert project.next()["reason"] == "pool_used_up"


def test_charged_seeds_must_fit(admin):
    project = admin.create(budget=3, charge_seed=True)
    rows = [(f"Item {n}", "yes" if n % 2 else "no") for n in range(4)]
    run = project.load(as_csv(rows), use="seed")
    assert run["state"] == "failed"
    assert "4 new ones where the budget has room for 3" in run["error"]
    assert (project.export(), project.get("/status")["items"]) == ([], 0)
    for _ in range(2):
        project.load(as_csv(rows[:2]), use="seed")
        assert project.get("/budget") == {"total": 3, "spent": 2, "reserved": 0, "remaining": 1}


def test_a_test_item_never_enters_the_pool(admin):
    project = admin.create()
    project.load(as_csv([("Item number 0", "yes")]), use="test")
    assert project.next()["reason"] == "no_items"
    project.load(numbered(2))
    assert asked_texts(project) == ["Item number 1"]


def test_a_later_test_file_takes_its_matches_out_and_their_answers_stay(admin):
    project = with_items(admin, 4)
    answered = project.task()
    ok(project.answer(answered))
    held = project.task()
    project.load(as_csv([(f"Item number {n}", "no") for n in range(4)]), use="test")
    assert project.answer(held).json()["code"] == "withdrawn"
    ok(project.answer(answered, None))
    assert project.export() == []
    assert [(row["use"], row["rejected"]) for row in project.export("audit")] == [("test", True)]
    assert project.next()["task"] is None
    assert project.get("/budget")["reserved"] == 0


@pytest.mark.parametrize(
    ("content", "fields", "code"),
    [("", {}, "empty_file"), ("text\nOne\n", {"use": "test"}, "choose_label_column"), ("a", {"use": "x"}, "invalid")],
)
def test_a_file_that_cannot_work_is_refused_at_once(admin, content, fields, code):
    project = admin.create()
    reply = project.send(content, **fields)
    assert (reply.status_code, reply.json()["code"]) == (422, code)
    assert project.get("/imports")["results"] == []


def test_a_file_with_no_usable_row_fails_and_says_why(admin):
    run = admin.create().load(as_csv([("One", "maybe")]), use="seed")
    assert run["state"] == "failed"
    assert "no label 'maybe'" in run["error"]


@pytest.mark.parametrize("ending", [Killed, OSError])
def test_an_import_that_stops_halfway_shows_nothing(site, admin, monkeypatch, ending):
    project = admin.create()
    import_id = ok(project.send(as_csv([(f"Item {n}", "yes" * (n % 2)) for n in range(2500)]), use="seed"))["id"]

    def stop(*_):
        raise ending

    with monkeypatch.context() as patched:
        patched.setattr(importing, "_publish", stop)
        if ending is Killed:
            with pytest.raises(Killed):
                site.settle()
            assert site.sql("SELECT count(*) FROM items") == [(2500,)]
        else:
            site.settle()
    assert (project.next()["task"], project.export(), project.get("/status")["items"]) == (None, [], 0)
    run = project.finished(import_id)
    if ending is Killed:
        assert (run["state"], run["added"], run["duplicates"]) == ("done", 2500, 0)
    else:
        assert run["state"] == "failed"
        assert site.sql("SELECT count(*) FROM items") == [(0,)]
