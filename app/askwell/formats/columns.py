"""Which columns hold the text and the label."""

import json
import re
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from askwell.errors import Invalid
from askwell.text import fold

# Likeliest first.
TEXT_NAMES = ("text", "sentence", "utterance", "review", "message", "tweet", "body", "content", "comment", "question")
LABEL_NAMES = ("label", "class", "category", "intent", "sentiment", "target", "topic", "tag")


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def cell_of(cells: dict[str, Any], column: str) -> Any:
    if column in cells:
        return cells[column]
    return next((value for key, value in cells.items() if fold(key) == fold(column)), None)


def lacking(columns: Sequence[str], present: Iterable[str]) -> list[str]:
    folded = set(map(fold, present))
    return [column for column in columns if fold(column) not in folded]


def is_named(cell: str, names: Sequence[str]) -> bool:
    folded = fold(cell)
    return folded in names or folded.removesuffix("s") in names


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,:/ -]*\d[\d.,:/ %-]*([eE][-+]?\d+)?", cell.strip()[:50]))


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:20]) + (", …" if len(names) > 20 else "")


def find_column(columns: Sequence[str], wanted: str) -> str:
    """By name, in any letter case, or by position from 1."""
    if wanted in columns:
        return wanted
    for position, column in enumerate(columns, 1):
        if fold(column) == fold(wanted) or str(position) == wanted.strip():
            return column
    raise Invalid("unknown_column", f"There is no column {wanted!r}. The columns are {listed(columns)}.")


def first_named(columns: Sequence[str], names: Sequence[str]) -> str | None:
    return next((column for name in names for column in columns if is_named(column, [name])), None)


def filled(sample: Sequence[dict[str, Any]], column: str) -> list[str]:
    return [text for cells in sample if (text := as_text(cells.get(column)))]


def _repeats(values: Sequence[str]) -> bool:
    return len(set(values)) <= len(values) / 2


def text_candidates(columns: Sequence[str], sample: Sequence[dict[str, Any]]) -> list[str]:
    """One column if the choice is clear, otherwise all that could be meant."""
    if plain := first_named(columns, TEXT_NAMES[:1]):
        return [plain]
    length = {}
    for column in columns:
        values = [value.strip() for cells in sample if isinstance(value := cells.get(column), str) and value.strip()]
        if values and not is_named(column, LABEL_NAMES) and not all(map(is_number, values)):
            length[column] = fmean(map(len, values))
    if named := [column for column in length if is_named(column, TEXT_NAMES)]:
        length = {column: length[column] for column in named}
    elif varied := [column for column in length if not _repeats(filled(sample, column))]:
        length = {column: length[column] for column in varied}
    return [column for column in length if length[column] * 2 > max(length.values())]


def label_candidates(columns: Sequence[str], sample: Sequence[dict[str, Any]]) -> list[str]:
    """Likewise, among the columns that are not the text."""
    if named := first_named(columns, LABEL_NAMES):
        return [named]
    held = {column: values for column in columns if (values := filled(sample, column))}
    repeating = [column for column, values in held.items() if _repeats(values) and len(set(values)) > 1]
    if not repeating and len(held) == 1 and len(sample) < 20:  # too few rows for labels to repeat much
        return [column for column, values in held.items() if len(set(values)) < len(values)]
    return repeating
