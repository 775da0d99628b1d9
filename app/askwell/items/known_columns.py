"""Reading a new file by the columns that a project's files have used. It runs in a child, so it imports no table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from askwell.errors import Invalid
from askwell.formats.columns import lacking, other_than
from askwell.formats.reading import read_file
from askwell.formats.records import Options
from askwell.formats.texts import TextReading

_UNNAMED = re.compile(r"column \d+")


class KnownColumns(NamedTuple):
    """Those that count most come first."""

    texts: Sequence[tuple[str, ...]]  # each in the order in which it is joined
    labels: Sequence[str] = ()


def with_known_columns(path: Path, *, name: str, options: Options, known: KnownColumns) -> Options:
    """The options, with the first known text columns that the file has any of, and the first known label column."""
    options = replace(options, known_text_columns=known.texts[0] if known.texts else ())
    try:
        reading = read_file(path, name=name, options=options, start_only=True)
    except Invalid:  # the caller's own reading will say why
        return options
    assert isinstance(reading, TextReading)
    # Under a header, a column with no name is an index, and not what stood in its place in a file with no header.
    columns = [column for column in reading.columns if not (reading.sheet.header_row and _UNNAMED.fullmatch(column))]
    texts = next((names for names in known.texts if len(lacking(names, columns)) < len(names)), None)
    if texts is None:
        texts = tuple(name for name in options.known_text_columns if not _UNNAMED.fullmatch(name))
    options = replace(options, known_text_columns=texts)
    if options.label_column is None and not reading.sheet.label_columns:
        named = other_than(columns, [options.suggestion_column, options.confidence_column])
        free = lacking(named, options.text_columns or texts)
        options = replace(options, label_column=next((one for one in known.labels if not lacking([one], free)), None))
    return options
