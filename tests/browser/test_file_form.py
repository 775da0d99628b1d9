"""The form that reads a file."""

from playwright.sync_api import expect

from tests.browser.conftest import check_page, open_tab
from tests.harness import as_csv, ok
from tests.test_reading import workbook
from tests.test_running import label_path, shown_labels


def test_the_preview_asks_about_an_unclear_column_and_the_choice_is_imported(page, running, admin):
    project = admin.create()
    page.goto(f"{running.url}{project.path}/data")
    content = "left,right,label\nThe first left one,Řeka je široká,yes\nThe second left,The second right,no\n"
    file = {"name": "pairs.csv", "mimeType": "text/csv", "buffer": content.encode("cp1250")}
    page.locator("[name=file]").set_input_files(file)
    expect(page.locator(".preview")).to_contain_text("not clear which column")
    page.get_by_label("Encoding", exact=True).fill("cp1250")
    with page.expect_response("**/preview"):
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


def test_choices_survive_a_tick_and_the_columns_are_joined_in_the_order_shown(page, running, admin):
    page.goto(f"{running.url}/projects/new")
    rows = [(f"The parcel with the number {n} is late again", f"Late {n}", f"Shop {n}", "yes") for n in range(6)]
    content = "Exported on Monday\n" + as_csv(rows, ("text", "subject", "shop", "label"))
    page.locator("[name=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content.encode()})
    expect(page.locator(".warnings")).to_contain_text("all of one class")
    page.get_by_role("radio", name="Table rows").check()
    expect(page.get_by_role("group", name="Leave out")).to_be_visible()
    page.get_by_role("radio", name="Texts").check()
    page.get_by_label("Compare texts by").select_option(index=1)
    encoder = page.get_by_label("Compare texts by").input_value()

    page.get_by_role("checkbox", name="subject").check()
    expect(page.locator(".joined bdi")).to_have_text(["subject", "text"])
    page.get_by_role("checkbox", name="shop").check()
    page.get_by_role("button", name="Move up shop").click()
    expect(page.locator(".joined bdi")).to_have_text(["subject", "shop", "text"])
    page.get_by_label("Encoding", exact=True).fill("cp1252")
    page.keyboard.press("Enter")
    expect(page.locator(".preview > p").first).to_contain_text("cp1252")
    expect(page.get_by_label("Compare texts by")).to_have_value(encoder)
    check_page(page)

    page.get_by_label("Compare texts by").select_option("tfidf")
    page.locator("[name=labels]").fill("yes\nno")
    page.get_by_role("button", name="Create project").click()
    open_tab(page, "Files")
    expect(page.locator("#imports")).to_contain_text("text from “subject”, “shop”, “text”")


def test_the_labels_page_loses_no_edit(page, running, admin):
    project = admin.create("abcd")
    page.goto(f"{running.url}{project.path}/labels")
    ok(project.call("PATCH", label_path(project, "c"), {"description": "By someone else"}))
    page.get_by_label("Name of a", exact=True).fill("first")
    page.get_by_label("Description of b").fill("Second")
    page.get_by_label("Delete d").check()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Merge").click()
    expect(page.get_by_text("Save your changes above first")).to_be_visible()
    page.get_by_role("button", name="Save labels").click()
    expect(page.locator("#saved")).to_have_text("Saved.")
    assert shown_labels(project) == [("first", None, ""), ("b", None, "Second"), ("c", None, "By someone else")]


def test_several_labels_are_proposed_with_the_strategies_that_serve_them_and_stay_on(page, running, admin):
    page.goto(f"{running.url}/projects/new")
    page.get_by_role("radio", name="Generated sentences").check()
    content = as_csv([("A late and broken parcel", "late;broken"), ("A late parcel", "late"), ("Hello", "[]")])
    page.locator("[name=file]").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": content.encode()})
    expect(page.get_by_label("Several labels an item")).to_be_checked()
    expect(page.get_by_role("radio", name="Generated sentences")).to_be_hidden()
    expect(page.locator("option[value=centroid]")).to_be_disabled()
    page.get_by_label("Use it as").select_option("seed")
    page.get_by_label("Compare texts by").select_option("tfidf")
    page.get_by_role("button", name="Create project").click()
    open_tab(page, "Settings")
    expect(page.get_by_label("Several labels an item")).to_be_disabled()
    page.get_by_label("Budget").first.fill("7")
    page.get_by_role("button", name="Save settings").click()
    expect(page.locator("#saved")).to_have_text("Saved.")
    project = ok(admin.call("GET", page.url.removeprefix(running.url).removesuffix("/settings")))
    assert (project["multiple"], project["strategy"], project["budget"]) == (True, "auto", 7)
    assert [label["name"] for label in project["labels"]] == ["broken", "late"]
