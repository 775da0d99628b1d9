"""How long the Suggestions pages and an answer take with a million suggestions.

python -m benchmarks.suggestion_pages [--items 1000000] [--postgresql]

The items, their labels, the random sample and two sources' suggestions are written straight into the database. One
item in fifty is labelled. No worker runs.
"""

import argparse
import random
import tempfile
import time
from contextlib import ExitStack
from statistics import median

from sqlalchemy import select, update

from askwell.db import Database, insert_many
from askwell.items.tables import Item
from askwell.models.tables import Finding
from askwell.projects.locking import locked
from askwell.random_sample import SHUFFLES
from askwell.settings import Settings
from askwell.suggestions.store import source_named
from askwell.suggestions.tables import Disagreement, SourceKind, Suggestion
from benchmarks.pages import milliseconds
from tests.cluster import Cluster
from tests.harness import Installation, ok

ANSWERS = 200


def fill(database, count):
    """Gives the ids of unlabelled items to ask about."""
    rng = random.Random(0)
    with database.session() as db, locked(db, 1) as project:
        stored = [f",{label.id}," for label in project.labels]
        rows = [
            (1, 1, "imported", "pool", f"Item {at}", at.to_bytes(16), rng.randrange(SHUFFLES), False)
            for at in range(count)
        ]
        insert_many(db, Item, ["project_id", "import_id", "origin", "use", "text", "digest", "shuffle", "queued"], rows)
        labelled = (Item.id % 50 == 0) | (Item.shuffle < SHUFFLES // 1000)
        decided = {"status": "labelled", "decided_by": "annotators", "label_ids": frozenset([project.labels[0].id])}
        db.connection().execute(update(Item).where(labelled).values(queued=True, **decided))
        sample = db.scalars(select(Item.id).where(Item.shuffle < SHUFFLES // 1000)).all()
        columns = ["item_id", "project_id", "label_ids", "label_probability", "likeliest", "sampling_probability"]
        insert_many(db, Finding, columns, [(item_id, 1, stored[0], 0.9, "[]", 0.001) for item_id in sample])
        ids = db.scalars(select(Item.id).order_by(Item.id)).all()
        for name in ("old prompt", "new prompt"):
            source = source_named(db, project, name, SourceKind.API)
            suggestions = [(source.id, item_id, stored[rng.random() < 0.2]) for item_id in ids]
            insert_many(db, Suggestion, ["source_id", "item_id", "label_ids"], suggestions)
            doubted = [(source.id, item_id, stored[1], 0.05) for item_id in rng.sample(ids, 500)]
            insert_many(db, Disagreement, ["source_id", "item_id", "label_ids", "suggestion_probability"], doubted)
        project.item_count += count
        if not database.sqlite:
            db.connection().exec_driver_sql("ANALYZE")
        return rng.sample(db.scalars(select(Item.id).where(~Item.queued)).all(), 2 * ANSWERS)


def answer_milliseconds(project, item_ids):
    ok(project.call("POST", "/suggestions/disagreements/queue", {"item_ids": item_ids}))
    waits = []
    for _ in item_ids:
        start = time.monotonic()
        ok(project.answer(project.task()))
        waits.append(1000 * (time.monotonic() - start))
    return median(waits)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--postgresql", action="store_true")
    given = parser.parse_args()
    with ExitStack() as stack:
        url = stack.enter_context(Cluster.running(durable=True)).url() if given.postgresql else None
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        installation = Installation(folder, encoder="tfidf", database_url=url)
        stack.enter_context(installation.serving("serve"))
        admin = installation.person("admin", admin=True)
        project = admin.create(budget=1000)
        with installation.process("worker", "--lane", "import"):
            project.load("text\nThe first item\n")
        unlabelled = fill(Database(Settings(data_dir=installation.data_dir, database_url=url).url), given.items)
        for shown, item_ids in ((False, unlabelled[:ANSWERS]), (True, unlabelled[ANSWERS:])):
            project.change(show_suggestions=shown)
            print(f"{answer_milliseconds(project, item_ids):5.1f} ms  a task and its answer, show_suggestions={shown}")
        pages = admin.sign_in()
        for path in ("/suggestions", "/suggestions/comparison?first=1&second=2", "/quality"):
            print(f"{milliseconds(pages, project.path + path):5.0f} ms  {path}", flush=True)


if __name__ == "__main__":
    main()
