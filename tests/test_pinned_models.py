"""`predict` with a `model_version`."""

import pytest

from askwell.upkeep import pruning
from tests.conftest import Inline
from tests.data import DEMO, PLANT_COLUMNS, PLANTS, SPECIES
from tests.harness import as_csv, ok
from tests.test_models import NEW, seeded
from tests.test_releases import FOLDERS
from tests.test_releases import opened as opened_release
from tests.test_upkeep import opened
from tests.tiny import ROWS, TEXTS, save_text_model

ITEMS = [{"text": text} for text in (*NEW[:2], *TEXTS[-2:])]


def predict(project, version, items=ITEMS):
    with project.person.installation.answering():
        return project.call("POST", "/predict", {"items": items, "model_version": version})


def pin(project, pinned=True, model=None):
    model = model or project.get("/status")["model"]
    with project.person.installation.answering():
        return ok(project.person.call("PATCH", f"/models/{model['id']}", {"pinned": pinned}))


def assert_same(reply, before):
    assert ok(reply)["model_version"] == before["model_version"]
    for new, old in zip(ok(reply)["predictions"], before["predictions"], strict=True):
        assert new == old | {"probabilities": pytest.approx(old["probabilities"], abs=1e-4)}


def refusal(reply):
    return reply.status_code, reply.json()["code"]


@pytest.mark.parametrize("pretrained", [False, True])
def test_a_pinned_version_outlives_its_encoder_its_labels_pruning_and_a_restore(
    databases, tmp_path, monkeypatch, pretrained
):
    save_text_model(encoder := tmp_path / "encoder")
    encoders = ["tfidf", str(encoder)][:: -1 if pretrained else 1]
    with databases.installation(Inline) as site:
        project = seeded(site.person("admin", admin=True), ROWS[:12], ("yes", "no"), encoder=encoders[0])
        before = ok(predict(project, None))
        version = pin(project)["version"]
        project.change(encoder=encoders[1])
        ok(project.call("PATCH", f"/labels/{project.get()['labels'][0]['id']}", {"name": "indeed"}))
        site.settle()
        monkeypatch.setattr(pruning, "VERSIONS_KEPT", 1)
        with site.database.session() as db:
            pruning.prune(db, site.settings)
        assert ok(predict(project, None))["model_version"] > version
        assert_same(predict(project, version), before)
        site.output("backup", tmp_path)
    encoder.rename(tmp_path / "moved")
    with databases.installation(Inline) as site:
        site.output("restore", tmp_path)
        assert_same(predict(opened(site), version), before)
        assert not [*site.data_dir.glob("askwell-unfinished-*")]


def test_a_version_that_is_not_pinned_answers_while_it_is_kept_and_then_says_that_it_is_gone(site, admin):
    project = seeded(admin, DEMO[:12])
    before, first = ok(predict(project, None)), project.get("/status")["model"]
    version = first["version"]
    ok(project.rule(project.item(DEMO[0][0])["id"], None))
    site.settle()
    assert_same(predict(project, version), before)
    assert [predict(project, wrong).status_code for wrong in (99, 0, True, 2**63)] == [404, 422, 422, 422]
    assert predict(admin.create(), version).status_code == 404

    pin(project, model=first)
    project.load(as_csv(DEMO[12:24]), use="seed")  # so many more that tfidf is learnt anew
    (download,) = site.data_dir.glob("models/*/*.zip")
    download.write_bytes(download.read_bytes()[:1000])
    assert "missing or damaged. Take it from a backup" in predict(project, version).json()["detail"]
    pin(project, False, first)
    without_files = predict(project, version)
    site.sql(f"DELETE FROM model_versions WHERE version = {version}")
    for reply in (without_files, predict(project, version)):
        assert refusal(reply) == (409, "pruned")
        assert f"version {version} is no longer kept" in reply.json()["detail"]


def test_a_pinned_table_model_reads_the_columns_that_it_had(site, admin):
    project = admin.create(SPECIES, kind="table", left_out=["id"])
    project.load(as_csv(PLANTS[:20], PLANT_COLUMNS), use="seed")
    row = dict(zip(PLANT_COLUMNS, PLANTS[50], strict=True))
    before, version = ok(predict(project, None, [{"fields": row}])), pin(project)["version"]
    project.change(left_out=["id", "height"])
    site.settle()
    assert_same(predict(project, version, [{"fields": row}]), before)
    del row["height"]
    assert refusal(predict(project, version, [{"fields": row}])) == (422, "missing_columns")


def test_a_version_that_an_earlier_release_pinned_predicts(databases):
    with opened_release(databases, FOLDERS[0], "migrate") as stored:
        (pinned,) = (model for model in stored.text.results("/models") if model["pinned"])
        stored.site.sql("UPDATE model_versions SET pinned = false")
        from_artifacts = ok(predict(stored.text, pinned["version"]))
        stored.site.sql(f"UPDATE model_versions SET pinned = true, retired = true WHERE id = {pinned['id']}")
        assert_same(predict(stored.text, pinned["version"]), from_artifacts)
