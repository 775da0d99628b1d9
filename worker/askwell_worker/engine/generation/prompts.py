"""What a language model is asked to write, whether it runs here or at the operator's endpoint."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import log
from typing import Protocol

from askwell_worker.engine.arrays import Mask
from askwell_worker.engine.ngrams import words

READ_CHARACTERS = 500  # of a text, for its words
PRIOR_TEXTS = 5  # in which each word is taken to have been seen already, so that a rare one says little


@dataclass(frozen=True)
class Prompt:
    examples: Sequence[str]
    label: str | None = None  # the name and description of the label that the new texts should have
    word_lifts: Mapping[str, float] = field(default_factory=dict)  # log(P(label | word) / P(label))


class TextModel(Protocol):
    @property
    def kept_share(self) -> float:
        """How much of a batch is worth keeping. A fixed least fluency could starve the annotators."""

    def write(self, prompt: Prompt, seed: int) -> list[str | None]:
        """New texts, the most fluent first. None stands for one that did not end."""


def word_lifts(texts: Sequence[str], has_label: Mask) -> dict[str, float]:
    """How much each word of these texts raises or lowers the probability of the label, as in naive Bayes."""
    if not (share := float(has_label.mean())):
        return {}
    found = [set(words(text[:READ_CHARACTERS])) for text in texts]
    everywhere = Counter(word for of_text in found for word in of_text)
    with_label = Counter(word for of_text, own in zip(found, has_label, strict=True) if own for word in of_text)
    return {
        word: log((with_label[word] / share + PRIOR_TEXTS) / (count + PRIOR_TEXTS))
        for word, count in everywhere.items()
    }
