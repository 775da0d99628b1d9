"""Five jobs, done through the pages of a real `askwell up` with every default: the actions and answers that each takes.

python -m benchmarks.five_jobs --data FOLDER [--jobs weekly review] [--screenshots FOLDER]

An action is a click, a filled field or a chosen file. The script answers with the file's own labels.
"""

import argparse
import csv
import io
import json
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.keys_for_sets import answer, tick
from benchmarks.likely_errors import flipped
from benchmarks.overview_of_sets import read_sets
from benchmarks.texts import print_table
from tests.browser.conftest import ANSWERABLE, installed_chromium, use_login
from tests.harness import Installation, as_csv, read_labelled

PATIENCE_MS = 300_000


def key_of(text):
    return " ".join(text.split())


def shuffled_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return random.Random(0).sample(rows, len(rows))


def only(rows, *columns):
    return as_csv(([row[column] for column in columns] for row in rows), columns)


class User:
    def __init__(self, page, screenshots):
        self.page, self.screenshots = page, screenshots
        self.actions = self.answers = 0

    def look(self, name):
        if self.screenshots:
            self.page.screenshot(path=self.screenshots / f"{name}.png", full_page=True)

    def press(self, name, role="button", within="body"):
        self.actions += 1
        self.page.locator(within).get_by_role(role, name=name).first.click()

    def fill(self, selector, text):
        self.actions += 1
        self.page.locator(selector).fill(text)

    def choose(self, selector, value):
        self.actions += 1
        self.page.locator(selector).select_option(value)

    def upload(self, name, content):
        self.actions += 1
        self.page.locator("[name=file]").set_input_files(
            {"name": name, "mimeType": "text/csv", "buffer": content.encode()}
        )
        self.page.locator(".preview[data-rows]").wait_for()

    def download(self, name):
        with self.page.expect_download() as started:
            self.press(name)
        return list(csv.DictReader(io.StringIO(started.value.path().read_text(encoding="utf-8-sig"), newline="")))

    def shown(self, within):
        """The item's title, or its text if it has none."""
        return key_of(self.page.locator(within).locator(".title, .item, .as-typed").first.text_content())

    def label(self, truth, most=None):
        """Until the page says that the work is done. `truth` has a label or a set of labels for what is shown."""
        page, given = self.page, 0
        while given != most:
            page.locator(f"{ANSWERABLE} #screen[data-state=ready], #screen[data-state=finished]").wait_for()
            if not (task := page.locator("#screen").get_attribute("data-task")):
                return
            own = truth[self.shown("#stage")]
            (tick if isinstance(own, str) else answer)(page, own)
            page.locator(f"#screen:not([data-task='{task}'])").wait_for()
            given += 1
            self.answers += 1

    def back_to_overview(self):
        self.press("Overview", "link")


def weekly(user, data):
    rows = shuffled_rows(data / "issues" / "train.csv")
    truth, columns = {key_of(row["title"]): row["label"] for row in rows}, ("repo", "title", "body")
    user.upload("week-1.csv", only(rows[:300], *columns))
    user.fill("[name=labels]", "bug\nfeature\nquestion")
    user.press("Create project")
    user.press("Label the first items")
    user.label(truth, 100)
    first, right = user.actions, []
    for week in (2, 3):
        own = rows[150 * week : 150 * (week + 1)]
        user.back_to_overview()
        user.press("Files", "link", ".tabs")
        user.upload(f"week-{week}.csv", only(own, *columns))
        user.press("Import")
        user.page.locator("#download").wait_for()
        user.look(f"week-{week}")
        sent = user.page.locator("#cost [name=item_id]").count()
        user.press("to people")
        user.page.locator("#doubtful [role=status]").wait_for()
        user.press("Start labelling")
        user.label(truth, sent)
        user.back_to_overview()
        user.look(f"week-{week}-overview")
        user.press("See the newest file's result")
        back = user.download("Download")
        assert [key_of(row["title"]) for row in back] == [key_of(row["title"]) for row in own]
        right += [row["askwell_label"] == given["label"] for row, given in zip(back, own, strict=True)]
    return f"{first} actions for the first week. {sum(right) / len(right):.0%} of two later files' rows are right"


def old_labels(user, data):
    rows = random.Random(0).sample(read_labelled(data / "trec" / "train.csv"), 1500)
    truth = {key_of(text): label for text, label in rows}
    old, page = flipped(truth, 0.1), user.page
    user.upload("old.csv", as_csv(old.items()))
    user.choose("[name=use]", "check")
    user.press("Create project")
    user.press("likely error", within="#next-step")
    user.look("likely-errors")
    while True:
        page.locator("#doubted, #likely-errors:not([hx-get]) #end").wait_for()
        if page.locator("#end").count():
            break
        item, text = page.locator("#doubted").get_attribute("data-item"), user.shown("#doubted")
        keys = {old[text]: "k", page.locator("[name=model]").first.get_attribute("value"): "m"}
        page.wait_for_timeout(300)  # the page takes a quicker key for a slip
        page.keyboard.press(keys.get(truth[text], "o"))
        if truth[text] not in keys:
            page.locator("#other-dialog select").select_option(truth[text])
            page.get_by_role("button", name="Save").click()
        page.locator(f"#doubted[data-item='{item}']").wait_for(state="detached")
        user.answers += 1
    user.look("likely-errors-end")
    said = key_of(page.locator("#remaining").text_content())
    left = sum(row["askwell_label"] != truth[row["text"]] for row in user.download("Download the labels"))
    return f"{left} of {sum(old[text] != truth[text] for text in old)} flipped labels are left. The page says {said}"


def review(user, data):
    rows = shuffled_rows(data / "screening" / "nsaids.csv")
    truth = {key_of(row["title"]): row["label"] for row in rows}
    user.press("Every item of one kind", "radio")
    user.fill("[name=goal_label]", "relevant")
    user.upload("search.csv", only(rows, "title", "abstract"))
    user.fill("[name=labels]", "\n".join(sorted(set(truth.values()), reverse=True)))
    user.press("Create project")
    for state in ("attached", "detached"):  # a check needs the encoder to be done, and the script would outrun it
        user.page.get_by_role("progressbar", name="Embedding").wait_for(state=state)
    user.press("Label the first items")
    user.label(truth)
    user.back_to_overview()
    user.look("review-done")
    user.press("Download the finds")
    user.choose("#labelled [name=format]", "csv")
    user.look("review-export")
    found = len(user.download("Download these"))
    user.press("PRISMA", "link")
    user.look("review-prisma")
    return f"{found} of {sum(row['label'] == 'relevant' for row in rows)} papers are found, among {len(rows)}"


def themes(user, data):
    truth = {key_of(text): labels for text, labels in read_sets(data / "nlupp" / "train.csv").items()}
    user.upload("messages.csv", as_csv([[text] for text in truth], ["text"]))
    user.press("Several labels an item", "checkbox")
    user.page.locator("#multiple:checked").wait_for()
    user.press("Create project")
    cards, names = user.page.locator(".theme"), set()
    cards.first.wait_for()
    for at in range(8):  # each is named for the commonest label of its typical items
        texts = cards.nth(at).locator(".as-typed").all_text_contents()
        name = Counter(label for text in texts for label in sorted(truth[key_of(text)] - names)).most_common(1)[0][0]
        names.add(name)
        theme = "#" + cards.nth(at).get_attribute("id")
        user.fill(f"{theme} [name=name]", name)
        user.press("Use as label", within=theme)
        user.page.locator(f"{theme}.named").wait_for()
    user.look("themes")
    user.press("Start labelling")
    user.label({text: labels & names for text, labels in truth.items()}, 150)
    user.look("themes-labelling")
    user.back_to_overview()
    user.press("Files", "link", ".tabs")
    user.press("messages.csv", "link")
    back = user.download("Download")
    user.look("themes-file")
    pairs = [(set(json.loads(row["askwell_label"])), truth[row["text"]] & names) for row in back]
    f1 = 2 * sum(len(given & own) for given, own in pairs) / sum(len(given) + len(own) for given, own in pairs)
    return f"8 labels from themes. The file's {len(back):,} rows have a micro-F1 of {100 * f1:.0f}"


def machine_labels(user, data):
    rows = shuffled_rows(data / "suggested" / "misinfo.csv")
    truth = {key_of(row["text"]): row["label"] for row in rows}
    user.press("A label on every row", "radio")
    user.upload("headlines.csv", only(rows, "text", "suggestion", "confidence"))
    user.look("new-project")
    user.press("Create project")
    user.press("Label the first items")
    user.label(truth)
    user.back_to_overview()
    user.look("goal-reached")
    back = user.download("Download every row")
    right = sum(row["label"] == truth[key_of(row["text"])] for row in back) / len(back)
    return f"{right:.1%} of {len(back):,} rows are right"


JOBS = {job.__name__: job for job in (weekly, old_labels, review, themes, machine_labels)}


def do(job, given, browser):
    with tempfile.TemporaryDirectory() as folder, (site := Installation(folder)).serving("up"):
        admin = site.person("admin", admin=True)
        admin.sign_in()
        with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
            context.set_default_timeout(PATIENCE_MS)
            user, start = User(context.new_page(), given.screenshots), time.monotonic()
            use_login(user.page, admin)
            user.page.goto(site.url)
            user.press("New project")
            try:
                result = JOBS[job](user, given.data)
            finally:
                user.look(f"{job}-last")
    return [job, user.actions, user.answers, result, f"{time.monotonic() - start:.0f} s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=[*JOBS])
    parser.add_argument("--screenshots", type=Path)
    given = parser.parse_args()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=installed_chromium())
        print_table(["job", "actions", "answers", "result", "time"], (do(job, given, browser) for job in given.jobs))


if __name__ == "__main__":
    main()
