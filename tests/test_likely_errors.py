"""The queue of likely errors, and the estimate of those that remain."""

import csv
import html
import io
import random
import re

import pytest

from askwell.review.error_estimate import OWN_LABELS, ErrorModel
from tests.data import CLASSES, DEMO, TRUTH, with_items
from tests.harness import Project, as_csv, ok
from tests.test_item_list import is_sound, words
from tests.test_suggestions import upload

FLIPPED = {text for text, _ in DEMO[:300:15]}
OLD = {text: CLASSES[CLASSES.index(label) - (text in FLIPPED)] for text, label in DEMO[:300]}


class Screen:
    """The page, with its forms sent as a browser would."""

    def __init__(self, pages, reply):
        self.pages, self.text, self.words = pages, reply.text, words(reply)
        self.item_id = (found := re.search(r'data-item="(\d+)"', self.text)) and int(found[1])

    def number(self, name):
        return int(re.search(rf'id="{name}">([\d,]+)', self.text)[1].replace(",", ""))

    def send(self, route, **choice):
        path, form = re.search(rf'action="([^"]*/{route}/[^"]*)"(.*?)</form>', self.text, re.DOTALL).groups()
        for name, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form):
            choice.setdefault(name, []).append(html.unescape(value))
        return self.pages.post(html.unescape(path), data=choice)

    def decide(self, **choice):
        return Screen(self.pages, self.send("items", **choice))

    def undo(self):
        return Screen(self.pages, self.send("undo"))


def open_queue(pages, project, query=""):
    return Screen(pages, pages.get(f"{project.path}/likely-errors{query}"))


@pytest.mark.parametrize("use", ["seed", "check"])
def test_a_file_s_old_labels_are_checked_from_the_upload_to_the_end(site, admin, use):
    pages = admin.sign_in()
    upload_id, _ = upload(pages, as_csv(OLD.items()))
    form = {"upload_id": upload_id, "use": use, "name": "Old", "budget": 200, "ask_about": "auto", "encoder": "tfidf"}
    assert pages.post("/projects", data=form).status_code == 303
    project = Project(admin, 1)
    site.settle(["import"])
    assert "Looking for errors" in open_queue(pages, project).words
    site.assess()
    texts = {item["id"]: item["text"] for item in project.results("/items", limit=300)}
    first = open_queue(pages, project)
    assert "Keep the file's label" in first.words
    assert "machine" not in first.words

    taken = first.decide(decision="take")
    assert (taken.number("corrected"), first.send("items", decision="keep").status_code) == (1, 409)
    site.assess()
    screen = taken.undo()
    assert (screen.item_id, screen.number("corrected"), project.get("/budget")["spent"]) == (first.item_id, 0, 0)
    site.assess()
    assert open_queue(pages, project, f"?skip={first.item_id}").item_id not in (None, first.item_id)

    seen = []
    while screen.item_id:
        seen.append(text := texts[screen.item_id])
        screen = screen.decide(label=TRUTH[text]) if text in FLIPPED else screen.decide(decision="keep")
    found = FLIPPED.intersection(seen)
    assert len(set(seen)) == len(seen) < 60
    assert len(found) >= max(5, len(seen) / 4)  # chance would give one in fifteen
    assert "That was the last likely error" in screen.words
    assert screen.number("corrected") == len(found)
    assert screen.number("remaining") < first.number("remaining")
    assert "less likely" in screen.words
    assert project.get("/budget")["spent"] == (len(seen) if use == "check" else 0)
    link = html.unescape(re.search(r'href="([^"]*)">Download', screen.text)[1])
    with site.answering():
        rows = csv.DictReader(io.StringIO(pages.get(link).text))
    assert {row["text"]: row["askwell_label"] for row in rows} == OLD | {text: TRUTH[text] for text in found}
    assert is_sound(site)


def test_the_model_s_several_labels_are_taken_with_one_choice(site, admin):
    project, pages = with_items(admin, 1, labels=["a", "b", "c"], multiple=True), admin.sign_in()
    assert "There are no labels to check yet" in open_queue(pages, project).words
    ok(admin.call("PUT", f"/tasks/{project.task()['id']}/answer", {"labels": ["a", "b"]}))
    site.sql(
        "INSERT INTO findings (item_id, project_id, label_ids, label_probability, suggested_ids, likeliest, rank)"
        " VALUES (1, 1, ',1,2,', 0.001, ',1,3,', '[1, 3]', 1)"
    )
    screen = open_queue(pages, project)
    assert "only a few labels" in screen.words
    assert "likely error" not in words(pages.get(project.path)).replace("Likely errors", "")
    assert "The model would add c. The model would remove b." in screen.words.replace(".The", ". The")
    screen.decide(decision="take")
    assert project.get("/items/1")["labels"] == ["a", "c"]


@pytest.mark.parametrize("odds", [0.005, 1])
def test_the_estimate_learns_how_often_a_doubted_label_is_wrong(odds):
    rng = random.Random(0)
    probabilities = [rng.uniform(0.01, 0.4) for _ in range(1200)]
    labels = [(p, rng.random() < odds * (1 - p) / (odds * (1 - p) + p)) for p in probabilities]
    wrong = sum(is_wrong for _, is_wrong in labels[200:])
    before, after = (ErrorModel(OWN_LABELS, seen).errors_among(probabilities[200:]) for seen in ([], labels[:200]))
    assert after.interval[0] <= wrong <= after.interval[1]
    assert abs(after.mean - wrong) < abs(before.mean - wrong) / 3
