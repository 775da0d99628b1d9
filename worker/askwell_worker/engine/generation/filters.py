"""What a generated sentence must pass before anyone is asked about it."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import TypeGuard

import numpy as np

from askwell.text import storable
from askwell_worker.engine.ngrams import NgramIndex, ngrams, words

NEAR_COPY = 0.7  # the Dice overlap of two texts' word pairs
PART_OF = 0.8  # the share of a sentence's word pairs that are in one other text
MIN_PAIRS = 3  # shared, not counting the start and the end, which short sentences share by chance


def _pairs(text: str) -> set[str]:
    return ngrams(["^", *words(text), "$"], 2)


class CopyDetector:
    """Recognises a text of a collection, also with other case or punctuation, a word or two changed, or cut short."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.words: set[str] = set()
        self._index = NgramIndex(map(self._pairs_noting_words, texts))

    def _pairs_noting_words(self, text: str) -> set[str]:
        self.words.update(words(text))
        return _pairs(text)

    def __contains__(self, text: str) -> bool:
        pairs = _pairs(text)
        others, shared = self._index.shared(pairs)
        dice = 2 * shared / (len(pairs) + self._index.sizes[others])
        alike = others[(dice >= NEAR_COPY) | (shared >= PART_OF * len(pairs))]
        if (dice == 1).any():
            return True
        others, shared = self._index.shared(ngrams(words(text), 2))
        return bool(np.isin(alike, others[shared >= MIN_PAIRS]).any())


def is_degenerate(text: str) -> bool:
    """Whether the text is too short to mean anything, mostly not words, broken, or going round in circles."""
    found = words(text)
    visible = "".join(text.split())
    if len(found) < 3 or not storable(text) or "\N{REPLACEMENT CHARACTER}" in text:
        return True
    if sum(len(word) for word in found if not word.isdigit()) < len(visible) / 2:
        return True
    triples = Counter(zip(found, found[1:], found[2:], strict=False))
    repeated = sum(count - 1 for count in triples.values())
    return len(set(found)) < len(found) * 0.55 or repeated > 0.1 * len(found)


class SentenceFilter:
    """Lets each good new sentence through once, and counts what becomes of them all."""

    def __init__(
        self, *, imported: CopyDetector, written: Iterable[str], leaks: Container[str] = (), trained: bool = False
    ) -> None:
        """A `trained` generator knows only the imported text, so a word that is not there is one that it made up."""
        self.outcomes: Counter[str] = Counter()
        self._imported = imported
        self._written = CopyDetector(written)
        self._leaks = leaks
        self._trained = trained
        self._kept: list[str] = []

    def why_dropped(self, text: str) -> str | None:
        if not words(text):
            return "empty"
        if is_degenerate(text):
            return "degenerate"
        if self._trained and not self._imported.words.issuperset(words(text)):
            return "misspelt"
        if text in self._imported:
            return "copy"
        if text in self._written or text in CopyDetector(self._kept):
            return "repeat"
        return "private" if text in self._leaks else None

    def admits(self, text: str | None) -> TypeGuard[str]:
        reason = "unfinished" if text is None else self.why_dropped(text)
        self.outcomes[reason or "kept"] += 1
        if text and not reason:
            self._kept.append(text)
        return reason is None

    def best_of(self, texts: Sequence[str | None], share: float) -> list[str]:
        """Admits up to this share of the texts, which come with the most fluent first."""
        kept: list[str] = []
        for text in texts:
            if len(kept) >= share * len(texts):
                self.outcomes["less_fluent"] += 1
            elif self.admits(text):
                kept.append(text)
        return kept


class PaperFilter(SentenceFilter):
    """Piedboeuf and Langlais drop only what is already in the labelled set (Algorithm 1, line 10)."""

    def __init__(self, *, labelled: Iterable[str]) -> None:
        super().__init__(imported=CopyDetector([]), written=[])
        self._labelled = set(labelled)

    def why_dropped(self, text: str) -> str | None:
        return "empty" if not text else "repeat" if text in self._labelled or text in self._kept else None
