"""How good a source of suggestions is, two sources side by side, and the items on which the model doubts one."""

from itertools import product

import pytest
from scipy import stats
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from askwell.quality.intervals import independent_difference, paired_difference, wilson
from tests.harness import as_csv, ok
from tests.suggested import disagree, imported, suggest
from tests.test_labelling_pages import words


def number(text):
    return int(text.split()[-1])


def answer_draws(project, count, label_for):
    """With no refill, every task is a draw."""
    texts = []
    for _ in range(count):
        task = project.task()
        texts.append(task["item"]["text"])
        ok(project.answer(task, label_for(texts[-1])))
    return texts


def truth(text):
    return "yes" if number(text) % 2 else "no"


def test_accuracy_is_of_the_random_sample_and_weights_each_file_by_its_chance(site, admin):
    project = imported(admin, 40)
    texts = answer_draws(project, 30, truth)
    ok(project.send(as_csv([[f"Later {at}"] for at in range(60)], ["text"])))
    site.settle(["import"])
    later = answer_draws(project, 6, truth)
    assert all(text.startswith("Later") for text in later)
    suggest(project, lambda text: [truth(text)] if text.startswith("Item") else ["yes"])
    site.assess()
    right = sum(truth(text) == "yes" for text in later)
    (report,) = project.results("/suggestions/accuracy")
    assert (report["measured_on"], report["items"], report["right"]) == ("sample", 36, len(texts) + right)
    assert report["accuracy"]["value"] == pytest.approx(0.4 + 0.6 * right / 6)
    unweighted = wilson(report["accuracy"]["value"], 36)
    assert report["accuracy"]["low"] < unweighted.low < unweighted.high < report["accuracy"]["high"]
    assert report["confusions"] == [{"label": "no", "suggested": "yes", "count": 6 - right}]
    assert (report["coverage"], report["checked"], report["corrected"]) == (1, 36, 6 - right)
    assert "random sample" in words(admin.sign_in().get(f"{project.path}/suggestions"), "measured-on")

    # As if a raised budget had let the draws pass an item that was shown with its suggestion.
    passed, yes_id = project.item(texts[20])["id"], project.get()["labels"][0]["id"]
    site.sql(f"UPDATE tasks SET suggestion = ',{yes_id},' WHERE item_id = {passed}")
    assert project.results("/suggestions/accuracy")[0]["items"] == 20 + 6


def test_several_labels_are_scored_on_the_test_file_as_scikit_learn_does(site, admin):
    def given(text):
        return [name for name, step in (("a", 2), ("b", 3), ("c", 4)) if number(text) % step == 1] or ["c"]

    def suggested(text):
        return given(text) if number(text) % 5 > 1 else [["a", "b"], []][number(text) % 5]

    project = imported(admin, 40, labels="abc", multiple=True)
    texts = [f"Test {at}" for at in range(60)]
    ok(project.send(as_csv([(text, ";".join(given(text))) for text in texts]), use="test"))
    site.settle(["import"])
    suggest(project, lambda text: suggested(text) if text in texts else None)
    (report,) = project.results("/suggestions/accuracy")
    true, predicted = (MultiLabelBinarizer(classes=[*"abc"]).fit_transform(map(f, texts)) for f in (given, suggested))
    precision, recall, _, support = metrics.precision_recall_fscore_support(true, predicted)
    assert (report["measured_on"], report["items"], report["coverage"], report["checked"]) == ("test", 60, 0.6, 0)
    assert report["accuracy"]["value"] == pytest.approx(metrics.accuracy_score(true, predicted))
    expected = stats.binomtest(report["right"], 60).proportion_ci(0.9, "wilson")
    assert (report["accuracy"]["low"], report["accuracy"]["high"]) == pytest.approx(expected)
    assert [row["precision"]["value"] for row in report["labels"]] == pytest.approx(precision)
    assert [row["recall"]["value"] for row in report["labels"]] == pytest.approx(recall)
    assert [row["items"] for row in report["labels"]] == support.tolist()
    missed = sum("a" in given(text) and not suggested(text) for text in texts)
    assert {"label": "a", "suggested": None, "count": missed} in report["confusions"]
    assert "test file" in words(admin.sign_in().get(f"{project.path}/suggestions"), "measured-on")


def test_two_sources_are_compared_on_the_blind_answers_that_both_cover(site, admin):
    project = imported(admin, 20)
    answer_draws(project, 20, lambda text: "yes")
    first = suggest(project, lambda text: ["no" if number(text) < 8 else "yes"], "old prompt")
    wrong = {0: ["no"], 1: None, 18: ["no"], 19: ["no"]}
    second = suggest(project, lambda text: wrong.get(number(text), ["yes"]), "new prompt")
    shown = project.item("Item number 2")["id"]
    site.sql(f"UPDATE tasks SET suggestion = ',{project.get()['labels'][0]['id']},' WHERE item_id = {shown}")
    query = f"?first={first}&second={second}"
    paired = project.get(f"/suggestions/comparison{query}")["blind"]
    assert paired.items() >= {"items": 18, "differing": 7, "only_first_right": 2, "only_second_right": 5}.items()
    assert (paired["first_accuracy"], paired["second_accuracy"]) == pytest.approx((12 / 18, 15 / 18))
    assert paired["difference"]["low"] < 0 < paired["difference"]["value"] == pytest.approx(3 / 18)
    start = project.get(f"/suggestions/comparison/items{query}&limit=5")
    rest = project.get(f"/suggestions/comparison/items{query}&limit=5&cursor={start['next']}")
    assert sorted(row["second_right"] for row in start["results"] + rest["results"]) == [False] * 2 + [True] * 5
    assert rest["next"] is None
    page = admin.sign_in().get(f"{project.path}/suggestions/comparison{query}")
    assert "5 became right, and 2 became wrong" in words(page, "blind")
    assert admin.create().call("GET", f"/suggestions/comparison{query}").status_code == 404


@pytest.mark.parametrize(("size", "gained", "lost"), [(20, 0.1, 0.1), (50, 0.15, 0.02), (60, 0.02, 0.0)])
def test_the_interval_of_a_paired_difference_holds_the_truth_nine_times_in_ten(size, gained, lost):
    counts = [(up, down, size - up - down) for up, down in product(range(size + 1), repeat=2) if up + down <= size]
    intervals = (paired_difference(up / size, down / size, size) for up, down, _ in counts)
    holds = [interval.low <= gained - lost <= interval.high for interval in intervals]
    assert stats.multinomial.pmf(counts, size, [gained, lost, 1 - gained - lost]) @ holds > 0.89
    assert paired_difference(gained, lost, size).high < gained - lost + 1.8 / size**0.5 * (gained + lost + 0.05) ** 0.5


def test_the_interval_of_an_unpaired_difference_holds_the_truth_nine_times_in_ten():
    covered = 0
    for one, other in product(range(61), range(16)):
        interval = independent_difference(wilson(one / 60, 60), wilson(other / 15, 15))
        if interval.low <= 0.2 <= interval.high:
            covered += stats.binom.pmf(one, 60, 0.8) * stats.binom.pmf(other, 15, 0.6)
    assert 0.88 < covered < 0.93


def test_doubted_items_are_listed_until_asked_and_queued_as_far_as_the_budget_goes(admin):
    project = imported(admin, 10, budget=9, overlap=2)
    ids = [item["id"] for item in project.results("/items")]
    source = suggest(project, lambda text: ["yes"])
    disagree(project, source, {item_id: 0.1 - at / 100 for at, item_id in enumerate([*ids[:8], 9999])}, "no")
    ok(project.rule(ids[0], "no"))
    mended = project.get(f"/items/{ids[1]}")["text"]
    suggest(project, lambda text: ["no"] if text == mended else None)
    found = project.get("/suggestions/disagreements")
    assert [item["item_id"] for item in found["items"]] == ids[7:1:-1]
    assert found["items"][0].items() >= {"suggested": ["yes"], "predicted": ["no"]}.items()
    assert (found["item_ids"], found["cost"]) == (ids[7:3:-1], 8)

    def queue(project, item_ids):
        return project.call("POST", "/suggestions/disagreements/queue", {"item_ids": item_ids})

    assert queue(project, ids[2:8]).json()["code"] == "no_budget"
    assert ok(queue(admin.create(), ids)) == {"queued": 0}
    assert ok(queue(project, [ids[0], ids[7], ids[7]])) == {"queued": 1}
    page = admin.sign_in().post(f"{project.path}/suggestions?source={source}", data={"item_ids": [ids[6]]})
    assert "4 items that nobody has been asked about. Asking about all costs 8 answers" in words(page, "cost")
    assert project.task()["item"]["id"] == ids[7]


def test_the_page_names_the_ways_in_and_switches_the_strategy(admin):
    project = imported(admin, 5)
    pages = admin.sign_in()
    empty = pages.get(f"{project.path}/suggestions").text
    assert all(
        f"{project.path}/{way}" in empty for way in ('data">Files', "suggestions</code>", "suggestions/endpoint")
    )
    suggest(project, lambda text: ["yes"], "<b>machine</b>")
    page = pages.get(f"{project.path}/suggestions")
    assert "&lt;b&gt;machine" in page.text
    assert words(page, "accuracy") == "not yet"
    assert pages.post(f"{project.path}/suggestions/check").status_code == 303
    assert project.get()["strategy"] == "check-suggestions"
    assert "already" in words(pages.get(f"{project.path}/suggestions"), "strategy")
