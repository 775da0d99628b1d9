import numpy as np

from askwell_worker.engine.view import LatentView, Point, Points

CONCENTRATION = 50  # with two classes, 95% of the draws are between 0.4 and 0.6, before guidance


def select(view: LatentView) -> Points:
    """Draws from the prior, under a nearly uniform class distribution (the paper's CONFIDENCE)."""
    classes = view.generator.conditions.shape[1]
    while classes:
        conditions = view.rng.dirichlet([CONCENTRATION] * classes, 32).astype(np.float32)
        yield from map(Point, view.generator.draw(32, view.rng, conditions))
