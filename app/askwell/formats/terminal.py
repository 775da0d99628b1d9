"""A reading of a file, shown on a terminal."""

import sys

from rich.console import Console
from rich.table import Table
from rich.text import Text

from askwell.formats.columns import listed
from askwell.formats.preview import preview
from askwell.formats.reading import Reading
from askwell.formats.sheet import Problem
from askwell.formats.writers import write_jsonl


def _inert(text: str) -> str:
    """A file must not be able to send escape codes to the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def print_records(reading: Reading) -> None:
    for record in reading.records():
        if isinstance(record, Problem):
            print(f"Row {record.row}: {record.reason}", file=sys.stderr)
        else:
            label = list(record.labels) if len(record.labels) > 1 else next(iter(record.labels), None)
            sys.stdout.writelines(write_jsonl([{"text": record.text, "label": label}]))


def print_preview(reading: Reading) -> None:
    found = preview(reading)
    print(f"Format:  {reading.sheet.format}, in {reading.file.encoding}")
    print(f"Columns: {listed(reading.sheet.columns)}")
    print(f"Text:    {listed(reading.text_columns)}")
    if reading.label_column is None:
        could_be = listed(reading.label_candidates)
        print(f"Label:   none chosen; it could be {could_be}" if could_be else "Label:   none")
    else:
        print(f"Label:   {reading.label_column!r}, with {len(found.labels):,} values: {listed(sorted(found.labels))}")
    print(f"Rows:    {found.record_count:,} can be imported, {found.problem_count:,} cannot")
    for problem in found.problems:
        print(f"         Row {problem.row}: {problem.reason}")
    table = Table("Row", "Text", "Label")
    for record in found.records:
        table.add_row(str(record.row), Text(_inert(record.text[:200])), Text(_inert(", ".join(record.labels))))
    Console().print(table)
