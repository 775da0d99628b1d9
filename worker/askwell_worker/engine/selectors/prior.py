from collections.abc import Iterator

from askwell_worker.engine.view import Point, View


def select(view: View) -> Iterator[Point]:
    """Samples of the space. A sentence encoder has no prior, so the imported items stand for one."""
    while True:
        row = int(view.rng.choice(view.corpus))
        yield Point(view.vectors[row], (row,))
