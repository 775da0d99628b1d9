"""Writing a batch of generated sentences, and how many to have in stock."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Protocol

import numpy as np

from askwell.strategies import Pipeline
from askwell_worker.engine.arrays import ContentsOf, Rows
from askwell_worker.engine.generation.filters import SentenceFilter
from askwell_worker.engine.generation.prompts import Prompt, TextModel, word_lifts
from askwell_worker.engine.pipelines import pick_prompt, points
from askwell_worker.engine.state import LearningState
from askwell_worker.engine.view import LatentView, Point, View

if TYPE_CHECKING:
    from askwell_worker.engine.generation.generator import Generator

LATENT_BATCH, LATENT_BATCHES = 32, 4
WRITTEN_FOR_EACH_ASKED = 2  # when they are ranked
MAX_STOCK = 2000
LABELLED_FOR_WORDS = 1000
WALK_ANCHORS = 2000  # labelled items behind the centroids that latent walks start from


@dataclass(frozen=True)
class Sentence:
    text: str
    point: Point
    selector: str


class SentenceWriter(Protocol):
    def write(self, state: LearningState, view: View, sentence_filter: SentenceFilter, count: int) -> list[Sentence]:
        """One batch of sentences that pass the filter. `count` says how many the stock lacks."""


@dataclass(frozen=True)
class PromptWriter:
    """Has a language model write one batch after a prompt's examples, and keeps the more fluent of it."""

    model: TextModel
    texts_of: ContentsOf
    label_texts: Mapping[int, str]

    def _texts(self, state: LearningState, rows: Rows | list[int]) -> list[str]:
        return self.texts_of(state.pool.embeddings.ids[rows])

    def _prompt(self, state: LearningState, view: View, point: Point) -> Prompt:
        examples = self._texts(state, [*point.basis])
        if point.label is None or (classifier := view.classifier_or_zero_shot) is None:
            return Prompt(examples)
        rows = np.union1d(state.pool.reference, view.labelled[-LABELLED_FOR_WORDS:])
        lifts = word_lifts(self._texts(state, rows), classifier.predict(view.vectors[rows]) == point.label)
        return Prompt(examples, self.label_texts[point.label], lifts)

    def write(self, state: LearningState, view: View, sentence_filter: SentenceFilter, count: int) -> list[Sentence]:
        assert state.strategy.generated
        selector, point = pick_prompt(state.strategy.generated, view)
        lines = self.model.write(self._prompt(state, view, point), int(view.rng.integers(2**31)))
        return [Sentence(line, point, selector) for line in sentence_filter.best_of(lines, self.model.kept_share)]


class LatentWriter:
    """Decodes points of a trained generator's latent space: at most `count`, and at most one for a walk."""

    def __init__(self, generator: "Generator", texts_of: ContentsOf) -> None:
        self.generator = generator
        # The walks' anchors seldom change, and encoding them is slow.
        self._codes_of = lru_cache(maxsize=1)(lambda item_ids: generator.encode(texts_of(item_ids)))

    def write(self, state: LearningState, view: View, sentence_filter: SentenceFilter, count: int) -> list[Sentence]:
        pipeline = state.strategy.generated
        assert pipeline
        anchors = state.examples.without([query.item_id for query in state.queries if query.walk and query.generated])
        used = slice(WALK_ANCHORS if pipeline.walks else 0)
        codes = self._codes_of(tuple(anchors.ids[used].tolist()))
        steps = state.walk_steps(generated=True)
        latent = LatentView(self.generator, codes, anchors.labels[used], view.rng, view.parameters, steps)
        candidates = points(pipeline, latent)
        written: list[Sentence] = []
        for _ in range(LATENT_BATCHES):
            batch = list(islice(candidates, LATENT_BATCH))
            texts = self.generator.decode(np.stack([point.vector for _, point in batch]))
            for (stage, point), text in zip(batch, texts, strict=True):
                walked = point.walk is not None and any(point.walk == other.point.walk for other in written)
                if not walked and sentence_filter.admits(text):
                    written.append(Sentence(text, point, stage.selector))
                if len(written) >= max(1, count):
                    return written
        return written


def wanted_stock(pipeline: Pipeline, depth: int, asked: int, walks: int) -> int:
    """`depth` is the size of the queue, and `asked` counts the generated sentences that have been asked about."""
    if pipeline.ranked:
        return min(MAX_STOCK, WRITTEN_FOR_EACH_ASKED * (asked + depth) - asked)
    return min(depth, walks) if pipeline.walks else depth


def stock_shortfall(state: LearningState, depth: int) -> int:
    assert state.strategy.generated
    wanted = wanted_stock(state.strategy.generated, depth, state.generated_asked, state.parameters.walks)
    return wanted - len(state.stock)
