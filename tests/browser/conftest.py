import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.conftest import lacks
from tests.harness import PASSWORD

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser(request):
    found = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not found:
        lacks(request, "Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def page(browser):
    """A page on which a script error, or anything that the content security policy blocks, fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1200, "height": 800}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []


def accept(page, link):
    page.goto(link)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Projects", exact=True)).to_be_visible()


def shown_task(page):
    """The id and the text of the task on the screen, once keys work."""
    page.locator("#panel:not([data-busy]) #screen[data-state=ready]").wait_for(timeout=180_000)
    return page.locator("#screen").get_attribute("data-task"), page.locator("#item").text_content()


def press(page, key):
    """Answers the task on the screen, and gives its text."""
    task_id, text = shown_task(page)
    page.keyboard.press(key)
    expect(page.locator("#screen")).not_to_have_attribute("data-task", task_id)
    return text


def check_page(page):
    """It passes axe in light and dark, and fits a phone."""
    for scheme, width in (("dark", 360), ("light", 1200)):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        page.set_viewport_size({"width": width, "height": 800})
        results = Axe().run(page)
        assert results.violations_count == 0, f"{page.url}, {scheme}:\n{results.generate_report()}"
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
