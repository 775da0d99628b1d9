"""The migrations, the docs and the packages agree with the code."""

import re
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from askwell.labelling import reasons
from askwell.parameters import Parameters
from askwell.projects.settings import ProjectIn
from askwell.settings import Settings
from askwell.strategies import STRATEGIES
from askwell.tables import Base
from tests.conftest import both_databases, lacks
from tests.data import TRUTH
from tests.harness import DEMO_FILE, Installation, Project, ok, wait_for

ROOT = Path(__file__).parents[1]


@both_databases
def test_the_migrations_give_the_tables_that_the_code_has(site):
    with site.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_from_a_newer_release_is_not_opened(site):
    site.sql("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Askwell" in site.run("migrate").stderr


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("settings.md", [f"ASKWELL_{name.upper()}" for name in Settings.model_fields]),
        ("settings.md", ProjectIn.model_fields),
        ("settings.md", Parameters.model_fields),
        ("methods.md", STRATEGIES),
        ("budget.md", [value.reason for value in vars(reasons).values() if isinstance(value, reasons.NoTask)]),
    ],
)
def test_the_docs_name_everything(page, names):
    text = (ROOT / "docs" / page).read_text()
    assert [name for name in names if f"`{name}`" not in text] == []


def test_the_docs_name_every_route(site):
    text = (ROOT / "docs" / "api.md").read_text()
    paths = [path.removeprefix("/api/v1") for path in site.client().get("/openapi.json").json()["paths"]]
    assert [path for path in paths if f"{path}`" not in text] == []


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments, "--no-deps", "--no-build-isolation", "-q"], check=True)


def test_an_install_from_git_has_the_code_and_the_assets(request, tmp_path):
    if not (ROOT / ".git").exists():
        lacks(request, "A git repository")
    pip("wheel", f"git+{ROOT.as_uri()}", "--wheel-dir", tmp_path)
    wanted = ("cli.py", "templates/base.html", "static/vendor/htmx.min.js", "migrations/env.py", "demo/messages.csv")
    names = set(ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    assert names >= {"askwell_worker/main.py", *(f"askwell/{name}" for name in wanted)}


def test_an_install_runs_the_main_job_outside_the_checkout(tmp_path):
    pip("wheel", ROOT, "--wheel-dir", tmp_path)
    pip("install", "--target", tmp_path / "site", next(tmp_path.glob("*.whl")))
    installed = {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"}
    assert installed == {"askwell", "askwell_worker", "bin"}

    installation = Installation(tmp_path, encoder="tfidf")
    installation.env["PYTHONPATH"] = str(tmp_path / "site")
    where = [sys.executable, "-c", "from askwell.assets import asset_folder; print(asset_folder('static'))"]
    assert subprocess.check_output(where, env=installation.env, cwd=tmp_path, text=True).startswith(str(tmp_path))
    with installation.serving("up", "--demo"):
        admin = installation.person("admin", admin=True)
        demo, pages = Project(admin, 1), admin.sign_in()
        for _ in range(20):
            task = demo.await_task()
            ok(demo.answer(task, TRUTH[task["item"]["text"]]))
        wait_for(lambda: demo.get("/status")["model"])
        assert len(demo.export()) == 20
        assert [pages.get(path).status_code for path in ("/projects/1/label", "/static/label.js")] == [200, 200]


def test_the_example_in_the_api_docs_runs(real, monkeypatch, capsys):
    code = (ROOT / "docs" / "api.md").read_text().partition("```python\n")[2].partition("```")[0]
    with real.serving_with_workers():
        real.output("user", "add", "admin", "--admin")
        monkeypatch.setattr(sys, "argv", ["example.py", real.url, real.output("user", "token", "admin"), DEMO_FILE])
        exec(code, {})
    assert re.fullmatch(
        r"Accuracy: \{'value': 0\.\d+.* Too early .*\nCost: 4\.0\nLabelled: 80\n", capsys.readouterr().out
    )


def test_the_diagram_has_every_table_and_no_other():
    diagram = (ROOT / "CONTRIBUTING.md").read_text().partition("erDiagram")[2].partition("```")[0]
    assert set(re.findall(r"\w{2,}", re.sub(":.*", "", diagram))) == set(Base.metadata.tables)
