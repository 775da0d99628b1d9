"""A file's own page, and its download with a label on each row."""

import csv
import html
import io
import json
import re
from collections import Counter
from datetime import datetime

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from askwell_worker.engine.evaluation.shift import compare_files
from askwell_worker.engine.pool import Embeddings, ItemIds, Pool
from tests.data import CLASSES, DEMO, TOY
from tests.harness import as_csv, ok
from tests.test_reading import workbook

ADDED = ["askwell_label", "askwell_decided_by", "askwell_confidence"]


def words_of(page):
    assert page.status_code == 200, page.text
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page.text)).split())


def rows_in(content, **dialect):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""), **dialect))


def test_a_file_goes_from_its_upload_through_people_to_its_download(site, admin):
    project = admin.create(CLASSES, budget=5)
    project.load(as_csv(DEMO[:60]), use="seed")
    given = [["text", "label", "sum"], *([text, "", "=1+1"] for text, _ in [*DEMO[60:100], DEMO[60], DEMO[0]])]
    given.insert(3, ["", "", "no text"])
    pages = admin.sign_in()
    form = pages.post("/uploads", files={"file": ("May.csv", as_csv(given[1:], given[0]))}).text
    upload_id = re.search(r'name="upload_id" value="(\d+)"', form)[1]
    here = pages.post(f"{project.path}/data", data={"upload_id": upload_id}).headers["location"]
    assert here == f"{project.path}/files/2"
    assert "Download it" not in words_of(pages.get(here))
    site.settle()

    page = pages.get(here, params={"sure": 100})
    assert "Sending the 5 least sure costs 5 answers" in words_of(page)
    assert "no clear difference" in words_of(page)
    assert "People labelled 1 row and the model 41, and 1 has no label" in words_of(page)
    item_ids = re.findall(r'name="item_id" value="(\d+)"', page.text)
    sent = pages.post(f"{here}/queue", data={"item_id": item_ids}).headers["location"]
    assert "Sent 5 items" in words_of(pages.get(sent))
    pages.post(f"{here}/undo", data={"action_id": sent.rpartition("=")[2]})
    assert project.results("/items", show="queued") == []
    pages.post(f"{here}/queue", data={"item_id": item_ids})
    task = project.task()
    assert str(task["item"]["id"]) in item_ids
    ok(project.answer(task, CLASSES[0]))

    with site.answering():
        reply = project.call("GET", "/export", params={"format": "original", "import_id": 2})
    assert 'filename="may-labelled.csv"' in reply.headers["content-disposition"]
    header, *rows = rows_in(reply.content)
    assert [header[:3], *(row[:3] for row in rows)] == given and header[3:] == ADDED
    deciders = {task["item"]["text"]: "annotators", DEMO[0][0]: "file", "": ""}
    assert [row[4] for row in rows] == [deciders.get(row[0], "model") for row in rows]
    assert [row[3] or None for row in rows] == [row["label"] for row in project.export(rows="all", import_id=2)]
    shown = words_of(pages.get(here))
    earlier = Counter(label for _, label in DEMO[:60])
    for label, count in Counter(row[3] for row in rows if row[3]).items():
        assert f"{label} {count / 42:.1%} {count} rows {earlier[label] / 60:.1%}" in shown

    other = project.load(as_csv([[text] for text, _ in TOY[:40]], ["text"]))
    assert "unlike what was labelled" in words_of(pages.get(f"{project.path}/files/{other['id']}"))
    assert "Any 80 " in words_of(pages.get(f"{project.path}/export"))  # the rows of both files that nobody labelled
    assert project.call("GET", "/export?format=original").json()["code"] == "choose_import"
    assert pages.get(f"{admin.create().path}/files/2").status_code == 404


def test_texts_that_the_encoder_was_not_fitted_to_are_not_unlike_for_that(admin):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(0, 3000, 20)) for _ in range(240)]
    project = admin.create()
    project.load(as_csv(zip(texts[:200], ["yes", "no"] * 100, strict=True)), use="seed")
    project.load(as_csv([[text] for text in texts[200:]], ["text"]))
    assert "no clear difference" in words_of(admin.sign_in().get(f"{project.path}/files/2"))


def test_a_file_whose_labels_are_checked_comes_back_with_the_corrections(admin):
    project = admin.create()
    project.load(as_csv([("A", "yes"), ("B", "yes")], ("text", "old")), suggestion_column="old")
    ok(project.rule(project.item("B")["id"], "no"))
    pages = admin.sign_in()
    link = re.search(r'href="([^"]*fill_from[^"]*)"', pages.get(f"{project.path}/files/1").text)[1]
    rows = rows_in(pages.get(html.unescape(link)).content)
    assert rows[1:] == [["A", "yes", "yes", "suggestion", ""], ["B", "yes", "no", "reviewer", ""]]


def test_each_format_is_written_back_as_it_came(site, admin):
    project = admin.create(["=yes", "no"], multiple=True)
    project.load(as_csv([("Known", "=yes;no")]), use="seed")
    objects = [{"text": "Known", "id": 7, "score": 0.5}, {"text": "Zürich", "id": 8, "score": None}]
    labelled = [objects[0] | dict(zip(ADDED, (["=yes", "no"], "file", None), strict=True))]
    labelled += [objects[1] | dict.fromkeys(ADDED)]

    def back(content, name, **fields):
        return project.download("original", import_id=project.load(content, name, **fields)["id"])

    assert json.loads(back(json.dumps(objects), "a.json")) == labelled
    assert [*map(json.loads, back("\n".join(map(json.dumps, objects)), "a.jsonl").splitlines())] == labelled
    pq.write_table(pa.Table.from_pylist(objects), parquet := io.BytesIO())
    assert pq.read_table(io.BytesIO(back(parquet.getvalue(), "a.parquet"))).to_pylist() == labelled
    cells = [("text", "id", "day"), ("Known", 7, datetime.fromisoformat("2024-03-01 09:30"))]
    sheet = openpyxl.load_workbook(io.BytesIO(back(workbook(May=cells), "a.xlsx"))).active
    assert [*sheet.values] == [(*cells[0], *ADDED), (*cells[1], '["=yes", "no"]', "file", None)]
    content = back("text;askwell_label\nZürich;-1,5\n".encode("cp1252"), "a.csv", encoding="cp1252")
    assert content.decode() == f"\ufefftext;askwell_label;{'_2;'.join(ADDED)}_2\r\nZürich;-1,5;;;\r\n"
    posted = project.finished(ok(project.call("POST", "/items", {"items": [{"text": "New"}]}))["id"])
    assert project.export("original", import_id=posted["id"]) == [{"text": "New"} | dict.fromkeys(ADDED)]


def test_what_was_not_a_cell_of_a_csv_file_cannot_pass_for_a_formula(admin):
    project = admin.create(["=yes", "-1"])
    project.load(as_csv([("=A1", "=yes")]), use="seed")
    assert rows_in(project.download("original"))[1] == ["=A1", "=yes", "'=yes", "file", ""]
    for content, name in (("=A1\n", "lines.txt"), (project.download("csv"), "export.csv")):
        assert "=A1" not in rows_in(project.download("original", import_id=project.load(content, name)["id"]))[1]


@pytest.mark.parametrize("width", [16, 700])
def test_a_shifted_file_is_unlike_and_a_like_one_is_not_though_only_outliers_were_labelled(width):
    vectors = np.random.default_rng(0).normal(size=(600, width)).astype(np.float32)
    vectors[560:, :8] += 3
    ids = np.arange(600)
    pool = Pool(
        ItemIds(ids, ids[:0], ids[:0], ids[:0], np.repeat([1, 2, 3], [400, 100, 100])), Embeddings(ids, vectors)
    )
    outliers = vectors[:400, 0].argsort()[:40]
    found = compare_files(pool, outliers, vectors.__getitem__)
    assert {file: comparison.likeness for file, comparison in found.items()} == {1: "learnt", 2: "like", 3: "unlike"}
    assert found[3].unusual_share == pytest.approx(0.43, abs=0.08) and min(found[3].unusual_ids) >= 560
    assert compare_files(pool, np.append(outliers, ids[-15:]), vectors.__getitem__)[3].likeness == "learnt"
