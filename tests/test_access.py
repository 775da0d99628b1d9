"""Every route, tried by nobody, an outsider and each role."""

import re

import pytest
from fastapi.routing import APIRoute, iter_route_contexts

from askwell.server import create_app
from askwell.settings import Settings
from askwell.web.access import require_rules
from tests.conftest import Inline
from tests.data import themes_of, with_items
from tests.harness import Project, as_csv, ok
from tests.language_model import cancelled_trial
from tests.suggested import suggest

RANKS = ["nobody", "outsider", "annotator", "researcher", "creator", "owner", "admin"]
P = "/projects/{project_id}"

# The lowest rank that may call each route. Any other route is for the project's owner, and for admins.
# The creator is a researcher here, who may create projects of their own.
OPENED = {
    "creator": [
        "GET /projects/new",
        "POST /projects",
        *("GET /new-without-file", "POST /new-without-file"),
        "POST /api/v1/projects",
        "POST /uploads",
        "POST /uploads/preview",
    ],
    "admin": [
        *(f"GET {prefix}/{name}" for prefix in ("", "/api/v1") for name in ("budgets", "changes")),
        *("GET /people", "GET /people/{user_id}/name", "POST /people"),
        *(f"POST /people/{{user_id}}{tail}" for tail in ("", "/link", "/name")),
        *("GET /api/v1/users", "POST /api/v1/users", "PATCH /api/v1/users/{user_id}"),
        "POST /api/v1/users/{user_id}/links",
    ],
    "nobody": ["GET /healthz", "GET /login", "POST /login", "GET /welcome/{secret}", "POST /welcome/{secret}"],
    "outsider": [
        *("GET /", "GET /account", "POST /account/password", "POST /account/tokens"),
        *("GET /api/v1/me", "GET /api/v1/tokens", "POST /api/v1/tokens", "GET /api/v1/projects"),
    ],
    "annotator": [
        *(f"GET {P}", f"GET {P}/label", f"POST {P}/label/next", f"GET {P}/history"),
        *(f"GET /api/v1{P}", f"GET /api/v1{P}/budget", f"POST /api/v1{P}/tasks/next"),
    ],
    "researcher": [
        *(f"GET {P}/data", f"GET {P}/export", f"GET {P}/export/download", "GET /api/v1/imports/{import_id}"),
        *(
            f"GET /api/v1{P}/{name}"
            for name in ("members", "trainings", "imports", "status", "models", "export", "export/count")
        ),
        *(f"GET {P}/data/matches", f"GET /api/v1{P}/matches", f"GET {P}/prisma", f"GET /api/v1{P}/prisma"),
        *(f"{method} /api/v1{P}/suggestions" for method in ("GET", "PUT")),
        *(f"POST {prefix}{P}/export/rest" for prefix in ("", "/api/v1")),
        f"GET {P}/files/{{import_id}}",
        *(f"POST {P}/files/{{import_id}}/{name}" for name in ("queue", "undo")),
        *(f"GET {P}/{name}" for name in ("model", "quality", "budget", "changes", "ledger/export", "items/{item_id}")),
        *(f"GET {prefix}{P}/shares{tail}" for prefix in ("", "/api/v1") for tail in ("", "/export")),
        f"GET {P}/items/{{item_id}}/whole",
        *(f"GET {P}/review{tail}" for tail in ("", "/answers", "/proposals", "/unknown", "/unknown/{label_id}")),
        f"POST {P}/review/unknown/{{label_id}}",
        *(f"GET {P}/{name}" for name in ("items", "selection/count", "selection/export", "likely-errors")),
        *(f"POST {P}/selection/{name}" for name in ("queue", "queue/plan", "label", "label/plan", "undo/{action_id}")),
        *(f"POST {P}/likely-errors/{name}" for name in ("items/{item_id}", "undo/{ruling_id}")),
        *(f"GET /api/v1{P}/labels/{{label_id}}/unknown", f"POST /api/v1{P}/labels/{{label_id}}/unknown/queue"),
        *(f"POST {P}/{name}" for name in ("quality/gold", "review/approvals", "items/{item_id}")),
        *(
            f"GET /api/v1{P}/{name}"
            for name in ("agreement", "annotators", "answers", "changes", "proposals", "progress")
        ),
        *(f"GET /api/v1{P}/goal", f"GET /api/v1{P}/goal/report", f"GET {P}/goal/report"),
        *(f"GET /api/v1{P}/{name}" for name in ("spending", "ledger", "ledger/export", "items", "items/{item_id}")),
        *(f"GET {P}/suggestions", f"POST {P}/suggestions", f"GET {P}/suggestions/comparison"),
        *(
            f"GET /api/v1{P}/suggestions/{name}"
            for name in ("accuracy", "agreement", "comparison", "comparison/items", "disagreements")
        ),
        f"POST /api/v1{P}/suggestions/disagreements/queue",
        *(f"GET /api/v1{P}/holds", f"DELETE /api/v1{P}/items/{{item_id}}/queue"),
        *(
            f"POST /api/v1{P}/{name}"
            for name in ("gold", "approvals", "items/queue", "items/{item_id}/queue", "flags/{flag_id}/resolve")
        ),
        *(f"PUT /api/v1{P}/items/{{item_id}}/{name}" for name in ("label", "gold")),
        *(f"GET {prefix}/models/{{model_id}}/download" for prefix in ("", "/api/v1")),
        *("POST /models/{model_id}", "PATCH /api/v1/models/{model_id}", f"GET /api/v1{P}/models/recommended"),
        f"GET /api/v1{P}/suggestions/runs",
        *(f"{method} {prefix}{P}/themes" for method in ("GET", "POST") for prefix in ("", "/api/v1")),
        *(f"POST /api/v1{P}/predict", f"POST {P}/model/try", f"GET {P}/generator", f"POST {P}/generator/{{view}}"),
        *(f"GET {P}/questions", f"GET {P}/questions/{{query_id}}", f"POST {P}/questions/{{query_id}}"),
        *(f"GET {prefix}{P}/items/{{item_id}}/image" for prefix in ("", "/api/v1")),
    ],
}


def is_let_in(response):
    return response.status_code not in (401, 403, 404) and not response.headers.get("location", "").startswith("/login")


def test_each_route_opens_to_the_right_people_and_no_others(site, admin):
    creator, manager = site.person("creator"), site.person("manager")
    for person in (creator, manager):
        ok(admin.call("PATCH", f"/users/{person.id}", {"creates_projects": True}))
    project = Project(admin, with_items(manager, 10).id)
    ok(project.call("PUT", f"/members/{creator.id}", {"role": "researcher"}))
    project.load(as_csv([("One", "yes"), ("Two", "no")]), use="seed")
    site.sql(
        "INSERT INTO pictures VALUES (1, 'image/png', 1, '.png', (SELECT digest FROM items WHERE id = 1))"
    )  # so that one project serves all routes
    suggest(project, lambda text: ["yes"])
    owner = project.join("owner")
    task = owner.task()
    ok(owner.answer(task))
    ids = {"project_id": project.id, "import_id": 1, "user_id": owner.person.id, "secret": "x", "task_id": task["id"]}
    ids["token_id"] = ok(owner.person.call("GET", "/tokens"))["results"][0]["id"]
    ids |= {"item_id": 1, "query_id": site.sql("SELECT query_id FROM tasks")[0][0]}
    ids |= {"model_id": project.get("/status")["model"]["id"], "label_id": 1, "row": 1}
    ids |= {"action_id": 1, "ruling_id": 1}
    ids |= {"view": "samples", "training_id": ok(project.call("POST", "/models"))["id"]}
    ids["run_id"] = cancelled_trial(project)["id"]
    clients = {"nobody": site.client(), "outsider": site.person("outsider").sign_in()}
    clients |= {role: project.join(role, role).person.sign_in() for role in ("annotator", "researcher")}
    clients |= {"creator": creator.sign_in(), "owner": manager.sign_in(), "admin": admin.sign_in()}
    lowest = {route: rank for rank, routes in OPENED.items() for route in routes}

    tried = set()
    for route in iter_route_contexts(site.app.routes):
        if not isinstance(route.original_route, APIRoute) or route.path in (
            "/logout",
            "/metrics",
            "/sso/start",
            "/sso/callback",
        ):
            continue  # the last three are off by default, and have tests of their own
        (method,) = route.methods
        tried.add(name := f"{method} {route.path}")
        allowed = RANKS[RANKS.index(lowest.get(name, "owner")) :]
        if "{task_id}" in route.path or "{token_id}" in route.path:
            allowed = []  # they are someone else's
        if "{theme_id}" in route.path:
            ids["theme_id"] = themes_of(project)[0]["id"]
        refused = [rank for rank in RANKS if rank not in allowed]
        allowed = [rank for rank in allowed if rank in (allowed[0], "admin")]  # to try those between takes long
        replies = {}
        for rank in refused + allowed:
            if rank in ("nobody", "admin"):  # the owner may have removed these
                if "{import_id}" in route.path:
                    ids["import_id"] = ok(project.send("One more\n", "more.txt"))["id"]
                    site.settle(["import"])  # not the fine-tuning that was asked for above
                if "{source_id}" in route.path:
                    given = {"source": "spare", "suggestions": [{"item_id": 1, "label": "yes"}]}
                    ids["source_id"] = ok(project.call("PUT", "/suggestions", given))["id"]
                ok(project.call("PUT", f"/members/{owner.person.id}", {"role": "annotator"}))
            if "{flag_id}" in route.path:
                ok(owner.person.call("POST", f"/tasks/{task['id']}/flag", {}))
                ids["flag_id"] = project.results("/items", show="flagged")[0]["flags"][0]["id"]
            replies[rank] = clients[rank].request(method, route.path.format(**ids))
        assert [rank for rank, reply in replies.items() if is_let_in(reply)] == allowed, name
        assert all(reply.status_code < 500 or "No worker is running" in reply.text for reply in replies.values()), name
    assert tried >= set(lowest)


def test_a_route_with_no_rule_stops_the_server():
    app = create_app(Settings(), database=None)
    app.get("/forgotten")(lambda: "secret")
    with pytest.raises(RuntimeError, match="/forgotten"):
        require_rules(app)


def test_a_removed_member_loses_their_task_and_their_access(admin):
    project = with_items(admin, 5)
    member = project.join("member")
    task = member.task()
    ok(project.call("DELETE", f"/members/{member.person.id}"))
    assert member.answer(task).status_code == 404
    assert project.get("/budget")["reserved"] == 0
    assert ok(member.person.call("GET", "/projects"))["results"] == []


def test_api_errors_have_a_code_and_a_detail(site, admin):
    replies = {
        401: site.client().get("/api/v1/me"),
        404: admin.call("GET", "/nowhere"),
        405: admin.call("DELETE", "/me"),
        413: admin.call("POST", "/projects", content=b" " * 9_000_000),
        422: admin.call("GET", f"/projects/{10**30}"),
    }
    assert "Content-Type" in admin.call("POST", "/projects", data={"name": "Sent as a form"}).json()["detail"]
    for status, reply in replies.items():
        assert (reply.status_code, set(reply.json())) == (status, {"code", "detail"})


def test_the_openapi_document_holds_the_api_and_no_pages(site):
    paths = site.client().get("/openapi.json").json()["paths"]
    assert {"/api/v1/tasks/{task_id}/answer", "/healthz"} <= set(paths)
    assert all(path.startswith("/api/v1/") or path == "/healthz" for path in paths)


def test_under_a_sub_path_every_address_and_the_cookie_have_the_prefix(sqlite):
    with sqlite.installation(Inline, public_url="https://team.example/x/") as site:
        admin = site.person("admin", admin=True)
        assert admin.link.startswith("https://team.example/x/welcome/")
        reply = admin.http.post(admin.link.partition("/x")[2], data={"password": "long enough"})
        assert reply.headers["location"] == "/x/"
        assert {"Path=/x/", "Secure", "HttpOnly"} <= set(reply.headers["set-cookie"].split("; "))
        admin.http.headers["Cookie"] = reply.headers["set-cookie"].partition(";")[0]
        path = with_items(admin, 3).path
        pages = [
            admin.http.get(path + tail).text
            for tail in (
                "",
                "/label",
                "/data",
                "/members",
                "/export",
                "/review",
                "/model",
                "/budget",
                "/labels",
                "/changes",
            )
        ]
        pages.append(admin.http.post(f"{path}/label/next").text)
        addresses = re.findall(r'="(/[^"]*)"', "".join(pages))
        assert len(addresses) > 50
        assert [address for address in addresses if not address.startswith("/x/")] == []
