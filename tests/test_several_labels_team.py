"""Several labels an item: answers, overlap, rulings, gold checks, agreement, and labels that are added late."""

import json
import re
from collections import Counter
from random import Random

import pytest
from nltk.metrics import masi_distance
from nltk.metrics.agreement import AnnotationTask

from askwell.items.tables import Use
from askwell.labelling.resolution import Evidence, FileLabels, NewestRuling, Rules, resolve
from askwell.projects.label_sets import Vote
from askwell.quality.statistics import krippendorff_alpha, masi_disagreement, masi_similarity
from askwell.upkeep.checks import problems
from tests.data import numbered
from tests.harness import as_csv, ok

IDS = {"a": 1, "b": 2, "c": 3, "d": 4}
RULES = Rules(set(), {}, {label_id: label_id for label_id in IDS.values()})
A_MERGED_INTO_D = Rules(set(), {1: 4}, {2: 2, 3: 3, 4: 1})


def ids(letters):
    return None if letters is None else frozenset(IDS[letter] for letter in letters)


def votes(*given, **more):
    """Each is its labels' letters, then after a slash the newest label that the person could choose."""
    parts = [(None, "", "") if each is None else each.partition("/") for each in given]
    answers = [Vote(user, ids(letters), IDS.get(newest)) for user, (letters, _, newest) in enumerate(parts, 1)]
    return Evidence(Use.POOL, answers=answers, **{"slots": len(given)} | more)


CASES = {  # the evidence, the status, the labels, and the last label that is known
    "no two answers are the same": (votes("ab", "bc", "ac"), "labelled", "abc", None),
    "one label is outvoted": (votes("ab", "a", "ac"), "labelled", "a", None),
    "a tie on one label": (votes("ab", "a"), "disputed", None, None),
    "the last answer could tip a label": (votes("ab", "a", slots=3), "pending", None, None),
    "the last answer can tip nothing": (votes("ab", "ab", slots=3), "labelled", "ab", None),
    "most say that none applies": (votes("", "a", ""), "labelled", "", None),
    "each has another label": (votes("a", "b", "c"), "disputed", None, None),
    "a rejection": (votes("ab", "ab", None), "disputed", None, None),
    "all answered before c": (votes("a/b", "a/b"), "labelled", "a", "b"),
    "only one could choose c": (votes("a/b", "ac"), "labelled", "ac", None),
    "one knew more": (votes("a/b", "a/c"), "labelled", "a", "c"),
    "those who could choose c tie": (votes("a/b", "ac", "a"), "disputed", None, None),
    "the last answer could tie on c": (votes("a/b", "a", slots=3), "labelled", "a", "b"),
    "asked again": (votes("a/b", slots=2, extra_slots=1), "labelled", "a", "b"),
    "it has the only later label": (votes("ad/c"), "labelled", "ad", None),
    "an early file": (Evidence(Use.SEED, FileLabels(ids("a"), 1, 2)), "labelled", "a", "b"),
    "a late ruling": (votes("a/b", ruling=NewestRuling(ids("a"), 0)), "labelled", "a", None),
    "an early ruling": (votes("a", ruling=NewestRuling(ids("b"), 0, 3)), "labelled", "b", "c"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_rule_decides_label_by_label(case):
    evidence, status, labels, newest = CASES[case]
    found = resolve(evidence, RULES)
    assert (found.status, found.label_ids, found.newest_label_id) == (status, ids(labels), IDS.get(newest))


def test_whoever_knew_a_label_knows_the_one_that_it_was_merged_into():
    assert resolve(votes("ab/c", "b/c"), A_MERGED_INTO_D).status == "disputed"
    assert resolve(votes("b/c"), A_MERGED_INTO_D).newest_label_id is None
    assert resolve(votes("b/b"), A_MERGED_INTO_D).newest_label_id == IDS["b"]


def start(admin, items=6, labels="abc", **settings):
    project = admin.create(labels, **{"multiple": True, "strategy": "random"} | settings)
    load(project, numbered(items))
    return project


def load(project, content, **fields):
    run = ok(project.send(content, **fields))
    project.person.installation.settle(["import"])
    return run


def put(view, task, labels, **more):
    body = {"rejected": True} if labels is None else {"labels": [*labels]}
    return view.person.call("PUT", f"/tasks/{task['id']}/answer", body | more)


def give(view, labels, **more):
    """Answers the next task, and gives the path of its item."""
    ok(put(view, task := view.task(), labels, **more))
    return f"/items/{task['item']['id']}"


def add_label(project, name):
    return ok(project.call("POST", "/labels", {"name": name}))["id"]


def is_sound(site):
    return list(problems(site.settings, site.database)) == []


def test_an_answer_is_a_set_and_costs_one(admin):
    project = start(admin)
    task = project.task()
    assert ok(put(project, task, "CaA")).items() >= {"labels": ["a", "c"], "label": None, "version": 1}.items()
    assert ok(put(project, task, "ac"))["version"] == 1
    assert ok(put(project, task, "")).items() >= {"labels": [], "rejected": False, "version": 2}.items()
    assert [put(project, task, "az").status_code, put(project, task, "a", label="a").status_code] == [422, 422]
    both = give(project, "ab")
    assert project.get("/budget")["spent"] == 2
    assert [item["labels"] for item in project.results("/items", show="none_applies")] == [[]]
    assert [item["labels"] for item in project.results("/items", label="b")] == [["a", "b"]]
    history = ok(project.call("PUT", f"{both}/label", {"labels": []}))["history"]
    assert [(event["what"], event["labels"]) for event in history] == [("answer", ["a", "b"]), ("correction", [])]


def test_switching_over_keeps_answers_disputes_and_open_tasks(site, admin):
    project = start(admin, multiple=False, overlap=3)
    team = [project, project.join("second"), project.join("third")]
    (agreed,) = {give(view, label) for view, label in zip(team, "aba", strict=True)}
    (disputed,) = {give(view, label) for view, label in zip(team, "abc", strict=True)}
    task = project.task()
    for refused in (put(project, task, "ab"), put(project, task, ""), put(project, task, "a", proposal="new")):
        assert refused.json()["code"] == "one_label_only"
    assert project.get(agreed).items() >= {"label": "a", "labels": ["a"]}.items()
    holds = project.get("/holds")

    project.change(multiple=True)
    assert project.get(agreed).items() >= {"label": None, "labels": ["a"], "unknown_labels": []}.items()
    assert project.get(disputed)["dispute"]["in_question"] == ["a", "b", "c"]
    assert project.get("/holds") == holds
    assert ok(put(project, task, "ab"))["labels"] == ["a", "b"]
    assert project.call("PATCH", "", {"multiple": False}).json()["code"] == "stays_multiple"
    assert is_sound(site)


def test_a_dispute_has_only_the_labels_in_question(site, admin):
    project = start(admin, overlap=2)
    other, third = project.join("other"), project.join("third")
    (asked,) = {give(project, "ab"), give(other, "ac")}
    ok(project.call("POST", f"{asked}/queue"))
    assert give(third, "bc") == asked
    assert project.get(asked)["labels"] == ["a", "b", "c"]

    (ruled,) = {give(project, "ab"), give(other, "a")}
    add_label(project, "late")
    dispute = project.get(ruled)["dispute"]
    assert (dispute["agreed"], dispute["in_question"], project.get("/holds")["for_disputes"]) == (["a"], ["b"], 1)
    pages = admin.sign_in()
    page = pages.get(f"{project.path}/review?show=disputed").text.partition('<ul class="rows"')[2]
    assert re.findall(r'type="checkbox" name="labels" value="(\w+)"', page) == ["b"]
    form = {"choice": "ticked", "newest_label_id": re.search(r'name="newest_label_id" value="(\d+)"', page)[1]}
    assert pages.post(f"{project.path}{ruled}?do=label", data=form).status_code == 422
    assert pages.post(f"{project.path}{ruled}?do=label", data=form | {"labels": ["a", "b"]}).is_success
    assert project.get(ruled).items() >= {"labels": ["a", "b"], "unknown_labels": ["late"]}.items()
    assert pages.post(f"{project.path}{ruled}?do=label", data={"labels": "a", "choice": "no_label"}).is_success
    assert project.get(ruled).items() >= {"labels": [], "unknown_labels": []}.items()
    assert pages.post(f"{project.path}{ruled}?do=label").is_success
    assert (project.get(ruled)["status"], project.get("/budget")["spent"]) == ("rejected", 6)
    assert is_sound(site)


def test_masi_has_passonneaus_weights():
    others = [{1, 2}, {1, 2, 3, 4}, {2, 3}, {3}, set()]
    assert [masi_similarity({1, 2}, other) for other in others] == pytest.approx([1, 2 / 4 * 2 / 3, 1 / 3 / 3, 0, 0])
    assert masi_similarity(set(), set()) == 1


def nltk_alpha(items, distance=lambda one, other: float(one != other)):
    rows = [(coder, item, value) for item, values in enumerate(items) for coder, value in enumerate(values)]
    return AnnotationTask(rows, distance).alpha()


def nltk_masi(one, other):
    """NLTK divides by zero for two empty sets, and has no rejections."""
    return masi_distance(one, other) if one and other else float(one != other)


@pytest.mark.parametrize("seed", range(5))
def test_alpha_with_masi_is_nltks(seed):
    random = Random(seed)

    def answer(truth):
        flipped = {label for label in range(6) if random.random() < 0.15}
        return None if random.random() < 0.05 else frozenset(truth ^ flipped)

    truths = [set(random.sample(range(6), random.randrange(4))) for _ in range(40)]
    items = [[answer(truth) for _ in range(random.randint(1, 4))] for truth in truths]
    ours = krippendorff_alpha(((Counter(values), 1) for values in items), masi_disagreement)
    assert ours == pytest.approx(nltk_alpha(items, nltk_masi))


def test_agreement_leaves_out_what_someone_could_not_choose(admin):
    project = start(admin, 8, overlap=2)
    other = project.join("other")
    early = [("ab", "ab"), ("a", "ac"), ("", ""), ("b", "c")]
    late = [("ad", "ad"), ("bd", "b")]
    for first, second in early:
        assert give(project, first) == give(other, second)
    mixed = give(project, "c")
    add_label(project, "d")
    assert give(other, "cd") == mixed
    for first, second in late:
        assert give(project, first) == give(other, second)

    found = project.get("/agreement")
    compared = [*early, ("c", "c"), *late]
    assert found["alpha"] == pytest.approx(nltk_alpha([map(frozenset, pair) for pair in compared], nltk_masi))
    for row, pairs in zip(found["labels"], [compared, compared, compared, late], strict=True):
        chosen = [[row["label"] in given for given in pair] for pair in pairs]
        assert row["alpha"] == pytest.approx(nltk_alpha(chosen), abs=1e-9)
        counts = (len(pairs), sum(map(any, chosen)), sum(map(all, chosen)))
        assert (row["items"], row["chosen"], row["chosen_by_all"]) == counts
    assert found["pairs"][0]["agreed"] == 4
    assert [cell["labels"] for cell in found["confusion"] if len(set(cell["labels"])) > 1] == [["b", "c"]]
    assert "Agreement on each label" in admin.sign_in().get(f"{project.path}/quality").text


def test_a_gold_check_is_right_only_with_all_the_known_labels(admin):
    project = start(admin)
    gold = [give(project, "ab") for _ in range(4)]
    add_label(project, "d")
    for path in gold:
        assert ok(project.call("PUT", f"{path}/gold", {"gold": True}))["unknown_labels"] == ["d"]
    project.change(gold_share=1)
    other = project.join("other")
    assert {give(other, labels) for labels in ("ab", "abd", "a", "")} == set(gold)
    (scores,) = (person for person in project.results("/annotators") if person["gold_checks"])
    assert (scores["gold_right"], scores["gold_partly_right"], scores["gold_accuracy"]) == (2, 1, 0.5)
    assert [answer["labels"] for answer in project.results("/answers", show="gold_missed")] == [[], ["a"]]


def test_an_accepted_proposal_joins_the_answers_other_labels(site, admin):
    project = start(admin)
    paths = [give(project, "a", proposal="New"), give(project, "", proposal="new"), give(project, "b")]
    assert [project.get(path)["labels"] for path in paths] == [["a"], None, ["b"]]
    assert project.get(give(project, "a", proposal="C"))["labels"] == ["a", "c"]
    assert ok(project.call("POST", "/proposals/accept", {"name": "new"}))["converted"] == 2
    found = [(item["labels"], item["unknown_labels"]) for item in map(project.get, paths)]
    assert found == [(["a", "new"], []), (["new"], []), (["b"], ["new"])]
    assert project.get("/budget")["spent"] == 4
    assert is_sound(site)


def test_what_is_unknown_follows_files_answers_merging_and_deleting(site, admin):
    project = start(admin)
    run = load(project, as_csv([("A seed", "a"), ("Left out", "e")]), use="seed")
    ok(put(project, task := project.task(), "ab"))
    d, open_task = add_label(project, "d"), project.task()
    ok(put(project, open_task, "c", newest_label_id=d - 1))

    def unknown():
        assert is_sound(site)
        items = project.results("/items", show="labelled")
        return {"".join(item["labels"]): "".join(item["unknown_labels"]) for item in items}

    assert unknown() == {"a": "d", "ab": "d", "c": "d"}
    ok(put(project, task, "ab"))
    f = add_label(project, "f")
    assert unknown() == {"a": "df", "ab": "f", "c": "df"}
    ok(project.call("DELETE", f"/labels/{f}"))
    assert unknown() == {"a": "d", "ab": "", "c": "d"}
    ok(project.call("POST", f"/labels/{d - 2}/merge", {"into": "d"}))
    assert unknown() == {"a": "", "ad": "", "c": ""}
    assert site.sql("SELECT count(newest_label_id) FROM items") == [(0,)]

    ok(admin.call("DELETE", f"/imports/{run['id']}"))
    run = load(project, as_csv([("A seed", "a"), ("Left out", "e")]), use="seed")
    ok(admin.call("POST", f"/imports/{run['id']}/labels"))
    site.settle(["import"])
    assert unknown() == {"a": "", "e": "", "ad": "e", "c": "e"}


def test_earlier_items_are_asked_again_at_the_cost_shown(site, admin):
    project = start(admin, budget=8)
    load(project, as_csv([("A seed", "a")]), use="seed")
    paths = [give(project, "a") for _ in range(4)]
    route = f"/labels/{add_label(project, 'd')}/unknown"
    assert project.get(route).items() >= {"unknown": 5, "askable": 0, "item_ids": []}.items()
    other, pages = project.join("other"), admin.sign_in()
    with site.answering():
        plan = project.get(route)
        assert "2 answers" in pages.get(f"{project.path}/review/unknown/{route.split('/')[2]}").text
    assert plan.items() >= {"askable": 4, "cost": 2, "cost_with_disputes": 4, "limited_by_budget": True}.items()
    assert "is unknown for 5 items" in pages.get(f"{project.path}/review/unknown").text
    every_id = [int(path.rpartition("/")[2]) for path in paths]
    assert project.call("POST", f"{route}/queue", {"item_ids": every_id}).json()["code"] == "no_budget"
    for queued in (2, 0):
        assert ok(project.call("POST", f"{route}/queue", {"item_ids": plan["item_ids"]})) == {"queued": queued}
    assert len(project.results("/items", unknown="d")) == 5

    asked = [project.get(give(other, labels)) for labels in ("ad", "a")]
    assert {item["id"] for item in asked} == set(plan["item_ids"])
    assert [(item["labels"], item["unknown_labels"]) for item in asked] == [(["a", "d"], []), (["a"], [])]
    assert (len(project.results("/items", unknown="d")), project.get("/budget")["spent"]) == (3, 6)
    assert is_sound(site)


def test_a_likely_error_shows_what_is_missing_and_what_is_wrong(site, admin):
    project = start(admin)
    path = give(project, "ab")
    a, b, c = (label["id"] for label in project.get()["labels"])
    site.sql(
        "INSERT INTO findings (item_id, project_id, label_ids, label_probability, suggested_ids, likeliest, rank)"
        f" VALUES ({project.get(path)['id']}, {project.id}, ',{a},{b},', 0.1, ',{a},{c},', '{json.dumps([a, c])}', 1)"
    )
    (item,) = project.results("/items", show="suspect")
    assert (item["suggested_labels"], item["suggestion"]) == (["a", "c"], None)
    page = admin.sign_in().get(f"{project.path}/review?show=suspect").text
    assert re.findall(r"would (\w+) <bdi><strong>(\w+)", page) == [("add", "c"), ("remove", "b")]
    assert re.findall(r'type="hidden" name="labels" value="(\w+)"', page) == ["a", "c"]
