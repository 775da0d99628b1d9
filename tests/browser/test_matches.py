from playwright.sync_api import expect

from tests.browser.conftest import check_page
from tests.papers import EMBASE, PUBMED, ris


def test_an_admin_undoes_a_match_and_sees_the_counts_change(running, admin, page):
    project = admin.create()
    project.load(ris(EMBASE), "embase.ris")
    project.load(PUBMED, "pubmed.nbib")
    page.goto(f"{running.url}{project.path}/data")
    page.get_by_role("link", name="1 record matched").click()
    expect(page.locator(".record .tag")).to_have_text(["Shown to annotators", "Same DOI"])
    check_page(page)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Not the same paper").click()
    expect(page.locator(".record").last).to_contain_text("a paper of its own")

    page.goto(f"{running.url}{project.path}/export")
    page.get_by_role("link", name="PRISMA").click()
    page.get_by_role("button", name="Count").click()
    expect(page.get_by_role("row", name="Not screened")).to_contain_text("2")
