"""How soon and how fast generated sentences come, to an annotator who answers at once.

python -m benchmarks.generation --data FOLDER --labeller MODEL    # FOLDER holds train.csv

The sentences go to standard output, to be read. The labeller is a text classifier whose labels are the file's.
"""

import argparse
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import torch
from transformers import pipeline

from tests.harness import Installation, ok, read_labelled

SURE = 0.7  # below this, the labeller rejects


def trial(installation, given, labeller):
    labels = sorted({label for _, label in read_labelled(given.data / "train.csv")})
    project = installation.person("admin", admin=True).create(
        labels, budget=500, strategy=given.strategy, generated_only=given.generated_only
    )
    uploaded = time.monotonic()
    ok(project.send((given.data / "train.csv").read_bytes()))
    arrivals = []
    while len(arrivals) < given.sentences and (task := project.await_task(600)):
        arrivals.append(time.monotonic() - uploaded)
        print(task["item"]["text"], flush=True)
        verdict = labeller(task["item"]["text"])[0]
        ok(project.answer(task, verdict["label"] if verdict["score"] >= SURE else None))
    waits = [later - earlier for earlier, later in pairwise(arrivals)]
    print(
        f"first sentence {arrivals[0]:.1f} s, then one every {sum(waits) / len(waits):.2f} s,"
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
    given = parser.parse_args()
    torch.set_num_threads(1)
    labeller = pipeline("text-classification", given.labeller, device="cpu")
    with tempfile.TemporaryDirectory() as folder, (installation := Installation(folder)).serving("up"):
        trial(installation, given, labeller)


if __name__ == "__main__":
    main()
