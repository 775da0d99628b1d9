"""An answer is kept in the browser until the server itself has taken or refused it."""

import json

from playwright.sync_api import expect

from tests.browser.conftest import (
    answers,
    check_page,
    flags,
    moving_on,
    new_name,
    open_screen,
    press,
    shown_task,
    use_login,
)
from tests.harness import PASSWORD, ok

ANSWER = "**/answer*"
TROUBLES = {
    "request lost": lambda route: route.abort(),
    "reply lost": lambda route: (route.fetch(), route.abort()),
    "bad gateway": lambda route: route.fulfill(status=502, body="<h1>Bad gateway</h1>"),
    "Wi-Fi portal": lambda route: route.fulfill(content_type="text/html", body="<form>Accept our terms</form>"),
    "proxy's 403": lambda route: route.fulfill(status=403, json={"code": "blocked", "detail": "By policy."}),
    "proxy's 404": lambda route: route.fulfill(status=404, json={"message": "No route"}),
}


def stored(page):
    return page.evaluate("localStorage.length")


def answer_in_trouble(page, trouble="request lost"):
    _, text = shown_task(page)
    page.route(ANSWER, TROUBLES[trouble])
    page.keyboard.press("2")
    expect(page.locator("#trouble"), trouble).to_contain_text("Your answer “no” is kept")
    expect(page.locator("#item")).to_have_text(text)
    return text


def leave(page):
    page.goto("about:blank")
    page.unroute_all(behavior="ignoreErrors")


def test_an_answer_is_sent_again_until_the_server_itself_replies(page, start):
    # With no route left, the browser stops intercepting, and a request can slip through while it starts again.
    page.context.route("**/never-asked", lambda route: route.abort())
    project = start()
    texts = []
    for trouble in TROUBLES:
        with moving_on(page):
            texts.append(answer_in_trouble(page, trouble))
            page.unroute_all(behavior="ignoreErrors")
        expect(page.locator("#trouble")).to_be_hidden()
    audit = [(row["text"], row["label"], row["version"]) for row in project.export("audit")]
    assert (audit, stored(page)) == ([(text, "no", 1) for text in texts], 0)


def test_a_kept_answer_survives_a_reload_and_is_also_sent_from_my_history(page, running, start):
    project = start()
    answer_in_trouble(page, "reply lost")
    leave(page)
    open_screen(page, project)
    page.keyboard.type("fOdd")
    page.locator("#item").click()
    page.route("**/flag*", lambda route: route.abort())
    answer_text = shown_task(page)[1]
    page.keyboard.press("1")
    expect(page.locator("#trouble")).to_contain_text("Your flag is kept")
    leave(page)
    page.goto(f"{running.url}{project.path}/history")
    expect(page.locator(".history li", has_text="yes")).to_contain_text(answer_text)
    assert (answers(project), flags(project), stored(page)) == (["no", "yes"], ["Odd"], 0)
    assert project.get("/budget") == {"total": 100, "spent": 2, "reserved": 0, "remaining": 98}


def test_an_answer_that_an_earlier_release_kept_is_sent(page, start):
    project = start()
    url = f"/tasks/{shown_task(page)[0]}/answer"
    entry = {"method": "POST", "url": url, "values": {"label": "no", "seconds": "1.50", "version": "0"}}
    key = page.locator("[data-outbox]").get_attribute("data-outbox") + url
    page.evaluate("([key, entry]) => localStorage.setItem(key, entry)", [key, json.dumps(entry)])
    open_screen(page, project)
    assert (answers(project), stored(page)) == (["no"], 0)


def test_an_answer_waits_while_nobody_or_someone_else_is_signed_in(page, start, admin):
    project = start()
    page.context.clear_cookies()
    page.keyboard.press("1")
    expect(page.locator("#trouble")).to_contain_text("You are signed out")
    other = project.join(new_name("other")).person
    other.sign_in()
    use_login(page, other)
    expect(page.locator("#trouble")).to_contain_text(f"now signed in as {other.name}")
    check_page(page)
    with page.expect_popup() as opened:
        page.locator("#trouble").get_by_role("link", name="Sign in").click()
    opened.value.get_by_label("User name").fill(admin.name)
    opened.value.get_by_label("Password").fill(PASSWORD)
    opened.value.keyboard.press("Enter")
    expect(page.locator("#left")).to_have_text("99 answers left")
    assert [(row["annotator"], row["label"]) for row in project.export("audit")] == [(admin.name, "yes")]


def test_a_refusal_is_shown_until_it_is_dismissed(page, start):
    project = start()
    task_id, _ = shown_task(page)
    answer_in_trouble(page)
    leave(page)
    ok(project.answer({"id": task_id}, "yes"))
    open_screen(page, project)
    press(page, "1")
    open_screen(page, project)
    expect(page.locator(".refusal")).to_contain_text("Your answer “no” was refused. You had already answered it")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator(".refusal")).to_have_count(0)
    assert (answers(project), stored(page)) == (["yes", "yes"], 0)


def test_someone_who_is_removed_is_told_that_their_answer_was_refused(page, start):
    project = start()
    member = project.join(new_name("member")).person
    member.sign_in()
    use_login(page, member)
    open_screen(page, project)
    ok(project.call("DELETE", f"/members/{member.id}"))
    page.keyboard.press("1")
    expect(page.locator(".refusal")).to_contain_text("Your answer “yes” was refused")
    expect(page.locator("#panel")).to_have_text("This project is no longer open to you. An admin can tell you why.")
    page.keyboard.press("1")
    assert answers(project) == []
