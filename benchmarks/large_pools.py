"""Seconds a query as the pool grows, beside scikit-activeml, and what searching through clusters costs in quality.

pip install scikit-activeml==1.0.1
OMP_NUM_THREADS=1 python -m benchmarks.large_pools
"""

import argparse
import time
from dataclasses import replace
from itertools import islice

import numpy as np
from sklearn.linear_model import LogisticRegression

from askwell_worker.engine.classifiers.linear import C
from askwell_worker.engine.decoders.least_sure import NEIGHBOURS
from askwell_worker.engine.decoders.nearest import nearest_free
from askwell_worker.engine.routes import decoder_of, points
from askwell_worker.engine.view import Pick
from benchmarks.vectors import bench_of, interval, run_of

STRATEGIES = ("centroid", "neighbour-approx", "auto")
WIDTH, BLOBS, SEED_SIZE, QUERIES = 384, 200, 10, 200


def clustered(size, seed=0):
    """Round Gaussian blobs, as wide as they are far apart, and two classes on the sides of a plane through them."""
    rng = np.random.default_rng(seed)
    means, normal = rng.standard_normal((BLOBS, WIDTH), np.float32), rng.standard_normal(WIDTH, np.float32)
    vectors = rng.standard_normal((size, WIDTH), np.float32)
    for start in range(0, size, 10_000):
        vectors[start : start + 10_000] += means[rng.integers(BLOBS, size=len(vectors[start : start + 10_000]))]
    return vectors, (vectors @ normal > 0).astype(np.int64)


def in_batches(bench, size):
    bench.protocol = replace(bench.protocol, batch_size=size)
    return bench


def milliseconds(bench, name):
    """A query, with the refit of `linear` that the worker makes before each batch, and of selection alone."""
    run, fitting, start = run_of(bench, name, 0), 0.0, time.process_time()
    while run.spent < bench.protocol.budget:
        before = time.process_time()
        run.classifier()
        fitting += time.process_time() - before
        for pick in run.next_batch():
            run.ask(pick)
    whole = time.process_time() - start
    return 1000 * whole / QUERIES, 1000 * (whole - fitting) / QUERIES


def peer_milliseconds(bench, queries=3):
    """Margin sampling with the same classifier, halfway through the same budget."""
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import UncertaintySampling

    known = np.full(len(bench.vectors), np.nan)
    known[: SEED_SIZE + QUERIES // 2] = bench.data.labels[: SEED_SIZE + QUERIES // 2]
    classifier = SklearnClassifier(LogisticRegression(C=C / (2 * WIDTH), class_weight="balanced"), classes=[0, 1])
    sampler, took = UncertaintySampling("margin_sampling", random_state=0), []
    for _ in range(queries):
        start = time.process_time()
        rows = sampler.query(bench.vectors, known, classifier)
        took.append(time.process_time() - start)
        known[rows] = bench.data.labels[rows]
    return 1000 * min(took)


def compared_batch(run, norms, *, exact):
    """The next batch, and for each query how many free items are nearer to its point than the search's find."""
    view, route = run.view(), run.strategy.real
    view = replace(view, free=view.free.copy())
    stages, wanted = zip(*islice(points(route, view), run.protocol.batch_size), strict=True)
    gaps = norms - 2 * (np.stack([point.vector for point in wanted]) @ run.vectors.T)
    picks, nearer = [], []
    for stage, point, gap in zip(stages, wanted, gaps, strict=True):
        gap[~view.free] = np.inf
        nearer.append(np.count_nonzero(gap < gap[nearest_free(view, point, 1)[0]]))
        if exact:
            rows = gap.argpartition(NEIGHBOURS)[:NEIGHBOURS]
            by = view.classifier.margins(run.vectors[rows]) if stage.decoder == "least_sure" else gap[rows]
            row = int(rows[by.argmin()])
        else:
            row = decoder_of(stage)(view, point)
        view.free[row] = False
        picks.append(Pick(row, point, stage.selector))
    return picks, nearer


def played(bench, name, number, batch_of):
    """The mean accuracy along the curve."""
    run, curve = run_of(bench, name, number), []
    while run.spent < bench.protocol.budget:
        for pick in batch_of(run):
            run.ask(pick)
        curve.append(100 * run.curve_point()["accuracy"])
    return np.mean(curve)


def quality(bench, runs):
    norms = np.einsum("nd,nd->n", bench.vectors, bench.vectors)
    print(
        "\n| strategy | search's find in the exact 10 | accuracy | with exact search | difference |\n"
        + "|---" * 5
        + "|"
    )
    for name in STRATEGIES:
        nearer = []

        def checked(run, exact=False, nearer=nearer):
            picks, found = compared_batch(run, norms, exact=exact)
            nearer += [] if exact else found
            return picks

        ours = [
            played(bench, name, number, checked if number < 2 else lambda run: run.next_batch())
            for number in range(runs)
        ]
        exact = [played(bench, name, number, lambda run: checked(run, exact=True)) for number in range(runs)]
        lead = np.subtract(ours, exact)
        cells = f"{np.mean(np.array(nearer) < 10):.1%} | {np.mean(ours):.1f} | {np.mean(exact):.1f}"
        print(f"| `{name}` | {cells} | {lead.mean():+.1f} ± {interval(lead):.1f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, action="append")
    parser.add_argument("--runs", type=int, default=5, help="for quality, at the last size. 0 leaves that out")
    parser.add_argument("--random-seed", type=int, default=0)
    given = parser.parse_args()
    print(f"| vectors | clustering | batch | {' | '.join(f'`{name}`' for name in STRATEGIES)} | scikit-activeml |")
    print("|---" * 7 + "|")
    for size in given.size or (10_000, 100_000, 1_000_000):
        vectors, labels = clustered(size + 5000, given.random_seed)
        protocol = {"budget": SEED_SIZE + QUERIES, "seed_size": SEED_SIZE, "batch_size": 1}
        bench, start = (
            bench_of(vectors[:size], labels[:size], vectors[size:], labels[size:], **protocol),
            time.process_time(),
        )
        bench.clustering  # noqa: B018
        once, peer = f"{time.process_time() - start:.1f} s", f"{peer_milliseconds(bench):,.0f}"
        for batch in (1, 10):
            cells = ("{:.1f} ({:.1f})".format(*milliseconds(in_batches(bench, batch), name)) for name in STRATEGIES)
            print(f"| {size:,} | {once} | {batch} | {' | '.join(cells)} | {peer} |", flush=True)
            once = peer = ""
    if given.runs:
        quality(bench, given.runs)


if __name__ == "__main__":
    main()
