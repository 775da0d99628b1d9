"""A labelled file, read as an import would read it."""

import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from askwell.errors import Invalid
from askwell.formats import source
from askwell.formats.columns import as_text, cell_of, lacking, listed
from askwell.formats.reading import open_sheet, read_file
from askwell.formats.records import Options, Record
from askwell.formats.sheet import Lack, Row
from askwell.kinds import Kind
from askwell.text import digest_of, fold
from askwell_worker.engine.arrays import Ids, Labels
from askwell_worker.engine.classifiers.sources import Source
from askwell_worker.engine.label_sets import are_varied, as_marks
from askwell_worker.simulation.cache import digest

log = logging.getLogger(__name__)
HELD_OUT = 0.25

Suggested = tuple[frozenset[int], float | None]  # a machine's labels, and its confidence


@dataclass(frozen=True)
class Data:
    kind: Kind
    names: list[str]  # a label is a position in these
    contents: list[Any]  # texts, rows or pictures
    labels: Labels  # with several an item, marks
    rows: list[int]  # of each item, in its file
    digests: list[bytes]  # as a project has them, which is what it shuffles by
    test_contents: list[Any]
    test_labels: Labels
    descriptions: dict[str, str] = field(default_factory=dict)  # by the label's name
    suggestions: dict[int, Suggested] = field(default_factory=dict)  # by item id

    @property
    def test_ids(self) -> Ids:
        """These are negative, as generated sentences take the ids after the pool's."""
        return -1 - np.arange(len(self.test_contents))

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        suggested = [(item_id, *suggestion) for item_id, suggestion in self.suggestions.items()]
        return (Source.of(0, np.arange(len(self.names)), suggested),) if suggested else ()

    @cached_property
    def hash(self) -> str:
        return digest(self.names, self.contents, self.labels, self.test_contents, self.test_labels)


def _is_labelled(record: Record, options: Options) -> bool:
    """With several labels an item, an empty cell is the empty set."""
    return bool(record.labels or record.row.lack != Lack.NOT_LABELLED) if options.multiple else len(record.labels) == 1


def labelled_records(path: Path, options: Options) -> list[Record]:
    reading = read_file(path, name=path.name, options=options)
    reading.require_content()
    if reading.label_column is None:
        raise Invalid("no_labels", f"{path.name} has no labels. Give --label-column, or in a zip a folder for each.")
    every = list(reading.records())
    usable = [record for record in every if isinstance(record, Record) and _is_labelled(record, options)]
    if len(usable) < len(every):
        left_out = len(every) - len(usable)
        log.warning(
            "%s rows of %s cannot be read or lack a single label (see --multiple), and are left out.",
            left_out,
            path.name,
        )
    return usable


def _with_fields(test: list[Record], columns: list[str]) -> list[Record]:
    if missing := lacking(columns, test[0].fields):
        raise Invalid("missing_columns", f"The test file lacks {listed(missing)}.")
    return [replace(record, fields={column: cell_of(record.fields, column) for column in columns}) for record in test]


def as_labels(sets: list[set[int]], class_count: int, *, multiple: bool) -> Labels:
    if multiple:
        return as_marks(np.arange(class_count), ((own, None) for own in sets))
    return np.array([min(own) for own in sets], np.int64)


def _suggestions(by_id: dict[int, Record], position: dict[str, int], *, multiple: bool) -> dict[int, Suggested]:
    given = {item_id: record for item_id, record in by_id.items() if record.suggestion is not None}
    usable = {
        item_id: (frozenset(position[name] for name in names), record.confidence)
        for item_id, record in given.items()
        if (names := {*map(fold, record.suggestion or ())}) <= position.keys() and (multiple or len(names) == 1)
    }
    if len(usable) < len(given):
        log.warning("%s suggestions are not one of the file's labels, and are left out.", len(given) - len(usable))
    return usable


def split(
    kind: Kind, records: list[Record], test: list[Record] | None, random_seed: int, *, multiple: bool = False
) -> Data:
    """As in a project, a text or an image is there once, and a test item is never in the pool.

    With no test records given, a quarter is held out. With an empty list of them, all records are the pool.
    """
    wants_test = test != []
    records = sorted({record.identity: record for record in reversed(records)}.values(), key=lambda r: r.row.number)
    if test is None:
        order = np.random.default_rng(random_seed).permutation(len(records))
        test = [records[at] for at in order[: int(HELD_OUT * len(records))]]
    elif kind == Kind.TABLE and test and records:
        test = _with_fields(test, list(records[0].fields))
    held = {record.identity for record in test}
    train = [record for record in records if record.identity not in held]
    spellings = {fold(label): label for record in reversed(train + test) for label in record.labels}
    position = {folded: at for at, folded in enumerate(sorted(spellings))}

    def labels(of: list[Record]) -> Labels:
        sets = [{position[fold(label)] for label in record.labels} for record in of]
        return as_labels(sets, len(position), multiple=multiple)

    if not are_varied(labels(train)) or (wants_test and not test):
        raise Invalid("too_little_data", "A simulation needs test items, and other items with at least two labels.")
    return Data(
        kind=kind,
        names=[spellings[folded] for folded in position],
        contents=[record.content for record in train],
        labels=labels(train),
        rows=[record.row.number for record in train],
        digests=[digest_of(record.identity) for record in train],
        test_contents=[record.content for record in test],
        test_labels=labels(test),
        suggestions=_suggestions(
            dict(enumerate(train)) | {-1 - at: record for at, record in enumerate(test)}, position, multiple=multiple
        ),
    )


def read_descriptions(path: Path, names: list[str]) -> dict[str, str]:
    """The descriptions of these labels, from a file with a row for each."""
    sheet = open_sheet(source.Source(path, path.name), Options(header=True))
    if missing := lacking(["name", "description"], sheet.columns):
        raise Invalid("missing_columns", f"{path.name} lacks {listed(missing)}. It needs a name and a description.")
    rows = [row.cells for row in sheet.rows() if isinstance(row, Row)]
    given = {fold(as_text(cell_of(row, "name"))): as_text(cell_of(row, "description")) for row in rows}
    found = {name: given[fold(name)] for name in names if fold(name) in given}
    if not found:
        raise Invalid("unknown_label", f"{path.name} names none of the labels, which are {listed(names)}.")
    if undescribed := [name for name in names if name not in found]:
        log.warning("%s has no row for %s.", path.name, listed(undescribed))
    return found


def load(
    path: Path,
    test_path: Path | None,
    options: Options,
    random_seed: int,
    labels: Path | None = None,
    *,
    holds_out: bool = True,
) -> Data:
    test = labelled_records(test_path, options) if test_path else None if holds_out else []
    if test_path and not test:
        raise Invalid("too_little_data", f"A simulation needs test items, and {test_path.name} has none with a label.")
    data = split(options.kind, labelled_records(path, options), test, random_seed, multiple=options.multiple)
    return replace(data, descriptions=read_descriptions(labels, data.names)) if labels else data
