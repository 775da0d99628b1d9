"""An export's rows as a table, for the formats that have columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from askwell.exports.choice import Rows, Selection
from askwell.formats.columns import cell_of
from askwell.formats.own_exports import LABEL_PREFIX
from askwell.items.contents import feature_columns
from askwell.kinds import Kind
from askwell.text import fold

_CONTENT = {Kind.TEXT: ["text"], Kind.TABLE: [], Kind.IMAGE: ["file_name"]}
_LAST = ("status", "decided_by", "labels")  # so that the columns before them keep their positions for scripts
_OF_A_SUGGESTION = {"suggestion": "string", "confidence": "float64"}
_TYPES = {
    "item_id": "int64",
    "source_row": "int64",
    "duplicate_count": "int64",
    "confidence": "float64",
    "rejected": "bool",
}


@dataclass(frozen=True)
class Table:
    ours: list[str]
    theirs: list[str]  # the files' own columns
    features: list[str]  # among those
    marked: list[str]  # the labels that have a column of 0 and 1
    sources: list[str]  # those whose suggestions have columns

    @classmethod
    def of(cls, db: Session, selection: Selection) -> "Table":
        project = selection.project
        features = feature_columns(db, project) if project.kind == Kind.TABLE else []
        guesses = ["label_source", "confidence", "rejected"] if selection.rows == Rows.ALL else []
        ours = ["item_id", *_CONTENT[project.kind], "label", *guesses, "origin", "use", "strategy"]
        ours += ["source_file", "source_row", *(["duplicate_count"] if selection.rows == Rows.LABELLED else [])]
        spelt = {fold(name): name for name in features}  # a later table may spell them otherwise
        columns = (spelt.get(fold(name), name) for run in selection.files.values() for name in run.columns)
        marked = [label.name for label in project.labels] if project.multiple else []
        return cls(ours, list(dict.fromkeys(columns)), features, marked, [one.name for one in selection.sources or ()])

    @property
    def columns(self) -> dict[str, str]:
        """The columns' names, with their types."""
        theirs = [f"{'fields' if name in self.features else 'source'}.{name}" for name in self.theirs]
        marks = {LABEL_PREFIX + name: "int64" for name in self.marked}
        suggestions = {f"{part}.{name}": kind for name in self.sources for part, kind in _OF_A_SUGGESTION.items()}
        return {name: _TYPES.get(name, "string") for name in (*self.ours, *theirs, *_LAST)} | marks | suggestions

    def _suggestions(self, row: dict[str, Any]) -> Iterator[Any]:
        given = {one["source"]: one for one in row.get("suggestions", ())}
        for name in self.sources:
            one = given.get(name)
            yield from (one["label"] or one["labels"], one["confidence"]) if one else (None, None)

    def _marks(self, row: dict[str, Any]) -> list[int | None]:
        if not self.marked or row["labels"] is None:
            return [None] * len(self.marked)
        marks = dict.fromkeys(row["labels"], 1) | dict.fromkeys(row["unknown_labels"])
        return [marks.get(name, 0) for name in self.marked]

    def flattened(self, rows: Iterable[dict[str, Any]]) -> Iterator[list[Any]]:
        cell = cell_of if self.features else dict.get
        for row in rows:
            row["duplicate_count"] = sum(1 for _ in row.get("duplicates", ()))
            theirs = [cell(row["source"], name) for name in self.theirs]
            yield [*map(row.get, self.ours), *theirs, *map(row.get, _LAST), *self._marks(row), *self._suggestions(row)]
