"""Trained generators and the fine-tuned classifier in a live project."""

import shutil
from datetime import timedelta

import pytest
from sqlalchemy import insert

from askwell.db import now
from askwell.jobs import service as jobs
from askwell.jobs.kinds import JobKind
from askwell.jobs.tables import Worker
from askwell_worker.engine.generation.language_model import LanguageModel
from askwell_worker.engine.generation.training import GeneratorTrainer
from askwell_worker.jobs import train
from askwell_worker.jobs.handlers import run_job
from tests.data import MOODS, TINY, TOY
from tests.harness import as_csv, ok, wait_for
from tests.test_generation import shuffle_words
from tests.test_learning import ENCODER

FINETUNE = {"finetune_model": ENCODER, "finetune_rate": 2e-4, "finetune_epochs": 8}


def mood_of(text):
    return next((mood for mood, words in MOODS.items() if set(words) & set(text.split())), None)


def toy_project(admin, strategy, *, seeds=12, parameters=(), **settings):
    """Its file is sent, and no job has run yet."""
    project = admin.create(list(MOODS), strategy=strategy, parameters=TINY | dict(parameters), **settings)
    ok(project.send(as_csv([*TOY[:seeds], *((text, "") for text, _ in TOY[seeds:])]), use="seed"))
    return project


def answer(site, project, count):
    site.settle()
    for _ in range(count):
        task = project.task()
        ok(project.answer(task, mood_of(task["item"]["text"])))
        site.settle()


def trainings(project):
    return [(training["kind"], training["state"]) for training in project.get("/trainings")["results"]]


def one_slice(site):
    site.settle(["import", "embed", "refill", "generate"])
    run_job(site.worker, site.sql("SELECT id FROM jobs WHERE kind = 'train' AND state = 'queued'")[0][0])


@pytest.mark.parametrize(
    ("strategy", "seeds", "kinds", "selector"),
    [
        ("ae-random", 12, ["ae"], "latent_prior"),
        ("vae-boundary", 0, ["vae"], "latent_walk"),
        ("cvae-random", 200, ["cvae"], "latent_prior"),
        ("ssvae-confidence", 12, ["vae", *["ssvae"] * 4], "latent_uncertain"),
    ],
)
def test_a_strategy_trains_what_it_needs_and_asks_about_its_sentences(site, admin, strategy, seeds, kinds, selector):
    project = toy_project(admin, strategy, seeds=seeds, budget=12)
    answer(site, project, 12)
    assert trainings(project) == [(kind, "done") for kind in kinds]
    audit = project.export("audit")
    assert not {row["text"] for row in audit} & set(dict(TOY))
    assert {(row["origin"], row["strategy"]) for row in audit} == {("generated", strategy)}
    assert (audit[-1]["selector"], audit[-1]["generator"]) == (selector, kinds[-1])
    assert project.get("/status")["errors"] == []
    assert len(list(site.data_dir.glob("artifacts/*/training-*"))) == len(set(kinds))


def test_two_annotators_are_on_different_walks_over_real_items(site, admin):
    project = toy_project(admin, "boundary-nearest", fallback=False, evaluation_share=0)
    other = project.join("other")
    answer(site, project, 6)
    held = other.task()
    answer(site, project, 6)
    walks = site.sql("SELECT tasks.id, walk FROM tasks JOIN queries ON queries.id = query_id ORDER BY tasks.id")
    assert len({walk for _, walk in walks}) == 3
    assert dict(walks)[held["id"]] not in [walk for task_id, walk in walks if task_id > held["id"]]
    assert project.get("/status")["queued"] == 4


def test_training_shows_itself_can_be_cancelled_and_is_done_again_on_request_and_after_an_import(
    site, admin, monkeypatch
):
    project = toy_project(admin, "vae-random")
    with monkeypatch.context() as patched:
        patched.setattr(train, "SLICE_SECONDS", 0)
        for _ in range(16):
            one_slice(site)
    (running,) = project.get("/trainings")["results"]
    assert (running["state"], len(running["history"]), len(running["samples"])) == ("running", 1, 5)
    assert "only" in running["warnings"][0]
    assert "KL divergence" in admin.sign_in().get(f"{project.path}/generator").text
    assert ok(admin.call("POST", f"/trainings/{running['id']}/cancel"))["state"] == "cancelled"
    site.settle()
    assert (trainings(project), project.next()["task"]) == ([("vae", "cancelled")], None)

    ok(project.call("POST", "/models", {"kind": "generator"}))
    answer(site, project, 1)
    ok(project.send("text\nwe found one more meal lovely\n"))
    site.settle(["import", "embed", "refill"])
    assert trainings(project) == [("vae", "cancelled"), ("vae", "done"), ("vae", "running")]
    assert project.next()["state"] == "ready"  # from the generator before


def test_a_restarted_worker_goes_on_from_the_checkpoint_and_a_lost_generator_is_trained_again(site, admin, monkeypatch):
    project = toy_project(admin, "vae-random", parameters={"epochs": 2})
    with monkeypatch.context() as patched:
        patched.setattr(train, "SLICE_SECONDS", 0)
        patched.setattr(train, "CHECKPOINT_SECONDS", 0)
        for _ in range(3):
            one_slice(site)
            site.restart_worker()
    assert project.get("/trainings")["results"][0]["progress"] == pytest.approx(3 / 30)
    site.settle(["train"])
    shutil.rmtree(next(site.data_dir.glob("artifacts/*/training-1")))
    site.settle()
    assert trainings(project) == [("vae", "lost"), ("vae", "done")]


def test_a_cvae_waits_for_real_labels_and_is_trained_again_as_they_come(site, admin):
    project = toy_project(admin, "cvae-random", seeds=0, parameters={"epochs": 1})
    site.settle()
    for count in (10, 40):
        project.load(as_csv(TOY[:count]), use="seed")
    assert [(t["kind"], t["trained_on"]) for t in project.get("/trainings")["results"]] == [
        ("vae", len(TOY)),
        ("cvae", 10),
        ("cvae", 40),
    ]


def test_the_generator_follows_its_parameters_also_back_to_earlier_ones(site, admin):
    project = toy_project(admin, "vae-random", parameters={"epochs": 1})
    for epochs in (1, 2, 1):
        project.change(parameters={"epochs": epochs})
        site.settle()
    assert [len(training["history"]) for training in project.get("/trainings")["results"]] == [1, 2, 1]


def test_a_training_that_diverges_says_so(site, admin, monkeypatch):
    monkeypatch.setattr(GeneratorTrainer, "learning_rate", lambda _: 1e30)
    project = toy_project(admin, "vae-random", parameters={"epochs": 2})
    site.settle()
    assert [error["code"] for error in project.get("/status")["errors"]] == ["diverged"]
    assert trainings(project) == [("vae", "running")]


def test_there_must_be_something_to_train(admin):
    project = admin.create()
    assert [project.call("POST", "/models", body).status_code for body in (None, {"kind": "generator"})] == [409, 409]


def test_the_classifier_is_fine_tuned_when_the_budget_ends_and_then_predicts(real):
    with real.serving_with_workers():
        project = real.person("admin", admin=True).create(
            list(MOODS), budget=50, classifier="finetuned", parameters=FINETUNE
        )
        project.load(as_csv(TOY[:-40]))
        project.load(as_csv(TOY[-40:]), use="test")
        while task := project.await_task():
            assert trainings(project) == []
            ok(project.answer(task, mood_of(task["item"]["text"])))
        model = wait_for(
            lambda: (model := project.get("/status")["model"]) and model["kind"] == "finetuned" and model, 240
        )
        assert (model["trained_on"], trainings(project)) == (50, [("finetuned", "done")])
        predicted = ok(project.predict([text for text, _ in TOY[-40:]]))
        right = [p["label"] == label for p, (_, label) in zip(predicted["predictions"], TOY[-40:], strict=True)]
        assert predicted["model_version"] == model["version"]
        assert sum(right) / 40 == model["scores"]["accuracy"] > 0.7


def test_no_sentence_is_asked_before_a_researcher_approves_it(site, admin):
    project = admin.create([*MOODS], strategy="vae-random", approve_generated=True, parameters=TINY)
    project.load(as_csv(TOY))
    assert project.next()["reason"] == "awaiting_approval"
    approved, discarded, *waiting = project.results("/items", show="unapproved")
    ok(project.call("POST", "/approvals", {"approve": [approved["id"]]}))
    assert (
        admin.sign_in().post(f"{project.path}/review/approvals", data={"discard": discarded["id"]}).status_code == 303
    )
    assert waiting[0]["text"] in admin.http.get(f"{project.path}/review?show=unapproved").text
    site.settle()
    ok(project.answer(task := project.task(), "good"))
    site.settle()
    assert (task["item"]["text"], project.next()["reason"]) == (approved["text"], "awaiting_approval")
    project.change(approve_generated=False)
    site.settle()
    assert project.task()["item"]["text"] != discarded["text"]
    assert site.sql(f"SELECT state FROM queries WHERE item_id = {discarded['id']}") == [("withdrawn",)]

    # Once approval is on again, a sentence that was skipped, is leased or has one of two answers reaches nobody new.
    project.change(overlap=2)
    ok(project.skip(skipped := project.task()))
    ok(project.answer(project.task(), "good"))
    leased = project.task()
    project.change(approve_generated=True)
    colleague = project.join("colleague")
    assert colleague.next()["reason"] == "awaiting_approval"
    assert project.answer(leased, "good").json()["code"] == "withdrawn"
    again = next(
        item for item in project.results("/items", show="unapproved") if item["text"] == skipped["item"]["text"]
    )
    ok(project.call("POST", "/approvals", {"approve": [again["id"]]}))
    site.settle()
    assert (project.next()["task"], colleague.task()["item"]["text"]) == (None, skipped["item"]["text"])
    site.output("check")


def test_a_training_stays_with_its_worker_until_that_one_is_gone(site, admin, monkeypatch):
    monkeypatch.setattr(train, "SLICE_SECONDS", 0)
    project, steps = toy_project(admin, "vae-random", parameters={"epochs": 2}), []
    monkeypatch.setattr(jobs, "SILENCE", timedelta(hours=1))
    with site.database.transaction() as connection:
        connection.execute(insert(Worker).values(id="first", lanes=[], seen_at=now()))
    for worker_id in ("first", "first", "second", "first", "gone"):
        site.worker.worker_id = worker_id
        site.sql("UPDATE jobs SET retry_at = NULL")
        site.sql(f"DELETE FROM workers WHERE '{worker_id}' = 'gone'")
        one_slice(site)
        steps.append(site.sql("SELECT worker_id FROM trainings")[0][0])
    assert steps == ["first"] * 4 + ["gone"]
    assert trainings(project) == [("vae", "running")]


def test_a_cancelled_training_is_recorded_and_an_archived_project_trains_nothing(site, admin):
    project = toy_project(admin, "vae-random")
    site.settle(["import", "embed", "refill"])
    ok(admin.call("POST", f"/trainings/{project.results('/trainings')[0]['id']}/cancel"))
    page = admin.sign_in().get(project.path).text
    assert "Annotators are waiting for a generator." in page and "trained on your text" not in page
    ok(project.call("POST", "/models", {"kind": "generator"}))
    assert [change["action"] for change in project.results("/changes")][:2] == [
        "training started",
        "training cancelled",
    ]
    project.change(state="archived")
    site.settle()
    assert trainings(project) == [("vae", "cancelled")] * 2
    assert project.call("POST", "/models", {"kind": "generator"}).json()["code"] == "archived"
    project.change(state="active")
    site.settle(["refill"])
    assert trainings(project)[-1] == ("vae", "running")


def test_people_can_start_on_real_items_until_the_first_generator_is_trained(site, admin, monkeypatch):
    project = toy_project(admin, "vae-random")
    with monkeypatch.context() as patched:
        patched.setattr(train, "SLICE_SECONDS", 0)
        one_slice(site)
    assert project.get("/trainings")["results"][0]["seconds_left"] > 0
    assert project.next()["state"] == "waiting"
    page = admin.sign_in()
    overview = page.get(f"/projects/{project.id}").text
    assert " left.</strong>" in overview
    assert 'data-step="await_generator"' in overview
    page.post(f"/projects/{project.id}/asking", data={"while_training": "real"})
    site.settle(["refill"])
    ok(project.answer(task := project.task(), mood_of(task["item"]["text"])))
    assert project.call("PATCH", "", {"generated_only": True}).json()["code"] == "shows_real_items"
    answer(site, project, 3)
    asked = [(row["origin"], row["strategy"]) for row in project.export("audit")]
    assert asked == [("imported", "auto"), *[("generated", "vae-random")] * 3]


def test_a_generated_only_project_can_start_on_the_language_model_s_sentences(site, admin, monkeypatch):
    monkeypatch.setattr(LanguageModel, "write", shuffle_words)
    project = toy_project(admin, "vae-random", generated_only=True, while_training="generated", budget=2)
    site.settle([kind for kind in JobKind if kind != JobKind.TRAIN])
    ok(project.answer(project.task(), None))
    assert [(row["origin"], row["strategy"]) for row in project.export("audit")] == [("generated", "lm-boundary")]
    assert trainings(project) == [("vae", "running")]
