"""Each label's share: the estimator, its guarantee, the route and the pages."""

import csv
import io
import json
from collections import Counter

import numpy as np
import pytest

from askwell_worker.engine.classifiers.sources import Source
from askwell_worker.engine.evaluation.draws import Draws, next_draws
from askwell_worker.engine.evaluation.share_report import share_estimator
from askwell_worker.engine.evaluation.shares import Answers, ShareEstimator
from askwell_worker.engine.pool import ItemIds
from tests.data import CLASSES, DEMO, TRUTH, label_truthfully
from tests.harness import as_csv, ok
from tests.share_trials import CASES, Case, Trial, play


def pool_of(size):
    ids = np.arange(size)
    return ItemIds(ids, *[ids[:0]] * 3)


def estimator(marks, probabilities, *, asked, unanswered=(), pending=()):
    asked = np.arange(asked)
    decided = np.setdiff1d(asked, [*unanswered, *pending])
    answers = Answers(asked, np.isin(asked, pending), decided, marks[decided], exclusive=False)
    return ShareEstimator(pool_of(len(marks)), answers, probabilities.astype(np.float32))


def test_the_promise_is_kept_though_people_look_after_every_batch():
    outcomes = [
        play(case, 100 * number + run, size=300, margin=0.1, batch=30)
        for number, case in enumerate(CASES.values())
        for run in range(6)
    ]
    assert np.mean([outcome.answers for outcome in outcomes]) < 150
    assert np.mean([outcome.error <= 0.1 and outcome.held for outcome in outcomes]) >= 0.93
    assert np.mean([outcome.held_anytime for outcome in outcomes]) >= 0.93


def test_a_total_stays_unbiased_and_gets_closer_when_searches_find_most_of_a_label():
    rng, totals = np.random.default_rng(0), []
    for _ in range(300):
        positions = rng.permutation(200)  # of the items. The first 60 have the label
        values = np.isin(np.arange(200), positions[:60]).astype(float)
        asked = [*dict.fromkeys([*range(10), *positions[:50], *range(10, 40)])]
        draws = Draws.of(np.array(asked), next_draws(pool_of(200), np.array(asked)), end=40, size=200)
        totals.append([draws.total(values[draws.closed, None])[0][0], 200 * values[:40].mean()])
    ours, of_the_sample_alone = np.transpose(totals)
    assert ours.mean() == pytest.approx(60, abs=1)
    assert ours.std() < 0.75 * of_the_sample_alone.std()


def test_the_estimate_is_the_regression_estimator_with_its_finite_pool_variance():
    rng = np.random.default_rng(0)
    marks = (rng.random((2000, 1)) < 0.4).astype(int)
    predicted = (0.2 + 0.6 * marks + rng.normal(0, 0.3, marks.shape)).clip(0, 1)
    fitted = estimator(marks, predicted, asked=500)
    assert fitted.power == pytest.approx(np.polyfit(predicted[:500, 0], marks[:500, 0], 1)[0].clip(0, 1), abs=0.03)
    errors = (marks - fitted.power * predicted)[:500]
    found = fitted.estimate()
    assert found.shares == pytest.approx(fitted.power * predicted.mean() + errors.mean())
    assert found.above.variance == pytest.approx(errors.var(ddof=1) / 500 * (1 - 500 / 2000), rel=0.1)
    assert estimator(marks, 1 - predicted, asked=500).estimate().shares == pytest.approx(marks[:500].mean())


def test_a_label_that_the_sample_never_met_may_still_be_there():
    nothing = np.zeros((10_000, 1), int)
    low, high = estimator(nothing, nothing, asked=100).estimate().intervals(0.95)
    assert low == 0
    assert 1 - 0.05 ** (1 / 100) < high < 0.12  # the exact bound for a single look


def test_skipped_draws_count_both_ways_and_pending_ones_at_the_end_are_waited_for():
    marks = np.tile([[0], [1]], (2500, 1))
    same = np.full(marks.shape, 0.5)
    whole = estimator(marks, same, asked=400).estimate()
    skipped = estimator(marks, same, asked=400, unanswered=range(1, 80, 2)).estimate()
    assert skipped.intervals(0.95).high == pytest.approx(whole.intervals(0.95).high)
    assert skipped.intervals(0.95).low == pytest.approx(whole.intervals(0.95).low - 0.1, abs=0.003)
    assert (skipped.unanswered, skipped.draws_needed(0.03, 0.95)) == (40, None)
    waiting = estimator(marks, same, asked=420, pending=range(400, 419)).estimate()
    assert (waiting.draws, waiting.shares) == (400, pytest.approx(0.5))


def test_the_forecast_is_when_the_margin_is_met():
    marks = np.tile([[0], [1]], (2500, 1))
    at = [estimator(marks, np.full(marks.shape, 0.5), asked=asked).estimate() for asked in (200, 880, 960)]
    assert 880 < 200 + at[0].draws_needed(0.03, 0.95) <= 960
    assert [found.meets(0.03, 0.95) for found in at] == [False, False, True]


def test_suggestions_narrow_the_intervals_only_once_they_cover_more_than_the_sample():
    trial = Trial(Case(separation=0), 0, 400)
    trial.asked = trial.pool.item_ids.pool[:100].tolist()

    def variance(item_ids):
        right = [(item_id, {int(trial.marks[item_id].argmax())}, None) for item_id in item_ids]
        trial.sources = (Source.of(1, np.arange(3), right),)
        return share_estimator(trial.state(batch=0)).estimate().above.variance[0]

    assert variance(trial.asked) == pytest.approx(0.25 / 100 * 0.75, rel=0.2)
    assert variance(range(400)) < 0.2 * 0.25 / 100


def test_the_goal_stops_at_the_route_s_margin_as_a_simulation_does_and_opens_for_a_new_file(site, admin, tmp_path):
    project = admin.create(CLASSES, goal={"kind": "shares", "margin": 0.2})

    def answer_until_finished():
        while task := project.next()["task"]:
            ok(project.answer(task, TRUTH[task["item"]["text"]]))
            if (spent := project.get("/budget")["spent"]) % 10 == 0:
                site.settle(["refill"])
        return spent

    project.load(as_csv(DEMO[:150]))
    first = answer_until_finished()
    with site.answering():
        results = project.results("/shares")
    goal = project.get("/goal")
    assert (goal["reached"], project.next()["reason"]) == (True, "goal_reached")
    assert max(max(of["high"] - of["share"], of["share"] - of["low"]) for of in results) == pytest.approx(goal["bound"])
    assert goal["bound"] == pytest.approx(0.2)
    assert {of["draws"] for of in results} == {first}
    project.load(as_csv(DEMO[150:230]))
    assert not project.get("/goal")["reached"]
    assert answer_until_finished() - first < first

    (tmp_path / "all.csv").write_text(as_csv(DEMO[:150]))
    options = ("--goal=shares", "--set=margin=0.2", "--budget=150", "--seed-size=2", "--runs=1", "--json")
    ran = json.loads(site.output("simulate", tmp_path / "all.csv", *options))["results"][0]["runs"][0]["goal"]
    truth = Counter(label for _, label in DEMO[:150])
    assert ran["achieved"] == pytest.approx(max(abs(of["share"] - truth[of["label"]] / 150) for of in ran["shares"]))
    assert (ran["reached"], ran["spent"]) == (True, pytest.approx(first, abs=15))


def dated(count):
    """The days past 12 show that the day comes first. The first row is repeated in the other month."""
    rows = [
        (text, f"{1 + at % 20:02}/0{3 + at % 2}/2025 23:30 -08:00", at) for at, (text, _) in enumerate(DEMO[:count])
    ]
    return as_csv([*rows, (DEMO[0][0], "01/04/2025", count)], header=("text", "Sent", "number"))


def test_shares_are_wide_without_a_sample_then_narrow_and_at_last_are_counts(site, admin):
    project = admin.create(CLASSES, evaluation_share=1)
    project.load(dated(64), text_columns=["text"])
    truth = Counter(label for _, label in DEMO[:64])

    def shares(**query):
        with site.answering():
            return ok(project.call("GET", "/shares", params=query))

    before = shares()
    assert [(of["label"], of["low"], of["high"]) for of in before["results"]] == [(name, 0, 1) for name in CLASSES]
    assert (before["confidence"], before["unsampled"]) == (0.95, 64)
    label_truthfully(project, 40)
    for of in shares()["results"]:
        assert of["low"] <= truth[of["label"]] / 64 <= of["high"] <= of["low"] + 24 / 64
        assert (of["items"], of["draws"]) == (64, 40)
    label_truthfully(project, 24)
    ok(project.rule(project.item(DEMO[1][0])["id"], None))
    months = {"2025-03": DEMO[:64:2], "2025-04": [DEMO[0], (None, None), *DEMO[3:64:2]]}
    by_month = shares(by="sent")
    assert (by_month["by"], by_month["rejected"]) == ("Sent", 1)
    assert [(of["group"], of["label"], [of["low"], of["share"], of["high"]]) for of in by_month["results"]] == [
        (month, name, pytest.approx([[TRUTH.get(text) for text, _ in rows].count(name) / len(rows)] * 3))
        for month, rows in months.items()
        for name in CLASSES
    ]

    site.assess()
    pages = admin.sign_in()
    assert f"{truth[CLASSES[-1]] / 64:.1%}" in pages.get(project.path).text
    with site.answering():
        assert "2025-04" in pages.get(f"{project.path}/shares?by=Sent").text
        saved = pages.get(f"{project.path}/shares/export?by=Sent").content.decode("utf-8-sig")
        refusals = [project.call("GET", "/shares", params={"by": by}) for by in ("month", "number")]
        assert "more than 60 different values" in pages.get(f"{project.path}/shares?by=number").text
    assert [float(row["share"]) for row in csv.DictReader(io.StringIO(saved))] == [
        of["share"] for of in by_month["results"]
    ]
    assert [(reply.status_code, reply.json()["code"]) for reply in refusals] == [
        (422, "unknown_column"),
        (422, "too_many_groups"),
    ]
