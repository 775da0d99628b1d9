from playwright.sync_api import expect

from tests.browser.conftest import check_page
from tests.data import DEMO


def test_a_file_alone_gives_themes_and_those_give_labels(running, admin, page):
    content = "\n".join(text for text, _ in DEMO[::12]).encode()
    page.goto(f"{running.url}/projects/new")
    page.locator("[name=file]").set_input_files({"name": "mail.txt", "mimeType": "text/plain", "buffer": content})
    expect(page.locator(".preview")).to_be_visible()
    page.get_by_role("button", name="Create project").click()
    first, second = (page.get_by_label(f"Label for theme {number}") for number in (1, 2))
    expect(first).not_to_be_empty()
    second.fill("typed earlier")
    first.fill("first")
    first.press("Enter")
    expect(page.locator(".given")).to_be_focused()
    expect(page.get_by_role("button", name="Start labelling")).to_be_hidden()
    second.press("Enter")
    expect(page.locator("#theme-labels .tag")).to_have_text(["first", "typed earlier"])
    expect(page.get_by_role("button", name="Start labelling")).to_be_visible()
    check_page(page)
