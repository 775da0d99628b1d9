"""Tiny generators, trained for real."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from askwell.parameters import PRESETS, Parameters, Recipe
from askwell_worker.engine.classifiers.calibration import calibrated
from askwell_worker.engine.classifiers.linear import Linear
from askwell_worker.engine.classifiers.pool_stats import PoolStats
from askwell_worker.engine.finetuning.training import FineTuner
from askwell_worker.engine.generation import training_sets
from askwell_worker.engine.generation.generator import CLASS_GUIDANCE, Generator, padded
from askwell_worker.engine.generation.tokeniser import Tokeniser
from askwell_worker.engine.generation.training import GeneratorTrainer
from askwell_worker.engine.pool import Embeddings, Examples, ItemIds, Pool
from askwell_worker.engine.selectors import latent_uncertain
from askwell_worker.engine.state import LearningState
from askwell_worker.engine.view import LatentView, Step
from askwell_worker.engine.walks import idle_walks
from tests.data import MOODS, TINY, TOY
from tests.test_learning import ENCODER

RECIPE = Parameters(**TINY).recipe
TEXTS = [text for text, _ in TOY]
LABELS = np.array([list(MOODS).index(label) for _, label in TOY])
NONE = np.empty((len(TEXTS), 0), np.float32)
ONE_HOT = np.eye(3, dtype=np.float32)[LABELS]


def training(kind, conditions=NONE, recipe=RECIPE, **more):
    return GeneratorTrainer(kind, TEXTS, conditions, recipe=recipe, seed=0, device="cpu", **more)


def finish(loop):
    while loop.progress < 1:
        loop.step()
    return loop


@pytest.fixture(scope="module")
def vae():
    return finish(training("vae"))


def follows_class(generator):
    wanted, rng = np.arange(60) % 3, np.random.default_rng(0)
    texts = generator.decode(generator.draw(60, rng, np.eye(3, dtype=np.float32)[wanted]))
    return np.mean(
        [any(w in (text or "") for w in list(MOODS.values())[at]) for text, at in zip(texts, wanted, strict=True)]
    )


def test_the_defaults_are_the_paper_s_table_1():
    recipe = Parameters().recipe
    assert (recipe.kl_midpoint, recipe.kl_slope, recipe.batch_size, recipe.latent_size) == (15, 0.0025, 64, 512)
    assert (recipe.hidden_size, recipe.epochs, recipe.dropout, recipe.word_dropout, recipe.layers) == (
        512,
        30,
        0.3,
        0.6,
        1,
    )
    assert Parameters(preset="quick", epochs=2).recipe == replace(PRESETS["quick"], epochs=2)


@pytest.mark.parametrize("text", ["Plain text, with marks!", "这个包裹晚到了", "مرحبا 🙂 <s> [PAD]"])
def test_the_tokeniser_gives_any_text_back(text):
    tokeniser = Tokeniser.learn(TEXTS, 300)
    assert tokeniser.decode(tokeniser.encode([text], 100)[0]) == text


def test_the_loss_falls_and_the_samples_are_varied_sentences_of_the_corpus_s_words(vae):
    history = vae.history()
    assert history[-1]["loss"] < history[0]["loss"] / 3
    assert history[-1]["kl"] > 1
    generator = vae.generator()
    texts = generator.decode(generator.draw(100, np.random.default_rng(0)))
    assert len(set(texts)) > 30
    assert np.mean([set(text.split()) <= set(" ".join(TEXTS).split()) for text in texts if text]) > 0.9
    again = Generator.from_arrays(generator.to_arrays(), "cpu")
    assert again.decode(again.draw(100, np.random.default_rng(0))) == texts


def test_neither_padding_nor_its_batch_changes_a_text(vae):
    generator = vae.generator()
    texts = ["the film", TEXTS[0] + " " + TEXTS[1]]
    assert padded(generator.tokeniser.encode(texts, 60), "cpu")[0, -1] == 0
    assert np.allclose(generator.encode(texts)[0], generator.encode(texts[:1])[0], atol=1e-5)
    points = generator.draw(10, np.random.default_rng(0))
    assert generator.decode(points) == [generator.decode(point[None])[0] for point in points]


def test_the_kl_weight_is_the_paper_s_sigmoid_at_any_corpus_size():
    loop = training("vae", recipe=replace(RECIPE, kl_midpoint=Recipe.kl_midpoint, kl_slope=Recipe.kl_slope))
    for epoch in (0, 15, 30):
        loop.step_number = epoch * loop.steps_an_epoch
        assert loop.kl_weight() == pytest.approx(1 / (1 + np.exp(-0.0025 * (epoch * 109 - 15 * 109))))


def test_an_auto_encoder_reconstructs_and_is_sampled_where_its_codes_are():
    generator = finish(training("ae", recipe=replace(RECIPE, latent_size=16, epochs=40))).generator()
    codes = generator.encode(TEXTS)
    assert np.mean([a == b for a, b in zip(generator.decode(codes), TEXTS, strict=True)]) > 0.5
    samples = generator.draw(5000, np.random.default_rng(0))
    assert np.allclose(np.cov(samples.T), np.cov(codes.T), atol=0.1 * codes.var(axis=0).max())


def test_a_cvae_follows_its_class():
    assert follows_class(finish(training("cvae", ONE_HOT)).generator()) > 0.85


def test_an_ssvae_starts_as_its_vae_and_learns_to_follow_the_classifier(vae):
    start, beliefs = vae.generator(), ONE_HOT * 0.85 + 0.05
    loop = training("ssvae", beliefs, replace(RECIPE, warm_epochs=12), start=start)
    codes = start.draw(20, np.random.default_rng(0))
    assert loop.generator().decode(np.hstack([codes, beliefs[:20]])) == start.decode(codes)
    generator = finish(loop).generator()
    assert follows_class(generator) > 0.7
    view = LatentView(generator, codes[:0], LABELS[:0], np.random.default_rng(0), Parameters())
    asked = np.array([point.vector[-3:] for point in itertools.islice(latent_uncertain.select(view), 50)])
    assert np.allclose(asked, 1 / 3, atol=0.15 * CLASS_GUIDANCE)


def test_a_collapsed_kl_and_a_small_corpus_are_warned_of(vae):
    assert ["only" in warning for warning in vae.warnings()] == [True]
    collapsed = finish(training("vae", recipe=replace(RECIPE, kl_midpoint=0, kl_slope=0.5, word_dropout=0, epochs=4)))
    assert "collapsed" in collapsed.warnings()[-1]


def finetuning():
    parameters = Parameters(finetune_model=ENCODER, finetune_epochs=2, finetune_rate=2e-4)
    return FineTuner(TEXTS[:48], LABELS[:48], list(MOODS), "tfidf", None, parameters, seed=0, device="cpu")


def unfreezing():
    head = np.random.default_rng(0).normal(size=(3, 384)).astype(np.float32), np.zeros(3, np.float32)
    parameters = Parameters(finetune_epochs=2)
    return FineTuner(TEXTS[:48], LABELS[:48], list(MOODS), ENCODER, head, parameters, seed=0, device="cpu")


@pytest.mark.parametrize(
    "start", [lambda: training("cvae", ONE_HOT, replace(RECIPE, epochs=2, layers=2)), finetuning, unfreezing]
)
def test_a_resumed_run_equals_an_unbroken_one(start):
    unbroken, broken, resumed = finish(start()).checkpoint(), start(), start()
    for _ in range(4):
        broken.step()
    resumed.resume(broken.checkpoint())
    ended = finish(resumed).checkpoint()
    assert ended.keys() == unbroken.keys()
    assert all(np.array_equal(ended[name], unbroken[name]) for name in ended)


def test_a_walk_finds_a_known_boundary_and_then_moves_along_it():
    rng, parameters, steps = np.random.default_rng(0), Parameters(bisections=6, walk_step=0.05), []
    ends, labels = np.array([[-1, 0, 0], [7, 0, 0]], np.float32), np.array([0, 1])
    for _ in range(60):
        walk = next(idle_walks(ends, labels, steps, parameters))
        point = walk.point(rng)
        steps.append(Step(walk.name, point, int(point[0] > 0.3)))
    points = np.array([step.vector for step in steps])
    assert points[:6, 0].tolist() == [3, 1, 0, 0.5, 0.25, 0.375]
    assert np.linalg.norm(points[6] - [0.3125, 0, 0]) == pytest.approx(0.05 * 8)
    assert np.abs(points[6:, 0] - 0.3).max() < 0.7
    assert np.ptp(points[6:, 1]) > 0.7


def test_a_walk_waits_for_its_answer_and_turns_after_a_rejection():
    rng, labels = np.random.default_rng(0), np.array([0, 1, 2])
    ends = np.array([[0, 0], [2, 0], [0, 2]], np.float32)

    def names(*steps):
        return [walk.name for walk in itertools.islice(idle_walks(ends, labels, steps, Parameters()), 3)]

    assert names() == ["0-1-0", "1-2-0", "0-2-0"]
    assert names(Step("0-1-0", ends[0], None, pending=True)) == ["1-2-0", "0-2-0", "0-1-1"]
    rejected = next(idle_walks(ends[:2], labels[:2], [Step("0-1-0", np.array([1, 0]), None)], Parameters()))
    assert np.abs(rejected.point(rng)) == pytest.approx([1, 1.15])


def test_calibration_brings_confidence_near_accuracy():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=3000)
    vectors = (2.5 * np.eye(3, 100)[labels] + rng.normal(size=(3000, 100))).astype(np.float32)

    def gap(fit):
        classifier = fit(vectors[:200], labels[:200], PoolStats.of(vectors))
        return abs(
            classifier.probabilities(vectors[200:]).max(axis=1).mean()
            - (classifier.predict(vectors[200:]) == labels[200:]).mean()
        )

    assert gap(calibrated) < 0.05 < gap(Linear.fit)
    ids = np.arange(3000)
    pool = Pool(ItemIds(ids[200:], ids[:200], ids[:0], ids[:0]), Embeddings(ids, vectors))
    given = {"strategy": None, "generated_share": 1, "random_seed": 0, "focus": None, "generator_exhausted": False}
    given |= {"classes": np.arange(4), "examples": Examples(ids[:200], labels[:200]), "queries": []}
    states = (
        LearningState(parameters=Parameters(calibrate=on), pool=pool, stats=PoolStats.of(vectors), **given)
        for on in (False, True)
    )
    raw, tempered = (training_sets.training_set(state, "ssvae")[1] for state in states)
    assert not np.allclose(raw, tempered, atol=0.05)
    assert raw[:, 3].max() == 0
