"""A machine's labels in a file: one column for its suggestion, and one for how sure it was."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from askwell.errors import Invalid
from askwell.formats.cells import is_blank, number_in
from askwell.formats.columns import as_text, cell_of, find_column, listed
from askwell.formats.label_cells import LabelCells
from askwell.formats.sheet import Lack, Sheet
from askwell.text import fold

_PERCENT = 100
_HIGHEST_RATING = 10  # a column that goes no higher is a rating, whose scale is not known


class MachineColumns(NamedTuple):
    suggestion: str | None = None
    confidence: str | None = None


def find_machine_columns(
    columns: Sequence[str], named: MachineColumns, known: Sequence[MachineColumns], *, beside: Sequence[str | None]
) -> MachineColumns:
    """Those that were named, or else the first known ones that the file has. `beside` are the text and the label."""
    suggestion, confidence = (find_column(columns, name) if name else name for name in named)
    free = {fold(column): column for column in reversed(columns) if column not in beside}
    pairs = [MachineColumns(*(free.get(fold(name or "")) for name in pair)) for pair in known]
    if suggestion is None:
        suggestion = next((pair.suggestion for pair in pairs if pair.suggestion), None)
    if confidence is None and suggestion:
        confidence = next((pair.confidence for pair in pairs if pair.suggestion == suggestion), None)
    if confidence and not suggestion:
        raise Invalid("no_suggestion_column", "A confidence belongs to a suggestion. Name the suggestion column.")
    found = MachineColumns(suggestion or None, confidence or None)
    if twice := [name for name in found if name and [*found, *beside].count(name) > 1]:
        raise Invalid(
            "same_column",
            f"{listed(twice[:1])} was named twice. The text, people's label, the suggestion and its confidence each"
            " need a column of their own.",
        )
    return found


class RowSuggestion(NamedTuple):
    names: tuple[str, ...] | None = None
    confidence: float | None = None
    note: str | None = None  # for a warning that counts such rows


def _scale(cells: Sequence[str]) -> int | None:
    """What stands for certainty in a column. Most cells decide, so that one slip does not change the others."""
    numbers = [number for cell in cells if "%" not in cell and (number := number_in(cell)) is not None]
    if sum(number > 1 for number in numbers) * 2 <= len(numbers):
        return 1
    return _PERCENT if max(numbers) > _HIGHEST_RATING else None


class SuggestionCells:
    def __init__(self, sheet: Sheet, columns: MachineColumns, project_labels: Sequence[str], *, multiple: bool) -> None:
        self._suggestion = columns.suggestion or ""
        self._confidence = columns.confidence
        self._multiple = multiple
        first = [cell_of(cells, self._suggestion) for cells in sheet.sample]
        self._labels = LabelCells(sheet, first, project_labels, multiple=multiple)
        self._scale = _scale([*map(self._confidence_cell, sheet.sample)])

    def _confidence_cell(self, cells: dict[str, Any]) -> str:
        return as_text(cell_of(cells, self._confidence)) if self._confidence else ""

    def _with_confidence(self, names: tuple[str, ...], cell: str) -> RowSuggestion:
        number = number_in(cell)
        scale = _PERCENT if "%" in cell else self._scale
        if number is not None and scale and 0 <= number <= scale:
            return RowSuggestion(names, number / scale)
        if is_blank(cell):
            return RowSuggestion(names)
        note = (
            f"{listed([self._confidence or ''])} is neither a number from 0 to 1 nor a percentage, so the suggestion"
            " has no confidence. Write it as 0.85 or 85%."
        )
        return RowSuggestion(names, note=note)

    def read(self, cells: dict[str, Any]) -> RowSuggestion:
        """An empty cell is no suggestion. To suggest that no label applies, it holds an empty list."""
        names, _, lack = self._labels.read(cell_of(cells, self._suggestion))
        if len(names) > 1 and not self._multiple:
            note = (
                f"{listed([self._suggestion])} has several labels, and this project gives an item one, so there is no"
                " suggestion. To keep those, turn on “Several labels an item”."
            )
            return RowSuggestion(note=note)
        if names or (self._multiple and lack is Lack.NONE_APPLIES):
            return self._with_confidence(names, self._confidence_cell(cells))
        return RowSuggestion()
