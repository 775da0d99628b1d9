"""The overview's next step, its folds and charts, and the tabs around a project's pages."""

import re
from html import unescape
from itertools import product

import pytest

from askwell.goals.next_step import Situation, steps_in
from askwell.jobs.kinds import Lane
from askwell.projects.tables import ProjectState
from askwell.web.charts import round_ticks
from askwell_worker.main import heartbeat
from tests.data import CLASSES, DEMO, MOODS, TOY, TRUTH, numbered, with_items
from tests.harness import as_csv, ok


def part(page, pattern):
    return re.search(pattern, page, re.S)[0]


def links(html):
    return {unescape(words): unescape(path) for path, words in re.findall(r'href="([^"]*)"[^>]*>([^<]+)</a>', html)}


def next_step(project):
    """The step's name, and its button's words. Every address that the card offers must open."""
    pages = project.person.http
    card = part(pages.get(project.path).text, r'<article id="next-step".*?</article>')
    for path in links(card).values():
        assert pages.get(path, follow_redirects=True).status_code == 200, path
    buttons = re.findall(r'role="button"[^>]*>([^<]+)', card)
    assert len(buttons) <= 1
    return re.search(r'data-step="(\w+)"', card)[1], *map(unescape, buttons)


@pytest.mark.parametrize(
    ("facts", "steps"),
    [
        ({}, "label invite"),
        ({"needs_file": True, "needs_labels": True}, "add_file"),
        ({"needs_file": True, "importing": True}, "await_import"),
        ({"needs_labels": True}, "name_labels"),
        ({"needs_people": True}, "invite label"),
        ({"state": ProjectState.PAUSED, "disputed": 2}, "resume settle_disputes"),
        ({"state": ProjectState.ARCHIVED, "disputed": 2}, "download"),
        ({"budget_lacks": 1, "disputed": 2, "has_budget": False}, "raise_budget settle_disputes"),
        ({"likely_errors": 40, "disputed": 12, "flagged": 1}, "settle_disputes label read_flags check_errors invite"),
        ({"likely_errors": 40, "checks_old_labels": True}, "check_errors label invite"),
        ({"needs_generator": True}, "await_generator invite"),
        ({"likely_errors": 40}, "label check_errors invite"),
        ({"likely_errors": 2, "levelled_off": True}, "check_errors download label invite"),
        ({"likely_errors": 2, "has_questions": False, "has_result": True}, "check_errors download add_file"),
        ({"likely_errors": 40, "reached": True}, "download check_errors"),
        ({"levelled_off": True, "has_team": True}, "download label"),
        ({"new_file": True, "levelled_off": True, "has_team": True}, "see_file download label"),
        ({"has_budget": False, "has_result": True}, "download raise_budget"),
        ({"has_budget": False, "has_result": True, "goal_lacks_budget": True}, "raise_budget download"),
        ({"goal_lacks_budget": True, "has_team": True}, "label raise_budget"),
    ],
)
def test_the_most_pressing_step_comes_first(facts, steps):
    assert [step.name for step in steps_in(Situation(**facts))] == steps.split()


def test_there_is_always_a_next_step():
    facts = ("has_team", "has_budget", "has_questions", "has_result", "reached", "needs_people")
    states = (ProjectState.ACTIVE, ProjectState.PAUSED, ProjectState.ARCHIVED)
    for state, *values in product(states, *[(False, True)] * len(facts)):
        assert steps_in(Situation(state, **dict(zip(facts, values, strict=True))))


def test_the_next_step_leads_a_team_from_an_empty_project_to_its_export(site, admin):
    project = admin.create(budget=3, overlap=2)
    researcher = project.join("researcher", "researcher")
    admin.sign_in()
    assert next_step(project) == ("add_file", "Add a file")
    assert "Ask an admin, or the project's owner, to add a file." in researcher.person.sign_in().get(project.path).text
    ok(project.send(numbered(5)))
    assert next_step(project) == ("await_import", "Follow the import")
    site.settle()
    assert next_step(project) == ("invite", "Invite someone")
    annotator = project.join("annotator")
    assert next_step(project) == ("label", "Label the first items")
    ok(researcher.answer(researcher.task(), "yes"))
    ok(annotator.answer(annotator.task(), "no"))
    assert next_step(researcher) == ("settle_disputes", "Settle 1 dispute")
    ok(project.rule(project.results("/items", show="disputed")[0]["id"], "yes"))
    assert next_step(project) == ("download", "Export the labels")


def test_a_later_file_is_the_next_step_until_the_usual_labelling_goes_on(site, admin):
    project = admin.create(CLASSES)
    project.load(as_csv(DEMO[:8]), use="seed")
    project.load(as_csv([[text] for text, _ in DEMO[8:40]], ["text"]), name="week.csv")
    admin.sign_in()
    assert next_step(project) == ("see_file", "See the newest file's result")
    ok(project.call("POST", f"/items/{project.item(DEMO[8][0])['id']}/queue"))
    assert next_step(project) == ("label_queued", "Label 1 queued item")
    for step in ["see_file"] * 25 + ["label"]:
        task = project.task()
        ok(project.answer(task, TRUTH[task["item"]["text"]]))
        assert next_step(project)[0] == step


def test_a_file_s_wrong_labels_are_the_next_step_and_their_corrections_are_counted(site, admin):
    project = admin.create(MOODS)
    flipped = [(text, "odd" if mood == "good" else "good") for text, mood in TOY[:3]]
    project.load(as_csv(flipped + TOY[3:120]), use="seed")
    site.assess()
    pages = admin.sign_in()
    step, button = next_step(project)
    assert step == "check_errors"
    for item in project.results(
        "/items", show="suspect", limit=re.fullmatch(r"Look at (\d+) likely errors", button)[1]
    ):
        ok(project.rule(item["id"], dict(TOY)[item["text"]]))
    assert next_step(project) == ("download", "Download the model")
    page = pages.get(project.path).text
    assert "Reviewers have corrected 3 labels." in page and "Nobody has answered" not in page


def test_a_project_with_no_labels_is_sent_to_its_themes(admin):
    project = with_items(admin, 3, labels=[])
    admin.sign_in()
    assert next_step(project) == ("name_labels", "Name labels from themes")


def test_the_workers_details_appear_only_when_something_is_wrong(site, admin):
    project = with_items(admin, 3)
    pages = admin.sign_in()
    assert "The worker is not running" in (page := pages.get(project.path).text) and 'id="workers"' in page
    heartbeat(site.worker, "worker", [*Lane])
    assert "worker" not in pages.get(project.path).text.lower()
    site.sql("UPDATE workers SET device = 'cpu (cuda cannot be used: too old)'")
    assert "cuda cannot be used: too old" in pages.get(project.path).text


def test_every_page_is_under_one_of_six_tabs_and_a_researcher_is_offered_only_their_own(site, admin):
    project = with_items(admin, 3)
    researcher = project.join("researcher", "researcher").person

    def nav(page, name):
        return part(page, rf'<nav class="{name}".*?</nav>')

    for person, pages_of_team in ((admin, ["Members", "Quality", "Budget"]), (researcher, ["Quality", "Budget"])):
        tabs = links(nav(person.sign_in().get(project.path).text, "tabs"))
        assert [*tabs] == ["Overview", "Items", "Files", "Results", "Team", "Settings"]
        assert [*links(nav(person.http.get(tabs["Team"]).text, "pages"))] == pages_of_team
        assert person.http.get(tabs["Settings"]).status_code == 200
    tab_of = {
        "Items": ["review", "review/answers", "review?show=suspect", "questions", "items", "likely-errors", "themes"],
        "Files": ["data", "data/matches", "suggestions"],
        "Results": ["model", "shares", "export"],
        "Team": ["members", "quality", "budget"],
        "Settings": ["settings", "labels", "changes"],
    }
    with site.answering():
        for tab, paths in tab_of.items():
            for path in paths:
                page = admin.http.get(f"{project.path}/{path}", follow_redirects=True).text
                assert re.findall(r'aria-current="true">(\w+)', nav(page, "tabs")) == [tab], path
                assert nav(page, "pages").count("aria-current") == 1, path


@pytest.mark.parametrize(
    ("highest", "ticks"),
    [(0, "0 1"), (3, "0 1 2 3"), (100, "0 20 40 60 80 100"), (196, "0 50 100 150 200"), (1001, "0 500 1,000 1,500")],
)
def test_a_chart_has_round_ticks(highest, ticks):
    assert [text for _, text in round_ticks(highest)] == ticks.split()
