"""The engine's parts, on examples small enough to check by arithmetic."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from askwell.strategies import STRATEGIES
from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.clusters import Clusters, assign, find_centres
from askwell_worker.engine.mixing import interleave
from askwell_worker.engine.routes import pick_prompt, pick_real, rank_generated
from askwell_worker.engine.selectors import centroid, neighbour, projected
from askwell_worker.engine.view import View

REAL = [strategy for strategy in STRATEGIES.values() if strategy.real]


def view_of(labelled, labels, pool, *, centres=None, class_count=2):
    vectors = np.array([*labelled, *pool], np.float32)
    rows, labels = np.arange(len(vectors)), np.array(labels, np.int64)
    rng = np.random.default_rng(0)
    centres = find_centres(vectors, rows, rng) if centres is None else np.array(centres, np.float32)
    classifier = Linear.fit(vectors[: len(labels)], labels, reference=vectors) if len(set(labels)) > 1 else None
    clusters = Clusters.of(centres, rows[len(labels) :], *assign(vectors, centres))
    free = rows >= len(labels)
    return View(vectors, rows, clusters, free, rows[~free], labels, class_count, classifier, frozenset(), 0, rng)


def blobs(labels, class_count, pool_size=200):
    rng = np.random.default_rng(1)
    means = 4 * np.eye(class_count, 5)
    labelled = [means[label] + rng.normal(size=5) for label in labels]
    pool = means[rng.integers(class_count, size=pool_size)] + rng.normal(size=(pool_size, 5))
    return view_of(labelled, labels, pool, class_count=class_count)


def first_points(selector, view, count):
    return [point.vector.tolist() for point in islice(selector.select(view), count)]


@pytest.mark.parametrize("strategy", REAL, ids=lambda strategy: strategy.name)
@pytest.mark.parametrize("labels", [[], [0], [0, 0, 0], [0, 1], [0, 1] * 6, [0, 1, 2, 3] * 5], ids=str)
def test_every_strategy_picks_each_free_item_once_and_repeatably(strategy, labels):
    view = blobs(labels, 4, pool_size=60)
    view.free[-5:] = False
    rows = [pick.row for pick in pick_real(strategy.real, view, 1000)]
    walking = strategy.real.walks and len(set(labels)) > 1
    assert len(set(rows)) == len(rows) == (view.parameters.walks if walking else 55)
    assert view.free[rows].all()
    again = replace(blobs(labels, 4, pool_size=60), free=view.free)
    assert [pick.row for pick in pick_real(strategy.real, again, 10)] == rows[:10]


def test_centroid_is_the_midpoint_of_class_centres_and_pairs_take_turns():
    view = view_of([[0, 0], [2, 0], [5, 0], [1, 6]], [0, 0, 1, 2], [[9, 9]], class_count=3)
    assert first_points(centroid, view, 4) == [[3, 0], [3, 3], [1, 3], [3, 0]]
    assert first_points(centroid, replace(view, asked=1), 1) == [[3, 3]]


def test_neighbour_asks_once_about_each_opposite_pair_and_then_about_the_centroids():
    view = view_of([[0], [2], [10], [11], [20], [24]], [0, 1, 0, 0, 1, 0], [[99]])
    centroids = [(45 / 4 + 22 / 2) / 2]
    assert first_points(neighbour, view, 3) == [[1], [22], centroids]
    assert first_points(neighbour, replace(view, used_pairs=frozenset([frozenset([0, 1])])), 2) == [[22], centroids]


def test_the_query_is_the_nearest_item_of_the_compact_pool_which_is_made_anew_when_it_runs_out():
    pool = [[1], [4.9], [10], [8]]  # 4.9 is nearest to the midpoint, 5, but 1 and 10 stand for the clusters
    view = view_of([[0], [10]], [0, 1], pool, centres=[[1], [10]])
    assert [pool[pick.row - 2] for pick in pick_real(STRATEGIES["centroid"].real, view, 4)] == [[1], [10], [4.9], [8]]


def test_margin_asks_first_about_what_is_nearest_the_boundary():
    view = view_of([[-1], [1]], [0, 1], [[3], [-0.2], [1.5], [0.6]])
    assert [pick.row - 2 for pick in pick_real(STRATEGIES["margin"].real, view, 4)] == [1, 3, 2, 0]


def test_least_confidence_and_margin_differ_with_three_classes():
    view = view_of([[0, 0, 0]], [0], [[0, 0, 0.1], [2, 2, -5]], class_count=3)  # 0.32 0.32 0.36, and 0.5 0.5 0
    view = replace(view, classifier=Linear(np.arange(3), np.eye(3, dtype=np.float32), np.zeros(3, np.float32)))
    assert [pick_real(STRATEGIES[name].real, view, 1)[0].row for name in ("least-confidence", "margin")] == [1, 2]


@pytest.mark.parametrize("classes", [2, 3])
def test_auto_synthesises_on_the_boundary_and_asks_about_uncertain_items(classes):
    view = blobs(list(range(classes)) * 6, classes)
    points = np.array(first_points(projected, view, 10), np.float32)
    assert np.median(view.classifier.margins(points)) < 1e-4
    margins = view.classifier.margins(view.vectors)
    picked = [pick.row for pick in pick_real(STRATEGIES["auto"].real, view, 10)]
    assert margins[picked].mean() < np.quantile(margins[view.free], 0.2)


def test_the_classifier_does_not_depend_on_the_space_s_centre_or_scale():
    view = blobs([0, 1, 2] * 4, 3)
    moved = view.vectors * 0.01 + 5
    other = Linear.fit(moved[view.labelled], view.labels, reference=moved)
    assert np.allclose(other.probabilities(moved), view.classifier.probabilities(view.vectors), atol=0.01)


def test_a_prompt_holds_only_the_corpus_and_boundary_sentences_are_ranked():
    view = blobs([0, 1] * 6, 2)
    view = replace(view, corpus=view.corpus[:50])
    route = STRATEGIES["lm-boundary"].generated
    _, point = pick_prompt(route, view)
    assert point.basis[::-1] == tuple(np.linalg.norm(view.vectors[:50] - point.vector, axis=1).argsort()[:8])
    candidates = np.arange(100, 130)
    ranked = candidates[rank_generated(route, view, candidates)]
    assert (np.diff(view.classifier.margins(view.vectors[ranked])) >= 0).all()


def mix(share, stock, more=(True, True), count=200):
    order = interleave(share=share, asked=(0, 0), stock=stock, more=more, rng=np.random.default_rng(0))
    return list(islice(order, count))


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.8, 1])
def test_a_mix_keeps_to_its_share(share):
    assert sum(mix(share, (500, 500))) == pytest.approx(200 * share, abs=3)


def test_a_mix_has_no_fixed_pattern_and_waits_for_the_kind_that_is_behind():
    assert "TTT" in "".join("FT"[generated] for generated in mix(0.5, (500, 500)))
    assert 1 <= len(mix(0.5, (500, 0))) <= 7
    assert mix(1, (500, 0)) == []
    assert mix(0.5, (500, 0), more=(True, False)) == [False] * 200
