"""What matching records of papers adds to an import.

python -m benchmarks.paper_imports     # made-up RIS files, in which a fifth of the records repeat a paper
"""

import argparse
import random
import tempfile
import time
from contextlib import nullcontext
from unittest.mock import patch

import psutil

from askwell.items.tables import Import
from tests.conftest import Inline
from tests.harness import Installation, ok
from tests.papers import ris

WORDS = [f"word{number}" for number in range(5000)]


def record(paper, repeat):
    rng = random.Random(paper)
    title, abstract = " ".join(rng.choices(WORDS, k=12)), " ".join(rng.choices(WORDS, k=150))
    doi = f"https://doi.org/10.1000/P{paper}" if repeat else f"10.1000/p{paper}"
    authors = [f"{word}, A." for word in rng.choices(WORDS, k=4)]
    return {"AU": authors, "TI": title.upper() if repeat else title, "AB": abstract, "PY": "2019", "DO": doi}


def search_result(size, first=0):
    return ris(*(record(first + at % (size * 4 // 5), at >= size * 4 // 5) for at in range(size)))


def cpu_seconds():
    """Of this process, and of the children that read files."""
    me = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (me, *me.children(recursive=True)))


def timed(name, work):
    start, cpu = time.monotonic(), cpu_seconds()
    result = work()
    print(f"  {name}: {time.monotonic() - start:.1f} s, {cpu_seconds() - cpu:.1f} s of CPU", flush=True)
    return result


def measure(files, matching):
    with (
        tempfile.TemporaryDirectory() as folder,
        nullcontext() if matching else patch.object(Import, "paper_fields", None),
    ):
        Installation(folder).output("migrate")
        site = Inline(folder, encoder="tfidf")
        with site.clients:
            project = site.person("admin", admin=True).create()
            print("With matching" if matching else "Without matching")
            for name, content in files.items():
                ok(project.send(content, "search.ris"))
                timed(name, lambda: site.settle(["import"]))
            print("  new items:", [run["added"] for run in project.results("/imports")])
            if matching:
                timed("a page of matches", lambda: project.get("/matches"))
                timed("PRISMA counts", lambda: project.get("/prisma?label=yes"))
                timed("all as RIS", lambda: project.download("ris", rows="all"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=100_000)
    size = parser.parse_args().records
    files = {f"{size:,} records": search_result(size), "1,000 more": search_result(1000, first=size)}
    for matching in (False, True):
        measure(files, matching)
