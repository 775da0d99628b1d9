"""Limits, metrics, and what the OpenAPI document promises."""

from datetime import UTC, datetime

import schemathesis
import time_machine
from hypothesis import HealthCheck, Phase, given, seed, settings
from prometheus_client.parser import text_string_to_metric_families

from tests.conftest import Inline
from tests.data import CLASSES, DEMO, label_truthfully, with_items
from tests.harness import as_csv, ok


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


def test_schemathesis_finds_no_server_error(site, admin):
    project = admin.create(CLASSES)
    project.load(as_csv(DEMO[:30]))
    label_truthfully(project, 6)
    schema, tried = schemathesis.openapi.from_dict(site.client().get("/openapi.json").json()), []
    # Those that could end the admin's access, or name a model to download, meet ids that do not exist.
    harmful = (
        "PATCH /api/v1/users/{user_id}",
        "DELETE /api/v1/tokens/{token_id}",
        "PATCH /api/v1/projects/{project_id}",
    )
    for operation in (result.ok() for result in schema.get_all_operations()):
        ids = {parameter.name: 99 if operation.label in harmful else 1 for parameter in operation.path_parameters}

        @seed(0)
        @settings(
            max_examples=4,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy(path_parameters=ids) if ids else operation.as_strategy())
        def attempt(case):
            sent = case.as_transport_kwargs(base_url="http://testserver")
            kept = {name: sent[name] for name in ("params", "json") if sent.get(name) is not None}
            reply = admin.http.request(case.method, sent["url"], **kept)
            tried.append(reply.status_code)
            assert reply.status_code < 500 or reply.json()["code"] == "no_worker", (case.method, sent["url"], kept)

        attempt()
    assert tried.count(200) > 60
