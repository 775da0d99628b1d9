"""What the classifier makes of suggestions."""

import json
import random

import numpy as np
import pytest

from askwell_worker.engine.classifiers.trust import fit_trust
from tests.harness import Installation, as_csv, ok

NAMES = ["red", "green", "blue"]
COLUMNS = {"text_column": "text", "suggestion_column": "machine"}


def rows(suggest, *, telling, count=400):
    """A `telling` text has one of its label's many words, which takes more answers to learn than a test gives."""
    rng = random.Random(0)
    for number in range(count):
        label = rng.choice(NAMES)
        words = [f"{label[:2]}{rng.randrange(12)}" if telling else "" for _ in range(2)]
        yield (
            f"{' '.join(words)} w{rng.randrange(20)} w{rng.randrange(20)} {number}".strip(),
            label,
            suggest(label, rng),
        )


def nearly_right(label, rng):
    return label if rng.random() < 0.9 else rng.choice([name for name in NAMES if name != label])


def accuracy(tmp_path, made, *options):
    (tmp_path / "items.csv").write_text(as_csv(made, ["text", "label", "machine"]))
    given = ["--strategy=random", "--budget=50", "--seed-size=50", "--runs=3", "--label-column=label", "--json"]
    output = Installation(tmp_path, encoder="tfidf").output(
        "simulate", tmp_path / "items.csv", "--text-column=text", *given, *options
    )
    return json.loads(output)["results"][0]["curve"][-1]["accuracy"]


@pytest.mark.parametrize("multiple", [[], ["--multiple"]])
@pytest.mark.parametrize("suggest", [nearly_right, lambda label, rng: {"red": "blue", "blue": "red"}.get(label, label)])
def test_suggestions_that_say_something_are_learnt_even_if_swapped(tmp_path, suggest, multiple):
    made = [*rows(suggest, telling=False)]
    assert accuracy(tmp_path, made, "--suggestion-column=machine", *multiple) > 0.2 + accuracy(
        tmp_path, made, *multiple
    )


def test_random_suggestions_do_no_harm(tmp_path):
    made = [*rows(lambda label, rng: rng.choice(NAMES), telling=True)]
    assert accuracy(tmp_path, made, "--suggestion-column=machine") >= accuracy(tmp_path, made) - 0.02


def test_the_estimate_and_the_rest_use_suggestions_and_a_new_text_needs_none(site, admin):
    made = [*rows(nearly_right, telling=False, count=200)]
    truth = {text: label for text, label, _ in made}
    project = admin.create(NAMES, evaluation_share=1)
    project.load(as_csv([(text, machine) for text, _, machine in made], ["text", "machine"]), **COLUMNS)
    for _ in range(50):
        ok(project.answer(task := project.task(), truth[task["item"]["text"]]))
    site.assess()
    assert project.get("/progress")["curve"][-1]["accuracy"]["value"] > 0.75
    with site.answering():
        rest = [row for row in project.export(rows="all") if row["decided_by"] == "model"]
        assert ok(project.predict(["w1 w2"]))["predictions"][0]["label"] in NAMES
    assert len(rest) == 150 and np.mean([row["label"] == truth[row["text"]] for row in rest]) > 0.8


def test_checking_old_labels_asks_about_the_wrong_ones_first_and_lists_the_others(site, admin):
    made = [*rows(nearly_right, telling=True)]
    wrong = {text: label for text, label, machine in made if label != machine}
    project = admin.create(NAMES, strategy="check-suggestions")
    project.load(as_csv([(text, machine) for text, _, machine in made], ["text", "machine"]), **COLUMNS)
    site.assess()
    listed = [project.get(f"/items/{one['item_id']}") for one in project.get("/suggestions/disagreements")["items"]]
    assert len(listed) >= 15 and np.mean([item["text"] in wrong for item in listed]) > 0.8
    asked = []
    for _ in range(15):
        asked.append((task := project.task())["item"]["text"])
        ok(project.answer(task, wrong.get(asked[-1], "red")))
    assert sum(text in wrong for text in asked) >= 13


def test_with_no_source_nothing_is_read_from_the_empty_features():
    beside_nan = np.lib.stride_tricks.as_strided(np.full(99, np.nan, np.float32), (9, 0, 3, 3), (0, 0, 0, 0))
    own = np.tile(np.eye(3, dtype=np.float32), (3, 1))
    truth = own.argmax(axis=1)
    assert (fit_trust(own, beside_nan, truth).scores(own, beside_nan).argmax(axis=1) == truth).all()
