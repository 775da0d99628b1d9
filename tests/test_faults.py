"""Whatever fails, every acknowledged answer is there, the ledger balances, and work resumes."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import httpx2
import psutil
import pytest

from askwell.logs import WithoutMessages
from askwell_worker.jobs import handlers
from tests.conftest import sqlite_only
from tests.data import CLASSES, DEMO, TRUTH, label_truthfully
from tests.harness import DEMO_FILE, as_csv, ok, wait_for
from tests.test_learning import demo_project
from tests.test_processes import trained_on


class Crowd:
    """People who send each request again until it is acknowledged, as the labelling page does."""

    def __init__(self, project, size):
        self.people = [project.join(f"annotator-{number}") for number in range(size)]
        self.acknowledged, self.failures, self.stop = {}, 0, threading.Event()

    def _until_served(self, request):
        while not self.stop.wait(0.05):
            try:
                if (reply := request()).status_code != 503:
                    return ok(reply)
            except httpx2.TransportError:
                pass
            self.failures += 1
        return None

    def _work(self, person):
        while reply := self._until_served(lambda: person.call("POST", "/tasks/next")):
            task = reply["task"]
            if task and self._until_served(lambda task=task: person.answer(task, TRUTH[task["item"]["text"]])):
                self.acknowledged[task["id"]] = TRUTH[task["item"]["text"]]

    def await_answers(self, count):
        wanted = len(self.acknowledged) + count
        wait_for(lambda: len(self.acknowledged) >= wanted or any(work.done() for work in self.works))

    def await_failure(self):
        before = self.failures
        wait_for(lambda: self.failures > before)

    @contextmanager
    def working(self):
        with ThreadPoolExecutor(len(self.people)) as pool:
            self.works = [pool.submit(self._work, person) for person in self.people]
            try:
                yield self
            finally:
                self.stop.set()
        for work in self.works:
            work.result()


def begin(real):
    project = real.person("admin", admin=True).create(CLASSES, budget=700)
    project.load(DEMO_FILE.read_bytes())
    return project, Crowd(project, 3)


def assert_whole(real, project, crowd):
    stored = {row["task_id"]: row["label"] for row in project.export("audit")}
    assert crowd.acknowledged.items() <= stored.items()
    assert len(stored) == project.get("/budget")["spent"] <= len(crowd.acknowledged) + len(crowd.people)
    wait_for(lambda: trained_on(project) == len(stored))
    assert real.output("check").startswith("The ledger agrees")


def test_the_server_and_the_worker_are_killed_under_load(real):
    rng, lanes = random.Random(0), [f"--lane={lane}" for lane in ("refill", "request", "slow", "import")]
    with ExitStack() as stack:
        server, worker = stack.enter_context(real.serving("serve")), stack.enter_context(real.process("worker", *lanes))
        project, crowd = begin(real)
        with crowd.working():
            for _ in range(2):
                crowd.await_answers(rng.randint(5, 25))
                worker.kill()
                worker = stack.enter_context(real.process("worker", *lanes))
                crowd.await_answers(rng.randint(1, 10))
                server.kill()
                server.wait()
                server = stack.enter_context(real.serving("serve", port=real.port))
            crowd.await_answers(10)
        assert crowd.failures > 0
        assert_whole(real, project, crowd)


@pytest.mark.parametrize("databases", ["postgres"], indirect=True)
def test_two_servers_and_two_workers_get_over_a_crash_of_the_database(real, postgres_cluster):
    lanes = [f"--lane={lane}" for lane in ("refill", "request", "slow", "import")]
    with real.process("worker", *lanes), real.process("worker", *lanes), real.serving("serve"):
        project, crowd = begin(real)
        with real.serving("serve"):
            crowd.people[0].person.http.base_url = real.url
            with crowd.working():
                crowd.await_answers(30)
                postgres_cluster.crash()
                try:
                    crowd.await_failure()
                finally:
                    postgres_cluster.start()
                crowd.await_answers(30)
        assert_whole(real, project, crowd)


@sqlite_only
def test_a_full_disk_refuses_answers_and_files_until_there_is_room(real):
    with real.serving_with_workers() as started:
        project, crowd = begin(real)
        processes = [psutil.Process(process.pid) for process in started]
        processes += processes[0].children()

        def allow(size):  # a limit on file size makes writes fail as a full disk does, and needs no mount
            for process in processes:
                process.rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))

        with crowd.working():
            crowd.await_answers(20)
            allow(1000)
            crowd.await_failure()
            assert project.send(as_csv(DEMO[:100])).json()["code"] == "storage_unavailable"
            assert project.get("/budget")["spent"] >= 20
            allow(psutil.RLIM_INFINITY)
            crowd.await_answers(20)
        assert len(list((real.data_dir / "uploads").iterdir())) == 1
        assert_whole(real, project, crowd)


def test_a_job_that_always_fails_stops_no_other_project_and_logs_no_text(site, admin, monkeypatch, caplog):
    broken, sound, refill = demo_project(admin, size=30), demo_project(admin, size=30), handlers.HANDLERS["refill"]

    def failing(context, job):
        return refill(context, job) if job.project_id == sound.id else {}[DEMO[0][0]]

    monkeypatch.setitem(handlers.HANDLERS, "refill", failing)
    caplog.handler.setFormatter(WithoutMessages())
    for project in (broken, sound):
        label_truthfully(project, 8)
    assert [(trained_on(p), len(p.get("/status")["errors"]), len(p.export())) for p in (broken, sound)] == [
        (None, 1, 8),
        (8, 0, 8),
    ]
    assert "KeyError" in caplog.text
    assert DEMO[0][0] not in caplog.text
    assert site.output("check").startswith("The ledger agrees")
