"""Accepting a machine's suggestion on the labelling screen."""

from tests.browser.conftest import check_page, key_down, moving_on, open_screen, press, shown_task
from tests.browser.test_several_labels import FEW, given, ticked
from tests.data import with_items
from tests.harness import ok
from tests.suggested import suggest


def open_with(page, admin, names, **settings):
    """Queues items, so that there is no refill to wait for. One in ten has no suggestion."""
    project = with_items(admin, 200, labels=FEW, show_suggestions=True, evaluation_share=0, **settings)
    suggest(project, lambda text: None if text.endswith("9") else names)
    for item in project.results("/items", limit=20):
        ok(project.call("POST", f"/items/{item['id']}/queue"))
    open_screen(page, project)
    return project


def skip_to_a_suggestion(page):
    shown_task(page)
    while not page.locator("#accept").count():
        press(page, "s")
    shown_task(page)


def test_one_key_accepts_and_the_labels_stay_in_place(page, admin):
    project = open_with(page, admin, ["delivery"])
    skip_to_a_suggestion(page)
    check_page(page)
    place = page.locator(".labels").bounding_box()
    press(page, "=")
    skip_to_a_suggestion(page)
    with moving_on(page):
        key_down(page, key="+", code="BracketRight")  # a German layout
    skip_to_a_suggestion(page)
    with moving_on(page):
        key_down(page, key="+", code="Digit1")  # a Czech layout's 1
    assert given(project) == [["delivery"], ["delivery"], ["price"]]
    while page.locator("#accept").count():
        press(page, "s")
    assert page.locator(".labels").bounding_box() == place


def test_with_several_labels_it_sends_the_set_or_joins_the_ticks(page, admin):
    project = open_with(page, admin, ["delivery", "quality"], multiple=True)
    skip_to_a_suggestion(page)
    assert ticked(page).count() == 0
    press(page, "=")
    skip_to_a_suggestion(page)
    for key in "12=":
        page.keyboard.press(key)
    assert ticked(page).count() == 3
    press(page, "Enter")
    assert given(project) == [["delivery", "quality"], sorted(FEW)]
