"""Limits, health, metrics, and what the OpenAPI document promises."""

import os
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import schemathesis
import time_machine
from hypothesis import HealthCheck, Phase, given, seed, settings
from prometheus_client.parser import text_string_to_metric_families
from schemathesis.checks import content_type_conformance, response_schema_conformance, status_code_conformance
from schemathesis.errors import FailureGroup
from sqlalchemy import event

from askwell import cores
from askwell.demo import add_demo
from askwell.settings import Settings
from askwell.upkeep import health
from askwell_worker.bundled import bundled
from askwell_worker.main import heartbeat
from tests import language_model
from tests.conftest import Inline, both_databases, sqlite_only
from tests.data import themes_of, with_items
from tests.harness import Project, as_csv, ok
from tests.papers import EMBASE, ris
from tests.suggested import suggest
from tests.test_releases import FOLDERS, opened

CONFORMANCE = [status_code_conformance, content_type_conformance, response_schema_conformance]
# Generated requests that could end the admin's access, or name a model to download, meet ids that do not exist.
HARMFUL = ("PATCH /users/{user_id}", "DELETE /tokens/{token_id}", "PATCH /projects/{project_id}")


def test_metrics_need_their_token_and_hold_no_names(databases):
    with databases.installation(Inline, metrics_token="hush") as site:
        project = with_items(admin := site.person("admin", admin=True), 3, name="Secret plan")
        ok(project.answer(project.task()))
        admin.sign_in()
        assert [client.get("/metrics").status_code for client in (site.client(), admin.http)] == [401, 401]
        text = site.client().get("/metrics", headers={"Authorization": "Bearer hush"}).text
        found = {
            (s.name, *s.labels.values()): s.value
            for family in text_string_to_metric_families(text)
            for s in family.samples
        }
        assert (found["askwell_budget_spent", "1"], found["askwell_workers", "slow"]) == (1, 0)
        assert found["askwell_request_seconds_count", "answer_task", "200"] >= 1
        assert "Secret" not in text
        assert admin.link.rpartition("/")[2] not in text
        site.settings.metrics_token = None
        assert site.client().get("/metrics").status_code == 404


@pytest.fixture
def health_of(site, monkeypatch):
    """Gives what /healthz says is wrong, by a new trial each time."""
    monkeypatch.setattr(health, "TRIAL_SECONDS", 0)

    def ask():
        reply = site.client().get("/healthz")
        assert reply.status_code == (200 if reply.json() == {"status": "ok"} else 503)
        return reply.json().get("detail")

    site.app.state.health = health.Health()
    yield ask
    site.app.state.health = health.Health()  # other tests share the app


@contextmanager
def on_every_connection(site, statement):
    def run(connection, *_):
        connection.execute(statement)
        connection.commit()

    engines = {site.database.engine, site.database.answer_engine}
    for engine in engines:
        event.listen(engine, "checkout", run)
    try:
        yield
    finally:
        for engine in engines:
            event.remove(engine, "checkout", run)
            engine.dispose()


@both_databases
def test_health_fails_while_the_database_is_read_only(site, admin, health_of, monkeypatch):
    monkeypatch.setattr(health, "REFUSAL_SECONDS", 0)
    project = with_items(admin, 2)
    task = project.task()
    assert health_of() is None
    read_only = "PRAGMA query_only = ON" if site.database.sqlite else "SET default_transaction_read_only = on"
    with on_every_connection(site, read_only):
        assert health_of() == health.DATABASE_FAULT
        assert project.answer(task).json()["code"] == "storage_unavailable"
    assert health_of() is None
    assert site.sql("SELECT * FROM workers") == []


@sqlite_only
def test_health_fails_when_the_database_has_room_only_for_its_trial(site, admin, health_of):
    with on_every_connection(site, "PRAGMA max_page_count = 1"):  # which keeps it at the size that it has
        assert health_of() is None
        body = {"name": "Long", "labels": [{"name": "a"}, {"name": "b"}], "budget": 1, "guidelines": "word " * 9000}
        assert admin.call("POST", "/projects", body).status_code == 503
        assert health_of() == health.DATABASE_FAULT


def test_health_fails_when_the_data_folder_is_gone(site, health_of):
    site.settings.data_dir /= "unmounted"
    assert health_of() == health.FOLDER_FAULT


@pytest.mark.parametrize("databases", ["postgres"], indirect=True)
def test_workers_whose_clocks_differ_see_each_other_until_one_is_silent(site):
    for name, minutes in [("behind", -5), ("ahead", 5)]:
        with time_machine.travel(timedelta(minutes=minutes)):
            alive = heartbeat(site.worker, name, [])
    assert alive == {"behind", "ahead"}
    site.sql("UPDATE workers SET seen_at = seen_at - interval '11 seconds' WHERE id = 'ahead'")
    assert heartbeat(site.worker, "behind", []) == {"behind"}


@pytest.mark.parametrize(
    ("groups", "files", "threads"),
    [
        ("0::/", {"cpu.max": "400000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 63),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("0::/a.slice/b.service", {"a.slice/cpu.max": "250000 100000", "a.slice/b.service/cpu.max": "max 100000"}, 2),
        (
            "3:cpu,cpuacct:/docker/1f",
            {"cpu,cpuacct/cpu.cfs_quota_us": "800", "cpu,cpuacct/cpu.cfs_period_us": "100"},
            7,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 63),
        ("", {}, 63),
    ],
)
def test_the_default_threads_follow_a_cpu_quota(tmp_path, monkeypatch, groups, files, threads):
    for name, content in (files | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(cores, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(cores, "GROUPS_FOLDER", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.delenv("ASKWELL_THREADS", raising=False)
    assert Settings().threads == threads


@pytest.mark.parametrize("by_an_earlier_release", [False, True])
def test_deleted_demos_do_not_come_back(site, admin, by_an_earlier_release):
    def start():
        with site.database.session() as db:
            add_demo(db, site.settings, bundled)
        return ok(admin.call("GET", "/projects"))["results"]

    demos = start()
    if by_an_earlier_release:
        site.sql("DELETE FROM changes WHERE project_id IS NULL")
    assert len(start()) == 3
    for demo in demos:
        ok(Project(admin, demo["id"]).call("DELETE", params={"confirm": demo["name"]}))
    site.settle()
    assert (site.sql("SELECT * FROM imports"), start()) == ([], [])


def test_a_person_or_a_stranger_past_the_rate_limit_waits_and_nobody_else_does(sqlite):
    with (
        sqlite.installation(Inline, rate_limit=20) as site,
        time_machine.travel(datetime.now(UTC), tick=False) as clock,
    ):
        other = (project := with_items(site.person("admin", admin=True), 30)).join("other")
        clock.shift(60)
        for _ in range(10):
            ok(project.answer(project.task()))
        assert [person.call("POST", "/tasks/next").status_code for person in (project, other)] == [429, 200]
        assert [site.client().get("/api/v1/me").status_code for _ in range(3)] == [401, 401, 429]
        clock.shift(60)
        assert project.get("/budget")["reserved"] == 1


def test_a_large_file_is_not_read_unless_it_is_an_admin_s(site, admin):
    project, read = admin.create(), []

    def body():
        read.append(True)
        yield b"x"

    for client, status in [(site.client(), 401), (project.join("member").person.http, 403)]:
        headers = {"Content-Type": "multipart/form-data; boundary=b"}
        assert client.post(f"/api/v1{project.path}/imports", content=body(), headers=headers).status_code == status
    assert read == []


def sound_requests(stored):
    """Ids that exist, and for each route that needs more to succeed, its other ids and what to send."""
    admin, projects, record = stored.admin, stored.projects, stored.record
    spare = admin.create(name="Spare")
    spare_import = spare.load(as_csv([("One", "yes"), ("Two", "maybe")]), use="seed")["id"]
    papers = spare.load(ris(EMBASE, EMBASE | {"TI": "Kettles"}), "papers.ris")["id"]
    unused = admin.create("abc")
    unused_label = unused.get()["labels"][0]["id"]
    ids = {
        "project_id": stored.text.id,
        "item_id": record["cases"]["two agree"],
        "user_id": stored.member("annotator-2").person.id,
        "label_id": stored.text.get()["labels"][0]["id"],
        "flag_id": stored.item("flagged")["flags"][0]["id"],
        "model_id": record["models"]["text"],
        "task_id": projects["image"].task()["id"],
        "training_id": ok(projects["generating"].call("POST", "/models", {"kind": "generator"}))["id"],
        "import_id": spare_import,
        "run_id": language_model.cancelled_trial(stored.text)["id"],
        "token_id": ok(admin.call("POST", "/tokens", {"name": "Spare"}))["id"],
    }
    suggestions = {"source": "gpt", "suggestions": [{"item_id": ids["item_id"], "label": "billing", "confidence": 0.9}]}
    ids["source_id"] = ok(stored.text.call("PUT", "/suggestions", suggestions))["id"]
    ids["theme_id"] = themes_of(projects["table"])[0]["id"]
    bodies = {
        "POST /projects/{project_id}/themes/{theme_id}/labels": {"name": "tall"},
        "POST /projects/{project_id}/holds/settle": {},
        "POST /users": {"username": "annotator-8"},
        "PATCH /users/{user_id}": {"active": True},
        "POST /tokens": {"name": "Another"},
        "POST /projects": {"name": "New", "labels": [{"name": "yes"}, {"name": "no"}], "budget": 5},
        "PATCH /projects/{project_id}": {"focus_label": "repair"},
        "POST /projects/{project_id}/labels": {"name": "praise"},
        "POST /projects/{project_id}/items": {"items": [{"text": "Four", "source": {"id": 4}}]},
        "PUT /projects/{project_id}/suggestions": suggestions,
        "PATCH /projects/{project_id}/labels/{label_id}": {"description": "A question"},
        "POST /projects/{project_id}/labels/{label_id}/merge": {"into": "praise"},
        "PUT /projects/{project_id}/members/{user_id}": {"role": "annotator", "cap": 50},
        "PUT /tasks/{task_id}/answer": {"label": "ring"},
        "POST /tasks/{task_id}/flag": {"comment": "Blurred"},
        "PUT /projects/{project_id}/suggestions/prompt": {"examples": 2},
        "POST /projects/{project_id}/predict": {"items": [{"text": "Check the chain."}]},
        "PATCH /models/{model_id}": {"pinned": True},
        "PATCH /projects/{project_id}/annotators/{user_id}": {"set_aside": False},
        "PUT /projects/{project_id}/items/{item_id}/label": {"label": "billing"},
        "PUT /projects/{project_id}/items/{item_id}/gold": {"gold": True},
        "POST /projects/{project_id}/proposals/accept": {"name": "warranty"},
        "POST /projects/{project_id}/proposals/dismiss": {"name": "square"},
        "POST /projects/{project_id}/approvals": {"approve": []},
        "POST /projects/{project_id}/suggestions/disagreements/queue": {"item_ids": []},
    }
    ok(admin.call("PUT", f"/tasks/{projects['table'].task()['id']}/answer", {"proposal": "square"}))
    projects["table"].change(use_endpoint=True)
    image = {"project_id": projects["image"].id, "item_id": projects["image"].results("/items")[0]["id"]}
    other_ids = {
        "POST /projects/{project_id}/themes/{theme_id}/labels": {"project_id": projects["table"].id},
        "DELETE /projects/{project_id}/themes/{theme_id}/labels": {"project_id": projects["table"].id},
        "DELETE /projects/{project_id}": {"project_id": spare.id},
        "POST /projects/{project_id}/imports": {"project_id": spare.id},
        "GET /projects/{project_id}/matches": {"project_id": spare.id},
        "DELETE /imports/{import_id}/matches/{row}": {"import_id": papers, "row": 2},
        "POST /projects/{project_id}/items": {"project_id": spare.id},
        "DELETE /projects/{project_id}/labels/{label_id}": {"project_id": unused.id, "label_id": unused_label},
        "GET /projects/{project_id}/items/{item_id}/image": image,
        "POST /tasks/{task_id}/skip": {"task_id": projects["table"].task()["id"]},
        "POST /projects/{project_id}/models": {"project_id": projects["generating"].id},
        "POST /projects/{project_id}/suggestions/trial": {"project_id": projects["table"].id},
        "GET /projects/{project_id}/trainings": {"project_id": projects["generating"].id},
        "POST /projects/{project_id}/items/{item_id}/queue": {"item_id": record["cases"]["one label"]},
        "POST /projects/{project_id}/proposals/dismiss": {"project_id": projects["table"].id},
    }
    source_id = suggest(stored.text, lambda text: ["billing"])
    both = {"params": {"first": source_id, "second": source_id}}
    contents = {route: {"json": body} for route, body in bodies.items()} | {
        "POST /projects/{project_id}/models": {"json": {"kind": "generator"}},
        "POST /projects/{project_id}/imports": {"files": {"file": ("more.txt", b"Three")}},
        "GET /projects/{project_id}/prisma": {"params": {"label": "billing"}},
        "GET /projects/{project_id}/suggestions/comparison": both,
        "GET /projects/{project_id}/suggestions/comparison/items": both,
        "DELETE /projects/{project_id}": {"params": {"confirm": "Spare"}},
    }
    return ids, other_ids, contents


def send_and_check(person, case, **content):
    """Gives the reply, once it is known to be no server error and to be as the OpenAPI document says."""
    url = case.as_transport_kwargs(base_url="http://testserver")["url"]
    reply = person.http.request(case.method, url, **content)
    assert reply.status_code < 500 or reply.json()["code"] == "no_worker", (case.method, url, content)
    case.validate_response(reply, checks=CONFORMANCE)
    return reply


def send_generated_requests(person, operation, ids):
    """Gives the status of each reply."""
    statuses = []

    @seed(0)
    @settings(
        max_examples=4, deadline=None, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    @given(operation.as_strategy(path_parameters=ids) if ids else operation.as_strategy())
    def attempt(case):
        sent = case.as_transport_kwargs(base_url="http://testserver")
        content = {name: sent[name] for name in ("params", "json") if sent.get(name) is not None}
        statuses.append(send_and_check(person, case, **content).status_code)

    attempt()
    return statuses


def test_replies_are_as_the_openapi_document_says(databases):
    """Each route gets a sound request and then generated ones, in a release's installation, which has a bit of all."""
    with opened(databases, FOLDERS[0], "migrate") as stored, language_model.serving() as llm:
        vars(stored.site.settings).update(llm.settings)
        llm.answer = lambda _: language_model.refusal(401)  # so that each run ends at once
        schema = schemathesis.openapi.from_dict(stored.site.client().get("/openapi.json").json())
        operations = {result.ok().label.replace("/api/v1", ""): result.ok() for result in schema.get_all_operations()}
        ids, other_ids, contents = sound_requests(stored)

        def ids_in(route, known):
            return {parameter.name: known.get(parameter.name, 9999) for parameter in operations[route].path_parameters}

        deletions = sorted(route for route in operations if route.startswith("DELETE"))
        refused, statuses = {}, []
        with stored.site.answering():
            for route in [*(route for route in operations if route not in deletions), *deletions]:
                case = operations[route].Case(path_parameters=ids_in(route, ids | other_ids.get(route, {})))
                if not (reply := send_and_check(stored.admin, case, **contents.get(route, {}))).is_success:
                    refused[route] = reply.text
        annotator = stored.member("annotator-1").person
        for route in (route for route in operations if route.startswith("GET")):
            send_and_check(annotator, operations[route].Case(path_parameters=ids_in(route, ids)))
        for route, operation in operations.items():
            statuses += send_generated_requests(stored.admin, operation, ids_in(route, {} if route in HARMFUL else ids))
    assert len(refused) <= 0.05 * len(operations), refused
    assert statuses.count(200) > 100


def test_a_reply_that_breaks_the_openapi_document_is_noticed(site, admin):
    document = site.client().get("/openapi.json").json()
    reply = document["paths"]["/api/v1/me"]["get"]["responses"]["200"]
    reply["content"]["application/json"]["schema"] = {"properties": {"id": {"type": "string"}}}
    with pytest.raises(FailureGroup, match="violates schema"):
        send_and_check(admin, schemathesis.openapi.from_dict(document)["/api/v1/me"]["GET"].Case())
