"""An installation to try things on, and a person using its API. The benchmarks use these too."""

import csv
import io
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import httpx2
from typer.testing import CliRunner

import askwell.cli
from askwell.processes import WORKER_LANES

DEMO_FILE = Path(askwell.cli.__file__).parent / "demo" / "messages.csv"
PASSWORD = "a long enough password"


def read_labelled(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return [(row["text"].strip(), row["label"]) for row in csv.DictReader(file)]


def as_csv(rows, header=("text", "label")):
    text = io.StringIO()
    csv.writer(text).writerows([header, *rows])
    return text.getvalue()


def wait_for(condition, seconds=90, longest_pause=0.5):
    start = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - start
        assert waited < seconds, f"still false after {seconds} s"
        time.sleep(min(longest_pause, 0.05 + waited / 10))  # asking all the time would take a core from the worker
    return result


def ok(response):
    assert response.is_success, f"{response.status_code}: {response.text}"
    return response.json() if response.content else None


class Installation:
    fork_server = None  # of tests/forking.py, under pytest

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.data_dir = self.folder / "data"
        given = {"data_dir": self.data_dir} | settings
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("ASKWELL_")}
        self.env |= {f"ASKWELL_{name.upper()}": str(value) for name, value in given.items() if value}
        self.log = self.folder / "log.txt"
        self.url = None

    def run(self, *arguments):
        """A command, as a process of its own."""
        command = [sys.executable, "-m", "askwell", *map(str, arguments)]
        return subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, encoding="utf-8", timeout=120
        )

    def output(self, *arguments):
        """What a command prints. It runs in this process, which is much quicker."""
        with patch.dict(os.environ, self.env, clear=True):
            result = CliRunner().invoke(askwell.cli.app, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout.removesuffix("\n")

    @contextmanager
    def process(self, *arguments):
        """`up` always starts a new interpreter, as a user's does, so the tests that use it check the imports too."""
        arguments = [*map(str, arguments)]
        if self.fork_server and arguments[0] != "up":
            process = self.fork_server.start(arguments, env=self.env, folder=self.folder, log=self.log)
        else:
            with self.log.open("a") as log:
                command = [sys.executable, "-m", "askwell", *arguments]
                process = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=log, stderr=log)
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            process.wait(timeout=30)

    @contextmanager
    def serving(self, *arguments, port=0):
        """`up` or `serve`, once it answers."""
        self.log.touch()
        seen = len(self.log.read_text())
        with self.process(*arguments, "--port", port) as process:

            def address():
                assert process.poll() is None, self.log.read_text()
                return re.search(r"Askwell is at (\S+)\n", self.log.read_text()[seen:])

            self.url = wait_for(address)[1]
            httpx2.get(f"{self.url}/healthz", timeout=60, trust_env=False).raise_for_status()
            yield process

    @contextmanager
    def workers(self):
        with ExitStack() as stack:
            options = ([f"--lane={lane}" for lane in lanes] for lanes in WORKER_LANES)
            yield [stack.enter_context(self.process("worker", *lanes)) for lanes in options]

    @contextmanager
    def serving_with_workers(self):
        """The processes that `up` would start, much sooner. The database must be migrated."""
        with self.workers() as workers, self.serving("serve") as server:
            yield [server, *workers]

    @property
    def port(self):
        return self.url.rpartition(":")[2]

    def client(self):
        return httpx2.Client(base_url=self.url, timeout=300, trust_env=False)

    def person(self, name, *, admin=False):
        link = self.output("user", "add", name, *["--admin"] * admin)
        return Person(self, name, link, self.output("user", "token", name))

    def settle(self):
        """Workers run by themselves here. An installation with none runs their jobs instead."""


class Person:
    def __init__(self, installation, name, link, token):
        self.installation, self.name, self.link = installation, name, link
        self.http = installation.client()
        self.http.headers["Authorization"] = f"Bearer {token}"
        self.id = ok(self.call("GET", "/me"))["id"]

    def call(self, method, path, body=None, **more):
        return self.http.request(method, f"/api/v1{path}", json=body, **more)

    def sign_in(self):
        """Uses their link, after which `http` opens pages too."""
        assert (
            self.http.post("/welcome/" + self.link.rpartition("/")[2], data={"password": PASSWORD}).status_code == 303
        )
        return self.http

    def create(self, labels=("yes", "no"), *, budget=100, name="Trial", **settings):
        body = {"name": name, "labels": [{"name": label} for label in labels], "budget": budget} | settings
        return Project(self, ok(self.call("POST", "/projects", body))["id"])


class Project:
    """A project, as one person sees it."""

    def __init__(self, person, project_id):
        self.person, self.id, self.path = person, project_id, f"/projects/{project_id}"

    def call(self, method, path="", body=None, **more):
        return self.person.call(method, self.path + path, body, **more)

    def get(self, path=""):
        return ok(self.call("GET", path))

    def change(self, **settings):
        return ok(self.call("PATCH", "", settings))

    def join(self, name, role="annotator", **more):
        member = self.person.installation.person(name)
        ok(self.call("PUT", f"/members/{member.id}", {"role": role} | more))
        return Project(member, self.id)

    def send(self, content, name="items.csv", **fields):
        content = content.encode() if isinstance(content, str) else content
        return self.call("POST", "/imports", files={"file": (name, content)}, data=fields)

    def finished(self, import_id):
        self.person.installation.settle()
        return wait_for(
            lambda: (run := ok(self.person.call("GET", f"/imports/{import_id}")))["state"] != "running" and run
        )

    def load(self, content, name="items.csv", **fields):
        return self.finished(ok(self.send(content, name, **fields))["id"])

    def next(self):
        return ok(self.call("POST", "/tasks/next"))

    def task(self):
        reply = self.next()
        assert reply["state"] == "ready", reply
        return reply["task"]

    def await_task(self, seconds=90):
        """None once this person is finished."""
        return wait_for(lambda: (reply := self.next())["state"] != "waiting" and reply, seconds)["task"]

    def answer(self, task, label="yes", **more):
        body = {"label": label} if label else {"rejected": True}
        return self.person.call("PUT", f"/tasks/{task['id']}/answer", body | more)

    def skip(self, task):
        return self.person.call("POST", f"/tasks/{task['id']}/skip")

    def results(self, path, **query):
        return ok(self.call("GET", path, params=query))["results"]

    def item(self, text):
        return next(item for item in self.results("/items", q=" ".join(text.split()[:10])) if item["text"] == text)

    def rule(self, item_id, label):
        return self.call("PUT", f"/items/{item_id}/label", {"label": label} if label else {"rejected": True})

    def download(self, format, **filters):
        response = self.call("GET", "/export", params={"format": format} | filters)
        assert response.status_code == 200, response.text
        return response.content

    def export(self, format="jsonl", **filters):
        return [json.loads(line) for line in self.download(format, **filters).decode().splitlines()]

    def predict(self, contents, field="text"):
        return self.call("POST", "/predict", {"items": [{field: content} for content in contents]})
