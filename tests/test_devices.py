"""The failures of a GPU, staged on the CPU with the errors that torch raises for them, and `askwell doctor`."""

import os
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM

from askwell.errors import AskwellError
from askwell.jobs.kinds import JobKind
from askwell.kinds import Kind
from askwell.parameters import Parameters
from askwell_worker.doctor import tiny_models, trials
from askwell_worker.doctor.command import doctor
from askwell_worker.engine.finetuning.training import FineTuner
from askwell_worker.engine.generation import language_model
from askwell_worker.engine.generation.prompts import Prompt
from askwell_worker.engine.generation.training import GeneratorTrainer
from askwell_worker.engine.pretrained import Pretrained
from askwell_worker.runner import running
from tests.conftest import sqlite_only
from tests.harness import Installation, wait_for
from tests.tiny import CLASSES, TEXTS, errors, save_text_model, seeded

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
ASSERTED = "CUDA error: device-side assert triggered"


@pytest.fixture
def memory(monkeypatch):
    """A linear layer runs out of memory on an input with over `memory.rows` rows."""
    memory, linear = Mock(rows=np.inf, failures=0), torch.nn.functional.linear

    def limited(inputs, *weights):
        if inputs.numel() / inputs.shape[-1] > memory.rows:
            memory.failures += 1
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")
        return linear(inputs, *weights)

    monkeypatch.setattr(torch.nn.functional, "linear", limited)
    return memory


def stage_card(monkeypatch, message):
    """torch sees a card, and computing on it fails."""
    ones = torch.ones

    def failing(*size, device=None, **more):
        if str(device).startswith("cuda"):
            raise RuntimeError(message)
        return ones(*size, device=device, **more)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", failing)


def finetuner(folder, *, unfrozen):
    save_text_model(folder, hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    parameters = Parameters(finetune_model=None if unfrozen else str(folder), finetune_epochs=2, finetune_rate=0.001)
    head = np.eye(2, 64, dtype=np.float32), np.zeros(2, np.float32)
    return FineTuner(TEXTS, np.array(CLASSES), ["a", "b"], str(folder), head, parameters, seed=0, device="cpu")


def test_out_of_memory_gives_the_same_vectors_from_smaller_batches(memory, tmp_path):
    text = Pretrained("cpu").encoder(tiny_models.save_text_encoder(tmp_path / "text"))
    image = Pretrained("cpu").encoder(tiny_models.save_image_encoder(tmp_path / "image"), Kind.IMAGE)
    for encoder, contents in [(text, TEXTS), (image, tiny_models.pictures(8))]:
        memory.rows, memory.failures = np.inf, 0
        expected = encoder.encode(contents)
        memory.rows = 100
        assert np.allclose(encoder.encode(contents), expected, atol=1e-5)
        assert memory.failures


@pytest.mark.parametrize("unfrozen", [True, False])
def test_out_of_memory_gives_the_same_fine_tuning_from_parts_of_batches(memory, tmp_path, monkeypatch, unfrozen):
    monkeypatch.setattr("askwell_worker.engine.trainer.cpu_has_bfloat16", lambda: False)
    scores = []
    for rows in (np.inf, 200):  # which splits some batches, and not into equal parts
        memory.rows = rows
        (trainer := finetuner(tmp_path, unfrozen=unfrozen)).train_for(np.inf)
        scores.append([*trainer.classifier.scores(TEXTS).ravel(), *(epoch["loss"] for epoch in trainer.history())])
    assert memory.failures
    assert scores[1] == pytest.approx(scores[0], abs=1e-3)


def test_out_of_memory_does_not_stop_a_generator(memory, monkeypatch, tmp_path):
    recipe = Parameters(preset="quick", hidden_size=16, embedding_size=8, vocabulary=300, epochs=1).recipe
    memory.rows = 200
    trainer = GeneratorTrainer("vae", TEXTS, np.empty((40, 0), np.float32), recipe, seed=0, device="cpu")
    trainer.train_for(np.inf)
    generator = trainer.generator()
    texts = generator.decode(points := generator.encode(TEXTS))
    save_text_model(tmp_path, AutoModelForCausalLM, "llama")
    model = Pretrained("cpu").generator(str(tmp_path))
    assert memory.failures
    memory.rows = 32
    assert np.allclose(generator.encode(TEXTS), points, atol=1e-5)
    assert generator.decode(points) == texts
    memory.rows, memory.failures = 16, 0
    monkeypatch.setattr(language_model, "BATCH", 32)  # so that the prompt fits, and a whole batch does not
    assert len(model.write(Prompt(["w1 w2"]), seed=0)) == 32
    assert memory.failures


@sqlite_only
def test_a_model_that_does_not_fit_at_all_is_reported_as_that_and_tried_again(site, admin, memory, tmp_path):
    memory.rows = 0
    site.worker.pretrained = Pretrained("cpu")
    project = seeded(admin, encoder=tiny_models.save_text_encoder(tmp_path))
    assert [*errors(project)] == ["out_of_memory"]
    memory.rows = np.inf
    site.sql("UPDATE jobs SET retry_at = updated_at WHERE state = 'failed'")
    site.settle()
    assert (errors(project), project.get("/status")["embedded"]) == ({}, 12)


@sqlite_only
def test_with_an_unusable_card_jobs_run_on_the_cpu_and_the_reason_is_shown(site, admin, monkeypatch, tmp_path):
    stage_card(monkeypatch, NO_KERNEL)
    site.worker.pretrained = Pretrained(None)
    project = seeded(admin, encoder=tiny_models.save_text_encoder(tmp_path))
    assert (errors(project), project.get("/status")["embedded"]) == ({}, 12)
    assert site.worker.pretrained.device == f"cpu (cuda cannot be used: {NO_KERNEL})"  # as its heartbeat gives it


def test_an_old_driver_is_given_as_the_reason_for_the_cpu(monkeypatch):
    old = "CUDA initialization: The NVIDIA driver on your system is too old"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn(old, stacklevel=1))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    pretrained = Pretrained(None)
    assert (pretrained.chosen_device(), pretrained.device) == ("cpu", f"cpu (cuda cannot be used: {old})")


@sqlite_only
@pytest.mark.parametrize("device", ["gpu", "cuda:99"])
def test_a_bad_device_setting_is_reported_as_that(site, admin, tmp_path, device):
    site.worker.pretrained = Pretrained(device)
    found = errors(seeded(admin, encoder=tiny_models.save_text_encoder(tmp_path)))
    assert found["bad_device"].startswith(f"ASKWELL_DEVICE={device} cannot be used.")


@sqlite_only
@pytest.mark.parametrize("lasting", [True, False])
def test_a_worker_ends_after_an_error_only_if_its_device_stays_broken(site, admin, monkeypatch, tmp_path, lasting):
    site.worker.pretrained = Pretrained("cpu")
    project = seeded(admin, encoder=tiny_models.save_text_encoder(tmp_path))
    monkeypatch.setattr(os, "_exit", end := Mock(side_effect=SystemExit))
    monkeypatch.setattr(torch.nn.functional, "linear", Mock(side_effect=RuntimeError(ASSERTED)))
    if lasting:
        monkeypatch.setattr(torch.Tensor, "item", Mock(side_effect=RuntimeError(ASSERTED)))
        with pytest.raises(SystemExit):
            project.load("text\nw1 w2 w3\n")
    else:
        project.load("text\nw1 w2 w3\n")
    ((code, detail),) = errors(project).items()
    assert (code, end.call_count) == (("device_failed", 1) if lasting else ("job_failed", 0))
    assert ASSERTED in detail


@sqlite_only
def test_on_mps_a_job_waits_for_another_that_uses_a_model_and_a_refill_does_not(site, admin):
    admin.create()
    site.sql("UPDATE jobs SET state = 'queued'")
    ids = dict(site.sql("SELECT kind, id FROM jobs"))
    site.worker.pretrained = Pretrained("mps")
    events, release = [], threading.Event()

    def handle(_, job):
        events.append(f"{job.kind} starts")
        if job.kind == JobKind.EMBED:
            release.wait(60)
        events.append(f"{job.kind} ends")

    handlers = dict.fromkeys(JobKind, handle)
    with ThreadPoolExecutor() as threads:
        threads.submit(running.run, handlers, site.worker, ids["embed"])
        wait_for(lambda: events)
        threads.submit(running.run, handlers, site.worker, ids["train"])
        wait_for(lambda: site.sql("SELECT 1 FROM jobs WHERE kind = 'train' AND state != 'queued'"))
        running.run(handlers, site.worker, ids["refill"])
        release.set()
    assert events == ["embed starts", "refill starts", "refill ends", "embed ends", "train starts", "train ends"]


def test_the_doctor_tries_each_job_before_there_is_a_database_and_changes_nothing(tmp_path):
    report = Installation(tmp_path, device="cpu").output("doctor").splitlines()
    assert {line.split()[0] for line in report} == {"ok"}
    assert "not set up yet" in report[0]
    assert sum(line.endswith(" a second.") for line in report) == 6
    assert not [*tmp_path.iterdir()]


def failed_checks(site, capsys):
    """Gives the lines of the checks that failed."""
    with pytest.raises(AskwellError, match="The doctor found"):
        doctor(site.settings)
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines() if not line.startswith("ok")]


def test_the_doctor_fails_for_each_thing_that_is_wrong(site, monkeypatch, capsys):
    wrong = trials.Trial("Embedding", "texts", lambda *_: trials.Outcome(per_second=1, difference=0.5))
    monkeypatch.setattr(trials, "TRIALS", [wrong])
    stage_card(monkeypatch, NO_KERNEL)
    assert failed_checks(site, capsys) == [
        f"FAILED Device: Jobs run on the CPU, because cuda cannot be used: {NO_KERNEL}",
        "FAILED Embedding: Its output differs from the CPU's by 50.00%.",
    ]
    site.sql("UPDATE alembic_version SET version_num = 'later'")
    site.settings.database_url, site.settings.device = site.settings.url, "gpu"
    site.settings.data_dir = site.folder / "file" / "data"
    (site.folder / "file").touch()
    site.settings.encoder = str(site.folder / "missing")
    database, folder, encoder, device = failed_checks(site, capsys)
    assert "newer Askwell" in database
    assert "not a folder that this user can write to" in folder
    assert "no such folder" in encoder
    assert "ASKWELL_DEVICE=gpu cannot be used" in device
