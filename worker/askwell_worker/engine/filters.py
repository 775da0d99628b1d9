"""What a generated sentence must pass before anyone is asked about it."""

from collections import Counter
from collections.abc import Iterable

from askwell.text import storable
from askwell_worker.engine.overlap import RunIndex, runs, words

NEAR_COPY = 0.7  # the Dice overlap of two texts' word pairs
PART_OF = 0.8  # the share of a sentence's word pairs that are in one other text


def _pairs(text: str) -> set[str]:
    return runs(["^", *words(text), "$"], 2)


class Copies:
    """Recognises a text of a collection, also with other case or punctuation, a word or two changed, or cut short."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._index = RunIndex(map(_pairs, texts))

    def __contains__(self, text: str) -> bool:
        pairs = _pairs(text)
        others, shared = self._index.shared(pairs)
        dice = 2 * shared / (len(pairs) + self._index.sizes[others])
        return bool((dice >= NEAR_COPY).any() or (shared >= PART_OF * len(pairs)).any())


def is_degenerate(text: str) -> bool:
    """Too short to mean anything, mostly not words, broken, or going round in circles."""
    found = words(text)
    visible = "".join(text.split())
    if len(found) < 3 or not storable(text) or "\N{REPLACEMENT CHARACTER}" in text:
        return True
    if sum(len(word) for word in found if not word.isdigit()) < len(visible) / 2:
        return True
    triples = Counter(zip(found, found[1:], found[2:], strict=False))
    repeated = sum(count - 1 for count in triples.values())
    return len(set(found)) < len(found) * 0.55 or repeated > 0.1 * len(found)


def why_dropped(text: str, *, imported: Copies, written: Iterable[Copies]) -> str | None:
    if not words(text):
        return "empty"
    if is_degenerate(text):
        return "degenerate"
    if text in imported:
        return "copy"
    if any(text in earlier for earlier in written):
        return "repeat"
    return None
