"""What it costs to keep a large project's predictions up to date, and how soon a new file's page is complete.

python -m benchmarks.stored_predictions [--rows 1000000]
"""

import argparse
import sqlite3
import tempfile
import time
from contextlib import closing

import numpy as np

from askwell.models.batch_predict import REST_FACTOR
from tests.harness import Installation, as_csv, wait_for

COLUMNS = ("a", "b", "c", "label")
NEW_ROWS = 500


def table(rng, rows):
    values = rng.normal(size=(rows, 3)).round(6)
    labels = np.where(values.sum(axis=1) + rng.normal(size=rows) > 0, "yes", "no")
    return as_csv(([*cells, label] for cells, label in zip(values.tolist(), labels, strict=True)), COLUMNS)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows, rng = parser.parse_args().rows, np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder, (site := Installation(folder)).serving("up"):
        admin = site.person("admin", admin=True)
        pages = admin.sign_in()
        project = admin.create(kind="table", budget=1000)
        for size, use in ((200, "seed"), (rows, "pool"), (NEW_ROWS, "pool")):
            start = time.monotonic()
            page = f"{project.path}/files/{project.send(table(rng, size), use=use).json()['id']}"
            wait_for(lambda page=page: 'id="download"' in pages.get(page).text, 3600, longest_pause=2)
            took = time.monotonic() - start
            opening = pages.get(page).elapsed.total_seconds()
            print(f"A {use} file of {size:,} rows: complete after {took:.1f} s. Its page opens in {opening:.2f} s")
        with closing(sqlite3.connect(site.data_dir / "askwell.sqlite")) as db:
            (seconds,) = db.execute("SELECT max(seconds) FROM sweeps").fetchone()
        print(f"A batch took {seconds:.1f} s, so after a new model the next waits {REST_FACTOR * seconds:.0f} s")


if __name__ == "__main__":
    main()
