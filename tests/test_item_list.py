"""The list of items: its filters, and queueing, labelling and exporting a selection."""

import html
import json
import re

import pytest

from askwell.review import search
from askwell.upkeep.checks import problems
from tests.data import CLASSES, DEMO, with_items
from tests.harness import as_csv, ok
from tests.test_review import texts

SHOPS = ["Köln", "KÖLN Süd", '100% "a_b"', ""]


def ids(project, **query):
    """Of all pages."""
    found, cursor = [], 0
    while cursor is not None:
        page = ok(project.call("GET", "/items", params=query | {"cursor": cursor, "limit": 11}))
        found, cursor = found + [item["id"] for item in page["results"]], page["next"]
    return found


def words(reply):
    assert reply.status_code == 200, reply.text
    return " ".join(html.unescape(re.sub("<[^>]*>", "", reply.text)).split())


def confirm(pages, plan):
    """Sends the form under a cost, as a browser would."""
    path, form = re.search(r'class="confirms" hx-post="([^"]*)"(.*?)</form>', plan.text, re.DOTALL).groups()
    fields = {}
    for name, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form):
        fields.setdefault(name, []).append(html.unescape(value))
    return pages.post(html.unescape(path), data=fields)


def undo(pages, done):
    page = pages.get(done.headers["location"]).text
    undone = pages.post(html.unescape(re.search(r'action="([^"]*/undo/[^"]*)"', page)[1]))
    return words(pages.get(undone.headers["location"]))


def is_sound(site):
    return list(problems(site.settings, site.database)) == []


def test_each_filter_finds_what_a_look_at_every_item_finds(site, admin, monkeypatch):
    with_items(admin, 3)
    project = admin.create(CLASSES)
    project.load(as_csv(DEMO[:20]), use="seed")
    rows = [(text, SHOPS[at % 4]) for at, (text, _) in enumerate(DEMO[15:45])]
    second = project.load(as_csv(rows, ["text", 'the "shop"']), text_column="text")["id"]
    ok(project.answer(task := project.task(), CLASSES[0]))
    with site.answering():
        assert ids(project, sort="confidence")  # it waits for the predictions
    items = project.results("/items")
    shop = dict(rows)
    sure = {item["id"]: item["prediction"]["confidence"] for item in items}
    middle = sorted(sure.values())[20]
    column = {"column": 'THE "shop"'}
    cases = [
        ({"predicted": CLASSES[1]}, lambda item: item["prediction"]["label"] == CLASSES[1]),
        ({"min_confidence": middle}, lambda item: sure[item["id"]] >= middle),
        ({"max_confidence": middle, "q": "E"}, lambda item: sure[item["id"]] <= middle and "e" in item["text"].lower()),
        ({"import_id": second, "show": "labelled"}, lambda item: item["text"] in shop and item["label"]),
        ({"use": "seed", "origin": "imported"}, lambda item: item["use"] == "seed"),
        ({"annotator": "admin", "label": CLASSES[0]}, lambda item: item["id"] == task["item"]["id"]),
        (column | {"value": "köln"}, lambda item: shop.get(item["text"]) == "Köln"),
        (column | {"value": "KÖL", "match": "contains"}, lambda item: shop.get(item["text"]) in SHOPS[:2]),
        (column | {"value": '0% "a_', "match": "contains"}, lambda item: shop.get(item["text"]) == SHOPS[2]),
        (column | {"use": "pool"}, lambda item: shop.get(item["text"]) == "" and item["use"] == "pool"),
    ]
    for stretch in (search.FIRST_STRETCH, 12):  # with the second, it is searched as a large project is
        monkeypatch.setattr(search, "FIRST_STRETCH", stretch)
        for query, holds in cases:
            expected = [item["id"] for item in items if holds(item)]
            assert 0 < len(expected) < len(items), query
            assert ids(project, **query) == expected, query
            assert ids(project, **query, sort="confidence") == sorted(expected, key=sure.get), query
        assert ids(project, sort="-confidence") == sorted(sure, key=sure.get)[::-1]
    assert ids(project, max_confidence=0) == []
    for wrong in ({"import_id": 1}, {"column": "nowhere"}, {"value": "x"}, {"predicted": "x"}, {"min_confidence": 2}):
        assert project.call("GET", "/items", params=wrong).status_code == 422, wrong

    pages = admin.sign_in()
    chosen = {"import_id": second, "max_confidence": middle}
    assert words(pages.get(f"{project.path}/selection/count", params=chosen)) == f"{len(ids(project, **chosen))} items"
    for rest in (False, True):
        with site.answering():
            reply = pages.get(f"{project.path}/selection/export", params=chosen | {"format": "jsonl", "rest": rest})
        exported = [json.loads(line) for line in reply.text.splitlines()]
        assert {row["item_id"] for row in exported} == set(ids(project, **chosen))
        assert all(row["label"] for row in exported) == rest


def test_a_cell_is_found_by_its_number_and_not_by_a_longer_one(admin):
    project = admin.create()
    rows = [{"text": "a", "n": 1, "tags": ["ui", "bug"]}, {"text": "b", "n": 12}, {"text": "c", "tags": "x", "n": 1}]
    project.load("\n".join(map(json.dumps, rows)), "items.jsonl")
    assert sorted(texts(project, column="n", value="1")) == ["a", "c"]
    assert texts(project, column="tags", value="bug", match="contains") == ["a"]


def test_items_are_queued_in_the_given_order_and_never_beyond_the_budget(admin):
    other, project = with_items(admin, 1), with_items(admin, 6, budget=3)
    a, b, c, d, labelled, _ = ids(project)
    ok(project.rule(labelled, "no"))
    for wrong in ([a, *ids(other)], [a] * 1001):
        assert project.call("POST", "/items/queue", {"item_ids": wrong}).status_code == 422
    assert ids(project, show="queued") == []
    for queued in (3, 0):
        assert ok(project.call("POST", "/items/queue", {"item_ids": [d, labelled, b, d, c]})) == {"queued": queued}
    for expected in (d, b):
        task = project.task()
        assert task["item"]["id"] == expected
        ok(project.answer(task))
    assert project.next()["task"] is None


def test_queueing_all_that_match_shows_the_cost_and_can_be_undone(site, admin):
    project, pages = with_items(admin, 12, budget=6, overlap=2), admin.sign_in()
    plan = pages.post(f"{project.path}/selection/queue/plan?q=number", data={"everything": True})
    assert "the first 3 items costs 6 answers" in words(plan)
    assert ids(project, show="queued") == []
    done = confirm(pages, plan)
    assert (ids(project, show="queued"), "q=number" in done.headers["location"]) == ([1, 2, 3], True)
    ok(project.answer(project.task()))
    assert "Undone for 2 items" in undo(pages, done)
    assert ids(project, show="queued") == [1]
    assert is_sound(site)


def test_labelling_many_charges_what_was_shown_and_undoing_it_restores_each_item(site, admin):
    project, pages = with_items(admin, 7, budget=20, overlap=2), admin.sign_in()
    other = project.join("other")
    for second_answer in ("yes", "no", None):
        ok(project.answer(project.task(), "yes"))
        if second_answer:
            ok(other.answer(other.task(), second_answer))
    overruled, ruled = [item["id"] for item in project.results("/items") if not item["answers"]][:2]
    ok(project.rule(ruled, "yes"))

    def state():
        fields = ("status", "label", "decided_by", "queued")
        return {item["id"]: [item[name] for name in fields] for item in project.results("/items")}

    before, spent = state(), project.get("/budget")["spent"]
    wanted = {"everything": True, "label": "no", "choice": "ticked"}
    plan = pages.post(f"{project.path}/selection/label/plan", data=wanted)
    assert "This costs 4 answers" in words(plan)
    assert "changes the labels of 2 labelled items" in words(plan)
    cheaper = {"item_ids": "1,2,3,4,5,6,7", "label": "no", "cost": 3}
    assert (pages.post(f"{project.path}/selection/label", data=cheaper).status_code, state()) == (409, before)
    done = confirm(pages, plan)
    assert (len(project.export(label="no")), project.get("/budget")["spent"]) == (7, spent + 4)
    ok(project.rule(overruled, "yes"))
    assert "Undone for 6 items" in undo(pages, done)
    assert state() == before | {overruled: ["labelled", "yes", "reviewer", False]}
    assert project.get("/budget")["spent"] == spent + 1
    assert is_sound(site)


def test_a_row_s_label_is_undone_and_refunded_but_only_by_who_gave_it(site, admin):
    project, pages = with_items(admin, 2), admin.sign_in()
    row = pages.post(f"{project.path}/items/1?do=label&listed=true", data={"label": "yes"})
    address = html.unescape(re.search(r'hx-post="([^"]*do=undo[^"]*)"', row.text)[1])
    assert project.join("other", "researcher").person.sign_in().post(address).status_code == 409
    assert project.get("/budget")["spent"] == 1
    assert "Undo" not in words(pages.post(address))
    assert (project.get("/items/1")["status"], project.get("/budget")["spent"]) == ("unlabelled", 0)
    assert is_sound(site)


def test_labelling_many_is_all_or_nothing_within_the_budget(admin):
    project, pages = with_items(admin, 3, budget=2), admin.sign_in()
    wanted = {"item_ids": "1,2,3", "label": "no", "cost": 3}
    assert "The budget has no room" in words(pages.post(f"{project.path}/selection/label/plan", data=wanted))
    assert (pages.post(f"{project.path}/selection/label", data=wanted).status_code, project.export()) == (409, [])


@pytest.mark.parametrize(("added", "labels"), [(True, ["a", "b"]), (False, ["b"])])
def test_a_label_is_added_to_several_or_replaces_them(admin, added, labels):
    project, pages = with_items(admin, 2, labels=["a", "b"], multiple=True), admin.sign_in()
    ok(project.rule(1, "a"))
    wanted = {"item_ids": "1,2", "labels": "b", "choice": "ticked", "added": added}
    confirm(pages, pages.post(f"{project.path}/selection/label/plan", data=wanted))
    assert [item["labels"] for item in project.results("/items")] == [labels, ["b"]]


def test_review_s_addresses_give_the_same_list(admin):
    project, pages = with_items(admin, 12), admin.sign_in()
    for path in ("/items", "/review"):
        page = pages.get(f"{project.path}{path}?q=1&show=unlabelled&label=&origin=").text
        assert sorted(re.findall(r">Item number (\d+)<", page)) == ["1", "10", "11"]
    assert "There are no predictions yet" in words(pages.get(f"{project.path}/items?sort=confidence"))


def test_a_dispute_among_many_labels_has_its_two_as_buttons_and_lowers_the_count(admin):
    project, pages = with_items(admin, 1, labels=list("abcdefg"), overlap=2), admin.sign_in()
    for person, label in [(project, "c"), (project.join("other"), "g")]:
        ok(person.answer(person.task(), label))
    page = pages.get(f"{project.path}/review?show=disputed").text
    assert re.findall(r'<button [^>]*name="label" value="(\w)"', page) == ["c", "g"]
    assert 'id="waiting-disputed">1<' in page
    changed = pages.post(f"{project.path}/items/1?do=label&listed=true", data={"label": "g"}).text
    assert 'id="waiting-disputed" hx-swap-oob="true"><' in changed


def test_a_proposal_links_to_its_own_answers_and_accepting_says_what_it_converted(admin):
    project, pages = with_items(admin, 3), admin.sign_in()
    for proposal in ("Q&A", "q&a", "spam"):
        ok(admin.call("PUT", f"/tasks/{project.task()['id']}/answer", {"proposal": proposal}))
    link = re.search(r'href="([^"]*)">2 answers', pages.get(f"{project.path}/review/proposals").text)[1]
    assert re.findall("proposed “(.*?)”", words(pages.get(html.unescape(link)))) == ["q&a", "Q&A"]
    accepted = pages.post(f"{project.path}/review/proposals", data={"name": "q&a", "label": "question"})
    assert "2 answers now have the label “question”" in words(pages.get(accepted.headers["location"]))
