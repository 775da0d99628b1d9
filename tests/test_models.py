"""The model to take away, its confidence, the class that matters, and languages."""

import io
import json
import re
from zipfile import ZipFile

import numpy as np
import pytest

from askwell.errors import AskwellError
from askwell_worker.engine import pretrained
from askwell_worker.engine.spaces.sentence import SentenceEncoder
from tests.conftest import PRETRAINED, Inline, sqlite_only
from tests.data import CLASSES, DEMO, PLANT_COLUMNS, PLANTS, SPECIES, TRUTH, label_truthfully
from tests.harness import as_csv, ok
from tests.test_learning import ENCODER
from tests.test_upkeep import opened

NEW = [text for text, _ in DEMO[-6:]]


def seeded(admin, rows=DEMO[:40], labels=CLASSES, **settings):
    project = admin.create(labels, **settings)
    project.load(as_csv(rows), use="seed")
    return project


def download(site, project, folder, model=None):
    with site.answering():
        reply = project.person.call("GET", f"/models/{(model or project.get('/status')['model'])['id']}/download")
    assert reply.status_code == 200, reply.text
    ZipFile(io.BytesIO(reply.content)).extractall(folder)
    return folder


def assert_same(site, project, folder, content, given, field="text"):
    """`askwell predict` answers as the route does. Gives the route's predictions."""
    with site.answering():
        served = ok(project.predict(given, field))["predictions"]
    (file := folder.parent / "new.csv").write_text(content, newline="")
    found = [json.loads(line) for line in site.output("predict", folder, file).splitlines()]
    assert [(row["label"], row["labels"]) for row in found] == [(row["label"], row["labels"]) for row in served]
    assert [row["probabilities"] for row in found] == [pytest.approx(row["probabilities"], abs=1e-3) for row in served]
    return served


def run_card(folder, text=NEW[0]):
    """Runs the example in the model card, which uses no Askwell. Gives what it prints."""
    printed, code = [], re.search(r"```python\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)[1]
    exec(
        code.replace("FOLDER", str(folder)).replace("A text to label", text.replace('"', r"\"")),
        {"print": printed.append},
    )
    return printed[0]


@pytest.mark.parametrize(
    ("encoder", "classifier"), [("tfidf", "linear"), ("tfidf", "nearest"), ("intfloat/e5-small-v2", "linear")]
)
def test_a_download_answers_as_the_route_does(site, admin, tmp_path, encoder, classifier):
    project = seeded(admin, encoder=encoder, classifier=classifier, focus_label="repair")
    folder = download(site, project, tmp_path / "model")
    served = assert_same(site, project, folder, as_csv([[text] for text in NEW], ["text"]), NEW)
    assert not [*folder.rglob("*.bin"), *folder.rglob("*.pkl")]
    if encoder != "tfidf":
        assert run_card(folder) == pytest.approx(served[0]["probabilities"], abs=1e-3)


def test_a_table_s_model_is_taken_away_too(site, admin, tmp_path):
    project = admin.create(SPECIES, kind="table", left_out=["id"])
    project.load(as_csv(PLANTS[:40], PLANT_COLUMNS), use="seed")
    folder, rows = download(site, project, tmp_path / "model"), [row[1:4] for row in PLANTS[100:]]
    fields = [dict(zip(PLANT_COLUMNS[1:4], row, strict=True)) for row in rows]
    assert_same(site, project, folder, as_csv(rows, PLANT_COLUMNS[1:4]), fields, "fields")
    (tmp_path / "short.csv").write_text("height,soil\n3,clay\n")
    for model, file, cause in [(folder, "short.csv", "lacks 'leaves'"), (tmp_path, "new.csv", "not a model")]:
        with pytest.raises(AskwellError, match=cause):
            site.output("predict", model, tmp_path / file)


@sqlite_only
def test_the_encoder_is_fine_tuned_from_the_linear_model_and_taken_away(site, admin, tmp_path, monkeypatch):
    monkeypatch.setattr("askwell_worker.models.finetuning.MIN_JUDGED", 16)  # so that there is a trial
    labels, parameters = CLASSES[::-1], {"finetune_epochs": 2, "finetune_rate": 2e-4}
    project = seeded(admin, DEMO[:32], labels, encoder=ENCODER, classifier="finetuned", parameters=parameters)
    texts = [text for text, _ in DEMO[:12]]

    def confidence():
        with site.answering():
            found = ok(project.predict(texts))["predictions"]
        return np.array([row["probabilities"][TRUTH[text]] for text, row in zip(texts, found, strict=True)])

    before = confidence()
    ok(project.call("POST", "/models", {}))
    site.settle()
    model = project.get("/status")["model"]
    assert (model["kind"], model["trained_on"]) == ("finetuned", 32)
    assert confidence().min() > 0.5  # a new head would know next to nothing after these four steps
    folder = download(site, project, tmp_path / "model")
    served = assert_same(site, project, folder, as_csv([[text] for text in NEW], ["text"]), NEW)
    assert run_card(folder) == pytest.approx(served[0]["probabilities"], abs=1e-3)
    project.change(classifier="linear")
    assert confidence() == pytest.approx(before, abs=1e-4)  # the encoder that projects share is as it was

    project.change(classifier="finetuned")
    next(site.data_dir.glob("artifacts/**/modules.json")).unlink()
    site.worker._projects.clear()
    with site.answering():
        assert "trained again" in project.predict(texts).json()["detail"]

    ok(project.call("POST", "/models", {}))
    project.change(encoder="tfidf")
    site.settle(["embed", "refill"])
    assert [training["state"] for training in project.results("/trainings")] == ["lost", "cancelled"]


@pytest.mark.parametrize("parameters", [{}, {"finetune_model": ENCODER}], ids=["the encoder", "a named model"])
def test_a_pinned_fine_tuned_model_goes_on_predicting_after_a_restore(databases, tmp_path, parameters):
    settings = {"encoder": ENCODER, "classifier": "finetuned", "parameters": {"finetune_epochs": 1} | parameters}
    with databases.installation(Inline) as site:
        project = seeded(admin := site.person("admin", admin=True), DEMO[:8], budget=8, charge_seed=True, **settings)
        project.load(as_csv(DEMO[8:16]))  # which changes the linear model, and no label
        with site.answering():
            ok(admin.call("PATCH", f"/models/{project.get('/status')['model']['id']}", {"pinned": True}))
            before = ok(project.predict(NEW))
        site.output("backup", tmp_path)
    with databases.installation(Inline) as site:
        site.output("restore", tmp_path)
        assert "agrees" in site.output("check")
        project = opened(site)
        with site.answering():
            assert ok(project.predict(NEW)) == before
        assert [training["state"] for training in project.results("/trainings")] == ["done"]


@sqlite_only
def test_when_the_budget_ends_the_better_model_on_the_uniform_sample_is_offered(site, admin, tmp_path, monkeypatch):
    for module in ("askwell.models.trainings", "askwell_worker.models.finetuning"):
        monkeypatch.setattr(f"{module}.MIN_JUDGED", 10)
    project = admin.create(
        CLASSES, budget=40, encoder=ENCODER, parameters={"finetune_model": ENCODER, "finetune_epochs": 1}
    )
    ok(project.send(as_csv(DEMO[:60])))
    site.settle(["import"])
    while task := project.next()["task"]:
        ok(project.answer(task, TRUTH[task["item"]["text"]]))
    project.change(budget=42, overlap=2)
    for person, label in zip((project, project.join("other")), CLASSES, strict=False):
        ok(person.answer(person.task(), label))  # a dispute that there is no budget to settle
    site.assess()
    offer, finetuned = project.get("/models/recommended"), project.results("/models")[-1]
    assert (finetuned["kind"], finetuned["trained_on"], offer["model"]["kind"]) == ("finetuned", 40, "linear")
    assert offer["reason"].startswith("On 10 items of the uniform sample")
    site.sql(
        "UPDATE model_versions SET settings = json_set(settings, '$.judged.finetuned', 1.1) WHERE kind = 'finetuned'"
    )
    assert project.get("/models/recommended")["model"] == finetuned
    project.change(classifier="finetuned")
    folder = download(site, project, tmp_path / "model", finetuned)
    served = assert_same(site, project, folder, as_csv([[text] for text in NEW], ["text"]), NEW)
    assert {found["label"]: found["score"] for found in run_card(folder)[0]} == pytest.approx(
        served[0]["probabilities"], abs=1e-3
    )


def test_the_rest_is_about_as_often_right_as_it_says(site, admin):
    project = seeded(admin, DEMO[:200])
    project.load(as_csv(DEMO[200:]))
    ok(project.call("POST", "/export/rest"))
    site.settle()
    thresholds = ok(project.call("POST", "/export/rest"))["thresholds"]
    for least in (0, 80):
        rows = [row for row in project.export(rows="all", min_confidence=least / 100) if row["label_source"] == "model"]
        assert len(rows) == thresholds[least]["rows"] > 50
        assert sum(row["label"] == TRUTH[row["text"]] for row in rows) == pytest.approx(
            thresholds[least]["expected_right"], rel=0.08
        )
    assert thresholds[80]["rows"] < thresholds[0]["rows"] == 520


def test_a_focus_label_is_found_by_its_name_and_favoured(site, admin):
    common, rare = ([row for row in DEMO if (row[1] == "repair") == wanted] for wanted in (False, True))
    project = seeded(admin, common[:12], encoder=ENCODER, focus_label="Repair", evaluation_share=0)
    project.load(as_csv(common[12:200] + rare[:6]))
    assert [TRUTH[text] for text in label_truthfully(project, 12)].count("repair") >= 3  # at random it would be 0.4
    with site.answering():
        found = ok(project.predict([text for text, _ in rare[6:80]]))["predictions"]
    likeliest = [max(row["probabilities"], key=row["probabilities"].get) for row in found]
    assert [row["label"] for row in found].count("repair") > likeliest.count("repair")


def test_a_second_project_borrows_the_first_one_s_vectors(site, admin, monkeypatch):
    seeded(admin, encoder=ENCODER)
    encoded, encode = [], SentenceEncoder.encode
    monkeypatch.setattr(SentenceEncoder, "encode", lambda own, texts: encoded.extend(texts) or encode(own, texts))
    second = seeded(admin, DEMO[5:42], encoder=ENCODER)
    assert (set(encoded) - {*CLASSES}, second.get("/status")["model"]["trained_on"]) == (
        {text for text, _ in DEMO[40:42]},
        37,
    )


def test_eight_bit_weights_give_nearly_the_same_vectors(tmp_path):
    encoder, texts = PRETRAINED.encoder(ENCODER), [text for text, _ in DEMO[:40]]
    exact = pretrained.encode_many(encoder, ENCODER, texts, tmp_path, left=40)
    assert not [*tmp_path.iterdir()]
    quick = pretrained.encode_many(encoder, ENCODER, texts, tmp_path)
    assert np.array_equal(quick, pretrained.encode_many(encoder, ENCODER, texts, tmp_path, left=40))
    assert np.allclose(exact, encoder.model.encode(texts, normalize_embeddings=True), atol=1e-4)
    assert len(list(tmp_path.glob("*.onnx"))) == 1
    assert np.einsum("nd,nd->n", exact, quick).min() > 0.95


def test_the_form_names_the_language_and_preselects_an_encoder_for_it(site, admin):
    site.settings.encoder, pages = "intfloat/e5-small-v2", admin.sign_in()
    german = "text\nDie Lieferung kam leider viel zu spät.\nIch möchte mein Geld zurück.\nDas Rad gefällt mir.\n"
    for content, language, chosen in [(german, "German", "multilingual"), (as_csv(DEMO[:9]), "English", "e5-small")]:
        page = pages.post("/uploads", files={"file": ("texts.csv", content)}).text
        assert f"It is in {language}." in page
        assert chosen in re.search(r'name="text_encoder">.*?value="([^"]+)" selected>[^<]+under a minute', page)[1]
        assert ("unlikely to write good" in page) == (language == "German")
    assert ok(admin.create().send(german))["language"] == "German"


def test_the_model_s_page_predicts_a_typed_text_as_the_api_does(site, admin):
    project, pages = seeded(admin), admin.sign_in()
    with site.answering():
        (predicted,) = ok(project.predict(NEW[:1]))["predictions"]
        shown = pages.post(f"{project.path}/model/try", data={"text": NEW[0]}).text
    assert "A text of your own" in pages.get(f"{project.path}/model").text
    assert f'chosen">{predicted["label"]}</bdi> <span>{max(predicted["probabilities"].values()):.0%}' in shown
