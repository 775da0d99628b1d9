"""Embedding beside sentence-transformers' `encode`.

python -m benchmarks.model_speed --data FOLDER
"""

import time

import numpy as np
from sentence_transformers import SentenceTransformer

from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.classifiers.pool_stats import REFERENCE_SIZE
from askwell_worker.engine.pretrained import encode_many
from benchmarks.texts import changed, experiment_for, parser_of, print_table

TIMED = 768


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def accuracy(experiment, runs):
    """With 500 random labels. The test texts are always encoded exactly, as `predict` does."""
    draws = (np.random.default_rng(run).permutation(len(experiment.vectors))[:500] for run in range(runs))
    fits = (
        Linear.fit(experiment.vectors[rows], experiment.data.labels[rows], experiment.first_project.stats)
        for rows in draws
    )
    return 100 * np.mean([fit.predict(experiment.test_vectors) == experiment.data.test_labels for fit in fits])


def embedding(experiment, runs):
    name, texts = experiment.protocol.encoder, [experiment.data.contents[row] for row in experiment.shuffled[:TIMED]]
    plain = SentenceTransformer(name, device="cpu")
    encode_many(experiment.first_project.encoder, name, texts[:2], experiment.cache.folder)
    theirs = seconds(lambda: plain.encode(texts, prompt="query: "))
    ours = seconds(
        lambda: [
            encode_many(experiment.first_project.encoder, name, texts[at : at + 128], experiment.cache.folder)
            for at in range(0, TIMED, 128)
        ]
    )
    quick, exact = (changed(experiment, rows=experiment.shuffled[:REFERENCE_SIZE]) for _ in range(2))
    exact.vectors = experiment.first_project.embed(exact.data.contents)
    return [
        f"{TIMED / theirs:.0f}",
        f"{TIMED / ours:.0f}",
        f"{theirs / ours:.1f}x",
        *(f"{accuracy(of, runs):.2f}" for of in (exact, quick)),
    ]


def main():
    given = parser_of(__doc__, sets=["sst2", "trec"], runs=20).parse_args()
    benches = {name: experiment_for(given, name) for name in given.sets}
    header = ["texts a second", "`encode`", "Askwell", "", "accuracy, exact", "with 8 bits"]
    print_table(header, [[name, *embedding(experiment, given.runs)] for name, experiment in benches.items()])


if __name__ == "__main__":
    main()
