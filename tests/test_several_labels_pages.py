"""What the labelling screen, My history and the overview show where an item can have several labels."""

import json
import re

from tests.data import with_items
from tests.harness import ok


def give(project, *label_sets):
    for labels in label_sets:
        ok(project.person.call("PUT", f"/tasks/{project.task()['id']}/answer", {"labels": labels}))


def plain(html):
    return " ".join(re.sub("<.*?>", "", html).split())


def rows(page, section_id):
    body = re.search(rf'<section id="{section_id}">.*?<tbody>(.*?)</tbody>', page, re.DOTALL)[1]
    return [[plain(cell) for cell in re.findall("<t[hd].*?>(.*?)</t[hd]>", row)] for row in body.split("</tr>")[:-1]]


def test_the_shortlist_takes_the_digits_and_nothing_is_ticked(site, admin):
    project = with_items(admin, 3, labels=[f"topic {letter}" for letter in "abcdefghijkl"], multiple=True)
    likely = project.task()["labels"][3:]
    site.sql(f"UPDATE tasks SET shortlist = '{json.dumps([label['id'] for label in reversed(likely)])}'")
    panel = admin.sign_in().post(f"{project.path}/label/next").text
    keyed = re.findall(r'data-label="(topic .)"[^>]*data-keys="Digit(\d)', panel)
    assert keyed == [(label["name"], str(digit)) for digit, label in enumerate(likely, 1)]
    assert re.findall(r'aria-pressed="(\w+)"', panel) == ["false"] * 13


def test_my_history_tells_no_label_from_a_rejection(admin):
    project = with_items(admin, 5, labels=["a", "<b>"], multiple=True)
    give(project, ["<b>", "a"], [])
    ok(project.answer(project.task(), None))
    page = admin.sign_in().get(f"{project.path}/history").text
    assert re.findall('<span class="tag.*?>(.*?)</span>', page) == ["rejected", "no label applies", "a", "&lt;b&gt;"]


def test_the_overview_counts_labels_and_pairs_and_shows_what_is_measured(site, admin):
    project = with_items(admin, 12, labels=["a", "b", "c", "<d>"], multiple=True)
    give(project, *[["a", "b"]] * 2, ["a", "b", "c"], ["c"], ["a"], [], [], [])
    ok(project.answer(project.task(), None))
    result = {"label_id": project.get()["labels"][0]["id"], "items": 4, "found": 2, "predicted": 2, "f1": None}
    result |= {"precision": None, "recall": {"value": 0.5, "low": 0.2, "high": 0.8}}
    report = {"measured_on": "sample", "items": 8, "curve": [], "classes": [result], "advice": {"state": "too_early"}}
    site.sql("DELETE FROM assessments")
    site.sql(
        "INSERT INTO assessments (project_id, revision, report, updated_at)"
        f" VALUES ({project.id}, 0, '{json.dumps(report)}', '2020-01-01 00:00:00')"
    )
    page = admin.sign_in().get(project.path).text
    assert "8 items labelled, 3 of them with no label." in plain(page)
    assert rows(page, "label-summary") == [
        ["a", "4", "–", "50% 20% to 80%"],
        ["b", "3", "–", "–"],
        ["c", "2", "–", "–"],
        ["&lt;d&gt;", "0", "–", "–"],
    ]
    assert rows(page, "label-pairs") == [["a + b", "3", "2.0×"]]  # 3 of 8, against 4/8 times 3/8


def test_a_pair_with_a_late_label_is_compared_with_chance_only_where_that_label_is_known(admin):
    project = with_items(admin, 12, labels=["a", "b"], multiple=True)
    give(project, *[["a"]] * 4)
    ok(project.call("POST", "/labels", {"name": "late"}))
    give(project, ["a", "late"], ["a", "late"], ["b"], ["b"])
    assert rows(admin.sign_in().get(project.path).text, "label-pairs") == [["a + late", "2", "2.0×"]]
