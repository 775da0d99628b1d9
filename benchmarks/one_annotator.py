"""Server CPU for a label, the time from a key press to the next item, and an import, beside Label Studio.

python -m venv studio && studio/bin/pip install label-studio==1.23.2
python -m benchmarks.one_annotator --data FOLDER --label-studio studio/bin/label-studio    # FOLDER has a train.csv
"""

import argparse
import tempfile
import time
from itertools import cycle
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

from askwell.accounts.tables import Purpose
from benchmarks import label_studio
from benchmarks.earlier import run_in
from benchmarks.files import send, write_file
from benchmarks.many_annotators import annotators, as_a_team
from tests.browser.conftest import installed_chromium
from tests.harness import Installation, as_csv, ok, read_labelled, wait_for

LABELS, PRESSES, SMALL = 300, 20, 7000
# From the key that submits until the first frame with another text in it. No frame is asked for before then, as
# Chromium would hold the reply back for it.
WATCH = """(selector) => {
  const text = () => document.querySelector(selector)?.textContent, before = text();
  window.waited = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
    new MutationObserver((_, observer) => {
      if (!text() || text() === before) return;
      observer.disconnect();
      requestAnimationFrame(() => done(performance.now() - timeStamp));
    }).observe(document.body, { subtree: true, childList: true, characterData: true });
  }, { capture: true, once: true }));
}"""


def cpu_for_a_label(label, *groups, count=LABELS):
    """In milliseconds, for each group of processes."""

    def used():
        return [sum(sum(process.cpu_times()[:4]) for process in group) for group in groups]

    for _ in range(10):
        label()
    before = used()
    for _ in range(count):
        label()
    return [1000 * (after - start) / count for start, after in zip(before, used(), strict=True)]


def key_press(url, path, cookies, selector, *keys):
    """The median in milliseconds, and the kilobytes of script that the page loaded."""
    with sync_playwright() as playwright:
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        page = playwright.chromium.launch(executable_path=installed_chromium(), args=[rules]).new_page()
        page.context.add_cookies([{"name": name, "value": value, "url": url} for name, value in cookies.items()])
        # That path would have Label Studio's server call out. Routing requests instead would slow them all.
        (session := page.context.new_cdp_session(page)).send("Network.enable")
        session.send("Network.setBlockedURLs", {"urls": ["*heidi-tips*"]})
        page.goto(url + path)
        page.locator(selector).first.wait_for(timeout=60_000)
        waits = []
        for _ in range(PRESSES):
            page.wait_for_timeout(700)
            for key in keys[:-1]:
                page.keyboard.press(key)
                page.wait_for_timeout(200)
            page.evaluate(WATCH, selector)
            page.keyboard.press(keys[-1])
            waits.append(page.evaluate("waited"))
        loaded = page.evaluate("performance.getEntriesByType('resource').map(r => [r.name, r.decodedBodySize])")
        return median(waits), sum(size for name, size in loaded if name.partition("?")[0].endswith(".js")) / 1000


def theirs(command, files):
    with label_studio.running(command) as studio:
        project, processes = studio.project_of(files[SMALL]), [studio.process, *studio.process.children(recursive=True)]
        (cpu,) = cpu_for_a_label(lambda: studio.label(project), processes, count=100)
        print(f"Label Studio, {SMALL:,} items: {cpu:.1f} ms of CPU a label", flush=True)
        page = f"/projects/{project}/data?labeling=1"
        wait, script = key_press(studio.url, page, studio.browser.cookies, ".lsf-htx-richtext", "1", "Control+Enter")
        print(f"Label Studio: {wait:.0f} ms from the key to the next item, {script:.0f} KB of script", flush=True)
        start = time.monotonic()
        studio.project_of(files[100_000])
        print(f"Label Studio: 100,000 rows imported in {time.monotonic() - start:.1f} s", flush=True)


def our_key_press(installation, admin, project, rows):
    screen = (installation.url, f"{project.path}/label", admin.sign_in().cookies, "#item", "1")
    print(
        "Askwell: {:.0f} ms from the key to the next item, {:.0f} KB of script".format(*key_press(*screen)), flush=True
    )
    training = admin.create(strategy="vae-random", parameters={"preset": "quick"})
    training.load(as_csv(rows))
    wait_for(lambda: [run for run in training.results("/trainings") if run["progress"]])
    print(f"Askwell, while a VAE trains: {key_press(*screen)[0]:.0f} ms", flush=True)


def one_after_another(step):
    shown = None
    while True:
        yield (shown := step(shown))


def with_many_labels(installation, admin, server, path):
    """Each way of answering, with two labels and with a thousand."""
    for count in (2, 1000):
        names = [f"label {number}" for number in range(count)]
        project = admin.create(names, budget=10_000, strategy="random")
        send(project, path)
        wait_for(lambda project=project: project.get("/status")["queued"], 300)
        for way, purpose in (("on_the_page", Purpose.LOGIN), ("through_the_api", Purpose.API)):
            (person,) = annotators(installation, project, 1, purpose, names[:2], None)
            (cpu,) = cpu_for_a_label(one_after_another(getattr(person, way)).__next__, [server])
            print(f"Askwell, {count:,} labels, {way.replace('_', ' ')}: {cpu:.1f} ms of CPU a label", flush=True)


def ours(folder, path, size, rows):
    installation = Installation(folder, encoder="tfidf")
    with installation.serving("up") as up:
        project = (admin := installation.person("admin", admin=True)).create(budget=10_000)
        wait_for(lambda: project.get("/status")["worker_alive"])
        print(f"Askwell: {size:,} rows imported in {send(project, path):.1f} s", flush=True)
        wait_for(lambda: project.get("/status")["queued"], 300)
        server, labels = psutil.Process(up.pid), iter(["yes", "no"] * 1000)

        def label(person=project):
            ok(person.answer(person.task(), next(labels)))

        cpu, workers = cpu_for_a_label(label, [server], server.children())
        memory = server.memory_info().rss / 1e6
        print(
            f"Askwell, {size:,} items: {cpu:.1f} ms of CPU a label ({workers:.1f} in the workers), {memory:.0f} MB",
            flush=True,
        )
        if size == SMALL:
            our_key_press(installation, admin, project, rows)
            as_a_team(project, [(text.upper(), next(labels)) for text, _ in rows[:50]])
            team = cycle([project.join(f"person-{number}", cap=LABELS) for number in range(3)])
            (cpu,) = cpu_for_a_label(lambda: label(next(team)), [server])
            print(f"Askwell, with overlap, gold checks and caps: {cpu:.1f} ms of CPU a label", flush=True)
            with_many_labels(installation, admin, server, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--label-studio", help="its command")
    parser.add_argument("--sizes", type=int, nargs="*", default=[SMALL, 100_000, 1_000_000])
    parser.add_argument("--earlier", type=Path, help="a checkout of an earlier release, to measure first")
    given = parser.parse_args()
    if given.earlier:
        run_in(given.earlier, "-m", "benchmarks.one_annotator", "--data", given.data.resolve(), "--sizes", *given.sizes)
        print("That was the earlier release. This is today's code.", flush=True)
    rows = read_labelled(given.data / "train.csv")
    with tempfile.TemporaryDirectory() as folder:
        files = {size: write_file(Path(folder) / f"{size}.csv", rows, size) for size in {SMALL, 100_000, *given.sizes}}
        if given.label_studio:
            theirs(given.label_studio, files)
        for size in given.sizes:
            with tempfile.TemporaryDirectory() as own:
                ours(own, files[size], size, rows)


if __name__ == "__main__":
    main()
