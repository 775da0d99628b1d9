"""Accepting a machine's suggestion on the labelling screen."""

from tests.browser.conftest import check_page, key_down, moving_on, open_screen, press, shown_task
from tests.browser.test_several_labels import FEW, given, ticked
from tests.data import with_items
from tests.harness import ok
from tests.suggested import suggest


def open_with(page, admin, names, **settings):
    """Queues items, so that there is no refill to wait for. The first task is leased before the suggestions come."""
    project = with_items(admin, 200, labels=FEW, show_suggestions=True, evaluation_share=0, **settings)
    for item in project.results("/items", limit=12):
        ok(project.call("POST", f"/items/{item['id']}/queue"))
    open_screen(page, project)
    suggest(project, lambda text: names)
    return project


def skip_to_a_suggestion(page):
    shown_task(page)
    while not page.locator("#accept").count():
        press(page, "s")
    shown_task(page)


def test_one_key_accepts_and_the_labels_stay_in_place(page, admin):
    project = open_with(page, admin, ["delivery"])
    place = page.locator(".labels").bounding_box()
    skip_to_a_suggestion(page)
    assert page.locator(".labels").bounding_box() == place
    check_page(page)
    press(page, "=")
    skip_to_a_suggestion(page)
    with moving_on(page):
        key_down(page, key="+", code="BracketRight")  # a German layout
    with moving_on(page):
        key_down(page, key="+", code="Digit1")  # a Czech layout's 1
    assert given(project) == [["delivery"], ["delivery"], ["price"]]


def test_with_several_labels_it_sends_the_set_or_only_ticks_it(page, admin):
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
    skip_to_a_suggestion(page)
    ok(project.call("PATCH", f"/labels/{project.get()['labels'][1]['id']}", {"name": "a long name " * 15}))
    page.set_viewport_size({"width": 390, "height": 760})
    open_screen(page, project)
    page.locator("#accept").click()
    assert (ticked(page).count(), len(given(project))) == (2, 2), "what does not fit is ticked, and not sent unseen"
