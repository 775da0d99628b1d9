"""Finding columns and cells by their names."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from askwell.errors import Invalid
from askwell.formats.sheet import ChoosePart
from askwell.text import fold

# Likeliest first.
TEXT_NAMES = ("text", "sentence", "utterance", "review", "message", "tweet", "body", "content", "comment", "question")
LABEL_NAMES = ("label", "class", "category", "intent", "sentiment", "target", "topic", "tag")
# What labelling tools add to a row, which is neither.
_BOOKKEEPING = {"annotator", "annotation id", "created at", "updated at", "lead time", "view id", "session id"}
_folded = lru_cache(maxsize=10_000)(fold)


def as_text(value: Any) -> str:
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def cell_of(cells: dict[str, Any], column: str) -> Any:
    """Finds a cell by its column's name in any letter case, or by a path into nested objects, as `data.text`."""
    if column in cells:
        return cells[column]
    outer, _, inner = column.partition(".")
    if inner and isinstance(cells.get(outer), dict):
        return cell_of(cells[outer], inner)
    return next((value for key, value in cells.items() if _folded(key) == _folded(column)), None)


def with_paths(cells: dict[str, Any], depth: int = 3) -> dict[str, Any]:
    """A row's cells, with the values of its nested objects added under their paths."""
    nested = {key: with_paths(value, depth - 1) for key, value in cells.items() if depth and isinstance(value, dict)}
    return cells | {f"{key}.{path}": value for key, inner in nested.items() for path, value in inner.items()}


def lacking(columns: Sequence[str], present: Iterable[str]) -> list[str]:
    folded = set(map(fold, present))
    return [column for column in columns if fold(column) not in folded]


def is_named(cell: str, names: Sequence[str]) -> bool:
    folded = fold(cell)
    return folded in names or folded.removesuffix("s") in names


def words_in(name: str) -> list[str]:
    """The words of a column's name, also where it is written as `reviewText` or `review_text`."""
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200])))


@lru_cache(maxsize=10_000)
def is_bookkeeping(column: str) -> bool:
    return " ".join(words_in(column)) in _BOOKKEEPING


def objects_of(value: Any) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []


def listed(names: Sequence[str]) -> str:
    """A long name loses its middle, since paths and a survey's questions often differ only at their ends."""
    short = (name if len(name) <= 100 else f"{name[:50]}…{name[-50:]}" for name in names[:20])
    return ", ".join(map(repr, short)) + (", …" if len(names) > 20 else "")


def _found(names: Sequence[str], wanted: str) -> str | None:
    """Finds a column by its name, in any letter case, or by its position from 1."""
    alike = (name for at, name in enumerate(names, 1) if fold(name) == fold(wanted) or str(at) == wanted.strip())
    return wanted if wanted in names else next(alike, None)


def find_column(columns: Sequence[str], wanted: str) -> str:
    if (column := _found(columns, wanted)) is None:
        raise Invalid("unknown_column", f"There is no column {wanted!r}. The columns are {listed(columns)}.")
    return column


def other_than(columns: Sequence[str], wanted: Iterable[str | None]) -> list[str]:
    """The columns without those that `find_column` would give, and without the paths into them."""
    taken = [column for name in wanted if name and (column := _found(columns, name))]
    inside = tuple(f"{column}." for column in taken)
    return [column for column in columns if column not in taken and not column.startswith(inside)]


def find_part(parts: Sequence[str], wanted: str | None, *, likely: Sequence[str], what: str) -> str:
    """A workbook's sheet, or a file in a zip."""
    if part := _found(parts, wanted) if wanted else likely[0] if len(likely) == 1 else None:
        return part
    doubt = f"There is no {what} {wanted!r}." if wanted else f"It is not clear which {what} to read."
    raise ChoosePart(f"{doubt} Give one of {listed(parts)} as the sheet.", parts)


def first_named(columns: Sequence[str], names: Sequence[str]) -> str | None:
    return next((column for name in names for column in columns if is_named(column, [name])), None)


def filled(sample: Sequence[dict[str, Any]], column: str) -> list[str]:
    return [text for cells in sample if (text := as_text(cells.get(column)))]


def repeats(values: Sequence[str]) -> bool:
    return len(set(values)) <= len(values) / 2
