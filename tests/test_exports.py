import csv
import io
import json

import pytest

from tests.conftest import sqlite_only
from tests.data import with_items
from tests.harness import as_csv, ok

AWKWARD = ['Commas, "quotes" and\r\nline breaks', "=1+1", "- dull .", "@home", "NA", "007", "مرحبا hello", "a\u2028b"]


def download(project, format):
    return project.call("GET", f"/export?format={format}").content


@pytest.fixture
def awkward(admin):
    project = admin.create(["好", "=bad"])
    project.load(
        as_csv([(text, "好", f"+{n}") for n, text in enumerate(AWKWARD)], ("text", "label", "ref")), use="seed"
    )
    return project


def test_the_export_holds_what_was_labelled_and_nothing_else(admin):
    project = admin.create()
    project.load(as_csv([(f"Item {n}", f"ref-{n}") for n in range(5)], ("text", "ref")))
    project.load(as_csv([("Held out", "yes")]), use="test")
    labelled = project.task()
    ok(project.answer(labelled, "yes"))
    ok(project.answer(labelled, "no"))
    ok(project.answer(project.task(), None, reason="Gibberish", seconds=2))
    ok(project.skip(project.task()))
    text = labelled["item"]["text"]
    (row,) = project.export()
    source = {"text": text, "ref": f"ref-{text[-1]}"}
    expected = {"text": text, "label": "no", "origin": "imported", "use": "pool", "strategy": "auto", "source": source}
    assert row == {"item_id": row["item_id"], "source_file": "items.csv", "source_row": int(text[-1]) + 2, "duplicates": []} | expected
    first, second = project.export("audit")
    assert first.items() >= {"item_id": row["item_id"], "annotator": "admin", "label": "no", "version": 2}.items()
    assert second.items() >= {"label": None, "rejected": True, "reason": "Gibberish", "seconds": 2}.items()


def test_jsonl_and_raw_csv_are_exact_and_can_be_imported_again(admin, awkward):
    assert [row["text"] for row in awkward.export()] == AWKWARD
    rows = list(csv.DictReader(io.StringIO(download(awkward, "csv-raw").decode(), newline="")))
    assert [(row["text"], row["label"], row["source.ref"]) for row in rows] == [
        (text, "好", f"+{n}") for n, text in enumerate(AWKWARD)
    ]
    for format, name in (("jsonl", "again.jsonl"), ("csv-raw", "again.csv")):
        again = admin.create(["好", "=bad"])
        again.load(download(awkward, format), name, use="seed")
        assert [(row["text"], row["label"]) for row in again.export()] == [(text, "好") for text in AWKWARD]


def test_no_cell_of_the_csv_is_a_formula(awkward):
    content = download(awkward, "csv")
    assert content.startswith("\ufeffitem_id,".encode())
    rows = list(csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    assert [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))] == []
    assert [row[1].removeprefix("'") for row in rows[1:]] == AWKWARD


def test_the_command_writes_the_same_bytes_in_any_locale(site, awkward):
    site.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert site.run("export", "trial", "--format", "csv", "--output", "out.csv").returncode == 0
    assert (site.folder / "out.csv").read_bytes() == download(awkward, "csv")
    assert json.loads(site.output("export", awkward.id, "--output", "-").partition("\n")[0])["label"] == "好"


@sqlite_only
def test_an_unknown_format_or_choice_of_rows_is_refused(admin):
    project = with_items(admin, 1)
    assert "csv-raw" in project.call("GET", "/export?format=xml").json()["detail"]
    assert project.call("GET", "/export?rows=some").status_code == 422
