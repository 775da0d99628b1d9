"""CSV, TSV and plain lines: finding the separator, and surviving a bad row."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from askwell.formats.cells import Shape, shape_of
from askwell.formats.grid_sheets import sheet_of_grid
from askwell.formats.grids import Grid, Line
from askwell.formats.headers import Header, find_header, likely_names, named_header, unnamed_header
from askwell.formats.plain_lines import doubts_about_lines
from askwell.formats.records import Options
from askwell.formats.sheet import Sheet, check_rows
from askwell.formats.source import BOM, TextFile
from askwell.kinds import Kind

csv.field_size_limit(10_000_000)  # so that an over-long text is one reported row, not many broken ones

_FORMATS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_WITH_COLUMNS = (".csv", ".tsv", ".xls", ".xlsx")  # some programs give a CSV a spreadsheet's name
_NO_SEPARATOR = "\uffff"  # a non-character, so it splits nothing
_NO_DATA = re.compile(r"\s*(sep=.?|[-=_]{3,}[-=_\s]*|```\w*)?\s*")  # Excel's hint, a ruled line, a code fence


def _split_quoted(lines: Iterator[str], separator: str) -> Iterator[tuple[list[str], bool]]:
    """Where the quoting is broken, that one line is split as it stands, and the lines after it are read again."""
    replay: deque[str] = deque()
    consumed: list[str] = []
    padded_quote = re.compile(f'" +(?={re.escape(separator)}|$)')

    def feed() -> Iterator[str]:
        while line := replay.popleft() if replay else next(lines, ""):
            consumed.append(line if consumed else line.removeprefix(BOM))  # inside a cell, it is part of the text
            yield consumed[-1]

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=True):
                consumed.clear()
                yield cells, False
            return
        except csv.Error:
            line = consumed[0].rstrip("\r\n")
            replay.extendleft(reversed(consumed[1:]))
            consumed.clear()
        try:
            tidied = padded_quote.sub('"', line)
            yield next(csv.reader([tidied], delimiter=separator, strict=True, skipinitialspace=True)), False
        except csv.Error:
            yield line.split(separator), True


def _grid(file: TextFile, separator: str, *, quoted: bool) -> Grid:
    def lines() -> Iterator[Line]:
        if quoted:
            split = _split_quoted(file.raw_lines(), separator)
        else:
            split = ((line.rstrip("\r\n").split(separator), False) for line in file.lines())
        for number, (cells, stray_quote) in enumerate(split, 1):
            for cell in cells:
                if not _NO_DATA.fullmatch(cell, 0, 200):
                    yield Line(number, cells, stray_quote)
                    break

    return Grid(lines)


def _spaced(file: TextFile, options: Options) -> Grid | None:
    """Columns between spaces: quoted, as R writes them, or a table's numbers."""
    quoted = re.match(r'"[^"\r\n]*"( "[^"\r\n]*")+[\r\n]', file.start())
    if not quoted and options.kind == Kind.TEXT:
        return None
    grid = _grid(file, " ", quoted=True).from_row(options.header_row)
    numbers = any(shape_of(cell) == Shape.NUMBER for line in grid.sample[-1:] for cell in line.filled)
    return grid if grid.width > 1 and grid.regularity >= (0.5 if quoted else 0.8) and (quoted or numbers) else None


def _separated(file: TextFile, options: Options) -> dict[str, Grid]:
    grids = {separator: _grid(file, separator, quoted=True).from_row(options.header_row) for separator in "\t;|,"}
    # Most tab-separated files quote nothing, and there a text may well start with a quote.
    bare = _grid(file, "\t", quoted=False).from_row(options.header_row)
    return grids | {"\t": bare} if bare.regularity > grids["\t"].regularity else grids


def _choose_separator(
    grids: dict[str, Grid], single: Grid, names: Sequence[str], *, columns_expected: bool
) -> str | None:
    headed = {
        separator: len(head.cells) == grid.width
        for separator, grid in grids.items()
        if (head := named_header(grid, names)) and len(head.cells) > 1
    }
    if headed:
        return max(headed, key=headed.__getitem__)
    if named_header(single, names):
        return None
    tables = [
        separator
        for separator, grid in grids.items()
        if columns_expected or separator == "\t"  # prose has commas, but no tabs
        if grid.width > 1 and (grid.regularity >= 0.8 or (grid.regularity >= 0.5 and unnamed_header(grid)))
    ]
    return max(tables, key=lambda separator: grids[separator].regularity, default=None)


def _has_bare_na(file: TextFile, separator: str) -> bool:
    start = file.start()
    bare = re.search(rf"{re.escape(separator)}NA[\r\n{re.escape(separator)}]", start)
    return start.startswith('"') and bool(bare) and '"NA"' not in start


def read_delimited(file: TextFile, options: Options) -> Sheet:
    texts = options.kind == Kind.TEXT
    suffix = file.source.suffix if texts else ".csv"  # a table has no prose to mistake for columns
    columns_expected = suffix in _WITH_COLUMNS or options.header_row is not None
    grids = _separated(file, options)
    single = _grid(file, _NO_SEPARATOR, quoted=suffix == ".csv").from_row(options.header_row)
    separator = _choose_separator(grids, single, likely_names(options), columns_expected=columns_expected)
    if separator is None and (spaced := _spaced(file, options)):
        separator = " "
        grids[separator] = spaced
    grid = grids[separator] if separator else single
    header = find_header(grid, options) if separator or options.header or columns_expected else Header()
    if not any("\n" in cell or "\r" in cell for line in grid.sample for cell in line.cells):
        check_rows(file.line_count - 2)  # a header and a last line end
    described = "one text a line" if texts else "one a line"
    described = f"{_FORMATS[separator]}-separated, {'with' if header.row else 'no'} header" if separator else described
    sheet = sheet_of_grid(grid, header, kind=options.kind, format=described, length=file.in_all(file.line_count))
    if separator:
        return replace(sheet, encoding=file.encoding, separator=separator, bare_na=_has_bare_na(file, separator))
    doubts = doubts_about_lines(single, grids) if texts and not header.row else []
    by_name = {".csv": ",", ".tsv": "\t"}.get(file.source.suffix)
    return replace(sheet, encoding=file.encoding, separator=by_name, warnings=[*sheet.warnings, *doubts])
