"""A table project and an image project, from the form to the export."""

import json
import zipfile

from playwright.sync_api import expect

from tests.browser.conftest import accept, check_page, open_tab, press, shown_task
from tests.data import PLANT_COLUMNS, PLANTS, SPECIES, SPECIES_OF
from tests.harness import as_csv, wait_for
from tests.pictures import SHAPES, as_zip, in_folders, shape_in


def choose_file(page, running, name, content, kind):
    accept(page, running.person(kind, admin=True).link)
    page.goto(f"{running.url}/projects/new")
    page.locator("[name=file]").set_input_files(
        {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    )
    expect(page.get_by_role("radio", name=kind)).to_be_checked()
    expect(page.get_by_text("Generated sentences", exact=True)).to_be_hidden()


def create(page, strategy):
    page.get_by_label("Budget").first.fill("6")
    page.get_by_text("Advanced").click()
    page.locator("[name=strategy]").select_option(strategy)
    page.locator("[name=fallback]").select_option("False")
    if strategy == "centroid":  # a table's form has the most controls
        check_page(page)
    page.get_by_role("button", name="Create project").click()
    page.get_by_role("button", name="Start labelling").click()
    shown_task(page)
    check_page(page)


def why_and_export(page, format):
    page.get_by_role("link", name="Overview").click()
    open_tab(page, "Items", "Questions")
    expect(page.get_by_role("link", name="Why this item?")).to_have_count(6)
    # The fifth is drawn for the uniform sample, so it has no point, and is listed first or second.
    page.get_by_role("link", name="Why this item?").nth(2).click()
    expect(page.locator("#map svg .chosen")).to_be_visible()
    expect(page.locator("#point")).to_be_visible()
    check_page(page)
    open_tab(page, "Results", "Export")
    with page.expect_download() as download:
        page.locator("#labelled").get_by_label("Format").select_option(format)
        page.get_by_role("button", name="Download these").click()
    return download.value.path()


def test_a_table(page, running):
    choose_file(page, running, "plants.csv", as_csv(PLANTS, PLANT_COLUMNS).encode(), "Table")
    expect(page.locator("[name=leave_out][value=id]")).to_be_checked()
    page.locator("[name=labels]").fill("\n".join(SPECIES))  # nobody names the label column: these give it away
    create(page, "centroid")
    for _ in range(6):
        shown_task(page)
        assert page.locator("#item dt").all_text_contents() == ["height", "leaves", "soil"]
        expect(page.locator("#item .place").first).to_contain_text("% of rows")
        cells = tuple(text.replace("blank", "") for text in page.locator("#item .value").all_text_contents())
        press(page, str(SPECIES.index(SPECIES_OF[cells]) + 1))
    rows = [json.loads(line) for line in why_and_export(page, "jsonl").read_text().splitlines()]
    assert [row["label"] == row["source"]["species"] for row in rows] == [True] * 6
    open_tab(page, "Settings")
    page.locator("[name=left_out][value=soil]").check()
    page.get_by_role("button", name="Save settings").click()
    expect(page.locator("#saved")).to_have_text("Saved.")
    open_tab(page, "Files")
    wait_for(lambda: page.reload() and page.locator("#columns dt").all_text_contents() == ["height", "leaves"])


def test_images(page, running):
    files = in_folders(range(60))
    choose_file(page, running, "shapes.zip", as_zip(files | {"notes.txt": b"Hello"}), "Images")
    expect(page.locator(".preview")).to_contain_text("notes.txt: It is not a PNG")
    page.get_by_role("button", name="Use these labels").click()
    create(page, "neighbour")
    for _ in range(6):
        shown_task(page)
        image = page.locator("#item img")
        expect(image).to_have_js_property("naturalWidth", 12)
        press(page, str(SHAPES.index(shape_in(page.request.get(running.url + image.get_attribute("src")).body())) + 1))
    archive = zipfile.ZipFile(why_and_export(page, "zip"))
    assert [name.startswith(shape_in(archive.read(name))) for name in archive.namelist()[:-1]] == [True] * 6
