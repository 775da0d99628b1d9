"""Three annotators, one of them careless, from their first key to the export."""

import json
from contextlib import ExitStack

from playwright.sync_api import expect

from tests.browser.conftest import accept, check_page, open_tab, press, shown_task
from tests.data import CLASSES, DEMO, TRUTH
from tests.harness import as_csv, ok, wait_for


def key_for(text, shift=0):
    return str((CLASSES.index(TRUTH[text]) + shift) % len(CLASSES) + 1)


def label_all(screen, *, shift=0, odd=()):
    """Gives the texts in order. `odd` are rejected."""
    texts = []
    while screen.locator("#panel:not([data-busy]) #screen").get_attribute("data-state") == "ready":
        text = shown_task(screen)[1]
        texts.append(press(screen, "x" if text in odd else key_for(text, shift)))
    return texts


def test_a_campaign_from_disagreement_to_the_export(page, real):
    with real.serving_with_workers(), ExitStack() as contexts:
        admin = real.person("admin", admin=True)
        project = admin.create(CLASSES, budget=60, overlap=3, gold_share=1, fast_seconds=0, price=0.05, currency="EUR")
        project.load(as_csv(DEMO[:2]), use="seed")
        project.load(as_csv(DEMO[2:14]))
        accept(page, admin.link)
        questions = []
        page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))
        page.goto(f"{real.url}{project.path}/quality")
        page.get_by_role("button", name="Make the seed items gold").click()
        expect(page.locator("#gold")).to_contain_text("2 items with a known answer")

        screens = {
            name: contexts.enter_context(page.context.browser.new_context()).new_page()
            for name in ("first", "second", "careless")
        }
        for name, screen in screens.items():
            accept(screen, project.join(name).person.link)
            screen.get_by_role("button", name="Label").click()
        first, second, careless = screens.values()
        shown_task(first)
        first.keyboard.press("f")
        first.keyboard.type("Is this <b>ours</b>?\n")
        expect(first.locator("#note")).to_contain_text("Flagged")
        asked = label_all(first)[2:]
        second.reload()
        label_all(second, odd=asked[:1])
        careless.reload()
        label_all(careless, shift=1)
        second.keyboard.press("b")
        proposed = shown_task(second, "past")[1]
        second.keyboard.press("n")
        second.keyboard.type("praise\n")
        wait_for(lambda: project.results("/proposals"))

        page.reload()
        row = page.locator("#people").get_by_role("row", name="careless")
        expect(row).to_contain_text("0 of 2")
        assert float(page.locator("#alpha").text_content()) < 0.3
        check_page(page)
        row.get_by_role("button", name="Set aside").click()
        expect(row.get_by_role("button", name="Restore")).to_be_visible()
        assert float(page.locator("#alpha").text_content()) > 0.7

        open_tab(page, "Items", "Review")
        page.get_by_role("link", name="Flagged").click()
        expect(page.locator(".reviewed")).to_contain_text("Is this <b>ours</b>?")
        page.get_by_role("button", name="Resolve").click()
        expect(page.get_by_role("button", name="Resolve")).to_have_count(0)
        page.get_by_role("link", name="Proposed labels").click()
        check_page(page)
        page.get_by_role("button", name="Accept").click()
        expect(page.get_by_text("Some of these may belong there too")).to_be_visible()
        expect(page.locator(".reviewed").first).to_be_visible()
        page.get_by_role("link", name="To adjudicate").click()
        expect(page.locator(".reviewed")).to_have_count(len({asked[0], proposed}))
        check_page(page)
        for text in {asked[0], proposed}:
            item = page.locator(".reviewed", has_text=text)
            item.get_by_role("button", name=TRUTH[text]).click()
            expect(item).to_contain_text("admin adjudicated")
        assert ok(project.call("GET", "/spending"))["by_kind"] == {
            "label": 12,
            "overlap": 24,
            "gold": 6,
            "adjudication": 2,
        }

        wait_for(lambda: project.get("/progress")["curve"])
        for way in [("Results", "Model"), ("Team", "Budget"), ("Settings", "Labels"), ("Settings", "Changes")]:
            open_tab(page, *way)
            check_page(page)
        open_tab(page, "Settings", "Labels")
        page.locator("select[name=label_id]").select_option(label="praise")
        page.get_by_role("button", name="Merge").click()
        expect(page.locator("select[name=into] option")).to_have_count(len(CLASSES))
        assert questions[-1].startswith(f"The label “praise” goes, and its items get “{CLASSES[1]}”.")
        open_tab(page, "Results", "Export")
        with page.expect_download() as download:
            page.locator("#labelled").get_by_label("Format").select_option("jsonl")
            page.get_by_role("button", name="Download these").click()
        rows = [json.loads(line) for line in download.value.path().read_text().splitlines()]
        assert {row["text"]: row["label"] for row in rows} == dict(DEMO[:14])
        for path in (f"{project.path}/review/answers", "/budgets"):
            page.goto(real.url + path)
            check_page(page)
    assert "Traceback" not in real.log.read_text()
