"""Running a strategy's route: its selector, and then its decoder."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module

import numpy as np

from askwell.strategies import Route
from askwell_worker.engine.arrays import Rows, distances
from askwell_worker.engine.view import Pick, Point, View

PROMPT_ITEMS = 8
_COLD_START = Route("centres", "compact")


def _points(route: Route, view: View) -> Iterator[tuple[Route, Point]]:
    for stage in (route, _COLD_START):
        for point in import_module(f"askwell_worker.engine.selectors.{stage.selector}").select(view):
            yield stage, point


def pick_real(route: Route, view: View, count: int) -> list[Pick]:
    """Distinct free pool items, best first. Fewer only if the pool runs out."""
    view = replace(view, free=view.free.copy())
    points = _points(route, view)
    picks = []
    for _ in range(min(count, int(view.free.sum()))):
        stage, point = next(points)
        row = import_module(f"askwell_worker.engine.decoders.{stage.decoder}").decode(view, point)
        view.free[row] = False
        picks.append(Pick(row, point, stage.selector))
    return picks


def pick_prompt(route: Route, view: View) -> tuple[str, Point]:
    """A selector's name, and its point with the imported items nearest to it, the very nearest last."""
    stage, point = next(_points(route, view))
    rows = view.corpus[distances(view.vectors, point.vector)[view.corpus].argsort()[:PROMPT_ITEMS]]
    return stage.selector, Point(point.vector, tuple(rows[::-1].tolist()))


def rank_generated(route: Route, view: View, candidates: Rows) -> Rows:
    """Positions in `candidates`, the first to ask first."""
    if route.ranked and view.classifier:
        return view.classifier.margins(view.vectors[candidates]).argsort(kind="stable")
    return view.rng.permutation(np.arange(len(candidates)))  # or a batch's similar sentences would come in a row
