"""One file as it was uploaded, with its own columns, rows and format, and a label on each row."""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import chain, count
from typing import Any

from askwell.exports.typed_cells import with_types
from askwell.formats import workbooks
from askwell.formats.source import BOM, suffix_of
from askwell.formats.writers.text import csv_cell, encoded, write_csv, write_json, write_jsonl
from askwell.formats.writers.xlsx import write_xlsx
from askwell.items.tables import Import
from askwell.projects.tables import Project
from askwell.text import fold

MEDIA_TYPES = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".json": "application/json",
    ".jsonl": "application/x-ndjson",
    ".parquet": "application/vnd.apache.parquet",
}
_WRITTEN_AS = {".json": ".json", ".jsonl": ".jsonl", ".ndjson": ".jsonl", ".parquet": ".parquet"}
_ADDED = ("askwell_label", "askwell_decided_by", "askwell_confidence")
_SIGNED_NUMBER = re.compile(r"[-+][0-9]+(\.[0-9]+)?")  # as a label, it is no formula
_INT64, _EXACT_IN_FLOAT = 2**63, 2**53

Objects = Iterator[dict[str, Any]]


def suffix_for(run: Import) -> str:
    """The suffix of the format in which the file is written. What we cannot write becomes CSV."""
    if run.separator:
        return ".tsv" if run.separator == "\t" else ".csv"
    if run.posted:
        return ".jsonl"
    suffix = suffix_of(run.upload.name)
    suffix = suffix_of(run.options.get("sheet") or "") if suffix == ".zip" else suffix
    return ".xlsx" if suffix in workbooks.SUFFIXES else _WRITTEN_AS.get(suffix, ".csv")


def added_columns(run: Import) -> list[str]:
    """The names of our columns. A file that was downloaded and uploaded again has them already, and keeps them."""
    taken = set(map(fold, run.columns))
    endings = chain([""], (f"_{number}" for number in count(2)))
    return next(names for ending in endings if taken.isdisjoint(names := [name + ending for name in _ADDED]))


def _objects(project: Project, run: Import, rows: Objects) -> Objects:
    label, decided_by, confidence = added_columns(run)
    for row in rows:
        own = {"text": row["text"]} | row["source"] if run.posted else row["source"]
        given = row["labels" if project.multiple else "label"]
        yield own | {label: given, decided_by: row["decided_by"], confidence: row["confidence"]}


def _parquet_kind(value: Any) -> str:
    if type(value) is int and abs(value) < _INT64:
        return "int64" if abs(value) <= _EXACT_IN_FLOAT else "long"
    return {bool: "bool", float: "float64"}.get(type(value), "string")


def _parquet_kinds(columns: list[str], objects: Objects) -> dict[str, str]:
    """A column keeps its numbers or truth values if it has nothing else."""
    seen: dict[str, set[str]] = {name: set() for name in columns}
    for cells in objects:
        for name, kinds in seen.items():
            if cells.get(name) is not None:
                kinds.add(_parquet_kind(cells[name]))
    fitting = {"bool": {"bool"}, "int64": {"int64", "long"}, "float64": {"int64", "float64"}}
    return {
        name: next((kind for kind, fits in fitting.items() if kinds and kinds <= fits), "string")
        for name, kinds in seen.items()
    }


def _delimited(run: Import, columns: list[str], rows: Iterator[list[Any]]) -> Iterator[str]:
    """A CSV file's cells go back exactly as they came. Any others are guarded against passing for formulas."""
    if run.separator is None:
        yield from write_csv(columns, rows, for_spreadsheet=True)
        return
    if codecs.lookup(run.encoding or "utf-8").name not in ("utf-8", "ascii"):
        yield BOM  # the file probably came from Excel, which reads UTF-8 only after this

    def guarded(row: list[Any]) -> list[Any]:
        *own, label, decided_by, confidence = row
        return [*own, csv_cell(label, not _SIGNED_NUMBER.fullmatch(str(label))), decided_by, confidence]

    yield from write_csv(columns, map(guarded, rows), for_spreadsheet=False, separator=run.separator)


def write_original(project: Project, run: Import, read_rows: Callable[[], Objects]) -> Iterator[bytes]:
    """`read_rows` gives all of the file's rows, as JSON Lines has them."""
    own = list(dict.fromkeys(["text", *run.columns])) if run.posted else run.columns
    label, decided_by, confidence = added_columns(run)
    columns = [*own, label, decided_by, confidence]
    objects = _objects(project, run, read_rows())
    rows = ([*map(cells.get, columns)] for cells in objects)
    match suffix_for(run):
        case ".json":
            return encoded(write_json(objects))
        case ".jsonl":
            return encoded(write_jsonl(objects))
        case ".xlsx":
            return write_xlsx(columns, with_types(rows, dict(enumerate(own)), features=(), files=[run]))
        case ".parquet":
            from askwell.formats.writers.parquet import ColumnKind, ListOf, write_parquet

            ours: dict[str, ColumnKind] = {label: ListOf("string") if project.multiple else "string"}
            ours |= {decided_by: "string", confidence: "float64"}
            return write_parquet({**_parquet_kinds(own, _objects(project, run, read_rows())), **ours}, rows)
        case _:
            return encoded(_delimited(run, columns, rows))
