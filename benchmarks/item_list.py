"""How long a page of the item list takes with each filter, in a large project.

python -m benchmarks.item_list [--size 1000000] [--postgresql] [--plans]

The rows are written straight into the database: four files, one item in fifty labelled, and a prediction for each
item. The server runs in this process. A time is the median of three, for the whole page of 30 items.
"""

import argparse
import json
import random
import tempfile
import time
from contextlib import ExitStack
from statistics import median

from sqlalchemy import event, func, select

from askwell.db import insert_many, now
from askwell.items.tables import Item, SourceRow
from askwell.labelling.tables import Task
from askwell.models.predictions import published_batch
from askwell.models.tables import Finding, Prediction
from askwell.projects.locking import locked
from tests.cluster import Cluster
from tests.conftest import Inline
from tests.data import CLASSES, DEMO
from tests.harness import as_csv

LIMIT_MS = 300
CHUNK = 50_000
RARE = 10  # items
FILE_ENDS = (0.7, 0.95, 0.9999, 1)  # as shares of the items
COMMON, OTHER, SELDOM = CLASSES[:3]
QUERIES = (
    *("", "show=labelled", "show=unlabelled", "show=rejected", "show=suspect", "show=flagged", "show=queued"),
    *(f"label={COMMON}", f"label={SELDOM}", "annotator=busy", "annotator=idle", "origin=generated", "use=test"),
    *(f"predicted={COMMON}", f"predicted={SELDOM}", "max_confidence=0.6", "max_confidence=0.21", "min_confidence=1"),
    *("import_id=2", "import_id=3", "import_id=4", "import_id=5", "import_id=2&show=rejected"),
    *("sort=confidence", "sort=-confidence", "sort=confidence&show=unlabelled", "sort=confidence&show=labelled"),
    *(f"sort=confidence&predicted={SELDOM}", "sort=confidence&import_id=4", "sort=confidence&import_id=5"),
    *("q=refund", "q=walrus", "q=über", "q=walrus&sort=confidence", "q=walrus&import_id=4"),
    *("column=shop&value=shop-3", "column=week&value=week-4", "column=customer&value=c-77"),
    *("column=customer&value=c-77&import_id=4", "column=customer&match=contains&value=-777"),
)


def item_rows(numbers, size, label_ids, batch_id, people):
    """The rows of each table. Item ids are these numbers. Labelled items are the model's surest, as in a real pool."""
    rng = random.Random(numbers[0])
    items, sources, predictions, tasks = [], [], [], []
    for number in numbers:
        rare = number % (size // RARE) == 7
        file = 2 + sum(number > end * size for end in FILE_ENDS[:-1])
        text = f"{rng.choice(DEMO)[0]} {rng.choice(DEMO)[0]}{' walrus über' * rare}"
        labels = f",{label_ids[2] if rare else rng.choice(label_ids[:2])},"
        status = "labelled" if rare or number % 50 == 0 else "rejected" if number % (size // RARE) == 9 else None
        resolution = (status or "unlabelled", labels if status == "labelled" else None, status and "annotators")
        items.append((number, 1, file, "imported", "pool", text, number.to_bytes(16), number, False, *resolution))
        cells = {
            "text": text,
            "shop": f"shop-{number % 7}",
            "week": f"week-{file}",
            "customer": f"c-{number % (size // RARE)}",
        }
        sources.append((file, number, number, json.dumps(cells, ensure_ascii=False, separators=(",", ":"))))
        confidence = 0.2 if rare else round(rng.uniform(0.95 if status else 0.3, 0.9999), 4)
        predictions.append((batch_id, number, labels, confidence))
        if status:
            tasks.append((1, number, people[rare], "answered", str(now()), str(now())))
    return items, sources, predictions, tasks


def fill(site, admin, size):
    project = admin.create(CLASSES)
    project.load(as_csv(DEMO[:20]), use="seed")
    for file in range(len(FILE_ENDS)):
        project.load(as_csv([(f"File {file}", "", "", "")], ["text", "shop", "week", "customer"]))
    with site.answering():
        project.results("/items", sort="confidence")
    people = [project.join(name).person.id for name in ("busy", "idle")]
    item_columns = ["id", "project_id", "import_id", "origin", "use", "text", "digest", "shuffle", "queued"]
    tables = {
        Item: [*item_columns, "status", "label_ids", "decided_by"],
        SourceRow: ["import_id", "row", "item_id", "cells"],
        Prediction: ["sweep_id", "item_id", "label_ids", "confidence"],
        Task: ["project_id", "item_id", "user_id", "state", "leased_at", "expires_at"],
    }
    with site.database.session() as db, locked(db, project.id) as stored:
        label_ids = [label.id for label in stored.labels]
        batch_id = published_batch(db, project.id).id
        numbers = range(db.scalar(select(func.max(Item.id))) + 1, size + 1)
        for start in range(0, len(numbers), CHUNK):
            chunk = item_rows(numbers[start : start + CHUNK], size, label_ids, batch_id, people)
            for (table, columns), rows in zip(tables.items(), chunk, strict=True):
                insert_many(db, table, columns, rows)
        labelled = select(Item.id, Item.label_ids).where(Item.decided_by == "annotators", Item.status == "labelled")
        findings = [
            (item_id, project.id, f",{min(labels)},", rank / 4000, f"[{label_ids[3]}]", rank)
            for rank, (item_id, labels) in enumerate(db.execute(labelled.limit(2000)), 1)
        ]
        columns = ["item_id", "project_id", "label_ids", "label_probability", "likeliest", "rank"]
        insert_many(db, Finding, columns, findings)
        stored.item_count = size
        if not site.database.sqlite:
            db.connection().exec_driver_sql("ANALYZE")
    return project


def milliseconds(pages, path):
    """By the clock, and of this process's CPU."""
    times = []
    for _ in range(3):
        wall, cpu = time.monotonic(), time.process_time()
        pages.get(path).raise_for_status()
        times.append((1000 * (time.monotonic() - wall), 1000 * (time.process_time() - cpu)))
    return [median(column) for column in zip(*times, strict=True)]


def print_plans(site, pages, path):
    statements = []

    def note(_connection, _cursor, statement, parameters, *_):
        if "key_0" in statement:
            statements.append((statement, parameters))

    event.listen(site.database.engine, "before_cursor_execute", note)
    pages.get(path)
    event.remove(site.database.engine, "before_cursor_execute", note)
    explain = "EXPLAIN QUERY PLAN " if site.database.sqlite else "EXPLAIN "
    with site.database.engine.connect() as connection:
        for statement, parameters in statements:
            print("   ", "; ".join(row[-1] for row in connection.exec_driver_sql(explain + statement, parameters)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--postgresql", action="store_true")
    parser.add_argument("--plans", action="store_true", help="print the query plans too")
    given = parser.parse_args()
    with ExitStack() as stack:
        url = stack.enter_context(Cluster.running(durable=False)).url() if given.postgresql else None
        site = Inline(stack.enter_context(tempfile.TemporaryDirectory()), encoder="tfidf", database_url=url)
        stack.enter_context(site.clients)
        site.output("migrate")
        admin = site.person("admin", admin=True)
        project = fill(site, admin, given.size)
        pages = admin.sign_in()
        print(" wall     CPU")
        for path in (*(f"/items?{query}" for query in QUERIES), "/selection/count?show=unlabelled", "/likely-errors"):
            wall, cpu = milliseconds(pages, project.path + path)
            print(f"{wall:5.0f} {cpu:5.0f} ms  {path}{'  (over the limit)' * (wall > LIMIT_MS)}", flush=True)
            if given.plans:
                print_plans(site, pages, project.path + path)


if __name__ == "__main__":
    main()
