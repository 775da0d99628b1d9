"""Running a strategy's pipeline: its selector, and then its decoder."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib import import_module
from itertools import islice

import numpy as np

from askwell.strategies import Pipeline
from askwell_worker.engine.arrays import Rows, distances
from askwell_worker.engine.clarity import CLEAR, clarity
from askwell_worker.engine.herding import herd
from askwell_worker.engine.view import PROMPT_ITEMS, LatentView, Pick, Point, View

_COLD_START = Pipeline("centres", "compact")
_FOCUS = Pipeline("focus", "itself")
_LATENT_COLD_START = Pipeline("latent_prior", "latent")


def _selected(stage: Pipeline, view: View | LatentView) -> Iterator[tuple[Pipeline, Point]]:
    selector = import_module(f"askwell_worker.engine.selectors.{stage.selector}")
    return ((stage, point) for point in selector.select(view))


def points(pipeline: Pipeline, view: View | LatentView) -> Iterator[tuple[Pipeline, Point]]:
    cold_start = _selected(_LATENT_COLD_START if pipeline.trained else _COLD_START, view)
    named = pipeline.steered and isinstance(view, View) and view.stats and view.stats.label_directions is not None
    unseen_share = view.unseen_share if pipeline.explores and isinstance(view, View) and not named else 0
    own = _selected(pipeline, view)
    while True:
        exploring = unseen_share and view.rng.random() < unseen_share
        if (found := (None if exploring else next(own, None)) or next(cold_start, None)) is None:
            return
        yield found


def decoder_of(pipeline: Pipeline) -> Callable[[View, Point], int]:
    decode: Callable[[View, Point], int] = import_module(f"askwell_worker.engine.decoders.{pipeline.decoder}").decode
    return decode


def pick_real(pipeline: Pipeline, view: View, count: int) -> list[Pick]:
    """Picks distinct free pool items, best first: fewer if the pool runs out, or if walks must wait for answers."""
    view = replace(view, free=view.free.copy())
    candidates = points(pipeline, view)
    focused = _selected(_FOCUS, view) if pipeline.focuses and view.focus is not None else iter(())
    picks: list[Pick] = []
    for _ in range(min(count, int(np.count_nonzero(view.free)))):
        stage, point = (next(focused, None) if (view.asked + len(picks)) % 2 == 0 else None) or next(candidates)
        row = decoder_of(stage)(view, point)
        view.free[row] = False
        picks.append(Pick(row, point, stage.selector))
        if stage.walks and len(picks) == view.parameters.walks:
            break
    return picks


def pick_prompt(pipeline: Pipeline, view: View) -> tuple[str, Point]:
    """A selector's name, and its point with the items behind it or else nearest to it, the very nearest last."""
    stage, point = next(points(pipeline, view))
    if point.label is not None:
        return stage.selector, point
    rows = view.corpus[distances(view.vectors, point.vector)[view.corpus].argsort()[:PROMPT_ITEMS]]
    return stage.selector, Point(point.vector, tuple(rows[::-1].tolist()))


def rank_generated(pipeline: Pipeline, view: View, candidates: Rows, count: int) -> Rows:
    """The positions in `candidates`, in the order in which to ask. None is held back, so nobody waits for a better."""
    if pipeline.walks:
        return np.arange(len(candidates))  # the oldest first, so that no walk is left waiting
    if not (pipeline.ranked and view.classifier_or_zero_shot and len(candidates)):
        return view.rng.permutation(np.arange(len(candidates)))  # or a batch's similar sentences would come in a row
    probabilities = clarity(view, candidates)
    clear, unclear = np.split((-probabilities).argsort(kind="stable"), [np.count_nonzero(probabilities >= CLEAR)])
    informative = [at for _, at in islice(herd(view, candidates[clear]), count)] if len(clear) else []
    return np.concatenate([clear[informative], unclear])[:count]
