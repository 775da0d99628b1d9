from collections.abc import Iterator

from askwell_worker.engine.view import LatentView, Point


def select(view: LatentView) -> Iterator[Point]:
    """Samples of the generator's prior (the paper's RANDOM)."""
    while True:
        yield from map(Point, view.generator.sample(32, view.rng))
