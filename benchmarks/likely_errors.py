"""Working through Likely errors on a file with flipped labels: the page's estimate beside the errors that remain.

python -m benchmarks.likely_errors --data FOLDER [--sets trec agnews] [--flipped 0.03 0.1] [--encoder tfidf]

The file's own labels are the truth, and decide each item. The worker ranks the labels again after every 50 decisions.
"""

import argparse
import random
import tempfile
from itertools import product
from pathlib import Path

from askwell.projects.schemas import GivenLabels
from askwell.projects.tables import Project
from askwell.review import likely_errors
from askwell.review.search import get_item
from tests.conftest import Inline
from tests.harness import as_csv, read_labelled

RANKED_EVERY = 50
REPORTED_AT = (0, 25, 100)


def flipped(truth, share):
    rng, names = random.Random(0), sorted(set(truth.values()))
    chosen = set(rng.sample(list(truth), round(share * len(truth))))
    return {
        text: rng.choice([name for name in names if name != label]) if text in chosen else label
        for text, label in truth.items()
    }


def work_through(site, admin, truth, old, use):
    """Gives the decisions so far, the queue and the errors that remain: at some points, and at the end."""
    as_seeds = use == "seed"
    project = admin.create(
        sorted(set(truth.values())), budget=len(old), strategy="auto" if as_seeds else "check-suggestions"
    )
    project.load(as_csv(old.items()), **({"use": "seed"} if as_seeds else {"suggestion_column": "label"}))
    remaining = sum(old[text] != truth[text] for text in old)
    for decided in range(len(old)):
        if decided % RANKED_EVERY == 0:
            site.assess()
        with site.database.session() as db:
            stored = db.get_one(Project, project.id)
            if not (queue := likely_errors.queue_of(db, stored)).likely or decided in REPORTED_AT:
                yield decided, queue, remaining
            if not queue.likely:
                return
            item = get_item(db, stored, queue.likely[0].item_id)
            remaining -= old[item.text] != truth[item.text]
            given = GivenLabels(label=truth[item.text])
            likely_errors.decide(db, item=item, shown=queue.likely[0], given=given, user_id=admin.id)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=["trec", "agnews"])
    parser.add_argument("--flipped", nargs="+", type=float, default=[0.03, 0.1])
    parser.add_argument("--uses", nargs="+", choices=["seed", "check"], default=["seed", "check"])
    parser.add_argument("--rows", type=int, default=1500)
    parser.add_argument("--encoder", help="by default, that of a new installation")
    given = parser.parse_args()
    print("| set | flipped | came in as | decided | to look at | estimate | errors left |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        site = Inline(folder, encoder=given.encoder, threads=1)
        site.output("migrate")
        admin = site.person("admin", admin=True)
        for name, share, use in product(given.sets, given.flipped, given.uses):
            rows = list(dict(read_labelled(given.data / name / "train.csv")).items())
            truth = dict(random.Random(0).sample(rows, given.rows))
            for decided, queue, remaining in work_through(site, admin, truth, flipped(truth, share), use):
                estimate = "{:.0f} ({} to {})".format(queue.errors.mean, *queue.errors.interval)
                cells = (name, f"{share:.0%}", use, decided, len(queue.likely), estimate, remaining)
                print("|", " | ".join(map(str, cells)), "|", flush=True)
        site.clients.close()


if __name__ == "__main__":
    main()
