"""A live project and `askwell simulate`, given the same items, seed set, random seed and answers, ask the same."""

import json
import random
from unittest.mock import patch

import pytest

from askwell_worker.engine.generation.language_model import LanguageModel
from tests.data import CLASSES, DEMO, MOODS, PLANT_COLUMNS, PLANTS, SPECIES, TINY, TOY
from tests.harness import Project, as_csv, ok
from tests.test_generation import GENERATOR, shuffle_words

ANSWERS = 22
DESCRIPTIONS = {
    "advice": "which bike or part should I choose",
    "billing": "an invoice, a charge, a refund or a payment",
    "delivery": "a parcel, the courier, tracking or a late order",
    "repair": "something is broken, worn or needs a service",
}


def simulated(site, strategy, rows, descriptions, *options, header=("text", "label"), batch_size=1, seed_size=8):
    """The first run. The test file has nothing like the pool's items, since a project with none is compared."""
    *features, _ = header
    files = {
        "pool.csv": as_csv(rows, header),
        "test.csv": as_csv([[*["0 0"] * len(features), rows[0][-1]]], header),
        "labels.csv": as_csv(descriptions.items(), ["name", "description"]),
    }
    for name, content in files.items():
        (site.folder / name).write_text(content, encoding="utf-8")
    given = [site.folder / "pool.csv", "--test", site.folder / "test.csv", "--labels", site.folder / "labels.csv"]
    given += ["--budget", seed_size + ANSWERS, "--seed-size", seed_size, "--batch-size", batch_size, "--runs", 1]
    return json.loads(site.output("simulate", *given, "--strategy", strategy, *options, "--json"))["results"][0][
        "runs"
    ][0]


def live_project(admin, run, strategy, rows, descriptions, header=("text", "label"), **settings):
    labels = [{"name": name, "description": description} for name, description in sorted(descriptions.items())]
    body = {"name": "Live", "labels": labels, "budget": ANSWERS, "strategy": strategy} | settings
    with patch.object(random, "getrandbits", lambda _: run["random_seed"]):
        project = Project(admin, ok(admin.call("POST", "/projects", body))["id"])
    seed = [rows[item["row"] - 2] for item in run["seed"]]
    pool = [row for row in rows if row not in seed]
    for use, part in (("seed", seed), ("pool", pool)):
        if part:
            ok(project.send(as_csv(part, header), use=use))
            admin.installation.settle(["import"])
    admin.installation.settle()
    return project


def ask_live(project, run, batch_size=1):
    """Gives the items that were asked about. Each gets the answer that the simulator gave at that turn."""
    items = []
    for number, query in enumerate(run["queries"], 1):
        task = project.task()
        items.append(task["item"])
        ok(project.answer(task, query["label"]))
        if number % batch_size == 0:
            project.person.installation.settle()
    assert (len(items), project.get("/status")["errors"]) == (ANSWERS, [])
    return items


def texts(items):
    return [item["text"] for item in items]


@pytest.mark.parametrize(
    ("strategy", "batch_size"),
    [
        ("auto", 1),
        ("auto", 6),
        ("random", 6),
        ("margin", 6),
        ("neighbour", 1),
        ("vote-entropy", 6),
        ("boundary-nearest", 2),
    ],
)
def test_real_items_and_the_random_sample_come_in_the_same_order(site, admin, strategy, batch_size):
    run = simulated(site, strategy, DEMO[:150], DESCRIPTIONS, batch_size=batch_size)
    project = live_project(admin, run, strategy, DEMO[:150], DESCRIPTIONS)
    assert texts(ask_live(project, run, batch_size)) == texts(run["queries"])
    assert site.sql("SELECT drawn FROM projects") == [(ANSWERS // 5,)]


def test_the_questions_depend_on_the_descriptions_the_random_sample_and_the_random_seed(site):
    def questions(descriptions, *options):
        return texts(simulated(site, "auto", DEMO[:150], descriptions, *options, batch_size=6)["queries"])

    usual = questions(DESCRIPTIONS)
    assert questions(dict.fromkeys(CLASSES, "")) != usual
    assert questions(DESCRIPTIONS, "--set=evaluation_share=0") != usual
    assert questions(DESCRIPTIONS, "--random-seed=1") != usual


def test_a_focus_label_and_another_share_for_the_random_sample(site, admin):
    options = ["--set=focus_label=repair", "--set=evaluation_share=0.5"]
    run = simulated(site, "auto", DEMO[:150], DESCRIPTIONS, *options, batch_size=3)
    project = live_project(admin, run, "auto", DEMO[:150], DESCRIPTIONS, focus_label="repair", evaluation_share=0.5)
    assert texts(ask_live(project, run, 3)) == texts(run["queries"])


def test_table_rows_come_in_the_same_order_from_a_cold_start(site, admin):
    """Rows are shuffled by their file and their place in it, so both get the very same file, with no seed."""
    rows, header = [row[1:] for row in PLANTS], PLANT_COLUMNS[1:]
    labels = dict.fromkeys(SPECIES, "")
    run = simulated(
        site,
        "centroid",
        rows,
        labels,
        "--kind=table",
        "--label-column=species",
        header=header,
        batch_size=4,
        seed_size=0,
    )
    project = live_project(admin, run, "centroid", rows, labels, header, kind="table")
    asked = [item["fields"]["height"] for item in ask_live(project, run, 4)]
    assert asked == [rows[query["row"] - 2][0] for query in run["queries"]]


@pytest.mark.parametrize(("strategy", "batch_size"), [("vae-random", 5), ("vae-boundary", 1)])
def test_a_trained_generator_writes_the_same_sentences(site, admin, strategy, batch_size):
    descriptions = {mood: " or ".join(words) for mood, words in MOODS.items()}
    sizes = [f"--set={name}={value}" for name, value in TINY.items()]
    run = simulated(site, strategy, TOY, descriptions, *sizes, "--set=reject_below=0.9", batch_size=batch_size)
    project = live_project(admin, run, strategy, TOY, descriptions, parameters=TINY)
    assert texts(ask_live(project, run, batch_size)) == texts(run["queries"])


def test_a_mix_of_real_items_and_a_language_model_s_sentences_is_the_same(site, admin, monkeypatch):
    monkeypatch.setattr(LanguageModel, "write", shuffle_words)
    run = simulated(site, "mixed", DEMO[:150], DESCRIPTIONS, f"--set=generator={GENERATOR}", batch_size=2)
    project = live_project(admin, run, "mixed", DEMO[:150], DESCRIPTIONS, generator=GENERATOR)
    assert texts(ask_live(project, run, 2)) == texts(run["queries"])
    assert {query["row"] is None for query in run["queries"]} == {True, False}
    assert None in [query["label"] for query in run["queries"]]  # a rejection, which stays pending
