"""Saying what you want on the New project form, and working until the page says that it is done."""

from playwright.sync_api import expect

from tests.browser.conftest import check_page
from tests.data import MOODS, TOY
from tests.harness import Project, as_csv, ok

TRUTH = dict(TOY)


def test_a_goal_is_chosen_in_plain_words_reached_and_reported(running, admin, page):
    page.goto(f"{running.url}/projects/new")
    page.get_by_label("The share of each label").check()
    page.get_by_label("Margin, in points").fill("15")
    expect(page.get_by_label("Percent that must be right")).to_be_hidden()
    content = as_csv([[text] for text in TRUTH], ["text"]).encode()
    page.locator("[name=file]").set_input_files({"name": "toy.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.locator("[name=budget]")).to_have_value("51")
    page.get_by_label("Margin, in points").fill("900")  # a wrong value in a hidden field must not stop the form
    page.get_by_label("A label on every row").check()
    page.get_by_label("Percent that must be right").fill("80")
    expect(page.locator("[name=budget]")).to_have_value(str(len(TOY)))
    page.locator("[name=labels]").fill("\n".join(MOODS))
    page.get_by_role("button", name="Create project").click()
    expect(page.locator("#goal h2")).to_have_text("Label every item, at least 80% right")

    project = Project(admin, int(page.url.rpartition("/")[2]))
    while task := project.await_task():
        ok(project.answer(task, TRUTH[task["item"]["text"]]))
    expect(page.locator("#goal-sentence")).to_contain_text("The goal is reached, with 95% confidence.")
    expect(page.get_by_role("button", name="Start labelling")).to_have_count(0)
    check_page(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    assert "at least 80% right" in download.value.path().read_text()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download every row").click()
    assert len(download.value.path().read_text().splitlines()) == 1 + len(TOY)
    page.goto(f"{running.url}{project.path}/label")
    expect(page.locator("#screen")).to_contain_text("The goal is reached, so the work is done.")
