"""Table projects, through the API."""

import csv
import io
import json
import re

import numpy as np
import pytest

from askwell.errors import AskwellError
from askwell.formats.profile import profile_of
from askwell_worker.engine.spaces.columns import Columns
from tests.data import PLANT_COLUMNS, PLANTS, SPECIES, SPECIES_OF
from tests.harness import Installation, as_csv, ok


def plants(admin, rows=PLANTS[:90], **settings):
    project = admin.create(SPECIES, kind="table", **settings)
    assert project.load(as_csv(rows, PLANT_COLUMNS), leave_out="ID")["added"] == len(rows)
    return project


def label(project, count):
    for _ in range(count):
        task = project.task()
        ok(project.answer(task, SPECIES_OF[tuple(task["item"]["fields"].values())]))
        project.person.installation.settle()


def test_rows_are_labelled_learnt_from_and_exported_with_all_their_columns(site, admin):
    project = plants(admin, fallback=False)
    project.load(as_csv(PLANTS[90:], PLANT_COLUMNS), use="test")
    assert list(project.task()["item"]["fields"]) == ["height", "leaves", "soil"]
    label(project, 16)
    last = project.export("audit")[-1]
    assert (last["selector"], last["label"]) == ("herding", PLANTS[last["source_row"] - 2][4])
    assert project.get("/status")["model"]["scores"]["accuracy"] > 0.6  # chance is a third
    for row in project.export():
        assert list(row["source"].values()) == PLANTS[row["source_row"] - 2]
        assert (row["label"], list(row["fields"])) == (row["source"]["species"], ["height", "leaves", "soil"])
    exported = csv.DictReader(io.StringIO(project.call("GET", "/export?format=csv-raw").text))
    assert [row["label"] == row["source.species"] for row in exported] == [True] * 16
    with site.answering():
        rows = [{"Height": height, "leaves": None, "soil": "clay", "id": "x"} for height in (5, "55,5")]
        assert [found["label"] for found in ok(project.predict(rows, "fields"))["predictions"]] == ["fern", "vine"]
        assert "'soil'" in project.predict([{"height": 1, "leaves": 2}], "fields").json()["detail"]
        assert "`fields`" in project.predict(["A text"]).json()["detail"]


@pytest.mark.parametrize(
    ("strategy", "words", "point"),
    [
        ("centroid", "halfway between the average", True),
        ("neighbour-approx", "synthesised point", True),
        ("vote-entropy", "disagreed the most", False),
    ],
)
def test_the_paper_s_strategies_and_classifier_work_live_and_say_why(site, admin, strategy, words, point):
    project = plants(admin, strategy=strategy, classifier="nearest", fallback=False)
    project.load(as_csv(PLANTS[90:96], PLANT_COLUMNS), use="seed")
    label(project, 3)
    assert {row["selector"] for row in project.export("audit")} == {strategy.replace("-", "_")}
    model = project.get("/status")["model"]
    assert (model["kind"], model["trained_on"]) == ("nearest", 9)
    pages = admin.sign_in()
    why = re.search(r'href="(\S+/questions/\d+)"', pages.get(f"{project.path}/questions").text)[1]
    assert words in pages.get(why).text
    with site.answering():
        known = project.export()
        found = ok(project.predict([row["fields"] for row in known], "fields"))
        findings = pages.post(why).text
    assert [p["label"] for p in found["predictions"]] == [row["label"] for row in known]
    assert found["model_version"] == model["version"]
    assert ('id="point"' in findings, 'class="source"' in findings) == (point, True)
    project.change(left_out=["id", "soil"])
    with site.answering():
        site.settle()
        assert "have changed since this was asked" in pages.post(why).text


def test_alike_rows_stay_apart_but_a_file_sent_twice_is_skipped(admin):
    project, file = admin.create(kind="table"), "a,b\n1,2\n1,2\n3,4\n"
    runs = [project.load(content) for content in (file, file, "A,b,more\n1,2,x\n")]
    assert [(run["added"], run["duplicates"]) for run in runs] == [(3, 0), (0, 3), (1, 0)]
    assert list(project.task()["item"]["fields"]) == ["a", "b"]
    assert "lacks 'b'" in project.send("a,c\n1,2\n").json()["detail"]


def test_a_column_that_turns_out_to_be_the_label_or_is_left_out_leaves_the_card_and_the_model(site, admin):
    project = admin.create(SPECIES, kind="table")
    project.load(as_csv(PLANTS[:60], PLANT_COLUMNS), label_column="(no column)")
    assert list(project.task()["item"]["fields"]) == list(PLANT_COLUMNS)
    project.load(as_csv(PLANTS[60:66], PLANT_COLUMNS), use="seed")
    assert project.change(left_out=["ID", "4"])["left_out"] == ["id", "soil"]
    site.settle()
    assert list(project.task()["item"]["fields"]) == ["height", "leaves"]
    assert site.sql("SELECT json_array_length(profile) FROM spaces ORDER BY id") == [(5,), (4,), (2,)]
    assert project.get("/status")["model"]["trained_on"] == 6
    for left_out, cause in ((["colour"], "no column 'colour'"), (list(PLANT_COLUMNS[:4]), "No column is left")):
        assert cause in project.call("PATCH", "", {"left_out": left_out}).json()["detail"]


def test_a_column_that_could_be_the_label_is_never_taken_for_a_feature_unasked(admin):
    project = admin.create(kind="table")
    assert "'smoker', 'ill'" in project.send("smoker,age,ill\nyes,30,no\nno,41,yes\n").json()["detail"]
    project.load("smoker,age,ill\nyes,30,no\nno,41,yes\n", label_column="ill")
    assert project.load("ill,smoker,age\nno,no,5\n", use="seed")["added"] == 1  # it is remembered
    assert "no column 'idd'" in admin.create(kind="table", left_out=["idd"]).send("id,a\n1,2\n").json()["detail"]


@pytest.mark.parametrize("kind", ["table", "image"])
def test_what_does_not_fit_the_kind_is_refused_when_chosen(admin, kind):
    project = admin.create(kind=kind)
    misfits = [{"strategy": name} for name in ("lm-boundary", "vae-random", "mixed")]
    for settings in [*misfits, {"encoder": "tfidf"}, {"classifier": "finetuned"}, {"generated_only": True}]:
        body = {"name": "x", "labels": [{"name": "a"}, {"name": "b"}], "budget": 1, "kind": kind} | settings
        for reply in (admin.call("POST", "/projects", body), project.call("PATCH", "", settings)):
            assert (reply.status_code, reply.json()["code"]) == (422, "wrong_kind")
    assert admin.create().call("PATCH", "", {"encoder": "pixels"}).status_code == 422
    assert project.call("POST", "/models").status_code == 409


def rows_of(**columns):
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def test_numbers_are_standardised_categories_one_hot_and_blanks_imputed():
    rows = rows_of(size=["1", "3", "", "1", "3"], colour=["red", "Red ", "blue", "blue", "teal"], same=["7"] * 5)
    encoder = Columns.fit(rows)
    wanted = [[-1, 0, 1, 0, 0, 0], [1, 0, 1, 0, 0, 0], [0, 1, 0, 1, 0, 0], [-1, 0, 0, 1, 0, 0], [1, 0, 0, 0, 1, 0]]
    assert encoder.encode(rows).tolist() == wanted
    midpoint = encoder.encode([rows[1], rows[3]]).mean(axis=0)
    assert encoder.decode(midpoint) == {"size": "2", "colour": "red / blue", "same": "7"}
    assert np.isfinite(encoder.encode(rows_of(size=["1e99", "1e999", "inf"], colour=[None, [1], 2]))).all()


@pytest.mark.parametrize(
    "spellings",
    [
        [["1234.5", "0.25", "-7", ""], ["1234,5", "0,25", "-7", "NA"], ["1.234,50", "0,25", "−7", "?"]],
        [["1234.5", "0.25", "-7", ""], ["$1,234.50", "$0.25", "-$7", "n/a"], ["1 234,5 €", "2.5E-1", "-7.0", None]],
        [["1234", "999", "5"], ["1,234", "999", "5"], [1234, 999.0, 5]],
        [
            ["2024-03-01", "2024-12-25"],
            ["01/03/2024", "25/12/2024"],
            ["3/1/24", "12/25/24"],
            ["1 Mar 2024", "25.12.2024"],
        ],
    ],
)
def test_cells_mean_the_same_however_they_are_spelt(spellings):
    (first,), *others = (profile_of(rows_of(x=cells)) for cells in spellings)
    assert first.kind != "category"
    for (column,) in others:
        assert (column.kind, column.percentiles, column.blank) == (first.kind, first.percentiles, first.blank)


def test_codes_are_categories():
    assert profile_of(rows_of(postcode=["01067", "80331"]))[0].kind == "category"


def test_a_value_s_place_in_its_column():
    number, zeros, colour = profile_of(rows_of(a=range(100), b=[0] * 80 + [5] * 20, c=["red"] * 75 + ["blue"] * 25))
    places = [number.place_of("83"), zeros.place_of("0"), colour.place_of("Blue"), colour.place_of("teal")]
    assert [place.words for place in places] == ["above 83% of rows", "in 80% of rows", "in 25% of rows", "rare"]
    assert [place.position for place in places[:2]] == pytest.approx([0.835, 0.4])


@pytest.mark.parametrize(
    ("name", "content", "first"),
    [
        ("a.csv", "Plants, 2024\n\nHeight in cm;How many leaves has it?;CLASS\n1,5;3;a\n2,5;4;b\n", ["1,5", "3"]),
        ("a.data", "1.5,?,review,a\n2.5,4,fine,b\n3.5,5,fine,a\n", ["1.5", "?", "review", "a"]),
        ("a.csv", ",0,1,2,label\n0,5,6,7,a\n1,8,9,1,b\n", ["0", "5", "6", "7"]),
        ("a.csv", "w,h,label,\nkg,cm,,\n" + "5,6,a,\n" * 9, ["5", "6"]),
        ("a.jsonl", '{"x": 1.5, "y": null, "target": "a"}\n', [1.5, None]),
    ],
)
def test_a_table_s_first_row_is_its_first_row(tmp_path, name, content, first):
    (tmp_path / name).write_text(content)
    found = Installation(tmp_path).output("preview", tmp_path / name, "--kind=table", "--json")
    assert list(json.loads(found.splitlines()[0])["fields"].values()) == first


def test_a_table_can_be_simulated(tmp_path):
    (file := tmp_path / "plants.csv").write_text(as_csv(PLANTS, PLANT_COLUMNS))
    given = ["simulate", file, "--kind=table", "--leave-out=id", "--budget=30", "--seed-size=3", "--runs=2", "--json"]
    run = Installation(tmp_path).output
    given += ["--label-column=species", "--classifier=nearest"]
    for result in json.loads(run(*given, "--strategy=neighbour", "--strategy=auto"))["results"]:
        assert result["curve"][0]["accuracy"] < result["curve"][-1]["accuracy"] > 0.7
        assert all(query["label"] == PLANTS[query["row"] - 2][4] for query in result["runs"][0]["queries"])
    with pytest.raises(AskwellError, match="does not fit table projects"):
        run(*given, "--strategy=vae-random")
