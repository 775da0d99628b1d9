"""How many keys an item of several labels takes, pressed in a real browser, with the real worker's shortlists.

python -m benchmarks.keys_for_sets --data FOLDER    # FOLDER has a labels.csv, and a train.csv with labels joined by ";"

The script knows each item's labels. It presses a label's digit if one is shown, and otherwise types the label's name
until the search gives it a digit. Every stored answer is compared with the file.
"""

import argparse
import csv
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from playwright.sync_api import sync_playwright

from benchmarks.overview_of_sets import read_sets
from tests.browser.conftest import installed_chromium, moving_on, open_screen, use_login
from tests.harness import Installation, Project, as_csv, ok, wait_for

SHOWN_DIGIT = """name => {
  const button = [...document.querySelectorAll(".labels button")].find(({ dataset }) => dataset.label === name);
  return document.getElementById("find")?.value ? button.dataset.match : button.getAttribute("aria-keyshortcuts");
}"""


def tick(page, name):
    """Gives the number of keys that it took."""
    typed = 0
    while not (digit := page.evaluate(SHOWN_DIGIT, name)) and typed < len(name):
        page.keyboard.type(name[typed])
        typed += 1
    page.keyboard.press(digit or "Enter")
    return typed + 1


def answer(page, names):
    keys = sum(tick(page, name) for name in sorted(names))
    closing = ["Enter"] if names else ["-", "Enter"]
    for key in closing:
        page.keyboard.press(key)
    return keys + len(closing)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--encoder", help="by default, Askwell's")
    given = parser.parse_args()
    truth = read_sets(given.data / "train.csv")
    with (given.data / "labels.csv").open(encoding="utf-8", newline="") as file:
        labels = [*csv.DictReader(file)]
    counts = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        installation = Installation(folder, encoder=given.encoder)
        with installation.serving("up"):
            admin = installation.person("admin", admin=True)
            admin.sign_in()
            settings = {"name": "Keys", "labels": labels, "budget": given.answers, "multiple": True, "shortlist": True}
            project = Project(admin, ok(admin.call("POST", "/projects", settings))["id"])
            added = project.load(as_csv([[text] for text in truth], ["text"]))["added"]
            wait_for(lambda: project.get("/status")["embedded"] == added, 900)  # or the script outruns the encoder
            page = playwright.chromium.launch(executable_path=installed_chromium()).new_page()
            use_login(page, admin)
            open_screen(page, project)
            reach = Counter(tick(page, label["name"]) for label in labels)
            print(f"Labels by the keys that tick them, on the first item: {dict(sorted(reach.items()))}")
            open_screen(page, project)
            for _ in range(given.answers):
                with moving_on(page) as text:
                    shortlisted = page.locator(".labels .likely").count() > 0
                    counts[len(truth[text]), shortlisted].append(answer(page, truth[text]))
            stored = project.results("/items", show="labelled", limit=given.answers)
            assert len(stored) == given.answers
            assert all(set(item["labels"]) == truth[item["text"]] for item in stored)
    for (size, shortlisted), keys in sorted(counts.items()):
        spread = dict(sorted(Counter(keys).items()))
        shortlist = "with a shortlist" if shortlisted else "no shortlist"
        print(f"{size} labels, {shortlist}: mean {mean(keys):.1f}, items by keys {spread}")


if __name__ == "__main__":
    main()
