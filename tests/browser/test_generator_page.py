from playwright.sync_api import expect

from tests.browser.conftest import accept, check_page, open_tab, press
from tests.data import MOODS, TINY, TOY
from tests.harness import as_csv


def test_an_admin_picks_a_vae_watches_it_train_looks_into_it_and_labels_from_it(page, real):
    with real.serving_with_workers():
        admin = real.person("admin", admin=True)
        project = admin.create(list(MOODS))
        project.load(as_csv([*TOY[:30], *((text, "") for text, _ in TOY[30:])]), use="seed")
        accept(page, admin.link)
        page.goto(f"{real.url}{project.path}/settings")
        page.get_by_text("Advanced").click()
        page.locator("[name=strategy]").select_option("vae-random")
        page.locator("[name=parameters]").fill("\n".join(f"{name} = {value}" for name, value in TINY.items()))
        page.get_by_role("button", name="Save settings").click()
        expect(page.locator("#saved")).to_have_text("Saved.")
        assert "hidden_size=64\n" in page.locator("[name=parameters]").input_value()

        open_tab(page, "Settings", "Generator")
        expect(page.locator("#training")).to_contain_text(f"VAE trained on {len(TOY)} texts", timeout=180_000)
        expect(page.locator("#samples li")).to_have_count(8)
        expect(page.locator("#samples")).to_contain_text("copy or nearly copy")
        expect(page.locator("#map circle")).to_have_count(len(TOY))
        expect(page.locator("#map rect")).to_have_count(10)
        page.get_by_label("From", exact=True).fill(TOY[0][0])
        page.get_by_label("To", exact=True).fill(TOY[1][0])
        with page.expect_response("**/generator"):  # a refresh, which must leave what was typed
            pass
        page.get_by_role("button", name="Interpolate").click()
        expect(page.locator("#path li")).to_have_count(7)
        assert page.locator("#path li").first.text_content() != page.locator("#path li").last.text_content()
        check_page(page)

        page.get_by_role("button", name="Start labelling").click()
        text = press(page, "1")
        assert [row["origin"] for row in project.export() if row["text"] == text] == ["generated"]
