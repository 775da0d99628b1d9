import json
import re

from playwright.sync_api import expect

from tests.browser.conftest import accept, check_page, open_tab, press, shown_task
from tests.data import CLASSES, TRUTH
from tests.harness import PASSWORD, Installation, as_csv, wait_for
from tests.test_generation import GENERATOR, SHORT
from tests.test_learning import ENCODER


def test_from_the_first_admin_link_to_the_export(page, real, tmp_path):
    database_url = real.env.get("ASKWELL_DATABASE_URL")  # with none, SQLite starts from an empty folder
    installation = Installation(tmp_path, database_url=database_url, encoder=ENCODER, generator=GENERATOR)
    (tmp_path / "messages.csv").write_text(as_csv(SHORT), encoding="utf-8", newline="")
    with installation.serving("up"):
        page.goto(wait_for(lambda: re.search(r"http\S+/welcome/\S+", installation.log.read_text()))[0])
        check_page(page)
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Create account").click()
        expect(page.get_by_text("No projects yet")).to_be_visible()
        page.get_by_role("button", name="New project").click()

        page.locator("[name=file]").set_input_files(tmp_path / "messages.csv")
        expect(page.locator(".preview")).to_contain_text(f"{len(SHORT)} rows")
        page.locator("[name=labels]").fill("only one")
        page.get_by_label("Budget").first.fill("14")
        page.locator("[name=guidelines]").fill("Choose the **team**.")
        page.get_by_label("A mix", exact=False).first.check()
        page.get_by_role("button", name="Create project").click()
        expect(page.locator("form .errors")).to_contain_text("at least two labels")
        page.get_by_text("Advanced").click()
        page.get_by_text("Choose columns").click()
        check_page(page)
        page.get_by_role("button", name="Use these labels").click()
        page.get_by_role("button", name="Create project").click()
        expect(page.locator("#remaining")).to_have_text("14")
        overview = page.url

        open_tab(page, "Team")
        page.get_by_label("User name").fill("annotator")
        page.get_by_role("button", name="Add").click()
        invitation = page.locator("#secret").input_value()
        check_page(page)
        page.goto(overview)
        page.locator("#people-fold summary").click()

        with page.context.browser.new_context() as context:
            screen = context.new_page()
            accept(screen, invitation)
            screen.get_by_role("button", name="Label").click()
            expect(screen.get_by_text("includes generated sentences")).to_be_visible()
            expect(screen.locator("#guidelines strong").first).to_have_text("team")
            shown_task(screen)
            check_page(screen)
            given = {}
            for left in range(14, 1, -1):
                label = TRUTH.get(shown_task(screen)[1], CLASSES[left % 4])
                expect(screen.locator("#left")).to_have_text(f"{left} answers left")
                given[press(screen, str(CLASSES.index(label) + 1))] = label
            press(screen, "x")
            expect(screen.locator("#no-task")).to_contain_text("The budget is spent")
            check_page(screen)
            screen.get_by_role("link", name="My history").click()
            expect(screen.locator(".history li")).to_have_count(14)
            check_page(screen)

        # The admin's page has not been reloaded since before the first answer, and its fold is still open.
        expect(page.locator("#spent")).to_have_text("14")
        expect(page.locator("#rejection-rate")).to_have_text("7%")
        expect(page.locator("#model")).to_contain_text("trained on 13 items")
        expect(page.get_by_role("row", name="annotator")).to_contain_text("14")
        for path in ("", "/data", "/settings", "/export"):
            page.goto(overview + path)
            check_page(page)
        page.get_by_text("In another format").click()
        with page.expect_download() as download:
            page.locator("#rest").get_by_label("Format").select_option("jsonl")
            page.get_by_role("button", name="Download all rows").click()
        rows = [json.loads(line) for line in download.value.path().read_text().splitlines()]
        assert [row["text"] for row in rows] == [text for text, _ in SHORT]
        assert {row["text"] for row in rows if row["label_source"] == "human"} == given.keys() & TRUTH.keys()
        with page.expect_download() as download:
            page.locator("#labelled").get_by_label("Format").select_option("jsonl")
            page.get_by_role("button", name="Download these").click()
        rows = [json.loads(line) for line in download.value.path().read_text().splitlines()]
        assert {row["text"]: row["label"] for row in rows} == given
        assert {(row["origin"], row["text"] in TRUTH) for row in rows} == {("imported", True), ("generated", False)}

        for path in ("/", "/people", "/account", "/projects/99", "/login"):
            page.goto(installation.url + path)
            check_page(page)
    assert "Traceback" not in installation.log.read_text()
