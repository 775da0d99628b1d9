"""Our own exports, read so that they give the same items again."""

import codecs
import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

from askwell.formats.columns import as_text, filled
from askwell.formats.sheet import Row, Sheet, converted
from askwell.formats.writers.text import unguarded

_OURS = {"item_id", "label", "origin"}
_MACHINES = ("model", "suggestion")
_DECIDERS = ("annotators", "reviewer", "file", *_MACHINES)
_FIELD = "fields."
LABEL_PREFIX = "label."  # of a label's column of 0 and 1
_UNKNOWN = (
    "a label was added after the item was labelled, so it was unknown there. It is read as not applying. To have those"
    " items labelled in full, empty their `labels`."
)


def _is_a_machines(cells: dict[str, Any]) -> bool:
    """Either column says so, as someone may have deleted the other."""
    decider, source = (as_text(cells.get(name)).lower() for name in ("decided_by", "label_source"))
    return decider in _MACHINES or source == "model"


def is_own_export(sheet: Sheet) -> bool:
    """Also one that was cut down to a few columns, if it still says who decided, in our words."""
    if _OURS.issubset(sheet.columns) and not {"text", "fields", "source_row"}.isdisjoint(sheet.columns):
        return True
    cut_down = {"text", "label", "decided_by"}.issubset(sheet.columns)
    return cut_down and all(decider.lower() in _DECIDERS for decider in filled(sheet.sample, "decided_by"))


def _labels(cells: dict[str, Any], *, multiple: bool) -> Any:
    """Earlier releases wrote only `label`, and a project of several labels an item fills only `labels`."""
    label, labels = cells.get("label"), cells.get("labels")
    if as_text(label):
        return [label] if multiple and labels else label
    if isinstance(labels, str) and labels.startswith("["):  # however long the list is
        with suppress(ValueError, RecursionError):
            return json.loads(labels)
    return labels


def from_own_export(sheet: Sheet, *, multiple: bool) -> Sheet:
    # Of our two CSVs, only the one for spreadsheets has a byte-order mark.
    guarded = "separated" in sheet.format and codecs.lookup(sheet.encoding or "ascii").name == "utf-8-sig"
    nested = [name for cells in sheet.sample[:1] if isinstance(cells.get("fields"), dict) for name in cells["fields"]]
    features = nested or [name.removeprefix(_FIELD) for name in sheet.columns if name.startswith(_FIELD)]
    label = "label (exported)" if "label" in features else "label"
    marks = [name for name in sheet.columns if name.startswith(LABEL_PREFIX)]

    def convert(row: Row) -> Row:
        cells: dict[str, Any] = (
            {name: unguarded(cell) for name, cell in row.cells.items()} if guarded else dict(row.cells)
        )
        generated = as_text(cells.get("origin")).lower() == "generated"
        cells[label] = _labels(cells, multiple=multiple)
        by_a_machine = _is_a_machines(cells)
        if "label_source" in sheet.columns:
            cells["model_label"] = cells[label] if by_a_machine else None
        if by_a_machine:  # or its guesses would pass for answers
            cells |= {name: None for name in (label, "labels", *marks) if name in cells}
        inner = cells.pop("fields") if isinstance(cells.get("fields"), dict) else {}
        fields = {name: inner[name] if name in inner else cells.pop(_FIELD + name, None) for name in features}
        unknown = cells.get("unknown_labels") or not all(as_text(cells.get(name)) for name in marks)
        kept = fields | {name: cell for name, cell in cells.items() if name not in fields}
        return Row(row.number, kept, generated, note=_UNKNOWN if unknown and as_text(cells[label]) else None)

    made = converted(sheet, f"an Askwell export ({sheet.format})", convert)
    if guarded:  # its cells have lost their apostrophes, so they must not be written again as they are
        made = replace(made, separator=None)
    bookkeeping = [name for name in made.columns if features and name not in features and name != label]
    return replace(made, text_columns=["text"], label_columns=[label], bookkeeping=bookkeeping, writes_none=True)
