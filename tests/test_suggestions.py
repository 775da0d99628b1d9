"""A machine's suggestions come in by a file or the API, and never pass for people's labels."""

import csv
import io
import zipfile

import pytest

from askwell.errors import Invalid
from askwell.upkeep.checks import problems
from askwell.workflows import importing
from tests.conftest import Inline
from tests.data import PLANT_COLUMNS, PLANTS
from tests.harness import Project, as_csv, ok
from tests.test_deletion import assert_nothing_is_left
from tests.test_suggestion_files import read

COLUMNS = ("text", "gpt", "sure")
NAMED = {"suggestion_column": "gpt", "confidence_column": "sure"}


def load(project, content, name="items.csv", **fields):
    """Runs only the import, as the other jobs are slow and change no suggestion."""
    run = ok(project.send(content, name, **fields))
    project.person.installation.settle(["import"])
    return ok(project.person.call("GET", f"/imports/{run['id']}"))


def suggested(project, source="gpt"):
    """By the item's text."""
    return {
        item["text"]: (one["labels"], one["confidence"])
        for item in project.results("/items")
        for one in item["suggestions"]
        if one["source"] == source
    }


def counts(project):
    return {source["name"]: source["suggestions"] for source in project.results("/suggestions")}


def put(project, source, *suggestions):
    return project.call("PUT", "/suggestions", {"source": source, "suggestions": suggestions})


def remove(project, run):
    ok(project.person.call("DELETE", f"/imports/{run['id']}"))


def found_wrong(site):
    return [*problems(site.settings, site.database)]


def test_only_an_admin_lets_texts_go_to_the_endpoint_and_the_trail_shows_it(admin):
    project = admin.create(use_endpoint=True, show_suggestions=True)
    assert project.get().items() >= {"use_endpoint": True, "show_suggestions": True}.items()
    project.change(use_endpoint=False, show_suggestions=False)
    assert project.join("rita", "researcher").call("PATCH", "", {"use_endpoint": True}).status_code == 403
    assert project.get().items() >= {"use_endpoint": False, "show_suggestions": False}.items()
    changes = [one for one in ok(project.call("GET", "/changes"))["results"] if "use_endpoint" in one["details"]]
    assert [(one["username"], one["details"]["use_endpoint"]["to"]) for one in changes] == [
        ("admin", False),
        ("admin", True),
    ]


def test_a_columns_suggestions_are_free_and_label_nothing_and_an_unknown_name_loses_no_row(admin):
    project = admin.create(charge_seed=True)
    rows = [("A", "YES", "85%", "no"), ("B", "maybe", "0.5", ""), ("C", "", "0.5", ""), ("A", "no", "1", "no")]
    run = load(project, as_csv([*rows, ("D", "no", "", "")], (*COLUMNS, "label")), use="seed", **NAMED)
    assert run.items() >= {"added": 4, "suggested": 3, "problem_count": 0, "unknown_labels": [], **NAMED}.items()
    assert any(one.startswith("In 1 row, 'gpt' has a label that the project lacks") for one in run["warnings"])
    assert suggested(project) == {"A": (["yes"], 0.85), "D": (["no"], None)}
    assert [(row["text"], row["label"]) for row in project.export()] == [("A", "no")]
    assert project.get("/budget")["spent"] == 1
    assert [label["name"] for label in project.get()["labels"]] == ["yes", "no"]


def test_a_later_file_joins_the_source_and_its_removal_brings_the_earlier_suggestions_back(site, admin):
    project = admin.create()
    content = as_csv([("A", "yes", "0.6"), ("B", "yes", "0.7"), ("C", "yes", "0.8")], COLUMNS)
    load(project, content)
    assert counts(project) == {}
    first = load(project, content, **NAMED)
    assert (first["added"], first["duplicates"], counts(project)) == (0, 3, {"gpt": 3})
    second = load(
        project,
        as_csv([("A", "no", "90"), ("B", "", ""), ("C", "no", "50"), ("D", "no", "80")], ("text", "GPT", "Sure")),
    )
    assert suggested(project) == {"A": (["no"], 0.9), "B": (["yes"], 0.7), "C": (["no"], 0.5), "D": (["no"], 0.8)}
    ok(put(project, "gpt", {"item_id": project.item("C")["id"], "label": "no"}))
    ok(put(project, "rules", {"item_id": project.item("D")["id"], "label": "no"}))
    remove(project, second)
    assert suggested(project) == {"A": (["yes"], 0.6), "B": (["yes"], 0.7), "C": (["no"], None)}
    assert counts(project) == {"gpt": 3, "rules": 0}
    remove(project, first)
    assert suggested(project) == {"C": (["no"], None)}
    assert found_wrong(site) == []


def test_an_import_that_is_unfinished_or_has_failed_shows_and_replaces_no_suggestion(admin, monkeypatch):
    project = admin.create()
    load(project, as_csv([("A", "yes", "0.6"), ("B", "yes", "0.6")], COLUMNS), **NAMED)
    before = suggested(project)
    meanwhile = []

    def fail(*_):
        meanwhile.append((suggested(project), counts(project)))
        raise Invalid("broken", "It broke.")

    monkeypatch.setattr(importing, "_publish", fail)
    assert load(project, as_csv([("A", "no", "0.9"), ("C", "no", "0.9")], COLUMNS), **NAMED)["state"] == "failed"
    assert meanwhile == [(before, {"gpt": 2})]
    assert suggested(project) == before


def test_annotators_and_a_tables_model_never_get_the_suggestion_or_its_confidence(site, admin):
    texts = admin.create(shown_columns=["gpt", "sure", "shop"], fallback=True)
    rows = [(f"Text {at}", "yes" if at < 2 else "unsure", f"0.{at}", "Oslo") for at in range(6)]
    load(texts, as_csv(rows, (*COLUMNS, "shop")), **NAMED)
    annotator = texts.join("anna")
    task = annotator.task()
    assert task["item"]["shown_columns"] == [{"name": "shop", "text": "Oslo"}]
    assert "suggestion" not in task
    assert texts.call("PATCH", "", {"shown_columns": ["sure"]}).json()["code"] == "label_column"
    assert annotator.call("GET", f"/items/{task['item']['id']}").status_code == 403

    table = admin.create(("fern", "reed", "vine"), kind="table", name="Plants", fallback=True)
    content = as_csv([(*row[:4], "0.9", row[4]) for row in PLANTS[:9]], (*PLANT_COLUMNS[:4], "sure", "gpt"))
    load(table, content, label_column="(no column)")
    assert load(table, content, **NAMED)["added"] == 0
    assert counts(table) == {"gpt": 9}
    assert [*table.task()["item"]["fields"]] == [*PLANT_COLUMNS[:4]]
    assert "'gpt' is read as suggestions" in table.send(content, use="seed").json()["detail"]


def test_items_without_a_file_bring_suggestions_in_their_other_columns(site, admin):
    project = admin.create()
    items = [
        {"text": "A", "source": {"gpt": "yes", "sure": 0.9}},
        {"text": "B", "source": {"gpt": "eh"}},
        {"text": "C"},
    ]
    assert project.call("POST", "/items", {"items": items, "suggestion_column": "x"}).json()["code"] == "unknown_column"
    ok(project.call("POST", "/items", {"items": items} | NAMED))
    site.settle(["import"])
    (run,) = project.results("/imports")
    assert (run["added"], run["suggested"], len(run["warnings"])) == (3, 1, 1)
    assert suggested(project) == {"A": (["yes"], 0.9)}


def test_a_request_stores_all_of_its_suggestions_or_none_and_a_source_can_be_deleted(admin):
    project, other = admin.create(), admin.create(name="Other")
    load(project, "text\nA\nB\n")
    load(other, "text\nC\n")
    sound = {"item_id": project.item("A")["id"], "label": "Yes", "confidence": 0.9}
    second = project.item("B")["id"]
    refused = [
        ("unknown_item", {"item_id": other.item("C")["id"], "label": "yes"}),
        ("unknown_label", {"item_id": second, "label": "maybe"}),
        ("one_label_only", {"item_id": second, "labels": ["yes", "no"]}),
        ("one_label_only", {"item_id": second, "labels": []}),
        ("invalid", {"item_id": second}),
        ("invalid", {"item_id": second, "label": "no", "confidence": 85}),
    ]
    for code, faulty in refused:
        reply = put(project, "gpt", sound, faulty)
        assert (reply.status_code, reply.json()["code"]) == (422, code)
        assert code == "invalid" or reply.json()["detail"].startswith(f"Suggestion 2, for item {faulty['item_id']}")
    assert put(project, "gpt", *[sound] * 1001).status_code == 422
    assert counts(project) == {}

    ok(put(project, "gpt", *[sound] * 999, {"item_id": second, "label": "yes"}))
    source = ok(put(project, "GPT", {"item_id": second, "labels": ["no"]}))
    assert source.items() >= {"name": "gpt", "kind": "api", "suggestions": 2}.items()
    assert suggested(project) == {"A": (["yes"], 0.9), "B": (["no"], None)}
    assert (project.export(), project.get("/budget")["spent"]) == ([], 0)
    assert other.call("DELETE", f"/suggestions/sources/{source['id']}").status_code == 404
    ok(project.call("DELETE", f"/suggestions/sources/{source['id']}"))
    assert (counts(project), suggested(project)) == ({}, {})


@pytest.mark.parametrize("multiple", [False, True])
def test_an_export_says_who_decided_and_importing_it_makes_no_suggestion_a_persons_label(admin, multiple):
    project = admin.create(multiple=multiple)
    rows = [("A", "no", "0.9", "yes"), ("B", "no", "0.9", ""), ("C", "no", "0.8", ""), ("D", "yes", "0.4", "")]
    load(project, as_csv([*rows, ("E", "", "", "")], (*COLUMNS, "label")), use="seed", **NAMED)
    ok(project.rule(project.item("B")["id"], "yes"))
    ok(put(project, "rules", {"item_id": project.item("E")["id"], "label": "yes"}))
    filled = {"rows": "all", "fill_from": "gpt", "min_confidence": 0.5, "suggestions": True}
    exported = project.export(**filled)
    assert [(row["labels"], row["decided_by"], row["label_source"], row["confidence"]) for row in exported] == [
        (["yes"], "file", "human", None),
        (["yes"], "reviewer", "human", None),
        (["no"], "suggestion", "model", 0.8),
        (None, None, "none", 0.4),
        (None, None, "none", None),
    ]
    assert exported[0]["suggestions"] == project.item("A")["suggestions"] != []
    flat = [*csv.DictReader(io.StringIO(project.download("csv-raw", **filled).decode()))]
    no, yes = ('["no"]', '["yes"]') if multiple else ("no", "yes")
    assert [[*row.items()][-4:] for row in (flat[0], flat[-1])] == [
        [("suggestion.gpt", no), ("confidence.gpt", "0.9"), ("suggestion.rules", ""), ("confidence.rules", "")],
        [("suggestion.gpt", ""), ("confidence.gpt", ""), ("suggestion.rules", yes), ("confidence.rules", "")],
    ]
    card = zipfile.ZipFile(io.BytesIO(project.download("huggingface", **filled))).read("README.md").decode()
    assert all(line in card for line in ("| `file` | 1 |", "| `reviewer` | 1 |", "| `suggestion` | 1 |", "|  | 2 |"))
    assert project.call("GET", "/export", params={"fill_from": "gpt"}).status_code == 422
    assert project.call("GET", "/export", params=filled | {"fill_from": "x"}).json()["code"] == "unknown_source"

    kept = ("text", "label", "labels", "decided_by")
    files = {f"all.{format}": project.download(format, **filled) for format in ("jsonl", "csv", "xlsx", "parquet")}
    files["cut.csv"] = as_csv([[row[name] for name in kept] for row in flat], kept).encode()
    for name, content in files.items():
        again = read(admin.installation.folder, content, name, multiple=multiple)
        assert [record.labels for record in again.records()] == [("yes",), ("yes",), (), (), ()], name


def test_suggestions_follow_merged_and_deleted_labels_and_several_labels_an_item(site, admin):
    project = admin.create("abcd")
    load(project, as_csv([("A", "a", ""), ("B", "b", ""), ("C", "c", "")], COLUMNS), **NAMED)
    project.change(multiple=True)
    load(project, as_csv([("D", "a;b", ""), ("E", "c;d", ""), ("F", "[]", "")], COLUMNS))
    labels = {label["name"]: label["id"] for label in project.get()["labels"]}
    revisions = site.sql("SELECT suggestions_revision FROM projects")
    ok(project.call("POST", f"/labels/{labels['b']}/merge", {"into": "a"}))
    revisions += site.sql("SELECT suggestions_revision FROM projects")
    ok(project.call("DELETE", f"/labels/{labels['c']}"))
    revisions += site.sql("SELECT suggestions_revision FROM projects")
    assert len(set(revisions)) == 3  # by which the worker knows to read them again
    expected = {"A": ["a"], "B": ["a"], "D": ["a"], "E": ["d"], "F": []}
    assert {text: names for text, (names, _) in suggested(project).items()} == expected
    assert {row["text"]: row["labels"] for row in project.export(rows="all", fill_from="gpt")} == expected | {"C": None}
    assert (counts(project), found_wrong(site)) == ({"gpt": 5}, [])


def test_the_check_finds_damaged_suggestions_and_deleting_the_project_leaves_none(site, admin):
    project = admin.create()
    load(project, as_csv([("A", "yes", "0.5"), ("B", "no", "0.5")], COLUMNS), **NAMED)
    site.sql("UPDATE suggestions SET label_ids = ',99,', confidence = 2, import_id = 99 WHERE label_ids = ',1,'")
    assert [problem.removeprefix("Project 1: suggestions by 'gpt' ") for problem in found_wrong(site)] == [
        "from files that are not the project's: 1.",
        "with labels that the project cannot have: 1.",
        "with a confidence outside 0 to 1: 1.",
    ]
    ok(project.call("DELETE", params={"confirm": "Trial"}))
    site.settle()
    assert_nothing_is_left(site)


def test_a_restored_project_has_its_suggestions_and_knows_which_file_gave_them(databases, tmp_path):
    with databases.installation(Inline) as site:
        project = site.person("admin", admin=True).create()
        load(project, as_csv([("A", "yes", "0.5")], COLUMNS), **NAMED)
        second = load(project, as_csv([("A", "no", "0.9")], COLUMNS))
        site.output("backup", tmp_path)
    with databases.installation(Inline) as site:
        site.output("restore", tmp_path)
        project = Project(site.person("another", admin=True), 1)
        assert suggested(project) == {"A": (["no"], 0.9)}
        remove(project, second)
        assert suggested(project) == {"A": (["yes"], 0.5)}


def upload(client, content, **fields):
    """The id under which the form's file was kept, and its preview."""
    preview = client.post("/uploads", files={"file": ("old.csv", content)}, data=fields).text
    return preview.partition('name="upload_id" value="')[2].partition('"')[0], preview


def test_the_form_brings_a_files_labels_in_to_be_checked(site, admin):
    client = admin.sign_in()
    upload_id, _ = upload(client, as_csv([("A", "spam"), ("B", "ham"), ("C", "Spam")]))
    form = {"upload_id": upload_id, "use": "check", "name": "Old", "budget": 9, "ask_about": "auto", "encoder": "tfidf"}
    assert client.post("/projects", data=form).status_code == 303
    site.settle(["import"])
    project = Project(admin, 1)
    assert suggested(project, "label") == {"A": (["spam"], None), "B": (["ham"], None), "C": (["spam"], None)}
    assert (project.export(), project.get()["strategy"]) == ([], "check-suggestions")
    exported = ok(project.send(project.download("csv", rows="all", fill_from="label"), use="seed"))
    assert (exported["label_column"], exported["labelled"], exported["suggestion_column"]) == ("label", 0, None)

    content = as_csv([("D", "eggs", "ham"), ("E", "ham", "ham")], ("text", "class", "prediction"))
    upload_id, _ = upload(client, content, project_id=project.id)
    form = {"upload_id": upload_id, "use": "check", "label_column": "class", "add_label": "eggs"}
    assert client.post(f"{project.path}/data", data=form | {"suggestion_column": "prediction"}).status_code == 422
    assert client.post(f"{project.path}/data", data=form).status_code == 303
    site.settle(["import"])
    assert suggested(project, "class") == {"D": (["eggs"], None), "E": (["ham"], None)}
