"""Table rows: numbers and dates standardised, categories one-hot, and a blank number as the mean with a flag."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from askwell.formats.columns import as_text
from askwell.formats.profile import CATEGORY, DATE, Column, profile_of
from askwell.text import fold
from askwell_worker.engine.arrays import Vector, Vectors

_MAX_DEVIATIONS = 100  # a later file can hold anything


def _encoded(column: Column, cells: list[str]) -> NDArray[Any]:
    if column.kind == CATEGORY:
        position = {category: at for at, category in enumerate(column.categories)}
        return np.eye(len(position) + 1)[[position.get(fold(cell), -1) for cell in cells]]  # the last is "rare"
    values = np.array([*map(column.value_of, cells)], np.float64)  # None becomes NaN
    standard = np.nan_to_num((values - column.mean) / (column.spread or np.inf)).clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
    return np.column_stack([standard, np.isnan(values)] if column.blank else [standard])


def _decoded(column: Column, part: Vector) -> str:
    if column.kind == CATEGORY:
        names = [*(name or "(blank)" for name in column.categories), "(rare)"]
        return " / ".join(name for name, weight in zip(names, part, strict=True) if weight > 0.9 * part.max() > 0)
    if column.blank and part[1] > 0.75:
        return ""
    value = column.mean + column.spread * float(part[0])
    if column.kind == DATE:
        return str(date(1970, 1, 1) + timedelta(days=min(max(value, -719_162), 2_932_896)))  # the years 1 to 9999
    digits = max(0, 2 - int(np.floor(np.log10(column.spread or 1))))
    written = np.format_float_positional(round(value, digits) + 0.0, trim="-")
    return written.replace(".", ",") if column.flipped else written


@dataclass(frozen=True)
class Columns:
    LEARNS_FROM: ClassVar[int] = 20_000
    described: NDArray[np.uint8]  # the profile, as JSON

    @classmethod
    def fit(cls, rows: Sequence[Any]) -> "Columns":
        return cls(np.frombuffer(json.dumps([*map(asdict, profile_of(rows))]).encode(), np.uint8))

    @cached_property
    def profile(self) -> list[Column]:
        return [Column(**column) for column in json.loads(self.described.tobytes())]

    def encode(self, rows: Sequence[dict[str, Any]]) -> Vectors:
        parts = [_encoded(column, [as_text(row.get(column.name)) for row in rows]) for column in self.profile]
        return np.hstack(parts, dtype=np.float32)

    def decode(self, point: Vector) -> dict[str, str]:
        """The row that a point stands for. Between two categories, it names both."""
        parts = np.split(point, np.cumsum([_encoded(column, [""]).shape[1] for column in self.profile])[:-1])
        return {column.name: _decoded(column, part) for column, part in zip(self.profile, parts, strict=True)}
