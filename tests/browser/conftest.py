import itertools
import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.base import AXE_SCRIPT, AxeResults
from playwright.sync_api import expect, sync_playwright

from tests.conftest import lacks
from tests.data import numbered
from tests.harness import PASSWORD, Installation

expect.set_options(timeout=30_000)

ANSWERABLE = "#panel[data-answerable]:not([data-busy])"
# Sending back the checks that passed would take longer than making them.
AXE_VIOLATIONS = "axe.run({resultTypes: ['violations']}).then(({violations}) => ({violations}))"
NUMBERS = itertools.count()
# Playwright's own waiting backs off to half a second, which adds up over a few hundred answers.
UNTIL_FOUND = """selector => new Promise((found, failed) => {
  const look = () => document.querySelector(selector) ? found() : setTimeout(look, 10);
  look();
  setTimeout(failed, 180_000, new Error(`Nothing matches ${selector}`));
})"""


def installed_chromium():
    # The headless shell has no windows of its own, which the whole browser draws for every test.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@pytest.fixture(scope="package")
def browser(request):
    if not (found := installed_chromium()):
        lacks(request, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@contextmanager
def strict_page(browser, **options):
    """A page on which a script error, or anything that the content security policy blocks, fails the test."""
    faults = []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


@pytest.fixture
def page(browser):
    with strict_page(browser, viewport={"width": 1200, "height": 800}) as page:
        yield page


@pytest.fixture(scope="package")
def running(request):
    """One server with its workers for many tests, on the kind of database that was asked for."""
    databases = request.getfixturevalue(request.config.getoption("--database"))
    with databases.installation(Installation) as installation:
        with installation.serving_with_workers():
            yield installation
        assert "Traceback" not in installation.log.read_text()


def new_name(role):
    return f"{role}-{next(NUMBERS)}"


@pytest.fixture(scope="package")
def shared_admin(running):
    person = running.person("admin", admin=True)
    person.sign_in()
    return person


@pytest.fixture
def admin(shared_admin, page):
    use_login(page, shared_admin)
    return shared_admin


@pytest.fixture
def start(running, admin, page):
    """Makes a project, and opens its labelling screen."""

    def start(labels=("yes", "no"), content=None, **settings):
        project = admin.create(labels, **settings)
        project.load(content or numbered(20))
        open_screen(page, project)
        return project

    return start


def accept(page, link):
    page.goto(link)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Projects", exact=True)).to_be_visible()


def use_login(page, person):
    """Of a person who has signed in. It is much quicker than the form."""
    for name, value in person.http.cookies.items():
        page.context.add_cookies([{"name": name, "value": value, "url": person.installation.url}])


def open_tab(page, tab, name=None):
    """Follows a project's tab, and then one of that tab's pages."""
    page.locator(".tabs").get_by_role("link", name=tab).click()
    if name:
        page.locator(".pages").get_by_role("link", name=name).click()


def open_screen(page, project):
    page.goto(f"{project.person.installation.url}{project.path}/label")
    shown_task(page)


def shown_task(page, state="ready"):
    """The id and the text of the task on the screen, once it can be answered."""
    page.locator("#panel").wait_for()
    page.evaluate(UNTIL_FOUND, f"{ANSWERABLE} #screen[data-state={state}]")
    return page.locator("#screen").get_attribute("data-task"), page.locator("#item").text_content()


@contextmanager
def moving_on(page, state="ready"):
    """Around an act that leaves the task on the screen. Gives its text."""
    task_id, text = shown_task(page, state)
    yield text
    page.evaluate(UNTIL_FOUND, f"#panel:not([data-busy]) #screen:not([data-task='{task_id}'])")


def press(page, key, state="ready"):
    """Leaves the task on the screen with that key, and gives its text."""
    with moving_on(page, state) as text:
        page.keyboard.press(key)
    return text


def key_down(page, **event):
    page.evaluate(
        "event => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', {...event, bubbles: true}))", event
    )


def answers(project):
    return [row["label"] or row["reason"] or "rejected" for row in project.export("audit")]


def flags(project):
    return [flag["comment"] for item in project.results("/items", show="flagged") for flag in item["flags"]]


def check_page(page):
    """It passes axe in light and dark, and fits a phone."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    for scheme, width in (("dark", 360), ("light", 1200)):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        page.set_viewport_size({"width": width, "height": 800})
        results = AxeResults(page.evaluate(AXE_VIOLATIONS))
        assert results.violations_count == 0, f"{page.url}, {scheme}:\n{results.generate_report()}"
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
