"""The engine's parts, on examples small enough to check by arithmetic."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from askwell.parameters import Parameters
from askwell.strategies import STRATEGIES
from askwell_worker.engine.classifiers.decision import Decision
from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.classifiers.nearest import Nearest
from askwell_worker.engine.classifiers.pool_stats import PoolStats
from askwell_worker.engine.clusters import Clusters, assign, find_centres
from askwell_worker.engine.decoders.nearest import nearest_free
from askwell_worker.engine.mixing import interleave
from askwell_worker.engine.pipelines import pick_prompt, pick_real, rank_generated
from askwell_worker.engine.selectors import centroid, neighbour, neighbour_approx, vote_entropy
from askwell_worker.engine.view import Point, View

REAL = [strategy for strategy in STRATEGIES.values() if strategy.real]


def view_of(labelled, labels, pool, *, centres=None, class_count=2):
    vectors = np.array([*labelled, *pool], np.float32)
    rows, labels = np.arange(len(vectors)), np.array(labels, np.int64)
    rng = np.random.default_rng(0)
    centres = find_centres(vectors, rows, 0) if centres is None else np.array(centres, np.float32)
    stats = PoolStats.of(vectors)
    classifier = Linear.fit(vectors[: len(labels)], labels, stats) if len(set(labels)) > 1 else None
    clusters = Clusters.of(centres, rows[len(labels) :], *assign(vectors, centres))
    free = rows >= len(labels)
    view = View(vectors, rows, clusters, free, rows[~free], labels, class_count, classifier, frozenset(), 0, rng)
    return replace(view, seed_count=len(labels), stats=stats)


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


def test_a_pair_stays_in_the_queue_when_a_later_answer_comes_between_its_items():
    # The seeds 0 and 8 are a pair. Then 3 comes, which is nearest to both, and has the label of 0.
    view = replace(view_of([[0], [8], [3]], [0, 1, 0], [[99]]), seed_count=2)
    assert first_points(neighbour, view, 3) == [[4], [5.5], [(1.5 + 8) / 2]]
    assert first_points(neighbour, replace(view, seed_count=3), 2) == [[5.5], [(1.5 + 8) / 2]]


def test_the_approximate_search_looks_only_around_the_last_answer():
    # 4 is new. It is the nearest neighbour of 9, at 5, but it has two nearer ones itself: 3 and 2.
    view = replace(view_of([[2], [3], [9], [20], [21], [4]], [0, 0, 0, 1, 0, 1], [[99]]), seed_count=5)
    centroids = [(35 / 4 + 12) / 2]
    assert first_points(neighbour, view, 4) == [[20.5], [6.5], [3.5], centroids]
    for size, points in ((3, [[20.5], [3.5], centroids]), (4, [[20.5], [6.5], [3.5]])):
        narrow = replace(view, parameters=Parameters(neighbourhood=size), memo={})
        assert first_points(neighbour_approx, narrow, 3) == points


def as_in_the_paper(vectors, labels, seed_count, neighbourhood):
    """Algorithms 3 and 4, line by line."""
    queue = []
    for size in range(seed_count, len(labels) + 1):
        gaps = np.linalg.norm(vectors[:size, None] - vectors[:size], axis=2)
        for j in range(size) if size == seed_count else sorted(gaps[-1].argsort()[:neighbourhood]):
            pair = {j, gaps[j].argsort()[1]}
            if len(set(labels[list(pair)])) == 2 and pair not in queue:
                queue.append(pair)
    return queue


@pytest.mark.parametrize(("selector", "neighbourhood"), [(neighbour, None), (neighbour_approx, 5)])
def test_the_kept_queue_is_the_paper_s_however_answers_come_and_go(selector, neighbourhood):
    rng = np.random.default_rng(2)
    view, order = view_of(rng.normal(size=(60, 3)), rng.integers(3, size=60), [[9, 9, 9]]), [0, 1, 2, 3]
    for row in range(4, 60):
        order.insert(rng.integers(max(4, len(order) - 3), len(order) + 1), row)  # answers come out of order
        if row % 7 == 0:
            del order[rng.integers(len(order))]  # or are withdrawn
        now = replace(view, labelled=np.array(order), labels=view.labels[order], seed_count=4)
        wanted = as_in_the_paper(view.vectors[order], now.labels, 4, neighbourhood)
        found = [{order.index(row) for row in point.basis} for point in islice(selector.select(now), len(wanted) + 1)]
        assert found == [*wanted, set()]


def test_midpoints_give_way_to_cluster_centres_in_the_share_of_classes_that_have_no_example():
    for labels, share in (([0, 1, 2, 3], 0), ([0, 1], 0.5)):
        picks = pick_real(STRATEGIES["centroid"].real, blobs(labels, 4), 200)
        assert np.mean([pick.selector == "centres" for pick in picks]) == pytest.approx(share, abs=share / 5)


def test_vote_entropy_asks_first_where_five_neighbours_disagree_most():
    votes = np.array([[0, 0, 0, 0, 0], [0, 0, 0, 1, 1], [0, 0, 1, 1, 2]])
    wanted = [0, -(0.6 * np.log(0.6) + 0.4 * np.log(0.4)), -(0.8 * np.log(0.4) + 0.2 * np.log(0.2))]
    assert vote_entropy.entropies(votes) == pytest.approx(wanted, abs=1e-6)
    view = view_of([[at] for at in range(10)], [0] * 5 + [1] * 5, [[0.1], [3.1], [4.4]])  # 5:0, 4:1 and 3:2
    assert [pick.row - 10 for pick in pick_real(STRATEGIES["vote-entropy"].real, view, 3)] == [2, 1, 0]


def test_the_nearest_classifier_takes_the_label_of_the_nearest_example():
    classifier = Nearest.fit(np.array([[4], [0], [10], [9]], np.float32), np.array([7, 3, 3, 3]))
    points = np.array([[1], [3], [6.4], [6.6], [4]], np.float32)
    assert classifier.classes[classifier.scores(points).argmax(axis=1)].tolist() == [3, 7, 7, 3, 7]
    probabilities = Decision().probabilities(classifier.scores(points))
    assert probabilities[[0, 4]] == pytest.approx(np.array([[0.9, 0.1], [0, 1]]), abs=1e-6)  # 1/1 and 1/9
    tied = Nearest.fit(np.eye(3, dtype=np.float32), np.array([0, 1, 1]))
    assert tied.scores(np.zeros((1, 3), np.float32)).argmax() == 1


@pytest.mark.parametrize("width", [2, 64])
def test_search_looks_at_part_of_a_large_pool_and_finds_the_nearest_free_item(width):
    rng = np.random.default_rng(0)
    pool = rng.normal(size=(40, width))[rng.integers(40, size=40_000)] + rng.normal(size=(40_000, width)) / 2
    view = view_of(pool[:2], [0, 0], pool[2:], centres=pool[:200])
    view.free[::3] = False
    for point in (view.vectors[:20] + view.vectors[20:40]) / 2:
        assert 2000 <= len(view.clusters.around(point, view.free, 4000)) < 8000
        exact = np.where(view.free, np.linalg.norm(view.vectors - point, axis=1), np.inf).argsort()[:10]
        assert nearest_free(view, Point(point), 1)[0] in exact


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


def patches(**given):
    """On the boundary: 30 items around y = 4, 15 around y = -4, and one alone. Far from it: 40 around x = 6."""
    rng = np.random.default_rng(0)
    pool = np.repeat([[0, 4], [0, -4], [0, 12], [6, 0]], [30, 15, 1, 40], axis=0) + rng.normal(0, 0.1, (86, 2))
    return replace(view_of([[-5, 0], [5, 0]] * 5, [0, 1] * 5, pool), **given)


def test_auto_asks_about_one_dense_patch_of_uncertain_items_and_then_another():
    view, route = patches(), STRATEGIES["auto"].real
    picks = pick_real(route, view, 2)
    assert view.vectors[[pick.row for pick in picks]].round().tolist() == [[0, 4], [0, -4]]
    assert not (view.vectors == picks[0].point.vector).all(axis=1).any()  # the point is synthesised
    (pick,) = pick_real(route, patches(pending=np.array([10])), 1)
    assert view.vectors[pick.row].round().tolist() == [0, -4]


def test_auto_looks_for_a_rare_class_by_its_name_while_all_answers_are_of_one():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(1000, 10)) + np.outer(np.arange(1000) >= 990, 5 * np.eye(10)[0])
    view = view_of(vectors[:10], [0] * 10, vectors[10:])
    view = replace(
        view,
        stats=PoolStats.of(view.vectors, {0: -view.vectors[-10:].mean(axis=0), 1: view.vectors[-10:].mean(axis=0)}),
    )
    assert {pick.selector for pick in pick_real(STRATEGIES["auto"].real, view, 10)} == {"herding"}
    picks = pick_real(STRATEGIES["auto"].real, replace(view, focus=1), 10)
    assert [(pick.selector, pick.row >= 990) for pick in picks[::2]] == [("focus", True)] * 5


def test_names_give_a_class_with_no_example_and_wrong_names_give_way_to_answers():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=900)
    vectors = (4 * np.eye(3, 20)[truth] + rng.normal(size=(900, 20))).astype(np.float32)
    names, two = np.eye(3, 20, dtype=np.float32), np.flatnonzero(truth < 2)[:6]
    named = Linear.fit(vectors[two], truth[two], PoolStats.of(vectors, dict(enumerate(names))))
    misnamed = Linear.fit(vectors[:40], truth[:40], PoolStats.of(vectors, dict(enumerate(np.roll(names, 1, axis=0)))))
    assert min((classifier.predict(vectors) == truth).mean() for classifier in (named, misnamed)) > 0.95


def test_the_classifier_does_not_depend_on_the_space_s_centre_or_scale():
    view = blobs([0, 1, 2] * 4, 3)
    moved = view.vectors * 0.01 + 5
    other = Linear.fit(moved[view.labelled], view.labels, PoolStats.of(moved))
    assert np.allclose(other.probabilities(moved), view.classifier.probabilities(view.vectors), atol=0.01)


def test_a_prompt_holds_one_class_of_the_corpus_and_mostly_the_scarce_one():
    view = blobs([0] * 11 + [1], 2)
    view = replace(view, corpus=view.corpus[:80])
    prompts = [list(pick_prompt(STRATEGIES["lm-boundary"].generated, view)[1].basis) for _ in range(40)]
    classes = [set(view.classifier.predict(view.vectors[rows])) for rows in prompts]
    assert max(map(max, prompts)) < 80
    assert classes.count({0}) + classes.count({1}) == 40
    assert classes.count({1}) > 28  # 6 of 7, in the long run


def test_clear_sentences_are_ranked_as_real_items_are(monkeypatch):
    monkeypatch.setattr("askwell_worker.engine.pipelines.CLEAR", 0)
    view, candidates = patches(), np.arange(10, 96)
    ranked = candidates[rank_generated(STRATEGIES["lm-boundary"].generated, view, candidates, 2)]
    assert view.vectors[ranked].round().tolist() == [[0, 4], [0, -4]]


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


def test_rejections_move_sentences_that_are_alike_to_the_back_but_withhold_none():
    rng = np.random.default_rng(0)
    topics = np.arange(120) % 2  # on which the label does not depend
    vectors = (np.eye(2, 12)[topics] * 4 + rng.normal(size=(120, 12))).astype(np.float32)
    answered, stock = np.arange(40), np.arange(80, 120)

    def first_topics(rejected_topic):
        labelled = answered[topics[answered] != rejected_topic]
        labels, stats = (vectors[labelled, 5] > 0).astype(np.int64), PoolStats.of(vectors)
        learnt = {"classifier": Linear.fit(vectors[labelled], labels, stats), "stats": stats, "generated": answered}
        view = replace(blobs([0, 1], 2), vectors=vectors, labelled=labelled, labels=labels, **learnt)
        ranked = stock[rank_generated(STRATEGIES["lm-boundary"].generated, view, stock, len(stock))]
        assert sorted(ranked) == [*stock]
        return set(topics[ranked[:10]])

    assert [first_topics(0), first_topics(1), first_topics(None)] == [{1}, {0}, {0, 1}]
