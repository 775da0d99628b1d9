"""The real server and workers, as separate processes."""

import signal
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.conftest import both_databases
from tests.data import CLASSES, DEMO, TRUTH, numbered
from tests.harness import DEMO_FILE, Installation, Project, as_csv, ok, wait_for


def trained_on(project):
    return (project.get("/status")["model"] or {}).get("trained_on")


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@both_databases
def test_sixteen_annotators_race_for_a_budget_of_300(real):
    with real.serving_with_workers():
        project = real.person("admin", admin=True).create(CLASSES, budget=300)
        project.load(DEMO_FILE.read_bytes())
        annotators = [project.join(f"annotator-{number}") for number in range(16)]
        wait_for(lambda: project.get("/status")["queued"])

        def work(annotator):
            given = []
            while task := annotator.await_task():  # any status but 200 fails, here and in ok()
                given.append(task["item"]["text"])
                ok(annotator.answer(task, TRUTH[given[-1]]))
            return given

        with ThreadPoolExecutor(16) as pool:
            given = [text for texts in pool.map(work, annotators) for text in texts]
        assert len(given) == len(set(given)) == 300
        assert project.get("/budget") == {"total": 300, "spent": 300, "reserved": 0, "remaining": 0}
        audit = project.export("audit")
        assert len(audit) == len(project.export()) == 300
        assert len({row["annotator"] for row in audit}) == 16
        print(dict(Counter(row["strategy"] for row in audit)))

        wait_for(lambda: trained_on(project) == 300)
        unseen = [text for text in TRUTH if text not in given][:256]
        predictions = ok(project.predict(unseen))["predictions"]
        assert sum(p["label"] == TRUTH[text] for p, text in zip(predictions, unseen, strict=True)) > 0.6 * 256
        assert list(predictions[0]["probabilities"]) == CLASSES
        assert sum(predictions[0]["probabilities"].values()) == pytest.approx(1, abs=1e-4)
        assert project.predict(["One too many"] * 257).status_code == 422
    assert "Traceback" not in real.log.read_text()


def kill_in_an_import(admin, workers):
    """Gives the project and the import that was cut short, or None if it ended too soon."""
    project = admin.create()
    path = f"/imports/{ok(project.send(numbered(20_000)))['id']}"
    wait_for(lambda: ok(admin.call("GET", path))["progress"] > 0.5, longest_pause=0.05)  # rows have been written
    for worker in workers:
        worker.suspend()
    run = ok(admin.call("GET", path))
    for worker in workers:
        worker.kill() if run["state"] == "running" else worker.resume()
    return (project, run["id"]) if run["state"] == "running" else None


def workers_of(up):
    def workers():  # the server's other children read uploads
        return [child for child in psutil.Process(up.pid).children() if "worker" in child.cmdline()]

    return wait_for(lambda: len(found := workers()) == 2 and found)


def test_a_worker_killed_in_an_import_is_restarted_and_the_import_is_whole(real):
    with real.serving("up") as up:
        admin = real.person("admin", admin=True)
        project, import_id = wait_for(lambda: kill_in_an_import(admin, workers_of(up)))
        run = project.finished(import_id)
        assert (run["state"], run["added"], run["duplicates"]) == ("done", 20_000, 0)


@pytest.mark.parametrize("databases", ["postgres"], indirect=True)
def test_a_dead_worker_s_job_moves_to_another_worker(real):
    with real.serving("serve"), real.process("worker", "--lane", "import") as first:
        admin = real.person("admin", admin=True)
        project, import_id = wait_for(lambda: kill_in_an_import(admin, [psutil.Process(first.pid)]))
        with real.process("worker", "--lane", "import", "--lane", "refill"):  # which gives it another id
            assert project.finished(import_id)["added"] == 20_000


def test_with_no_worker_labelling_goes_on_and_the_worker_catches_up(real):
    with real.serving("serve"):
        admin = real.person("admin", admin=True)
        project, pages = admin.create(CLASSES), admin.sign_in()
        with real.process("worker"):
            project.load(as_csv(DEMO[:20]), use="seed")
            project.load(as_csv(DEMO[20:100]))
            wait_for(lambda: trained_on(project) == 20)
            assert "not running" not in pages.get(project.path).text
        assert not project.get("/status")["worker_alive"]
        assert "The worker is not running" in pages.get(project.path).text
        assert project.predict(["Hello"]).status_code == 503
        for _ in range(30):
            ok(project.answer(project.task(), "advice"))
        with real.workers():
            wait_for(lambda: trained_on(project) == 50)


def stop_with(up, stop):
    """Every other test here ends with SIGTERM. Gives the exit status, once the workers are gone too."""
    workers = workers_of(up)
    up.send_signal(stop)
    status = up.wait(30)
    wait_for(lambda: all(map(has_ended, workers)))
    return status


def test_up_adds_the_demo_once_and_takes_its_workers_with_it(tmp_path):
    installation = Installation(tmp_path, encoder="tfidf")
    with installation.serving("up", "--demo") as up:
        demo = Project(installation.person("admin", admin=True), 1)
        task = demo.await_task()
        ok(demo.answer(task, TRUTH[task["item"]["text"]]))
        assert [Project(demo.person, number).await_task()["item"]["kind"] for number in (2, 3)] == ["image", "table"]
        assert stop_with(up, signal.SIGKILL) == -signal.SIGKILL
    assert str(installation.data_dir) in installation.log.read_text()
    with installation.serving("up", "--demo", port=installation.port) as up:
        assert len(ok(demo.person.call("GET", "/projects"))["results"]) == 3
        assert (demo.get("/status")["items"], len(demo.export())) == (720, 1)
        assert stop_with(up, signal.SIGINT) == 0
    assert "Traceback" not in installation.log.read_text()


def test_commands_fail_with_a_message_and_no_traceback(tmp_path):
    installation = Installation(tmp_path)
    installation.output("user", "add", "taken")
    with socket.create_server(("127.0.0.1", 0)) as in_use:
        failures = {
            "already an account": installation.run("user", "add", "Taken"),
            "no such account": installation.run("user", "token", "nobody"),
            "no such project": installation.run("export", "7", "--output", "out.jsonl"),
            "missing.csv": installation.run("preview", "missing.csv"),
            "another --port": installation.run("up", "--port", in_use.getsockname()[1]),
            "ASKWELL_DATABASE_URL": Installation(tmp_path, database_url="mysql://x").run("migrate"),
            "database says": Installation(tmp_path, database_url=f"postgresql:///x?host={tmp_path}").run("migrate"),
        }
    for cause, result in failures.items():
        assert (result.returncode, result.stdout) == (1, ""), cause
        assert cause in result.stderr
        assert "Traceback" not in result.stderr
