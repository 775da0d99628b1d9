"""The labelling screen and the file form, key by key."""

import itertools

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import accept, press, shown_task
from tests.data import numbered
from tests.harness import PASSWORD, Installation, ok, wait_for
from tests.test_reading import workbook

NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def running(sqlite):
    with sqlite.installation(Installation) as installation, installation.serving("up"):
        yield installation


@pytest.fixture
def admin(running, page):
    person = running.person(f"admin-{next(NUMBERS)}", admin=True)
    accept(page, person.link)
    return person


@pytest.fixture
def start(running, admin, page):
    def start(labels=("yes", "no"), content=None, **settings):
        project = admin.create(labels, **settings)
        project.load(content or numbered(20))
        page.goto(f"{running.url}{project.path}/label")
        shown_task(page)
        return project

    return start


def answers(project):
    return [row["label"] or row["reason"] or "rejected" for row in project.export("audit")]


def key_down(page, **event):
    page.evaluate(
        "event => document.body.dispatchEvent(new KeyboardEvent('keydown', {...event, bubbles: true}))", event
    )


def test_keys_work_on_any_layout_and_the_labels_stay_in_place(page, start):
    project = start(content="text\nShort\n" + "".join(f"{'Long words here. ' * 50 * n}\n" for n in range(1, 9)))
    places = set()
    for event in [
        {"code": "Digit1", "key": "&"},  # AZERTY
        {"code": "Numpad2", "key": "ArrowDown"},  # Num Lock off
        {"code": "KeyX", "key": "ч"},  # Russian
        {"code": "KeyB", "key": "x"},  # Dvorak
    ]:
        task_id, _ = shown_task(page)
        places.add(str(page.locator(".labels").bounding_box()))
        key_down(page, **event)
        expect(page.locator("#screen")).not_to_have_attribute("data-task", task_id)
    assert answers(project) == ["yes", "no", "rejected", "rejected"]
    assert len(places) == 1


def test_keys_rest_when_held_while_typing_and_in_flight(page, start):
    project = start()
    key_down(page, code="Digit1", key="1", repeat=True)
    page.keyboard.press("Control+1")
    page.keyboard.press("r")
    page.keyboard.type("2 texts mixed")
    press(page, "Enter")
    shown_task(page)
    expect(page.locator("#reason")).to_have_value("")
    held = []
    page.route("**/answer", lambda route: held.append(route))
    task_id, _ = shown_task(page)
    for key in "12sx":
        page.keyboard.press(key)
    wait_for(lambda: page.evaluate("0") or held)
    held[0].continue_()
    expect(page.locator("#screen")).not_to_have_attribute("data-task", task_id)
    assert len(held) == 1
    page.unroute("**/answer")
    task_id, _ = shown_task(page)
    page.get_by_role("button", name="no", exact=True).dblclick(delay=150)
    expect(page.locator("#screen")).not_to_have_attribute("data-task", task_id)
    shown_task(page)
    assert answers(project) == ["2 texts mixed", "yes", "no"]


def test_back_and_history_change_an_answer_for_free(page, start):
    project = start()
    first, skipped = press(page, "1"), press(page, "s")
    current = shown_task(page)
    for text in (skipped, first):
        page.keyboard.press("b")
        expect(page.locator("#panel:not([data-busy]) #item")).to_have_text(text)
    expect(page.get_by_role("button", name="yes")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("2")
    assert shown_task(page) == current
    assert (answers(project), project.get("/budget")["spent"]) == (["no"], 1)
    page.get_by_role("link", name="My history").click()
    page.get_by_role("link", name="Change", exact=True).click()
    expect(page.locator("#panel:not([data-busy]) #item")).to_have_text(first)
    page.keyboard.press("x")
    assert shown_task(page) == current
    assert (answers(project), project.get("/budget")["spent"]) == (["rejected"], 1)


def test_with_many_labels_typing_finds_one(page, start):
    project = start([*(f"topic_{number}" for number in range(74)), "stolen_card_fee", "stolen_card", "Bücher"])
    for typed, keys in [("stolen card", []), ("buch", []), ("sto", ["ArrowDown"]), ("topic 71", [])]:
        shown_task(page)
        page.keyboard.type(typed)
        for key in keys:
            page.keyboard.press(key)
        press(page, "Enter")
    press(page, "0")
    press(page, "Delete")
    assert answers(project) == ["stolen_card", "Bücher", "stolen_card", "topic_71", "topic_9", "rejected"]
    expect(page.locator(".labels button:visible")).to_have_count(77)


def test_each_text_has_its_own_direction(page, start):
    start(content="text\nمرحبا hello\nhello مرحبا\n")
    directions = {}
    for _ in range(2):
        shown_task(page)
        direction = page.locator("#item").evaluate("item => getComputedStyle(item).direction")
        directions[press(page, "1")] = direction
    assert directions == {"مرحبا hello": "rtl", "hello مرحبا": "ltr"}


@pytest.mark.parametrize("trouble", ["request lost", "reply lost", "bad gateway"])
@pytest.mark.parametrize("reload", [False, True])
def test_on_a_bad_connection_an_answer_is_retried_and_survives_a_reload(page, start, trouble, reload):
    def fail(route):
        if trouble == "reply lost":
            route.fetch()
        route.fulfill(status=502, body="<h1>Bad gateway</h1>") if trouble == "bad gateway" else route.abort()

    project = start()
    task_id, text = shown_task(page)
    page.route("**/answer", fail)
    page.keyboard.press("2")
    expect(page.locator("#trouble")).to_contain_text("Your answer is kept")
    expect(page.locator("#item")).to_have_text(text)
    if reload:
        page.goto("about:blank")
    page.unroute_all(behavior="ignoreErrors")
    if reload:
        page.go_back()
    expect(page.locator(f"#screen:not([data-task='{task_id}'])")).to_be_visible()
    expect(page.locator("#trouble")).to_be_hidden()
    assert [(row["text"], row["label"], row["version"]) for row in project.export("audit")] == [(text, "no", 1)]
    assert page.evaluate("localStorage.length") == 0


def test_an_answer_waits_for_its_annotator_to_sign_in_again(page, start, admin):
    project = start()
    page.context.clear_cookies()
    page.keyboard.press("1")
    with page.expect_popup() as opened:
        page.locator("#trouble").get_by_role("link", name="Sign in").click()
    opened.value.get_by_label("User name").fill(admin.name)
    opened.value.get_by_label("Password").fill(PASSWORD)
    opened.value.keyboard.press("Enter")
    expect(page.locator("#left")).to_have_text("99 answers left")
    assert answers(project) == ["yes"]


def test_a_late_answer_that_is_not_taken_says_why_and_waiting_ends_by_itself(page, start):
    project = start(budget=1, lease_seconds=1)
    other = project.join(f"other-{next(NUMBERS)}")
    project.change(lease_seconds=600)
    taken = other.await_task()
    page.keyboard.press("1")
    expect(page.locator("#note")).to_contain_text("went to someone else")
    expect(page.locator("#no-task")).to_contain_text("Waiting")
    ok(other.skip(taken))
    assert shown_task(page)[1] == taken["item"]["text"]


def test_the_preview_asks_about_an_unclear_column_and_the_choice_is_imported(page, running, admin):
    project = admin.create()
    page.goto(f"{running.url}{project.path}/data")
    content = "left,right,label\nThe first left one,Řeka je široká,yes\nThe second left,The second right,no\n"
    file = {"name": "pairs.csv", "mimeType": "text/csv", "buffer": content.encode("cp1250")}
    page.locator("[name=file]").set_input_files(file)
    expect(page.locator(".preview")).to_contain_text("not clear which column")
    page.get_by_label("Encoding").fill("cp1250")
    with page.expect_response("**/preview?afresh=true"):
        page.keyboard.press("Tab")
    expect(page.locator("#reading")).to_be_hidden()
    page.get_by_role("checkbox", name="right").check()
    expect(page.locator(".preview td").first).to_have_text("Řeka je široká")
    page.get_by_label("Use it as").select_option("seed")
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#imports")).to_contain_text("2 new items")
    assert [row["text"] for row in project.export()] == ["Řeka je široká", "The second right"]


def test_a_sheet_is_chosen_a_lacking_label_is_added_and_the_file_is_removed_again(page, running, admin):
    project = admin.create()
    page.goto(f"{running.url}{project.path}/data")
    content = workbook(May=[("text", "label"), ("Old", "no")], June=[("text", "label"), ("A", "yes"), ("B", "maybe")])
    page.locator("[name=file]").set_input_files({"name": "a.xlsx", "mimeType": "text/plain", "buffer": content})
    page.get_by_label("Sheet").select_option("June")
    page.get_by_label("Use it as").select_option("seed")
    page.get_by_role("checkbox", name="maybe").check()
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#imports")).to_contain_text("2 new items")
    assert [row["label"] for row in project.export()] == ["yes", "maybe"]
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Remove").click()
    expect(page.locator("#imports")).to_contain_text("No files yet")
    assert project.export() == []
