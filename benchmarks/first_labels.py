"""From an upload to a classifier, through the HTTP API, with the real server and workers.

python -m benchmarks.first_labels --data FOLDER    # FOLDER holds train.csv and test.csv, with text and label columns
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.texts import calibration_error
from tests.harness import Installation, ok, read_labelled, wait_for


def scores(project, test):
    """The accuracy, and the expected calibration error."""
    found = []
    for start in range(0, len(test), 256):
        found += ok(project.predict([text for text, _ in test[start : start + 256]]))["predictions"]
    right = np.array([row["label"] == label for row, (_, label) in zip(found, test, strict=True)])
    confidence = np.array([row["probabilities"][row["label"]] for row in found])
    return f"accuracy {right.mean():.1%}, calibration error {calibration_error(confidence, right):.3f}"


def trial(installation, data, answers, pause, as_simulated, finetune):
    truth = dict(read_labelled(data / "train.csv"))
    project = installation.person("admin", admin=True).create(
        sorted(set(truth.values())), budget=answers, parameters={"compare": False}
    )
    uploaded = time.monotonic()
    ok(project.send((data / "train.csv").read_bytes()))
    if as_simulated:
        project.load((data / "test.csv").read_bytes(), use="test")
        wait_for(lambda: (status := project.get("/status"))["embedded"] == status["items"], 900)
    task = project.await_task()
    first_task = time.monotonic() - uploaded
    while task:
        time.sleep(pause)
        ok(project.answer(task, truth[task["item"]["text"]]))
        task = project.await_task()
    wait_for(lambda: (project.get("/status")["model"] or {}).get("trained_on") == answers, 600)
    trained = time.monotonic() - uploaded
    chosen_by = dict(Counter(row["strategy"] for row in project.export()))
    score = scores(project, test := read_labelled(data / "test.csv"))
    print(f"first task {first_task:.1f} s, trained on all {trained:.0f} s, {score}, chosen by {chosen_by}", flush=True)
    if finetune:
        start = time.monotonic()
        project.change(classifier="finetuned")
        wait_for(lambda: project.get("/status")["model"]["kind"] == "finetuned", 3600)
        print(f"fine-tuned in {time.monotonic() - start:.0f} s, {scores(project, test)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--answers", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0, help="seconds spent on each item")
    parser.add_argument(
        "--as-simulated", action="store_true", help="upload the test file too, and wait until all is embedded"
    )
    parser.add_argument("--finetune", action="store_true", help="and then score the fine-tuned model too")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    for _ in range(given.runs):
        with tempfile.TemporaryDirectory() as folder, (installation := Installation(folder)).serving("up"):
            trial(installation, given.data.resolve(), given.answers, given.pause, given.as_simulated, given.finetune)


if __name__ == "__main__":
    main()
