"""A labelled file, read as an import would read it."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from askwell.errors import Invalid
from askwell.formats.columns import cell_of, lacking, listed
from askwell.formats.reading import read_file
from askwell.formats.records import Options, Record
from askwell.kinds import Kind
from askwell.text import fold
from askwell_worker.engine.arrays import Labels
from askwell_worker.simulation.cache import digest

log = logging.getLogger(__name__)
HELD_OUT = 0.25


@dataclass(frozen=True)
class Data:
    kind: Kind
    names: list[str]  # a label is a position in these
    contents: list[Any]  # texts, rows or pictures
    labels: Labels
    rows: list[int]  # of each item, in its file
    test_contents: list[Any]
    test_labels: Labels

    @cached_property
    def hash(self) -> str:
        return digest(self.names, self.contents, self.labels, self.test_contents, self.test_labels)


def labelled_records(path: Path, options: Options) -> list[Record]:
    reading = read_file(path, name=path.name, options=options)
    reading.require_content()
    if reading.label_column is None:
        raise Invalid("no_labels", f"{path.name} has no labels. Give --label-column, or in a zip a folder for each.")
    every = list(reading.records())
    usable = [record for record in every if isinstance(record, Record) and len(record.labels) == 1]
    if len(usable) < len(every):
        log.warning(
            "%s rows of %s cannot be read or lack a single label, and are left out.",
            len(every) - len(usable),
            path.name,
        )
    return usable


def _with_fields(test: list[Record], columns: list[str]) -> list[Record]:
    if missing := lacking(columns, test[0].fields):
        raise Invalid("missing_columns", f"The test file lacks {listed(missing)}.")
    return [replace(record, fields={column: cell_of(record.fields, column) for column in columns}) for record in test]


def split(kind: Kind, records: list[Record], test: list[Record] | None, random_seed: int) -> Data:
    """As in a project, a text or an image is there once, and a test item is never in the pool."""
    records = sorted({record.identity: record for record in reversed(records)}.values(), key=lambda r: r.row.number)
    if test is None:
        test = [
            records[at]
            for at in np.random.default_rng(random_seed).permutation(len(records))[: int(HELD_OUT * len(records))]
        ]
    elif kind == Kind.TABLE and test and records:
        test = _with_fields(test, list(records[0].fields))
    held = {record.identity for record in test}
    train = [record for record in records if record.identity not in held]
    spellings = {fold(record.labels[0]): record.labels[0] for record in reversed(train + test)}
    position = {folded: at for at, folded in enumerate(sorted(spellings))}

    def labels(of: list[Record]) -> Labels:
        return np.array([position[fold(record.labels[0])] for record in of], np.int64)

    if len(np.unique(labels(train))) < 2 or not test:
        raise Invalid("too_little_data", "A simulation needs test items, and other items with at least two labels.")
    names, rows = [spellings[folded] for folded in position], [record.row.number for record in train]
    return Data(kind, names, [r.content for r in train], labels(train), rows, [r.content for r in test], labels(test))


def load(path: Path, test_path: Path | None, options: Options, random_seed: int) -> Data:
    test = labelled_records(test_path, options) if test_path else None
    return split(options.kind, labelled_records(path, options), test, random_seed)
