"""Generated sentences in a live project, from a real language model."""

import random
import re

import numpy as np
import pytest

from askwell_worker.engine.generation.language_model import LanguageModel
from askwell_worker.engine.generation.prompts import Prompt, word_lifts
from tests.conftest import PRETRAINED
from tests.data import CLASSES, DEMO, TRUTH
from tests.harness import Project, as_csv, ok

GENERATOR = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHORT = [row for row in DEMO if len(row[0]) < 60]  # short examples make for quick batches


def shuffle_words(_, prompt, seed):
    """In place of `LanguageModel.write`, where the sentences' sense does not matter."""
    rng = random.Random(seed)
    return [" ".join(rng.sample(" ".join(prompt.examples).split(), 8)) for _ in range(16)]


def answer_all(site, project):
    texts = []
    while task := project.next()["task"]:
        texts.append(task["item"]["text"])
        ok(project.answer(task, TRUTH.get(texts[-1], CLASSES[len(texts) % 4])))
        site.settle()
    return texts


def test_the_model_writes_whole_new_lines_and_the_same_ones_for_a_seed():
    model, examples = PRETRAINED.generator(GENERATOR), [text for text, _ in SHORT[:8]]
    lines = model.write(Prompt(examples), seed=1)
    finished = {line for line in lines if line}
    assert len(finished - set(examples)) >= 4
    assert not any("\n" in line or "<|" in line for line in finished)
    assert model.write(Prompt(examples), seed=1) == lines


def test_a_generating_project_asks_only_about_new_sentences(site, admin):
    project = admin.create(CLASSES, budget=6, strategy="lm-boundary", generator=GENERATOR)
    project.load(as_csv(SHORT[:12]), use="seed")
    project.load(as_csv(SHORT[12:]))
    texts = answer_all(site, project)
    assert len(set(texts) - set(TRUTH)) == 6
    generated = [row for row in project.export() if row["use"] == "pool"]
    assert {(row["origin"], row["strategy"]) for row in generated} == {("generated", "lm-boundary")}
    assert {(row["selector"], row["generator"]) for row in project.export("audit")} == {("aimed", GENERATOR)}
    assert project.get("/status")["model"]["trained_on"] == 18
    assert project.get("/budget")["spent"] == 6  # those that were written but not asked about are free


def test_a_mix_asks_about_both_and_keeps_its_stock_through_a_new_encoder(site, admin, monkeypatch):
    monkeypatch.setattr(LanguageModel, "write", shuffle_words)
    project = admin.create(CLASSES, budget=12, strategy="mixed", generator=GENERATOR)
    project.load(as_csv(SHORT[:60]))
    stock = site.sql("SELECT id FROM items WHERE origin = 'generated'")
    project.load(as_csv(SHORT[60:]))  # enough for TF-IDF to be learnt again
    assert site.sql("SELECT id FROM items WHERE origin = 'generated'") == stock
    real = sum(text in TRUTH for text in answer_all(site, project))
    assert 3 <= real <= 9
    assert project.get("/status")["model"]["trained_on"] == 12


def test_a_generated_only_project_repeats_no_numbers_or_names(site, admin):
    names = ["Okonkwo", "Lindqvist", "Tanaka", "Whitlock", "Marchetti", "Dubois"]
    texts = [
        f"{text} Ask for {names[at // 8]} on 555 01{at:02d}." if at % 8 == 0 else text
        for at, (text, _) in enumerate(SHORT[:48])
    ]
    project = admin.create(CLASSES, budget=5, generated_only=True, strategy="lm-random", generator=GENERATOR)
    project.load(as_csv([[text] for text in texts], ["text"]))
    assert len(answer_all(site, project)) == 5
    written = " ".join(text for (text,) in site.sql("SELECT text FROM items WHERE origin = 'generated'"))
    assert not re.search("|".join([*names, r"555 01\d\d"]), written, re.IGNORECASE)


def test_a_generator_with_nothing_new_is_exhausted_and_costs_nothing(site, admin, monkeypatch):
    def parrot(_, prompt, seed):
        return [*prompt.examples, "", None, "The one new sentence it knows.", "Write to Okonkwo at 12 Long Lane"]

    monkeypatch.setattr(LanguageModel, "write", parrot)
    project = admin.create(generated_only=True, generator=GENERATOR)
    project.load(as_csv([*SHORT[:20], ("Is Okonkwo in today?", "")]))
    task = project.task()
    assert task["item"]["text"] == "The one new sentence it knows."
    ok(project.answer(task))
    site.settle()
    assert (project.next()["state"], project.next()["reason"]) == ("finished", "generator_exhausted")
    assert project.get("/status")["generator_exhausted"]
    assert project.get("/budget")["spent"] == 1
    project.change(strategy="lm-random")
    assert project.next()["state"] == "waiting"


def test_a_generator_that_cannot_be_loaded_is_named(site, admin):
    project = admin.create(strategy="lm-random", generator=str(site.folder / "no-such-model"))
    project.load(as_csv(SHORT[:20]))
    assert [error["code"] for error in project.get("/status")["errors"]] == ["generator_unavailable"]
    project.change(strategy="random")
    site.settle()
    assert (project.next()["state"], project.get("/status")["errors"]) == ("ready", [])


def test_the_model_leans_towards_the_words_of_a_label():
    lifts = word_lifts(["a red bike", "the red one", "a blue bike", "the blue one"] * 20, np.arange(80) % 4 < 2)
    assert lifts["red"] > 0.5 > lifts["bike"] == 0 > -1 > lifts["blue"]
    examples = [f"My {thing} is {colour}." for thing, colour in [("hat", "blue"), ("car", "red"), ("cup", "blue")]]
    model = PRETRAINED.generator(GENERATOR)
    plain, led = (" ".join(filter(None, model.write(Prompt(examples, None, of), 0))) for of in ({}, lifts))
    assert led.count("red") - led.count("blue") > plain.count("red") - plain.count("blue")


def test_a_project_with_no_file_writes_its_own_items_and_gives_a_classifier(site, admin):
    typed = "Billing: money\r\n- I was charged twice.\r\n* Where is my invoice?\r\n\r\n"
    typed += "delivery - parcels\r\n1. My parcel is late."
    page = admin.sign_in()
    for wrong, cause in [(typed + "\nrepair", "repair"), ("- Hello\n" + typed, "Start with a label")]:
        refused = page.post("/new-without-file", data={"name": "Shop", "budget": 3, "examples": wrong})
        assert (refused.status_code, cause in refused.text) == (422, True)
    page.post("/new-without-file", data={"name": "Shop", "budget": 3, "examples": typed})
    (made,) = ok(admin.call("GET", "/projects"))["results"]
    assert [(of["name"], of["description"]) for of in made["labels"]] == [("Billing", "money"), ("delivery", "parcels")]
    project = Project(admin, made["id"])
    for _ in range(3):
        site.settle()
        ok(project.answer(project.task(), "delivery"))
    site.settle()
    assert [row["origin"] for row in project.export()] == ["imported"] * 3 + ["generated"] * 3
    assert project.get("/status")["model"]["trained_on"] == 6


@pytest.mark.parametrize(
    ("budget", "rare_every", "reason"),
    [(200, 2, "only 60 items"), (30, 30, "Only 2 of the 60 labelled items have the label “no”"), (30, 2, None)],
)
def test_the_overview_suggests_a_mix_for_a_small_pool_or_a_rare_label(site, admin, budget, rare_every, reason):
    project = admin.create(budget=budget, encoder="intfloat/e5-small-v2")
    rows = [(text, "yes" if at % rare_every else "no") for at, (text, _) in enumerate(DEMO[:60])]
    ok(project.send(as_csv(rows), use="seed"))
    site.settle(["import"])
    page = admin.sign_in()
    shown = page.get(f"/projects/{project.id}").text
    assert reason in shown if reason else "Mix them in" not in shown
    page.post(f"/projects/{project.id}/asking", data={"strategy": "mixed"})
    assert project.get()["strategy"] == "mixed"
    assert "Mix them in" not in page.get(f"/projects/{project.id}").text
