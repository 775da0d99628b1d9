"""The uniform sample, the learning curve and stop advice."""

import random
from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from askwell.quality import intervals
from askwell_worker.engine.evaluation import estimates
from askwell_worker.engine.pool import ItemIds
from tests.data import CLASSES, DEMO, TRUTH, label_truthfully
from tests.harness import as_csv, ok
from tests.test_learning import demo_project


def test_the_interval_is_wilson_s():
    """81 of 263 is the first example in Newcombe (1998), whose 95% interval is 0.2553 to 0.3662."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(intervals, "Z", 1.959964)
        assert estimates.wilson_ends(81 / 263, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_the_sample_ends_at_the_first_item_that_was_never_asked_about():
    pool = np.array([7, 3, 9, 1, 5])
    items = ItemIds(pool, *[pool[:0]] * 3)
    assert [items.random_sample(asked).tolist() for asked in ([3], [1, 3, 7], pool)] == [[], [7, 3], [*pool]]


def test_a_new_file_is_a_stratum_until_draws_have_caught_it_up():
    pool = np.arange(10)
    items = ItemIds(pool, *[pool[:0]] * 3, files=np.array([1, 2, 1, 2, 1, 1, 3, 2, 1, 1]))

    def strata(*asked):
        return [(stratum.sample.tolist(), len(stratum.items)) for stratum in items.strata(asked)]

    assert strata(0, 2, 4) == [([0, 2, 4], 6), ([], 4)]
    assert strata(0, 2, 4, 1) == [([0, 2, 4], 6), ([1], 4)]
    assert strata(0, 2, 4, 1, 3, 9) == [([0, 1, 2, 3, 4], 10)]


def test_weighted_estimates_are_scikit_learn_s_and_have_wider_intervals():
    truth, predicted = np.random.default_rng(0).integers(3, size=(2, 200))
    predicted[:150] = truth[:150]
    weights = np.repeat([1.0, 9.0], [150, 50])
    found = estimates.estimate(truth, predicted, wanted=truth, weights=weights)
    assert found["accuracy"]["value"] == pytest.approx(accuracy_score(truth, predicted, sample_weight=weights))
    assert found["macro_f1"]["value"] == pytest.approx(
        f1_score(truth, predicted, average="macro", sample_weight=weights)
    )
    # Kish's effective size is 600² / 4,200.
    assert (found["accuracy"]["low"], found["accuracy"]["high"]) == pytest.approx(
        estimates.wilson_ends(found["accuracy"]["value"], 600**2 / 4200)
    )


def test_macro_f1_is_scikit_learn_s_and_lies_in_its_interval():
    truth, predicted = np.random.default_rng(0).integers([[3], [4]], size=(2, 200))
    found = estimates.estimate(truth, predicted, wanted=truth)["macro_f1"]
    assert found["low"] < found["value"] == pytest.approx(f1_score(truth, predicted, average="macro"))
    assert found["value"] < found["high"] < found["low"] + 0.12


@pytest.mark.parametrize(
    ("shares", "error", "size"),
    [([0.25] * 4, 0.01, 59), ([0.9, 0.1], 0.02, 25), ([0.5, 0.5], 0.1, 10), ([0.6, 0.3, 0.1], 0.4, 100)],
)
def test_the_90_percent_intervals_hold_on_small_and_nearly_perfect_samples(shares, error, size):
    rng, classes = np.random.default_rng(0), len(shares)
    truth = rng.choice(classes, (200, size), p=shares)
    predicted = np.where(rng.random(truth.shape) < error, (truth + 1) % classes, truth)
    found = np.array(shares) * (1 - error)
    true = {"accuracy": 1 - error, "macro_f1": np.mean(2 * found / (shares + found + np.roll(shares, 1) * error))}
    reports = [estimates.estimate(*sample, wanted=np.arange(classes)) for sample in zip(truth, predicted, strict=True)]
    for name, value in true.items():
        intervals = np.array([(report[name]["low"], report[name]["high"]) for report in reports if report[name]])
        assert np.mean((intervals[:, 0] <= value) & (value <= intervals[:, 1])) >= 0.85, name
        assert 0.04 < np.ptp(intervals, axis=1).min() <= np.ptp(intervals, axis=1).mean() < 0.45, name


def test_the_curve_is_measured_on_the_uniform_sample_alone(site, admin, monkeypatch):
    project = demo_project(admin, size=150, evaluation_share=0.4)
    assert project.get("/progress")["curve"] == []
    label_truthfully(project, 30)
    monkeypatch.setattr("askwell_worker.jobs.assess.SLICE_SECONDS", 0)  # one fit a slice, as in a huge project
    site.assess()
    progress, audit = project.get("/progress"), project.export("audit")
    shuffled = [text for (text,) in site.sql("SELECT text FROM items ORDER BY shuffle")]
    sample = {row["text"]: row["sampling_probability"] for row in audit if row["sampling_probability"]}
    # A draw that lands on a waiting query keeps that query's strategy.
    assert 0 < sum(row["strategy"] == "uniform" for row in audit) <= 12 <= len(sample) < 22
    assert sample == dict.fromkeys(shuffled[: len(sample)], pytest.approx(len(sample) / 150))
    assert (progress["measured_on"], progress["items"], progress["current"]) == ("sample", len(sample), True)
    assert [point["spent"] for point in progress["curve"]] == [10, 20, 30]
    assert [row["items"] for row in progress["classes"]] == [[*map(TRUTH.get, sample)].count(name) for name in CLASSES]
    assert {row["recall"] for row in progress["classes"]} == {None}  # too few to say
    assert progress["advice"]["state"] == "too_early"


def test_adding_a_file_keeps_the_sample_and_the_curve_and_draws_catch_it_up(site, admin):
    project = admin.create(CLASSES, evaluation_share=1)
    project.load(as_csv(DEMO[:60]))
    label_truthfully(project, 30)
    site.assess()
    before = project.get("/progress")
    project.load(as_csv(DEMO[60:360]))
    site.assess()
    after = project.get("/progress")
    assert (after["items"], after["unmeasured"], len(after["curve"])) == (30, 300, len(before["curve"]))
    assert "leaves out 300 newly added items" in admin.sign_in().get(f"{project.path}/model").text
    overview = admin.http.get(project.path).text
    assert "leaves out 300 newly added items" in overview and '<svg class="chart"' in overview
    assert f"about {after['curve'][-1]['accuracy']['value']:.0%} of items right" in overview
    assert "Counts of chosen items are not shares." in overview
    assert "not a count of all that people have found" in admin.http.get(f"{project.path}/model").text
    label_truthfully(project, 12)
    site.assess()
    assert [project.get("/progress")[name] for name in ("items", "unmeasured")] == [42, 0]
    probabilities = Counter(row["sampling_probability"] for row in project.export("audit"))
    assert probabilities == {30 / 60: 30, 12 / 300: 12}


def test_labels_that_mean_nothing_score_as_chance_though_the_model_has_learnt_them(site, admin):
    project, rng = admin.create(budget=80), random.Random(0)
    ok(project.send(as_csv(DEMO[:200])))
    site.settle(["import"])
    for _ in range(80):  # all are fallback items, which are drawn as the sample is
        ok(project.answer(project.task(), rng.choice(["yes", "no"])))
    site.assess()
    accuracy = (progress := project.get("/progress"))["curve"][-1]["accuracy"]
    assert progress["items"] == 80
    assert accuracy["low"] < 0.55
    assert accuracy["high"] > 0.45


def test_a_test_file_takes_the_place_of_the_sample(site, admin):
    project = demo_project(admin)
    project.load(as_csv(DEMO[-100:]), use="test")
    label_truthfully(project, 15)
    site.assess()
    progress = project.get("/progress")
    assert {row["strategy"] for row in project.export()} == {"auto"}
    assert (progress["measured_on"], progress["items"]) == ("test", 100)
    assert progress["curve"][-1]["accuracy"]["value"] == pytest.approx(
        project.get("/status")["model"]["scores"]["accuracy"]
    )


@pytest.mark.parametrize(("learnable", "state"), [(True, "levelled_off"), (False, "improving")])
def test_advice_follows_whether_predictions_still_change(site, admin, learnable, state):
    project, rng = admin.create(budget=150), random.Random(0)
    words = {"yes": "good fine great lovely superb splendid", "no": "bad poor awful dreadful nasty horrid"}
    truth = {
        f"{words[label] * learnable} {text}".strip(): label
        for text, _ in DEMO[:250]
        for label in [rng.choice([*words])]
    }
    ok(project.send(as_csv(truth.items())))
    site.settle(["import"])
    while task := project.next()["task"]:
        ok(project.answer(task, truth[task["item"]["text"]]))
    site.assess()
    assert (advice := project.get("/progress")["advice"])["state"] == state, advice


@pytest.mark.parametrize(("share", "drawn"), [(None, 4 + 2), (0.2, 12)])
def test_the_default_sample_shrinks_once_it_is_large_enough_and_grows_for_a_new_file(
    site, admin, monkeypatch, share, drawn
):
    for module in ("askwell.random_sample", "askwell.workflows.importing"):
        monkeypatch.setattr(f"{module}.ENOUGH_DRAWN", 4)
    project = admin.create(CLASSES, strategy="random", evaluation_share=share)
    project.load(as_csv(DEMO[:200]))

    def draws_in(count):
        for number in range(count):
            ok(project.answer(project.task(), CLASSES[0]))
            if number % 10 == 9:
                site.settle(["refill"])
        return site.sql("SELECT drawn FROM projects")[0][0]

    assert draws_in(60) == drawn
    project.load(as_csv(DEMO[200:300]))
    assert draws_in(10) == 2
