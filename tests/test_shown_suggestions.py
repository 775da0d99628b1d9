"""Which tasks show a machine's suggestion, and what Quality makes of the answers."""

import re

import pytest

from askwell.labelling import unit_of_work
from tests.harness import as_csv, ok
from tests.suggested import imported, suggest
from tests.test_labelling_pages import words

YES = {"label": "yes", "labels": ["yes"]}


def showing(admin, count=200, **settings):
    project = imported(admin, count, **{"show_suggestions": True, "strategy": "random", "budget": 60} | settings)
    suggest(project, lambda text: ["yes"])
    return project


def work(project, count, label_for=lambda task: "yes"):
    tasks = []
    for _ in range(count):
        tasks.append(project.task())
        ok(project.answer(tasks[-1], label_for(tasks[-1])))
    return tasks


def queue_in_order(site, project, order, count=1):
    """Sends the first or last items of the shuffled order that chance does not withhold to the queue."""
    in_order = site.sql(f"SELECT id, shuffle FROM items ORDER BY shuffle {order}")
    for item_id in [item_id for item_id, shuffle in in_order if shuffle % 100 >= 50][:count]:
        ok(project.call("POST", f"/items/{item_id}/queue"))


def test_the_random_sample_is_blind_and_quality_compares_shown_with_withheld(site, admin):
    project = showing(admin, 150, budget=72)
    tasks = []
    for _ in range(4):
        site.settle(["embed", "refill"])
        tasks += work(project, 18, lambda task: "yes" if "suggestion" in task else "no")
    site.assess()
    shown = {task["item"]["id"] for task in tasks if "suggestion" in task}
    audit = project.export("audit")
    sample = {row["item_id"] for row in audit if row["sampling_probability"]}
    chosen = {row["item_id"] for row in audit if row["strategy"] == "random"}
    assert len(shown) > 30
    assert sample & chosen, "some chosen items have fallen into the sample"
    assert not sample & shown
    assert all(task["suggestion"] == YES for task in tasks if "suggestion" in task)
    assert {row["item_id"] for row in project.results("/answers") if row["suggestion"] == ["yes"]} == shown

    found = project.get("/suggestions/agreement")
    assert (found["shown"]["answers"], found["shown"]["agreed"]) == (len(shown), len(shown))
    assert 0 == found["withheld"]["agreed"] < found["withheld"]["answers"] < len(chosen - shown - sample)
    assert (found["sample"]["answers"], found["sample"]["agreed"]) == (len(sample), 0)
    assert 0 < found["difference"]["low"] < found["difference"]["value"] == 1
    assert "+100.0 points" in words(admin.sign_in().get(f"{project.path}/quality"), "effect")


def test_an_item_that_the_draws_can_reach_is_blind_whoever_chose_it(site, admin):
    project = showing(admin)
    for order, shows in (("ASC", False), ("DESC", True)):
        queue_in_order(site, project, order, 4)
        assert ["suggestion" in task for task in work(project, 4)] == [shows] * 4


def test_a_goals_check_has_neither_suggestion_nor_shortlist(site, admin):
    project = showing(admin, shortlist=True)
    queue_in_order(site, project, "DESC", 2)
    site.sql(f"UPDATE queries SET shortlist = '[{project.get()['labels'][0]['id']}]'")
    assert work(project, 1)[0].keys() >= {"suggestion", "shortlist"}
    site.sql("UPDATE queries SET selector = 'check'")
    assert not project.task().keys() & {"suggestion", "shortlist"}


def test_a_gold_check_looks_like_the_many_other_tasks_without_a_suggestion(site, admin):
    project = imported(admin, 300, show_suggestions=True, gold_share=0.2, evaluation_share=0)
    ok(project.send(as_csv([(f"Seed {number}", "yes") for number in range(20)]), use="seed"))
    site.settle(["import"])
    pool = project.results("/items", use="pool", limit=30)
    ok(project.call("POST", "/suggestions/disagreements/queue", {"item_ids": [item["id"] for item in pool]}))
    ok(project.call("POST", "/gold"))
    suggest(project, lambda text: ["yes"])
    annotator = project.join("annotator")
    pages = annotator.person.sign_in()
    rows = {True: [], False: []}
    for _ in range(30):
        panel = pages.post(f"{project.path}/label/next")
        is_gold = work(annotator, 1)[0]["item"]["text"].startswith("Seed")
        rows[is_gold].append(re.search(r'<div id="suggestion".*?</div>', panel.text, re.DOTALL)[0])
    (of_gold,) = set(rows[True])
    assert "No suggestion" in of_gold
    assert len(rows[False]) > rows[False].count(of_gold) > len(rows[True])


def test_a_task_keeps_the_newest_suggestion_that_it_was_shown_with(site, admin):
    project = showing(admin, labels=("yes", "no", "maybe", "never"))
    suggest(project, lambda text: ["no"], "newer")
    suggest(project, lambda text: ["never"], "of a deleted label")
    suggest(project, lambda text: None, "with no suggestion")
    ids = {label["name"]: label["id"] for label in project.get()["labels"]}
    ok(project.call("DELETE", f"/labels/{ids['never']}"))
    queue_in_order(site, project, "DESC")
    task = project.task()
    assert task["suggestion"]["label"] == "no"
    suggest(project, lambda text: ["yes"], "newest")
    site.sql("UPDATE tasks SET expires_at = leased_at")
    assert project.task().items() >= {"id": task["id"], "suggestion": task["suggestion"]}.items()
    ok(project.call("POST", f"/labels/{ids['no']}/merge", {"into": "maybe"}))
    ok(project.answer(task, "maybe"))
    assert words(admin.sign_in().get(f"/tasks/{task['id']}"), "suggested") == "Suggested: maybe"
    assert project.get("/suggestions/agreement")["shown"]["agreed"] == 1


@pytest.mark.parametrize("names", [["yes", "no"], []])
def test_a_suggestion_can_have_several_labels_or_none(site, admin, names):
    project = showing(admin, multiple=True)
    suggest(project, lambda text: names)
    queue_in_order(site, project, "DESC")
    assert project.task()["suggestion"] == {"label": None, "labels": names}


@pytest.mark.parametrize("settings", [{"show_suggestions": False}, {"strategy": "mixed"}])
def test_suggestions_are_not_even_read_when_off_or_beside_generated_sentences(site, admin, settings, monkeypatch):
    project = showing(admin)
    project.change(**settings)
    queue_in_order(site, project, "DESC")
    statements, fetch = [], unit_of_work.fetch
    monkeypatch.setattr(unit_of_work, "fetch", lambda *given: statements.append(str(given[1])) or fetch(*given))
    assert "suggestion" not in project.task()
    assert "FROM tasks" in "".join(statements)
    assert "FROM suggestions" not in "".join(statements)
    assert "suggest" not in admin.sign_in().post(f"{project.path}/label/next").text
