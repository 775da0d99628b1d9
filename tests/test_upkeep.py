"""Backups, restoring, upgrades, `askwell check` and pruning."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from datetime import timedelta
from pathlib import Path
from zipfile import ZipFile

import pytest
import time_machine
from sqlalchemy import text

from askwell import migrate
from askwell.assets import asset_folder
from askwell.errors import AskwellError
from askwell.upkeep import pruning
from askwell.upkeep.checks import problems
from tests.conftest import Inline, sqlite_only
from tests.data import label_truthfully
from tests.harness import Person, Project, as_csv, ok
from tests.test_learning import demo_project
from tests.test_releases import FOLDERS, put_in_place

RELEASES = Path(__file__).parent / "releases"


def opened(site, project_id=1):
    return Project(Person(site, "admin", None, site.output("user", "token", "admin")), project_id)


def failure(site, *arguments):
    with pytest.raises(AskwellError) as refusal:
        site.output(*arguments)
    return refusal.value.code


@pytest.mark.parametrize(("source", "target"), [("sqlite", "postgres"), ("postgres", "sqlite")])
def test_a_backup_goes_into_the_other_kind_of_database_and_work_goes_on(request, tmp_path, source, target):
    with request.getfixturevalue(source).installation(Inline) as site:
        project = demo_project(admin := site.person("admin", admin=True), size=40)
        ok(admin.call("DELETE", f"/imports/{project.load('One more', 'more.txt')['id']}"))
        label_truthfully(project, 8)
        task, pinned = project.task(), f"/models/{project.get('/status')['model']['id']}"
        with site.answering():
            ok(admin.call("PATCH", pinned, {"pinned": True}))
        before = (
            project.export("audit"),
            project.export(),
            project.get("/budget"),
            admin.call("GET", f"{pinned}/download").content,
        )
        made = Path(site.output("backup", tmp_path))
        assert (made.parent, made.stat().st_mode & 0o777) == (tmp_path, 0o600)
        assert failure(site, "restore", made) == "not_empty"
    with request.getfixturevalue(target).installation(Inline) as site:
        site.output("restore", tmp_path)
        assert site.output("check").startswith("The ledger agrees")
        project = opened(site)
        download = project.person.call("GET", f"{pinned}/download").content
        assert (project.export("audit"), project.export(), project.get("/budget"), download) == before
        ok(project.answer(task, "advice"))
        site.settle()
        assert (project.get("/status")["model"]["trained_on"], project.get("/status")["errors"]) == (9, [])
        project.load("A new one", "new.txt")
        assert project.item("A new one")["id"] == 42  # 41 was removed, and an id is never used again


CITIES = [("Zürich", 1), ("東京", 2), ("🙂 Town", 3), ("C:\\u00fc", 4)]


def cities_project(site):
    project = site.person("admin", admin=True).create(kind="table")
    project.load(as_csv(CITIES, ("city", "size")))
    return project


def cities_found(project):
    return [[item["fields"]["city"] for item in project.results("/items", q=word)] for word in ("ZÜRICH", "東京", "🙂")]


def test_a_table_s_search_finds_words_of_any_script_after_a_restore(databases, tmp_path):
    with databases.installation(Inline) as site:
        cities_project(site)
        site.output("backup", tmp_path)
    with databases.installation(Inline) as site:
        site.output("restore", tmp_path)
        assert cities_found(opened(site)) == [["Zürich"], ["東京"], ["🙂 Town"]]


def test_an_upgrade_mends_the_cells_that_a_release_restored_with_escapes(databases):
    with databases.installation(Inline) as site:
        put_in_place(site, FOLDERS[0] / ("postgres.zip" if databases.cluster else "sqlite.zip"))
        cells = [{"city": city, "size": size, "tab": "\t\x01"} for city, size in CITIES]
        with site.database.transaction() as connection:
            for row_id, row in enumerate(cells, 1):
                store = text("UPDATE source_rows SET cells = :cells WHERE id = :id")
                connection.execute(store, {"cells": json.dumps(row), "id": row_id})
        site.output("migrate")
        stored = [row for (row,) in site.sql("SELECT CAST(cells AS TEXT) FROM source_rows WHERE id <= 4 ORDER BY id")]
        assert [*map(json.loads, stored)] == cells
        assert [city in row for (city, _), row in zip(CITIES[:3], stored, strict=False)] == [True] * 3


@sqlite_only
def test_a_sqlite_database_is_copied_before_it_is_upgraded(site, tmp_path, monkeypatch):
    later = shutil.copytree(asset_folder("migrations"), tmp_path / "migrations")
    step = 'from alembic import op\ndef upgrade():\n    op.execute("ALTER TABLE answers ADD COLUMN later TEXT")\n'
    (later / "versions" / "later.py").write_text(f'revision, down_revision = "later", "{migrate._head()}"\n{step}')
    monkeypatch.setattr(migrate, "asset_folder", lambda _: later)
    ZipFile(RELEASES / "0001.zip").extractall(site.data_dir)
    assert failure(site, "check") == "older_schema"
    site.output("migrate")
    site.output("migrate")
    (copy,) = (site.data_dir / "backups").iterdir()
    with closing(sqlite3.connect(copy)) as old:
        assert old.execute("SELECT version_num FROM alembic_version").fetchall() == [("0001",)]
        assert (
            old.execute("SELECT count(*) FROM answers").fetchall()
            == site.sql("SELECT count(*) FROM answers WHERE later IS NULL")
            != [(0,)]
        )


STALLED = """
import sys, zipfile
from askwell.__main__ import main

def stall(*_):
    print("stalled", flush=True)
    sys.stdin.read()

zipfile.ZipFile.write = zipfile.ZipFile.extractall = stall
main()
"""


@contextmanager
def killed_halfway(site, *arguments):
    """A command that is in the middle of its work, and is killed when the block ends."""
    command = [sys.executable, "-c", STALLED, *arguments]
    with subprocess.Popen(command, env=site.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"stalled\n"
        yield
        process.kill()


@sqlite_only
def test_what_a_killed_backup_or_restore_left_is_removed_but_not_what_one_is_using(site, tmp_path):
    with killed_halfway(site, "backup", tmp_path):
        in_use = set(tmp_path.rglob("*"))
        site.output("backup", tmp_path / "one.zip")
        assert set(tmp_path.rglob("*")) > in_use > set()
    site.output("backup", tmp_path / "two.zip")
    assert {path.name for path in tmp_path.iterdir()} == {"one.zip", "two.zip"}
    with killed_halfway(site, "restore", tmp_path / "two.zip"):
        assert [*site.data_dir.glob("*unfinished*")]
    site.output("restore", tmp_path / "two.zip")
    assert not [*site.data_dir.glob("*unfinished*")]


def test_a_file_that_is_no_backup_changes_nothing(site, tmp_path):
    whole = (RELEASES / "0001.zip").read_bytes()
    for content in (b"text", whole[: len(whole) // 2], whole[:500] + bytes(100) + whole[600:]):
        (tmp_path / "backup.zip").write_bytes(content)
        assert failure(site, "restore", tmp_path / "backup.zip") == "not_a_backup"
    assert site.sql("SELECT count(*) FROM users") == [(0,)]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("UPDATE projects SET spent = spent - 1", "`spent` is 2, but by the ledger it is 3"),
        ("DELETE FROM answers WHERE task_id = 1", "charges in the ledger with no answer: 1"),
        ("DELETE FROM ledger WHERE task_id = 1", "answers with no charge in the ledger: 1"),
        ("uploads/*", "has changed"),
    ],
)
def test_check_finds_what_disagrees(site, admin, damage, words):
    label_truthfully(demo_project(admin, size=10), 3)
    if "/" in damage:
        next(site.data_dir.glob(damage)).write_text("something else")
    else:
        site.sql(damage)
    assert any(words in line for line in problems(site.settings, site.database))
    assert failure(site, "check") == "check_failed"


@pytest.mark.parametrize("files", ["vectors*", "encoder*", "models/*"])
def test_check_finds_a_damaged_artifact_and_has_it_made_again(site, admin, files):
    label_truthfully(project := demo_project(admin, size=20), 8)
    for path in site.data_dir.glob(f"artifacts/*/*/{files}"):
        path.write_bytes(path.read_bytes()[:-200])
    site.restart_worker()
    assert failure(site, "check") == "check_failed"
    site.output("check", "--repair")
    site.settle()
    assert site.output("check").startswith("The ledger agrees")
    assert project.get("/status")["errors"] == []


def test_old_versions_and_jobs_are_pruned_but_not_a_pinned_one(site, admin, monkeypatch):
    monkeypatch.setattr(pruning, "VERSIONS_KEPT", 2)
    label_truthfully(project := demo_project(admin, size=30), 6)
    first, second = project.results("/models")[-2:]
    with site.answering():
        ok(admin.call("PATCH", f"/models/{first['id']}", {"pinned": True}))
        kept = admin.call("GET", f"/models/{first['id']}/download").content
        label_truthfully(project, 7)
        assert admin.call("GET", f"/models/{second['id']}/download").json()["code"] == "pruned"
    with time_machine.travel(timedelta(days=2)), site.database.session() as db:
        pruning.prune(db, site.settings)
    ((predicting,),) = site.sql("SELECT model_id FROM sweeps")  # the stored predictions are an older one's
    others = [model for model in project.results("/models") if model["id"] != predicting]
    assert [model["version"] - first["version"] for model in others] == [0, 7, 8]
    assert admin.call("GET", f"/models/{first['id']}/download").content == kept
    assert site.sql("SELECT count(*) FROM jobs WHERE kind = 'import'") == [(0,)]
