"""The list of items and the queue of likely errors, by keyboard."""

from playwright.sync_api import expect

from tests.browser.conftest import check_page
from tests.harness import as_csv
from tests.test_likely_errors import CLASSES, OLD


def test_keys_label_a_selection_and_decide_a_likely_error_and_undo_both(running, admin, page):
    project = admin.create(CLASSES)
    project.load(as_csv(OLD.items()), use="seed")
    page.goto(f"{running.url}{project.path}/items")
    page.keyboard.press("/")
    page.keyboard.type("refund\n")
    expect(page).to_have_url(f"{running.url}{project.path}/items?q=refund")
    page.wait_for_load_state()
    for key in "jxjjxl":
        page.keyboard.press(key)
    page.get_by_role("dialog").get_by_role("combobox").select_option("repair")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Label 2 items")).to_be_focused()
    check_page(page)
    page.keyboard.press("Enter")
    expect(page.locator("#done")).to_contain_text("2 items decided")
    assert [item["label"] for item in project.results("/items", q="refund") if item["ruled"]] == ["repair"] * 2
    page.wait_for_load_state()
    page.keyboard.press("u")
    expect(page.locator("#done")).to_contain_text("Undone for 2 items")

    page.goto(f"{running.url}{project.path}/likely-errors")
    item_id = page.locator("#doubted").get_attribute("data-item")
    check_page(page)
    page.keyboard.press("m")
    expect(page.locator("#corrected")).to_have_text("1")
    page.keyboard.press("u")
    expect(page.locator("#doubted")).to_have_attribute("data-item", item_id)
    assert not project.get(f"/items/{item_id}")["ruled"]
