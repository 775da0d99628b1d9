import re
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
import time_machine

from askwell.accounts.service import first_admin_link
from tests.data import with_items
from tests.harness import PASSWORD, Project, ok


def path_of(link):
    return link[link.index("/welcome/") :]


def sign_in(site, name, password=PASSWORD, **more):
    client = site.client()
    return client, client.post("/login", data={"username": name, "password": password} | more)


def test_the_first_admin_link_works_once(site):
    with site.database.session() as db:
        link = first_admin_link(db, base="")
    client = site.client()
    assert "no admin yet" in client.get("/login").text
    assert client.post(link, data={"username": "first", "password": "short"}).status_code == 422
    assert client.post(link, data={"username": " ", "password": PASSWORD}).status_code == 422
    assert client.post(link, data={"username": "first", "password": PASSWORD}).status_code == 303
    assert client.get("/people").status_code == 200
    assert site.client().post(link, data={"username": "second", "password": PASSWORD}).status_code == 410


def test_the_first_admin_link_dies_when_an_admin_is_made_another_way(site):
    with site.database.session() as db:
        link = first_admin_link(db, base="")
    site.person("admin", admin=True)
    assert site.client().post(link, data={"username": "late", "password": PASSWORD}).status_code == 410


def test_an_invitation_survives_being_looked_at_but_not_being_used_or_growing_old(site, admin):
    page = admin.sign_in().post("/people", data={"username": "Invited"}).text
    link = path_of(re.search(r'id="secret" readonly value="([^"]+)"', page)[1])
    assert sign_in(site, "Invited", "anything at all")[1].status_code == 422
    assert site.client().get(link).status_code == 200
    with time_machine.travel(timedelta(days=8)):
        assert site.client().get(link).status_code == 410
    assert site.client().post(link, data={"password": PASSWORD}).status_code == 303
    assert site.client().get(link).status_code == 410
    client, _ = sign_in(site, " invited ")
    assert client.get("/").status_code == 200
    assert client.get("/people").status_code == 403


def test_a_reset_ends_old_logins_links_and_the_old_password(site, admin):
    old_login = admin.sign_in()
    replaced = path_of(site.output("user", "reset", "admin"))
    link = path_of(ok(admin.call("POST", f"/users/{admin.id}/links"))["link"])
    assert site.client().get(replaced).status_code == 410
    assert site.client().post(link, data={"password": "another password"}).status_code == 303
    assert old_login.get("/account").headers["location"] == "/login?then=%2Faccount"
    assert sign_in(site, "admin")[1].status_code == 422
    assert sign_in(site, "admin", "another password")[1].status_code == 303


def test_changing_a_password_needs_the_current_one(site, admin):
    pages = admin.sign_in()
    elsewhere, _ = sign_in(site, "admin")
    refused = pages.post("/account/password", data={"current": "wrong", "password": "a new password"})
    assert (refused.status_code, "The current password is wrong." in refused.text) == (422, True)
    assert pages.post("/account/password", data={"current": PASSWORD, "password": "a new password"}).status_code == 303
    assert (pages.get("/").status_code, elsewhere.get("/").status_code) == (200, 303)


def test_signing_out_ends_the_login_on_the_server(site, admin):
    pages = admin.sign_in()
    cookie = {"Cookie": f"askwell_login={pages.cookies['askwell_login']}"}
    assert site.client().get("/", headers=cookie).status_code == 200
    pages.post("/logout")
    assert site.client().get("/", headers=cookie).status_code == 303


def test_a_token_can_be_revoked_only_by_its_owner_and_is_not_stored(site, admin):
    made = ok(admin.call("POST", "/tokens", {"name": "notebook"}))
    bearer = {"Authorization": f"Bearer {made['token']}"}
    assert ok(admin.call("GET", "/me", headers=bearer)) == {
        "id": admin.id,
        "username": "admin",
        "admin": True,
        "creates_projects": False,
    }
    assert made["token"] not in str(site.sql("SELECT * FROM credentials")) + admin.call("GET", "/tokens").text
    assert site.person("other").call("DELETE", f"/tokens/{made['id']}").status_code == 404
    ok(admin.call("DELETE", f"/tokens/{made['id']}"))
    assert admin.call("GET", "/me", headers=bearer).status_code == 401


def test_a_secret_works_only_for_its_own_purpose(site, admin):
    link_secret = admin.link.rpartition("/")[2]
    assert admin.call("GET", "/me", headers={"Authorization": f"Bearer {link_secret}"}).status_code == 401
    pages = admin.sign_in()
    del pages.headers["Authorization"]
    assert pages.get("/api/v1/me").status_code == 401


def test_a_deactivated_person_is_shut_out(site, admin):
    member = site.person("member")
    pages = member.sign_in()
    ok(admin.call("PATCH", f"/users/{member.id}", {"active": False}))
    assert member.call("GET", "/me").status_code == 401
    assert pages.get("/").status_code == 303
    assert sign_in(site, "member")[1].status_code == 422


@pytest.mark.parametrize("change", [{"admin": False}, {"active": False}])
def test_the_last_admin_stays(site, admin, change):
    assert admin.call("PATCH", f"/users/{admin.id}", change).json()["code"] == "last_admin"
    site.person("second", admin=True)
    ok(admin.call("PATCH", f"/users/{admin.id}", change))


def test_names_that_differ_in_case_are_one_name(admin):
    assert admin.call("POST", "/users", {"username": "ADMIN"}).json()["code"] == "username_taken"


def test_a_renamed_person_keeps_their_password_tokens_and_answers(site, admin):
    member = with_items(admin, 1).join("user-2")
    ok(member.answer(member.task()))
    member.person.sign_in()
    path = f"/users/{member.person.id}"
    assert admin.call("PATCH", path, {"username": "Admin", "admin": True}).json()["code"] == "username_taken"
    assert ok(admin.call("PATCH", path, {"username": " Zoë "}))["admin"] is False
    assert ok(member.person.call("GET", "/me"))["username"] == "Zoë"
    assert [sign_in(site, name)[1].status_code for name in ("user-2", "zoë")] == [422, 303]
    assert Project(admin, member.id).export("audit")[0]["annotator"] == "Zoë"
    assert ok(admin.call("GET", "/changes"))["results"][0]["details"] == {"person": {"from": "user-2", "to": "Zoë"}}


def test_guessing_is_limited_for_a_while(site, admin):
    admin.sign_in()
    site.person("other").sign_in()
    assert [sign_in(site, "admin", "guess")[1].status_code for _ in range(11)] == [422] * 10 + [429]
    assert sign_in(site, "Admin")[1].status_code == 429
    assert sign_in(site, "other")[1].status_code == 303
    with time_machine.travel(timedelta(minutes=11)):
        assert sign_in(site, "admin")[1].status_code == 303


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Origin": "http://testserver"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://testserver"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
    ],
)
def test_a_form_from_another_site_is_refused(admin, headers, status):
    assert admin.sign_in().post("/people", data={"username": "new"}, headers=headers).status_code == status
    assert len(ok(admin.call("GET", "/users"))["results"]) == (2 if status == 200 else 1)


def test_signing_in_leads_back_to_the_filtered_list_that_was_asked_for(site, admin):
    pages, address = admin.sign_in(), "/projects/1/items?q=caf%C3%A9+au&show=labelled"
    pages.cookies.clear()
    then = parse_qs(urlsplit(pages.get(address).headers["location"]).query)["then"][0]
    assert sign_in(site, "admin", then=then)[1].headers["location"] == address


def test_signing_in_leads_only_to_this_site(site, admin):
    admin.sign_in()
    for then, location in {"/projects/1/label": "/projects/1/label", "//x.example": "/", "/\\x.example": "/"}.items():
        assert sign_in(site, "admin", then=then)[1].headers["location"] == location


def test_lists_are_paged(admin):
    for name in "abcd":
        ok(admin.call("POST", "/users", {"username": name}))
    first = ok(admin.call("GET", "/users?limit=3"))
    second = ok(admin.call("GET", f"/users?limit=3&cursor={first['next']}"))
    assert [user["username"] for user in first["results"] + second["results"]] == ["admin", *"abcd"]
    assert second["next"] is None
