"""How soon and how fast generated sentences come, to an annotator who takes --pause seconds over each.

python -m benchmarks.generation --data FOLDER --labeller MODEL    # FOLDER holds train.csv

The sentences go to standard output, to be read. The labeller is a text classifier whose labels are the file's.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import torch
from transformers import pipeline

from tests.harness import Installation, ok, read_labelled

SURE = 0.7  # below this, the labeller rejects


def trial(installation, given, labeller):
    labels = sorted({label for _, label in read_labelled(given.data / "train.csv")})
    admin = installation.person("admin", admin=True)
    time.sleep(given.idle)
    project = admin.create(labels, budget=500, strategy=given.strategy, generated_only=given.generated_only)
    uploaded = time.monotonic()
    ok(project.send((given.data / "train.csv").read_bytes()))
    arrivals = []
    answered = []
    while len(arrivals) < given.sentences and (task := project.await_task(600)):
        arrivals.append(time.monotonic() - uploaded)
        print(task["item"]["text"], flush=True)
        verdict = labeller(task["item"]["text"])[0]
        time.sleep(max(0, uploaded + arrivals[-1] + given.pause - time.monotonic()))
        answered.append(time.monotonic() - uploaded)
        ok(project.answer(task, verdict["label"] if verdict["score"] >= SURE else None))
    waits = [arrived - before for before, arrived in zip(answered, arrivals[1:], strict=False)]
    print(
        f"first sentence {arrivals[0]:.1f} s, mean wait {sum(waits) / len(waits):.2f} s,"
        f" longest wait {max(waits):.1f} s, over {len(arrivals)} sentences",
        file=sys.stderr,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--labeller", default="distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    parser.add_argument("--strategy", default="lm-boundary")
    parser.add_argument("--generated-only", action="store_true")
    parser.add_argument("--sentences", type=int, default=100)
    parser.add_argument("--pause", type=float, default=2)
    parser.add_argument("--idle", type=float, default=15, help="seconds between the server's start and the project")
    given = parser.parse_args()
    torch.set_num_threads(1)
    labeller = pipeline("text-classification", given.labeller, device="cpu")
    with tempfile.TemporaryDirectory() as folder, (installation := Installation(folder)).serving("up"):
        trial(installation, given, labeller)


if __name__ == "__main__":
    main()
