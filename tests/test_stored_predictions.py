"""The stored predictions keep themselves up to date, at a bounded cost."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from askwell.db import now
from askwell.jobs.kinds import JobKind
from askwell.models import batch_predict
from askwell_worker.doctor import tiny_models
from askwell_worker.jobs import batch_predict as batch_job
from askwell_worker.jobs import embed
from askwell_worker.jobs.handlers import run_job
from askwell_worker.runner import running
from tests import tiny
from tests.data import CLASSES, DEMO, label_truthfully
from tests.harness import as_csv, ok


@pytest.fixture
def project(admin):
    project = admin.create(CLASSES)
    project.load(as_csv(DEMO[:40]), use="seed")
    project.load(as_csv(DEMO[40:100]))
    return project


def stored(site):
    """How many predictions there are, and whether the newest model made them."""
    newest = "model_id = (SELECT max(id) FROM model_versions)"
    ((count, current),) = site.sql(f"SELECT predicted, {newest} FROM sweeps")
    assert site.sql("SELECT count(*) FROM predictions") == [(count,)]
    return count, bool(current)


def settle_after(site, monkeypatch, seconds):
    with monkeypatch.context() as patch:
        for module in (batch_predict, running, batch_job):
            patch.setattr(module, "now", lambda: now() + timedelta(seconds=seconds))
        site.settle()


def test_a_new_file_is_predicted_at_once_and_a_new_model_after_a_pause(site, project, monkeypatch):
    assert stored(site) == (100, True)
    assert ok(project.call("POST", "/export/rest"))["done"]
    monkeypatch.setattr(batch_predict, "PAUSE", timedelta(minutes=5))
    label_truthfully(project, 2)
    assert stored(site) == (100, False)
    settle_after(site, monkeypatch, 600)
    assert stored(site) == (100, True)
    assert site.sql("SELECT state FROM jobs WHERE kind = 'rest'") == [("done",)]


def test_a_slow_batch_is_repeated_rarely_unless_someone_asks(site, project, monkeypatch):
    monkeypatch.setattr(batch_predict, "PAUSE", timedelta())
    site.sql("UPDATE sweeps SET seconds = 100")
    label_truthfully(project, 1)
    settle_after(site, monkeypatch, 1500)
    assert stored(site) == (100, False)
    assert not ok(project.call("POST", "/export/rest"))["done"]
    site.settle()
    assert stored(site) == (100, True)


def test_a_file_is_predicted_while_it_is_embedded_but_exported_whole(site, project, monkeypatch):
    ok(project.send(as_csv(DEMO[100:120])))
    site.settle([JobKind.IMPORT, JobKind.REFILL])
    with monkeypatch.context() as patch:
        missing = embed._missing
        patch.setattr(embed, "_missing", lambda *given: missing(*given)[:8])
        run_job(site.worker, site.sql("SELECT id FROM jobs WHERE kind = 'embed'")[0][0])
        patch.setattr(batch_predict, "PAUSE", timedelta())
        patch.setattr(batch_predict, "REST_FACTOR", 0)
        site.settle([JobKind.REFILL])
        run_job(site.worker, site.sql("SELECT id FROM jobs WHERE kind = 'rest'")[0][0])
    assert stored(site) == (108, True)
    with site.answering():
        assert all(row["label"] for row in project.export(rows="all"))
    assert stored(site)[0] == 120


def test_a_fine_tuned_model_reads_only_the_new_file(site, admin, tmp_path, monkeypatch):
    parameters = {"finetune_model": tiny_models.save_text_encoder(tmp_path / "base"), "finetune_epochs": 1}
    project = tiny.seeded(admin, classifier="finetuned", parameters=parameters)
    project.load(as_csv(tiny.ROWS[12:20]))
    ok(project.call("POST", "/models", {}))
    site.settle()
    with site.answering():
        before = project.export(rows="all")
    read, load = [], batch_job.load_finetuned

    def watched(*given):
        return SimpleNamespace(scores=lambda texts: read.extend(texts) or load(*given).scores(texts))

    monkeypatch.setattr(batch_job, "load_finetuned", watched)
    project.load(as_csv(tiny.ROWS[20:22]))
    assert sorted(read) == sorted(tiny.TEXTS[20:22])
    after = project.export(rows="all")
    assert after[:20] == before and [row["decided_by"] for row in after[20:]] == ["model"] * 2
