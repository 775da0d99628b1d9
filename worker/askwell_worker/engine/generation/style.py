"""Spelling a generated sentence as the imported ones are spelt, so that its looks do not give it away."""

import re
from collections.abc import Sequence

_MARK = r"[,;:.!?]+(?=\s|$)"
_CLITIC = r"(?:n't|'(?:s|re|ve|ll|d|m))\b"


def _mostly_spaced(piece: str, examples: str) -> bool:
    return len(re.findall(rf"\s{piece}", examples)) > len(re.findall(rf"\w{piece}", examples))


def as_prose(text: str) -> str:
    """The reverse of `match_style`, since a model writes badly after tokenised text."""
    text = re.sub(rf" ({_MARK}|{_CLITIC})", r"\1", text)
    return text[:1].upper() + text[1:]


def match_style(examples: Sequence[str], text: str) -> str:
    """Research corpora are often lower-cased and tokenised ("it 's good , really ."), and models drift from that."""
    joined = "\n".join(examples)
    text = text.strip()
    if _mostly_spaced(_MARK, joined):
        text = re.sub(rf"(?<=\w)(?![.]\s)({_MARK})", r" \1", text)  # but "mr. smith" stays
    if _mostly_spaced(_CLITIC, joined):
        text = re.sub(rf"(?<=\w)({_CLITIC})", r" \1", text)
    return text.lower() if joined.islower() else text
