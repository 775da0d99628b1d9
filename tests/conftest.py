import gc
import os
import random
import shutil
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import psycopg
import pytest
from fastapi.testclient import TestClient
from pwdlib.hashers.argon2 import Argon2Hasher
from sqlalchemy import event

from askwell.accounts import credentials, logins
from askwell.accounts import service as accounts
from askwell.accounts.tables import Purpose
from askwell.db import Database
from askwell.jobs import waiting
from askwell.models import batch_predict
from askwell.server import create_app
from askwell.settings import Settings
from askwell.web.rates import Rates
from askwell_worker.context import WorkerContext
from askwell_worker.engine.pretrained import Pretrained
from askwell_worker.jobs.handlers import run_job
from askwell_worker.runner.running import due_jobs
from tests.cluster import Cluster
from tests.forking import ForkServer
from tests.harness import Installation, Person

PRETRAINED = Pretrained("cpu")  # loaded once for all tests
MEMORY_FOLDER, ROOM_BYTES = Path("/dev/shm"), 4 * 2**30


def pytest_addoption(parser):
    parser.addoption("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.addoption("--no-skips", action="store_true", help="fail where a browser, PostgreSQL or git is missing")


def pytest_configure(config):
    """Temporary files go into memory where there is room, since Askwell waits for the disk after each write."""
    if "TMPDIR" not in os.environ and MEMORY_FOLDER.is_dir() and shutil.disk_usage(MEMORY_FOLDER).free > ROOM_BYTES:
        folder = tempfile.TemporaryDirectory(prefix="askwell-", dir=MEMORY_FOLDER, ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        Path(folder.name).chmod(0o711)  # PostgreSQL may run as another user
        os.environ["TMPDIR"] = tempfile.tempdir = folder.name


def pytest_collection_finish():
    gc.freeze()  # or the collector would go through all that the libraries have loaded, again and again
    gc.set_threshold(20_000)
    logins._HASHER = Argon2Hasher(time_cost=1, memory_cost=8, parallelism=1)  # the real one is slow on purpose
    if sys.platform == "linux":
        Installation.fork_server = ForkServer()


def lacks(request, what):
    (pytest.fail if request.config.getoption("--no-skips") else pytest.skip)(f"{what} is not installed")


@cache
def shared_app():
    """Building the routes takes longer than most tests do."""
    return create_app(Settings(), database=None)


@cache
def shared_database(url):
    """An engine keeps its compiled statements, also when the database behind it is replaced."""
    database = Database(url)
    if database.sqlite:  # a test in this process cannot lose power. Those with real processes do wait for the disk
        event.listen(database.engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))
    return database


class Inline(Installation):
    """The server in this process, and the worker's jobs run when a test says so."""

    def __init__(self, folder, **settings):
        super().__init__(folder, **settings)
        with patch.dict(os.environ, self.env, clear=True):
            self.settings = Settings()
        self.database = shared_database(self.settings.url)
        self.app = shared_app()
        self.app.state.settings, self.app.state.database = self.settings, self.database
        self.app.state.rates = Rates()
        self.clients = ExitStack()
        self.restart_worker()

    def restart_worker(self):
        self.worker = WorkerContext(self.settings, self.database)
        self.worker.pretrained = PRETRAINED

    def client(self):
        client = TestClient(self.app, follow_redirects=False, backend_options={"use_uvloop": True})  # as the server
        return self.clients.enter_context(client)

    def person(self, name, *, admin=False):
        with self.database.session() as db:
            user = accounts.add_user(db, username=name, admin=admin)
            link = accounts.password_link(db, user=user, base=self.settings.link_base)
            return Person(self, name, link, credentials.issue(db, Purpose.API, user_id=user.id)[1])

    def settle(self, kinds=None):
        for _ in range(200):
            with self.database.session() as db:
                due = [job.id for job in db.scalars(due_jobs()) if kinds is None or job.kind in kinds]
            if not due:
                return
            for job_id in sorted(due):
                run_job(self.worker, job_id)
        raise AssertionError("the worker never runs out of jobs")

    def assess(self):
        """Without the rest that the worker takes between two assessments."""
        self.settle()
        self.sql("UPDATE jobs SET retry_at = NULL WHERE kind = 'assess'")
        self.settle()

    @contextmanager
    def answering(self):
        """Requests that wait for a worker have their jobs run meanwhile."""
        clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: self.settle())
        with patch.object(waiting, "require_worker"), patch.object(waiting, "time", clock):
            yield

    def sql(self, statement):
        with self.database.engine.begin() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None


@pytest.fixture(scope="session")
def postgres_cluster(request):
    if not Cluster.INITDB:
        lacks(request, "PostgreSQL")
    with Cluster.running(durable=False) as cluster:
        yield cluster


class Databases:
    """New databases of one kind, as copies of one that was migrated."""

    def __init__(self, folder, cluster):
        self.cluster = cluster
        self.template = Installation(folder, database_url=self._url("migrated"))
        self._execute("CREATE DATABASE migrated")
        assert (result := self.template.run("migrate")).returncode == 0, result.stderr

    def _url(self, name):
        return self.cluster and self.cluster.url(name)

    def _execute(self, statement):
        if self.cluster:
            with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
                connection.execute(statement)

    @contextmanager
    def installation(self, kind, **settings):
        name = "inline" if kind is Inline else f"test_{uuid.uuid4().hex}"
        folder = self.template.folder / name
        self._execute(f"CREATE DATABASE {name} TEMPLATE migrated")
        shutil.copytree(self.template.data_dir, folder / "data")
        made = kind(folder, **{"database_url": self._url(name), "encoder": "tfidf", "threads": 1} | settings)
        try:
            yield made
        finally:
            if kind is Inline:
                made.clients.close()
                made.database.engine.dispose()
                made.database.answer_engine.dispose()
            self._execute(f"DROP DATABASE {name} WITH (FORCE)")
            shutil.rmtree(folder)


@pytest.fixture(scope="session")
def sqlite(tmp_path_factory):
    return Databases(tmp_path_factory.mktemp("sqlite"), None)


@pytest.fixture(scope="session")
def postgres(tmp_path_factory, postgres_cluster):
    return Databases(tmp_path_factory.mktemp("postgres"), postgres_cluster)


def pytest_generate_tests(metafunc):
    """A test runs on the kind of database that was asked for, unless it names its own."""
    named = any(mark.args[0] == "databases" for mark in metafunc.definition.iter_markers("parametrize"))
    if "databases" in metafunc.fixturenames and not named:
        metafunc.parametrize("databases", [metafunc.config.getoption("--database")], indirect=True)


@pytest.fixture
def databases(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def site(databases, monkeypatch):
    # Whatever the machine's speed, stored predictions follow a new file at once, and a new model only when asked.
    monkeypatch.setattr(batch_predict, "PAUSE", timedelta(hours=1))
    monkeypatch.setattr(batch_predict, "QUICK_SECONDS", 90)
    random.seed(0)  # projects and items draw their seeds and their order from it
    with databases.installation(Inline) as made:
        yield made


@pytest.fixture
def admin(site):
    return site.person("admin", admin=True)


@pytest.fixture
def real(databases):
    """An installation whose processes the test starts."""
    with databases.installation(Installation) as made:
        yield made


both_databases = pytest.mark.parametrize("databases", ["sqlite", "postgres"], indirect=True)
sqlite_only = pytest.mark.parametrize("databases", ["sqlite"], indirect=True)
