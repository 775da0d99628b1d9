"""A reading of a file, shown on a terminal."""

import sys
from base64 import b64encode
from collections.abc import Iterable

from rich.console import Console
from rich.table import Table
from rich.text import Text

from askwell.formats.columns import as_text, listed
from askwell.formats.preview import preview, suggestion_in_words
from askwell.formats.records import Reading, Record
from askwell.formats.sheet import Problem
from askwell.formats.tables import TableReading
from askwell.formats.texts import TextReading
from askwell.formats.votes import one_or_all
from askwell.formats.warnings import Tally, warnings_of
from askwell.formats.writers.text import write_jsonl
from askwell.text import fold


def _inert(text: str) -> str:
    """Removes control characters, so that a file cannot send escape codes to the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _shown(record: Record) -> str:
    if record.picture:
        return record.file or "An image"
    return record.text or ", ".join(map(as_text, record.fields.values()))


def _print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"Warning: {_inert(warning)}", file=sys.stderr)


def print_records(reading: Reading) -> None:
    tally = Tally()
    spelling: dict[str, str] = {}

    def spelt(names: Iterable[str]) -> list[str]:
        return [spelling.setdefault(fold(name), name) for name in names]

    for record in reading.records():
        tally.add(record)
        if isinstance(record, Problem):
            print(_inert(str(record)), file=sys.stderr)
        else:
            labels = spelt(record.labels)
            said = {"label": one_or_all(labels)}
            if reading.options.multiple:
                said = {"label": None, "labels": labels}
            if reading.machine.suggestion:
                names = None if record.suggestion is None else spelt(record.suggestion)
                suggestion = names if reading.options.multiple else one_or_all(names or ())
                said |= {"suggestion": suggestion, "confidence": record.confidence}
            item: dict[str, object] = {"fields": record.fields} if record.fields else {"text": record.text}
            if record.picture:
                item = {"image": b64encode(record.picture.content).decode()}
            sys.stdout.writelines(write_jsonl([item | said]))
    _print_warnings(warnings_of(reading, tally))


def print_preview(reading: Reading) -> None:
    found = preview(reading)
    print(f"Format:  {reading.sheet.format}" + (f", in {reading.sheet.encoding}" if reading.sheet.encoding else ""))
    if len(reading.sheet.parts) > 1:
        print(f"Sheet:   {reading.sheet.part!r}, of {listed(reading.sheet.parts)}")
    if reading.sheet.header_row:
        print(f"Header:  row {reading.sheet.header_row}")
    print(f"Columns: {listed(reading.sheet.columns)}")
    if isinstance(reading, TextReading):
        print(f"Text:    {listed(reading.text_columns)}")
    if isinstance(reading, TableReading):
        print(f"Fields:  {listed(reading.fields)}")
    if reading.label_column is None:
        could_be = listed(reading.label_candidates)
        print(f"Label:   none chosen; it could be {could_be}" if could_be else "Label:   none")
    else:
        print(f"Label:   {reading.label_column!r}, with {len(found.labels):,} values: {listed(sorted(found.labels))}")
    if found.several and not reading.options.multiple:
        print(f"         Row {found.several.row.number} has several. To read the file that way, give --multiple")
    if column := reading.machine.suggestion:
        names = sorted(found.suggested_labels)
        print(f"Machine: {column!r} suggests for {found.suggested:,} rows, with {len(names):,} values: {listed(names)}")
    if reading.machine.confidence:
        print(f"         Its confidence is in {reading.machine.confidence!r}")
    print(f"Rows:    {found.record_count:,} can be imported, {found.problem_count:,} cannot")
    for problem in found.problems:
        print(f"         {_inert(str(problem))}")
    table = Table("Row", "Item", "Label", *(["Suggestion"] if reading.machine.suggestion else []))
    for record in found.records:
        cells = [str(record.row.number), _shown(record)[:200], ", ".join(record.labels), suggestion_in_words(record)]
        table.add_row(*(Text(_inert(cell)) for cell in cells[: len(table.columns)]))
    Console().print(table)
    _print_warnings(found.warnings)
