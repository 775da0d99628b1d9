"""Which column holds the label of a text, where the user has not said."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from askwell.formats.cells import Shape, is_blank, number_in, shape_of
from askwell.formats.columns import LABEL_NAMES, filled, first_named, is_bookkeeping, is_named, repeats, words_in
from askwell.formats.label_cells import names_in_column
from askwell.formats.suggestion_cells import MachineColumns
from askwell.text import fold

_NAMES = (*LABEL_NAMES, "cats", "issue type", "annotation")  # in spaCy, Jira and Argilla
_AMOUNTS = (
    *("count", "number", "num", "n", "total", "id", "year", "py", "age", "volume", "page", "duration", "progress"),
    *("reply", "replies", "retweet", "like", "favorite", "share", "view", "vote", "upvote", "comment", "follower"),
    *("cited", "citation", "length"),
)
_BY_A_MODEL = ("suggestion", "suggested", "prediction", "predicted")
_CONFIDENCE = ("confidence", "probability", "prob", "proba")
_FEW_CLASSES = 6
_FEW_ROWS = 20  # too few for labels to repeat much


def twins_of(column: str, columns: Sequence[str]) -> list[str]:
    """The other columns that the file gives the same name. Jira spreads a row's labels over those."""
    return [other for at, other in enumerate(columns, 1) if other == f"{column} ({at})"]


def _is_an_amount(column: str, values: Sequence[str]) -> bool:
    """Whether a column holds dates, counts or measurements. Classes that are numbered leave few numbers out."""
    counts = Counter(value for value in values if not is_blank(value))
    if counts and all(shape_of(value) == Shape.DATE for value in counts):
        return True
    numbers = [number for value in counts if (number := number_in(value)) is not None]
    if not numbers or len(numbers) < len(counts):
        return False
    if any(is_named(word, _AMOUNTS) for word in words_in(column)):
        return True
    dense = all(map(float.is_integer, numbers)) and max(numbers) < 2 * len(numbers)
    long_tail = sum(count == 1 for count in counts.values()) > len(counts) / 4
    return len(counts) > _FEW_CLASSES and (long_tail or not dense)


def _is_a_models(column: str) -> bool:
    return any(is_named(word, _BY_A_MODEL) for word in words_in(column))


def likely_machine_columns(columns: Sequence[str], sample: Sequence[dict[str, Any]]) -> MachineColumns:
    """For the form to propose: the one column whose name says that a model filled it, and whose names repeat."""
    sure = [column for column in columns if any(is_named(word, _CONFIDENCE) for word in words_in(column))]
    held = {column: filled(sample, column) for column in columns if _is_a_models(column) and column not in sure}
    named = {column: names for column, cells in held.items() if (names := names_in_column(cells, ()))}
    found = [column for column, names in named.items() if repeats(names) and not _is_an_amount(column, names)]
    return MachineColumns(found[0], sure[0] if len(sure) == 1 else None) if len(found) == 1 else MachineColumns()


def label_candidates(
    columns: Sequence[str], sample: Sequence[dict[str, Any]], every: Sequence[str], *, multiple: bool
) -> list[str]:
    """The columns that could hold the label. `columns` are those of `every` that are not the text."""
    named = [column for column in columns if is_named(column, _NAMES)]
    if best := first_named([column for column in named if not twins_of(column, every)] or named, _NAMES):
        return [best]
    held = {
        column: values
        for column in columns
        if not is_bookkeeping(column) and not _is_a_models(column)
        if (values := filled(sample, column))
    }
    if multiple:  # sets of labels may seldom repeat, though their names do
        held = {column: names for column, values in held.items() if (names := names_in_column(values, ()))}
    found = [column for column, values in held.items() if repeats(values) and len(set(map(fold, values))) > 1]
    if not found and len(held) == 1 and len(sample) < _FEW_ROWS:
        found = [column for column, values in held.items() if len(set(values)) < len(values)]
    found = [column for column in found if not _is_an_amount(column, held[column])]
    return [column for column in found if "label" in words_in(column)] or found
