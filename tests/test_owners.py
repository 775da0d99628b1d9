"""A researcher whom an admin lets create projects, and manage their own."""

import re

import pytest

from tests.data import with_items
from tests.harness import Project, ok

EXAMPLES = "good\n- A fine film\nbad\n- A dull film"


@pytest.fixture
def owner(site, admin):
    person = site.person("olga")
    assert person.call("POST", "/projects", {"name": "Mine", "budget": 5}).status_code == 403
    assert ok(admin.call("PATCH", f"/users/{person.id}", {"creates_projects": True}))["creates_projects"]
    return person


def test_an_owner_manages_their_project_until_an_admin_takes_that_away(admin, owner):
    project = owner.create()
    assert project.load("One\nTwo\n", "two.txt")["added"] == 2
    assert project.change(budget=7)["budget"] == 7
    colleague = project.join("carl", "researcher")
    ok(admin.call("PATCH", f"/users/{colleague.person.id}", {"creates_projects": True}))
    assert colleague.call("PATCH", "", {"budget": 8}).status_code == 403
    assert project.call("DELETE", f"/members/{owner.id}").json()["code"] == "own_project"
    assert project.call("PUT", f"/members/{owner.id}", {"role": "annotator"}).json()["code"] == "own_project"

    pages = owner.sign_in()
    invited = pages.post(f"{project.path}/members", data={"username": "nina", "role": "annotator"})
    assert "/welcome/" in invited.text
    existing = pages.post(f"{project.path}/members", data={"username": "admin", "role": "annotator"})
    assert "/welcome/" not in pages.get(existing.headers["location"]).text
    admin.installation.person("stranger")
    assert "stranger" not in pages.get(f"{project.path}/members").text

    ok(admin.call("PATCH", f"/users/{owner.id}", {"creates_projects": False}))
    assert project.call("PATCH", "", {"budget": 9}).status_code == 403
    assert len(project.results("/items")) == 2


def test_only_an_admin_names_a_model_or_agrees_to_the_endpoint(admin, owner, tmp_path):
    project = owner.create()
    folder = str(tmp_path)
    pages = owner.sign_in()
    for setting in (
        {"encoder": folder},
        {"generator": "someone/private-model"},
        {"parameters": {"finetune_model": folder}},
        {"use_endpoint": True},
    ):
        assert project.call("PATCH", "", setting).status_code == 403
        assert (
            owner.call(
                "POST", "/projects", {"name": "B", "budget": 1, "labels": [{"name": "a"}, {"name": "b"}]} | setting
            ).status_code
            == 403
        )
    assert pages.post(f"{project.path}/suggestions/endpoint/consent", data={"agreed": True}).status_code == 403
    no_file = {"name": "C", "budget": 1, "examples": EXAMPLES, "use_endpoint": True}
    assert pages.post("/new-without-file", data=no_file).status_code == 403
    assert pages.post(f"{project.path}/settings", data={"generator": folder}).status_code == 403

    Project(admin, project.id).change(generator=folder, use_endpoint=True)
    assert pages.post(f"{project.path}/settings", data={"generator": folder, "budget": 3}).status_code == 303
    saved = project.get()
    assert (saved["budget"], saved["generator"], saved["use_endpoint"]) == (3, folder, True)
    assert not project.change(use_endpoint=False)["use_endpoint"]


def test_an_owner_cannot_preview_what_is_someone_elses(admin, owner):
    theirs = with_items(admin, 3)
    file = {"file": ("private.txt", b"A private text\n")}
    upload_id = re.search(r'name="upload_id" value="(\d+)"', admin.sign_in().post("/uploads", files=file).text)[1]
    assert "A private text" in admin.http.post("/uploads/preview", data={"upload_id": upload_id}).text
    pages = owner.sign_in()
    assert pages.post("/uploads/preview", data={"upload_id": upload_id}).status_code == 422
    assert pages.post("/uploads", files=file, data={"project_id": theirs.id}).status_code == 403
    assert pages.post("/uploads", files=file, data={"project_id": owner.create().id}).status_code == 200
