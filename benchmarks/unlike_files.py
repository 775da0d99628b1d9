"""How often a new file is said to be unlike what was labelled: false alarms on like files, and hits on unlike ones.

One group of the set is held back: a repository of `issues`, and elsewhere a quarter of the classes. The earlier file
has the others, and `auto` chooses its labelled items. A new file has some share of the group that was held back.

python -m benchmarks.unlike_files --data FOLDER [--encoder intfloat/e5-small-v2]
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import numpy as np

from askwell.file_comparison import Likeness
from askwell.kinds import TFIDF, Kind
from askwell_worker.engine.evaluation.shift import compare_files, hashed_words
from askwell_worker.engine.pool import Embeddings, ItemIds, Pool
from askwell_worker.engine.pretrained import Pretrained
from askwell_worker.engine.spaces.tfidf import Tfidf
from benchmarks.texts import print_table
from benchmarks.vectors import VectorExperiment, play_batch, run_of

EARLIER, LABELLED, SIZES = 700, 100, (40, 160)
NEW_SHARES = {"a tenth new": 0.1, "a quarter new": 0.25, "half new": 0.5, "all new": 1}


def read(path):
    csv.field_size_limit(10**7)
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    labels = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    groups = np.unique([row["repo"] for row in rows], return_inverse=True)[1] if "repo" in rows[0] else labels % 4
    return [row.get("text") or f"{row['title']}\n{row['body']}" for row in rows], labels, groups


def chosen(vectors, labels):
    labels = np.unique(labels, return_inverse=True)[1]
    protocol = {"budget": LABELLED, "seed_size": 10, "batch_size": 30}
    run = run_of(VectorExperiment(vectors, labels, vectors[:1], labels[:1], **protocol), "auto", 0)
    while len(run.labels) < LABELLED:
        play_batch(run)
    return np.array([*run.labels])


def new_files(rng, size, same, other, labels):
    """As positions among the run's items."""
    yield "like", rng.choice(same, size, replace=False)
    weights = 1.0 + (labels[same] == rng.choice(labels[same]))
    yield "one label's odds doubled", rng.choice(same, size, replace=False, p=weights / weights.sum())
    for name, share in NEW_SHARES.items():
        new = round(share * size)
        yield name, np.append(rng.choice(other, new, replace=False), rng.choice(same, size - new, replace=False))


def is_unlike(features, new, labelled):
    ids = np.append(np.arange(EARLIER), new)
    files = np.repeat([1, 2], [EARLIER, len(new)])
    pool = Pool(ItemIds(ids, ids[:0], ids[:0], ids[:0], files), Embeddings(ids, features[ids]))
    return compare_files(pool, labelled, features.__getitem__)[2].likeness == Likeness.UNLIKE


def alarms(texts, labels, groups, encode, runs, files):
    found = defaultdict(list)
    for number in range(runs):
        rng = np.random.default_rng(number)
        held_back = groups == number % (groups.max() + 1)
        same, other = rng.permutation(np.flatnonzero(~held_back))[: EARLIER + 500], np.flatnonzero(held_back)
        rows = np.append(same, rng.permutation(other)[:250])
        vectors, features = encode([texts[row] for row in rows], rows)
        labelled = chosen(vectors, labels[rows[:EARLIER]])
        later = (np.arange(EARLIER, len(same)), np.arange(len(same), len(rows)))
        for size in SIZES * files:
            for name, new in new_files(rng, size, *later, labels[rows]):
                found[size, name].append(is_unlike(features, new, labelled))
    return found


def encoder_for(name, texts):
    """Gives the earlier file's vectors, by which items are chosen, and all the features by which files are compared."""
    if name == TFIDF:
        return lambda some, _: (Tfidf.fit(some[:EARLIER]).encode(some[:EARLIER]), hashed_words(some))
    vectors = Pretrained("cpu").encoder(name, Kind.TEXT, None).encode(texts)
    return lambda _, rows: (vectors[rows[:EARLIER]], vectors[rows])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="with a folder for each set, of train.csv")
    parser.add_argument("--sets", nargs="+", default=["issues", "agnews", "trec", "banking77"])
    parser.add_argument("--encoder", default=TFIDF)
    parser.add_argument("--runs", type=int, default=4)
    parser.add_argument("--files", type=int, default=3, help="of each size and kind, in a run")
    given = parser.parse_args()
    table = []
    for name in given.sets:
        texts, labels, groups = read(given.data / name / "train.csv")
        found = alarms(texts, labels, groups, encoder_for(given.encoder, texts), given.runs, given.files)
        for size in SIZES:
            table.append([name, size, *(f"{sum(of)}/{len(of)}" for (rows, _), of in found.items() if rows == size)])
    print_table(["set", "rows", "like", "one label's odds doubled", *NEW_SHARES], table)


if __name__ == "__main__":
    main()
