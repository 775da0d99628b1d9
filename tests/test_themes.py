"""Starting with no labels, and making them from themes."""

import random
import re
from collections import Counter

import pytest
from fastapi.routing import APIRoute, iter_route_contexts

from askwell.settings import Settings
from tests.data import PLANT_COLUMNS, PLANTS, themes_of
from tests.harness import Project, as_csv, ok

TOPICS = {
    "parcel": ["courier", "late", "tracking", "doorstep", "van", "box"],
    "invoice": ["charged", "twice", "refund", "price", "tax", "bank"],
    "password": ["login", "reset", "locked", "email", "code", "screen"],
}


def _text(number, topic):
    return " ".join([f"{number}: the", topic, "and", *random.Random(number).sample(TOPICS[topic], 3)])


TOPIC_OF = {_text(number, topic): topic for number, topic in enumerate([*TOPICS] * 20)}


def unlabelled(admin, **settings):
    project = Project(admin, ok(admin.call("POST", "/projects", {"name": "Mail", "budget": 50} | settings))["id"])
    project.load(as_csv([[text] for text in TOPIC_OF], ["text"]))
    return project


def by_first_word(project, count):
    ok(project.call("POST", "/themes", {"count": count}))
    return {"".join(theme["words"][:1]): theme for theme in themes_of(project)}


def name(project, theme, label):
    ok(project.call("POST", f"/themes/{theme['id']}/labels", {"name": label}))
    project.person.installation.settle()


def suggested(project):
    found = Counter()
    for row in project.results("/items"):
        for suggestion in row["suggestions"]:
            found[TOPIC_OF[row["text"]], *suggestion["labels"]] += 1
    return found


def test_themes_become_labels_and_their_items_only_candidates(site, admin):
    project = unlabelled(admin)
    assert sum(theme["items"] for theme in project.results("/themes")) == 60  # found without being asked for
    themes = by_first_word(project, 3)
    assert {word: theme["items"] for word, theme in themes.items()} == dict.fromkeys(TOPICS, 20)
    assert {TOPIC_OF[example["text"]] for example in themes["parcel"]["examples"]} == {"parcel"}
    assert [TOPIC_OF[item["text"]] for item in project.results("/items", theme=themes["parcel"]["id"])] == [
        "parcel"
    ] * 20

    name(project, themes["parcel"], "delivery")
    assert project.next()["reason"] == "needs_labels"
    assert project.rule(themes["parcel"]["examples"][0]["id"], "delivery").json()["code"] == "needs_labels"
    name(project, themes["invoice"], "billing")
    name(project, themes["password"], "BILLING")
    assert suggested(project) == {("parcel", "delivery"): 20, ("invoice", "billing"): 20, ("password", "billing"): 20}
    assert (project.export(), project.get("/budget")["spent"]) == ([], 0)
    task = project.task()
    assert [label["name"] for label in task["labels"]] == ["delivery", "billing"]
    ok(project.answer(task, "delivery"))


def test_named_themes_stay_and_the_others_change_only_with_the_files(site, admin):
    project = unlabelled(admin, multiple=True)
    themes = by_first_word(project, 3)
    for label in ("delivery", "complaint"):
        name(project, themes["parcel"], label)
    assert suggested(project) == {("parcel", "delivery", "complaint"): 20}
    before = themes_of(project)
    ok(project.person.call("PUT", f"/tasks/{project.task()['id']}/answer", {"labels": ["delivery"]}))
    assert themes_of(project) == before

    later = project.load(as_csv([[f"Quokka number {number}"] for number in range(20)], ["text"]))
    after = {theme["words"][0].split()[0]: theme for theme in themes_of(project)}
    assert after.keys() == {*TOPICS, "quokka"}
    assert (after["parcel"]["id"], after["parcel"]["labels"]) == (themes["parcel"]["id"], ["delivery", "complaint"])
    assert project.call("POST", f"/themes/{themes['invoice']['id']}/labels", {"name": "x"}).status_code == 404
    assert admin.create().call("GET", "/items", params={"theme": after["parcel"]["id"]}).status_code == 404

    ok(admin.call("DELETE", f"/imports/{later['id']}"))
    assert "quokka" not in str(project.results("/themes")).lower()
    ok(project.call("DELETE", "", params={"confirm": "Mail"}))
    site.settle()
    assert [site.sql(f"SELECT * FROM {table}") for table in ("themes", "theme_items", "clusterings")] == [[], [], []]


def test_undoing_takes_back_the_suggestions_and_only_a_label_that_nothing_else_has(admin):
    project = unlabelled(admin)
    themes = by_first_word(project, 3)
    ok(project.call("POST", "/labels", {"name": "typed"}))
    for word, label in (("parcel", "typed"), ("invoice", "made"), ("password", "kept")):
        name(project, themes[word], label)
    for word in ("parcel", "invoice"):
        ok(project.call("DELETE", f"/themes/{themes[word]['id']}/labels"))
    assert [label["name"] for label in project.get()["labels"]] == ["typed", "kept"]
    assert suggested(project) == {("password", "kept"): 20}
    ok(project.call("DELETE", f"/themes/{themes['password']['id']}/labels"))
    assert (project.next()["reason"], project.results("/suggestions")) == ("needs_labels", [])


def test_a_theme_of_rejected_and_doubtful_items_points_to_the_missing_label(site, admin):
    project = unlabelled(admin, labels=[{"name": "parcel"}, {"name": "invoice"}])
    assert themes_of(project, among="doubtful") == []
    ids = {item["text"]: item["id"] for item in project.results("/items")}
    for text, topic in [*TOPIC_OF.items()][:15]:
        ok(project.rule(ids[text], None if topic == "password" else topic))
    site.settle()
    found = themes_of(project, among="doubtful")
    assert sum(theme["items"] for theme in found) > sum(theme["rejected"] for theme in found) == 5
    assert {TOPIC_OF[item["text"]] for item in project.results("/items", theme=found[0]["id"])} == {"password"}


@pytest.mark.parametrize(("multiple", "goal"), [(False, "shares"), (True, "label_all")])
def test_every_page_and_export_copes_with_too_few_labels(site, admin, multiple, goal):
    project = unlabelled(admin, multiple=multiple, goal={"kind": goal})
    ids = {"project_id": project.id, "item_id": 1, "import_id": 1}
    routes = (route for route in iter_route_contexts(site.app.routes) if isinstance(route.original_route, APIRoute))
    paths = [
        route.path.format(**ids)
        for route in routes
        if "GET" in route.methods and {"project_id"} <= {*re.findall(r"{(\w+)}", route.path)} <= ids.keys()
    ]
    assert len(paths) > 50
    paths += [f"/api/v1{project.path}/export?format={format}" for format in ("csv", "xlsx", "parquet", "huggingface")]
    if multiple:
        ok(project.call("POST", "/labels", {"name": "only one"}))
    pages = admin.sign_in()
    with site.answering():
        assert {path: reply.text for path in paths if (reply := pages.get(path)).status_code >= 500} == {}
        assert project.predict(["A text"]).status_code == 409
    assert "needs two labels" in pages.post(f"{project.path}/label/next").text
    site.settle()
    assert site.sql("SELECT kind, error FROM jobs WHERE error IS NOT NULL") == []


@pytest.mark.parametrize("texts", [["!!!"], ["the", "a", "of"], ["请退款给我", "我要退款", "包裹没到", "包裹丢了"]])
def test_any_texts_have_themes(admin, texts):
    project = admin.create()
    project.load(as_csv([[text] for text in texts], ["text"]))
    ok(project.call("POST", "/themes", {"count": 100}))
    assert sum(theme["items"] for theme in themes_of(project)) == len(texts)


def test_items_that_are_like_no_others_spoil_no_theme(admin):
    project = unlabelled(admin)
    project.load("Zebra\nVolcano\n", "odd.txt")
    *themes, rest = by_first_word(project, 3).values()
    assert [(theme["items"], theme["mixed"]) for theme in themes] == [(20, False)] * 3
    assert (rest["mixed"], {example["text"] for example in rest["examples"]}) == (True, {"Zebra", "Volcano"})


def test_themes_wait_for_the_encoder_only_so_long_and_its_embeddings_join_synonyms(site, admin):
    texts = ["my dog", "the puppy", "a hound", "my car", "the automobile", "a vehicle"]
    project = admin.create([], encoder=Settings.model_fields["encoder"].default)
    ok(project.send("\n".join(texts), "few.txt"))
    site.settle(["import", "themes"])
    assert project.get("/themes")["state"] == "finding"
    site.sql("UPDATE clusterings SET requested_at = '2020-01-01 00:00:00'")
    site.sql("UPDATE jobs SET retry_at = NULL")
    site.settle(["themes"])
    assert "go by words alone" in admin.sign_in().get(f"{project.path}/themes").text

    site.settle()
    ok(project.call("POST", "/themes", {"count": 2}))
    groups = [{example["text"] for example in theme["examples"]} for theme in themes_of(project)]
    assert sorted(groups, key=sorted) == [{*texts[:3]}, {*texts[3:]}]
    assert "go by words alone" not in admin.http.get(f"{project.path}/themes").text


def test_the_words_of_a_tables_themes_are_its_columns(admin):
    project = admin.create([], kind="table")
    project.load(as_csv([row[1:4] for row in PLANTS], PLANT_COLUMNS[1:4]))
    words = {word for theme in themes_of(project) for word in theme["words"]}
    assert {"high height", "low height", "soil: clay"} <= words
    assert "soil: clay" in admin.sign_in().get(f"{project.path}/themes").text
