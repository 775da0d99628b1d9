"""Labels as people type or paste them into the form."""

import re
from collections.abc import Iterable, Mapping

from askwell.text import fold

_BULLET = re.compile(r"^(?:[-*•]|\d{1,3}[.)])\s+")
_BEFORE_DESCRIPTION = re.compile(r"\t|:\s|\s[-–—]\s")
_MOST_SEPARATORS = 20  # in one name


def _on_one_line(name: str) -> str:
    return fold(" ".join(name.split()))


def parse_label(line: str, known: Mapping[str, str] = {}) -> dict[str, str]:
    bare = _BULLET.sub("", line)
    for text in (line, bare):
        cuts = [found.span() for found in _BEFORE_DESCRIPTION.finditer(text)][:_MOST_SEPARATORS]
        for end, rest in [(len(text), len(text)), *reversed(cuts)]:  # the longest name first
            if name := known.get(_on_one_line(text[:end])):
                return {"name": text[:end] if fold(text[:end]) == fold(name) else name, "description": text[rest:]}
    name, *description = _BEFORE_DESCRIPTION.split(bare, maxsplit=1)
    return {"name": name if description else name.removesuffix(":"), "description": "".join(description)}


def parse_labels(typed: str, file_labels: Iterable[str] = ()) -> list[dict[str, str]]:
    """Reads a label a line, with any description after a colon, a dash or a tab; or one line with commas.

    One of the file's labels stays whole, whatever marks it has, as `Order - late` or `1. Poor`.
    """
    known = {_on_one_line(name): name for name in file_labels}
    lines = [line.strip() for line in typed.splitlines() if line.strip()]
    if len(lines) == 1:
        lines = [part.strip() for part in re.split(r"[,;\t]", lines[0]) if part.strip()]
    return [parse_label(line, known) for line in lines]
