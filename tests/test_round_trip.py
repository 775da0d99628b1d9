"""Any texts and labels survive export and import."""

import io
import json
from zipfile import ZipFile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from askwell.text import fold
from tests.data import PLANT_COLUMNS, PLANTS, SPECIES
from tests.harness import as_csv, ok

NAMES = {
    "jsonl": "a.jsonl",
    "csv": "a.csv",
    "csv-raw": "a.csv",
    "xlsx": "a.xlsx",
    "parquet": "a.parquet",
    "huggingface": "a.zip",
}
TRAPS = [*"\"',;|\t\r\n =+-@\\\ufeff\uffff\x85\u2028\x01", "\r\n", "text", "label", "NA", "007", "1.50", "sep=;", "---"]
TRAPS += ["_x000D_", "<r>", "</r>", "__label__a ", '{"', "TRUE", "1e5", "2026-01-02"]
PIECES = st.sampled_from(TRAPS) | st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=5)
TEXTS = st.lists(PIECES, min_size=1, max_size=6).map(lambda pieces: "".join(pieces).strip()).filter(fold)


def load(project, content, name):
    """Without embedding or training, which would take most of the time."""
    run = ok(project.send(content, name, use="seed"))
    project.person.installation.settle(["import"])
    assert ok(project.person.call("GET", f"/imports/{run['id']}"))["problems"] == []
    return [(row["text"], row["label"], row["origin"]) for row in project.export()]


@settings(max_examples=12, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    texts=st.lists(TEXTS, min_size=1, max_size=3, unique=True) | st.lists(TEXTS, min_size=40, max_size=40, unique=True),
    labels=st.lists(TEXTS, min_size=2, max_size=6, unique_by=fold),
)
def test_texts_labels_and_origins_come_back_in_every_format(admin, texts, labels):
    rows = [(text, labels[at % len(labels)], "generated" if at % 3 else "imported") for at, text in enumerate(texts)]
    lines = [json.dumps({"item_id": 1, "text": text, "label": label, "origin": origin}) for text, label, origin in rows]
    assert load(project := admin.create(labels), "\n".join(lines), "a.jsonl") == rows
    for format, name in NAMES.items():
        assert load(admin.create(labels), project.download(format), name) == rows, format


@pytest.mark.parametrize("format", NAMES)
def test_a_table_comes_back_with_the_same_features_and_no_others(admin, format):
    project = admin.create(SPECIES, kind="table")
    project.load(as_csv(PLANTS[:12], [*PLANT_COLUMNS[:3], "origin", "species"]), use="seed", leave_out="id")
    again = admin.create(SPECIES, kind="table")
    again.load(project.download(format), NAMES[format], use="seed")
    first, second = ([(row["fields"], row["label"]) for row in one.export()] for one in (project, again))
    assert first == second
    assert list(first[0][0]) == ["height", "leaves", "origin"]


def test_generated_items_can_be_asked_about_after_an_import_and_stay_generated(admin):
    project = admin.create()
    rows = [json.dumps({"item_id": n, "text": f"Made up {n}", "label": "no", "origin": "generated"}) for n in range(3)]
    project.load("\n".join(rows), "a.jsonl")
    while task := project.next()["task"]:
        ok(project.answer(task))
        admin.installation.settle()
    assert [row["origin"] for row in project.export()] == ["generated"] * 3
    assert ZipFile(io.BytesIO(project.download("huggingface"))).namelist() == ["data/train.parquet", "README.md"]
