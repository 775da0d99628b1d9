"""Goals: the guarantee, and a project that is worked until it stops."""

import csv
import io
import json
from itertools import count

import numpy as np
import pytest

from askwell_worker.engine.goals.check import Check, Reading
from tests.data import MOODS, TOY
from tests.goal_trials import CASES, GOALS, play
from tests.harness import Installation, as_csv, ok

TRUTH = dict(TOY)
LABEL_ALL = {"kind": "label_all", "accuracy": 0.9}


def impatient_reader(rng, hits, allowed):
    """Reads past every sampled hit but the last `allowed` + 1, and stops as soon as it may. Gives the hits left."""
    size = len(hits)
    check = Check(np.empty(0, int), np.arange(size), rng.random(size), np.zeros(size), hits[:0], 0.1, 0.3, 0, 0)
    read, bound_held = np.zeros(size, bool), True
    for drawn in np.array_split(check.draw_order, 40):
        read[drawn] = True
        if len(unread := np.flatnonzero(hits & ~read)) > allowed:
            read[: unread[-allowed - 1]] = True
        reading = Reading(check, read.copy(), hits & read, read.copy(), allowed)
        left = np.count_nonzero(hits & ~read)
        if reading.passed:
            return left, bound_held
        bound_held &= left <= reading.most_unread_hits
    raise AssertionError("everything is read")


def test_a_check_keeps_its_error_rate_against_a_reader_who_knows_where_the_hits_are():
    rng = np.random.default_rng(0)
    left, bound_held = np.transpose([impatient_reader(rng, rng.random(400) < 0.1, allowed=4) for _ in range(500)])
    # The rate is 10%, and this reader comes near it, so a weaker test would show.
    assert 0.04 < np.mean(left > 4) < 0.12
    assert np.mean(bound_held) > 0.9


@pytest.mark.parametrize("goal", GOALS)
def test_the_promise_is_kept_though_people_look_after_every_batch(goal):
    outcomes = [play(goal, case, number, size=400, batch=40) for number, case in enumerate([*CASES.values()] * 2)]
    assert sum(not outcome.kept for outcome in outcomes) <= 1
    assert min(outcome.answered for outcome in outcomes) < (0.5 if goal == "label_all" else 0.85)


def toy_project(admin, goal, rows=TOY, **settings):
    project = admin.create(MOODS, budget=400, goal=goal, **settings)
    project.load(as_csv([[text] for text, _ in rows], ["text"]))
    return project


def work(project, answer=lambda project, task: project.answer(task, TRUTH[task["item"]["text"]])):
    """Answers until there is no task, and gives the reason."""
    turns = count(1)
    while True:
        if (reply := project.next())["state"] != "ready":
            project.person.installation.settle(["refill"])
            if (reply := project.next())["state"] != "ready":
                return reply["reason"]
        ok(answer(project, reply["task"]))
        if next(turns) % 10 == 0:
            project.person.installation.settle(["refill"])


def test_label_all_stops_early_exports_what_it_promised_and_opens_again_for_a_new_file(site, admin):
    project = toy_project(admin, LABEL_ALL, TOY[:180])
    before = project.get("/goal")
    assert (before["reached"], before["bound"], before["answers_needed"]) == (False, 0, None)
    ok(project.answer(project.task(), None))
    assert work(project) == "goal_reached"
    goal, spent = project.get("/goal"), project.get("/budget")["spent"]
    assert goal["reached"] and goal["bound"] >= 0.9 and goal["answers_needed"] == 0
    assert spent < 120 and f"People decided {spent} items" in goal["sentence"]
    with site.answering():
        rows = project.export(rows="all")
    own = csv.DictReader(io.StringIO(project.download("original").decode()))
    assert [(row["askwell_label"] or None, row["askwell_decided_by"]) for row in own] == [
        (row["label"], row["decided_by"]) for row in rows
    ]
    assert [row["decided_by"] for row in rows].count("model") == 180 - spent
    assert np.mean([row["label"] == TRUTH[row["text"]] for row in rows]) >= 0.9
    report = project.call("GET", "/goal/report").text
    assert "Check 1, passed, of 180 items" in report and f"Answers charged: {spent}," in report

    site.restart_worker()
    ok(project.send(as_csv([[text] for text, _ in TOY[180:]], ["text"])))
    site.settle(["import"])
    assert not project.get("/goal")["reached"] and project.next()["state"] == "ready"
    site.settle()
    asked = []

    def answer(project, task):
        asked.append(task["item"]["text"])
        return project.answer(task, TRUTH[asked[-1]])

    assert work(project, answer) == "goal_reached"
    new = {text for text, _ in TOY[180:]}
    assert len(asked) < len(new) and len({*asked} - new) <= len(asked) / 5  # only the random sample draws old ones


def test_the_export_keeps_the_checked_predictions_and_changed_answers_open_the_goal(site, admin):
    project = toy_project(admin, LABEL_ALL)
    assert work(project) == "goal_reached"
    with site.answering():
        checked = {row["text"]: row["label"] for row in project.export(rows="all") if row["decided_by"] == "model"}
    for item in project.results("/items", show="labelled", limit=200):
        ok(project.rule(item["id"], {"good": "bad", "bad": "good"}.get(item["label"], "odd")))
    site.settle(["refill"])
    assert not project.get("/goal")["reached"] and project.next()["state"] == "ready"
    with site.answering():
        assert checked == {row["text"]: row["label"] for row in project.export(rows="all") if row["text"] in checked}


def test_find_all_starts_with_no_seed_and_follows_a_renamed_label(site, admin):
    project = toy_project(admin, {"kind": "find_all", "label": "ODD", "recall": 0.9})
    assert project.get()["focus_label"] == "odd"
    assert "fewer than 9, finding 90% means finding all" in project.get("/goal")["sentence"]
    assert work(project) == "goal_reached"
    found = len(project.export(label="odd"))
    assert found >= 0.9 * [*TRUTH.values()].count("odd") and project.get("/budget")["spent"] < 0.8 * len(TOY)

    ok(project.call("PATCH", f"/labels/{project.get()['labels'][-1]['id']}", {"name": "Odd"}))
    site.settle(["refill"])
    goal = project.get("/goal")
    assert goal["reached"] and goal["label"] == "Odd" and f"{found} “Odd” found" in goal["sentence"]
    assert project.call("PATCH", "", {"focus_label": None}).json()["code"] == "goal_needs_label"
    assert project.change(goal={"kind": "classifier"})["focus_label"] is None


def test_many_skips_hold_the_goal_up_until_they_are_decided_and_a_queued_item_is_still_asked(site, admin):
    project = toy_project(admin, LABEL_ALL)
    turns = count()

    def skip_some(project, task):
        skips = next(turns) > 30 and len(task["item"]["text"]) % 3
        return project.skip(task) if skips else project.answer(task, TRUTH[task["item"]["text"]])

    assert work(project, skip_some) == "goal_undecided"
    assert "The goal waits for" in project.get("/goal")["sentence"]
    for item in project.results("/items", show="undecided", limit=200):
        ok(project.rule(item["id"], TRUTH[item["text"]]))
    assert work(project) == "goal_reached"
    wanted = project.results("/items", show="unlabelled")[0]
    ok(project.call("POST", f"/items/{wanted['id']}/queue"))
    assert project.task()["item"]["id"] == wanted["id"]


def test_a_small_budget_is_warned_of_and_a_classifier_goal_lets_the_work_go_on(site, admin):
    project = toy_project(admin, {"kind": "label_all", "accuracy": 0.99})
    project.change(budget=40)
    assert work(project) == "budget_spent"
    goal = project.get("/goal")
    assert goal["within_budget"] is False and "The budget has 0 left" in goal["sentence"]
    project.change(budget=400, goal=LABEL_ALL)
    assert work(project) == "goal_reached"
    assert project.change(goal={"kind": "classifier"})["goal"] == {"kind": "classifier"}
    assert project.next()["state"] == "ready" and project.get("/goal")["reached"] is False
    project.change(goal=LABEL_ALL)
    site.settle(["refill"])
    assert project.get("/goal")["reached"]


def test_label_all_serves_several_labels_an_item(site, admin):
    def labels(text):
        return [TRUTH[text]] if "film" not in text else []

    project = toy_project(admin, {"kind": "label_all", "accuracy": 0.8}, multiple=True)
    work(
        project,
        lambda one, task: one.person.call(
            "PUT", f"/tasks/{task['id']}/answer", {"labels": labels(task["item"]["text"])}
        ),
    )
    assert project.get("/goal")["reached"] and project.get("/budget")["spent"] < 0.8 * len(TOY)
    with site.answering():
        assert np.mean([row["labels"] == labels(row["text"]) for row in project.export(rows="all")]) >= 0.8


@pytest.mark.parametrize(
    "settings",
    [
        {"goal": {"kind": "everything"}},
        {"goal": {"kind": "label_all", "accuracy": 95}},
        {"goal": {"kind": "label_all", "recall": 0.9}},
        {"goal": {"kind": "find_all"}},
        {"goal": {"kind": "find_all", "label": "maybe"}},
        {"goal": {"kind": "shares"}, "strategy": "lm-boundary"},
    ],
)
def test_a_goal_that_cannot_be_meant_is_refused(admin, settings):
    project = admin.create()
    assert project.call("PATCH", "", settings).status_code == 422
    assert project.get()["goal"] == {"kind": "classifier"}


def test_simulate_runs_a_goal_on_the_whole_file(tmp_path):
    (tmp_path / "toy.csv").write_text(as_csv(TOY, ["sentence", "label"]))
    given = ["--budget=400", "--seed-size=5", "--runs=1", "--text-column=sentence", "--json"]
    goal = ["--goal=find_all", "--set=label=odd", "--set=recall=0.9"]
    (result,) = json.loads(
        Installation(tmp_path, encoder="tfidf").output("simulate", tmp_path / "toy.csv", *given, *goal)
    )["results"]
    (run,) = result["runs"]
    found = [query["label"] for query in run["seed"] + run["queries"]]
    assert run["goal"]["reached"] and run["goal"]["spent"] == len(found) < len(TOY)
    assert run["goal"]["achieved"] == found.count("odd") / [*TRUTH.values()].count("odd")
