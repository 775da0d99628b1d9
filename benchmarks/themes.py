"""How soon themes are ready with the real server and workers, and how well they match a file's true labels.

python -m benchmarks.themes time --data FOLDER/banking77/train.csv
python -m benchmarks.themes quality --data FOLDER/banking77/train.csv --vectors banking77.npz
python -m benchmarks.themes quality --data FOLDER/nlupp/train.csv --vectors nlupp.npz
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.preprocessing import MultiLabelBinarizer

from askwell.kinds import Kind
from askwell.settings import Settings
from askwell_worker.engine import themes
from askwell_worker.engine.classifiers import PoolStats
from askwell_worker.engine.classifiers.per_label import fit_linear
from askwell_worker.engine.pretrained import Pretrained
from askwell_worker.jobs.themes import DOUBTFUL_SHARE, ENOUGH_EMBEDDED
from tests.harness import Installation, as_csv, ok, wait_for

HIDDEN, ANSWERS, TRIALS = 3, 400, 5


def read(path):
    """The texts, and a (texts, labels) matrix of their true labels."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    labels = [[*filter(None, row.get("labels", row.get("label")).split(";"))] for row in rows]
    return [row["text"].strip() for row in rows], MultiLabelBinarizer().fit_transform(labels)


def scores(groups, truth):
    """Purity is the share of items with their theme's commonest label. F1 is of each label with its best theme."""
    counts = np.stack([truth[group].sum(axis=0) for group in groups])
    sizes = np.array([len(group) for group in groups])
    f1 = (2 * counts / (sizes[:, None] + truth.sum(axis=0))).max(axis=0).mean()
    leading = len(set(counts.argmax(axis=1)))
    return (
        f"{len(groups)} themes with {sizes.sum() / len(truth):.0%} of the items,"
        f" purity {counts.max(axis=1).sum() / sizes.sum():.2f}, F1 {f1:.2f},"
        f" {leading} of {truth.shape[1]} labels lead a theme"
    )


def missing_labels(texts, truth, vectors):
    """Some labels are hidden, and people reject their items. Do the first themes of the doubtful items show them?"""
    classes = truth.argmax(axis=1)
    shown, shares = 0, []
    for trial in range(TRIALS):
        rng = np.random.default_rng(trial)
        hidden = rng.choice(truth.shape[1], HIDDEN, replace=False)
        answered, rest = np.split(rng.permutation(len(texts)), [ANSWERS])
        rejected = answered[np.isin(classes[answered], hidden)]
        labelled = np.setdiff1d(answered, rejected)
        stats = PoolStats.of(vectors[rest])
        model = fit_linear(vectors[labelled], classes[labelled], np.unique(classes[labelled]), stats)
        at = np.concatenate([rejected, rest[themes.least_fitting(model.scores(vectors[rest]), DOUBTFUL_SHARE)]])
        found = themes.themes_of_texts([texts[one] for one in at], np.arange(len(at)), vectors[at], None)
        first = sorted(
            (at[one.members] for one in found if not one.mixed), key=lambda group: -np.isin(group, rejected).sum()
        )[:HIDDEN]
        shown += len({np.bincount(classes[group]).argmax() for group in first} & set(hidden))
        shares.append([np.isin(classes[items], hidden).mean() for items in (np.concatenate(first), rest)])
    in_first, in_pool = np.mean(shares, axis=0)
    print(
        f"{HIDDEN} labels hidden, {ANSWERS} answers: {shown} of {HIDDEN * TRIALS} lead one of the first {HIDDEN}"
        f" doubtful themes, and have {in_first:.0%} of their items, against {in_pool:.0%} of the pool"
    )


def quality(texts, truth, cache):
    if not cache.exists():
        np.savez(cache, V=Pretrained("cpu").encoder(Settings().encoder, Kind.TEXT).encode(texts))
    order = np.random.default_rng(0).permutation(len(texts))
    texts, truth, vectors = [texts[at] for at in order], truth[order], np.load(cache)["V"][order]
    for embedded in (0, min(len(texts), ENOUGH_EMBEDDED)):
        start = time.process_time()
        found = themes.themes_of_texts(texts, np.arange(embedded), vectors[:embedded], None)
        groups = [one.members for one in found if not one.mixed]
        print(f"{embedded} embedded: {scores(groups, truth)}, {time.process_time() - start:.1f} s of CPU")
    print("at random:", scores(np.array_split(np.arange(len(texts)), len(groups)), truth))
    if (truth.sum(axis=1) == 1).all():
        missing_labels(texts, truth, vectors)


def timed(texts, truth):
    with tempfile.TemporaryDirectory() as folder, (installation := Installation(folder)).serving("up"):
        project = installation.person("admin", admin=True).create([])
        wait_for(lambda: project.get("/status")["worker_alive"])
        start = time.monotonic()
        project.finished(ok(project.send(as_csv([[text] for text in texts], ["text"])))["id"])
        imported = time.monotonic() - start
        found = project.results("/themes")
        ready = time.monotonic() - start
        embedded = project.get("/status")["embedded"]
        position = {text: at for at, text in enumerate(texts)}
        members = (project.results("/items", theme=theme["id"], limit=1000) for theme in found if not theme["mixed"])
        groups = [[position[item["text"]] for item in items] for items in members]
        print(f"{len(texts):,} texts: imported in {imported:.1f} s, themes at {ready:.1f} s, {embedded} embedded")
        print(scores(groups, truth))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["time", "quality"])
    parser.add_argument("--data", type=Path, required=True, help="a CSV file with text, and label or labels")
    parser.add_argument("--vectors", type=Path, default=Path("vectors.npz"), help="a cache of that file's embeddings")
    given = parser.parse_args()
    if given.measure == "time":
        timed(*read(given.data))
    else:
        quality(*read(given.data), given.vectors)


if __name__ == "__main__":
    main()
