"""CSV, TSV and plain lines: finding the separator and the header, and surviving a bad row."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import fmean

from askwell.formats.cells import is_blank, number_in
from askwell.formats.columns import LABEL_NAMES, TEXT_NAMES, is_named, is_number
from askwell.formats.sheet import Problem, Row, Sheet, TextFile, sample_size
from askwell.text import fold

csv.field_size_limit(10_000_000)  # so that an over-long text is one reported row, not many broken ones

_FORMATS = {"\t": "tab-separated", ";": "semicolon-separated", "|": "bar-separated", ",": "comma-separated"}
_NO_SEPARATOR = "\uffff"  # a non-character, so it splits nothing
_TOP_ROWS = 20  # a header is looked for this far down
_NO_DATA = re.compile(r"\s*(sep=.?|[-=_]{3,}[-=_\s]*|```\w*)?\s*")  # Excel's hint, a ruled line, a code fence


@dataclass(frozen=True)
class _Record:
    number: int
    cells: list[str]
    stray_quote: bool

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]


def _split_quoted(lines: Iterator[str], separator: str) -> Iterator[tuple[list[str], bool]]:
    """Where the quoting is broken, that one line is split as it stands, and the lines after it are read again."""
    replay: deque[str] = deque()
    consumed: list[str] = []
    padded_quote = re.compile(f'" +(?={re.escape(separator)}|$)')

    def feed() -> Iterator[str]:
        while line := replay.popleft() if replay else next(lines, ""):
            consumed.append(line)
            yield line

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


@dataclass(frozen=True)
class _Dialect:
    file: TextFile
    separator: str
    quoted: bool

    def records(self) -> Iterator[_Record]:
        lines = self.file.lines()
        if self.quoted:
            split = _split_quoted(lines, self.separator)
        else:
            split = ((line.rstrip("\r\n").split(self.separator), False) for line in lines)
        for number, (cells, stray_quote) in enumerate(split, 1):
            if not all(_NO_DATA.fullmatch(cell[:200]) for cell in cells):
                yield _Record(number, cells, stray_quote)

    @cached_property
    def sample(self) -> list[_Record]:
        width = max((len(record.cells) for record in islice(self.records(), _TOP_ROWS)), default=1)
        return list(islice(self.records(), sample_size(width)))

    @cached_property
    def width(self) -> int:
        widths = Counter(len(record.cells) for record in self.sample)
        return max(widths, key=lambda width: (widths[width], width), default=1)

    @cached_property
    def regularity(self) -> float:
        regular = sum(len(record.cells) == self.width and not record.stray_quote for record in self.sample)
        return regular / max(1, len(self.sample))


def _like_names(record: _Record) -> bool:
    return all(
        len(cell) <= 60 and len(cell.split()) <= 5 and cell[-1] not in ".!" and not is_number(cell)
        for cell in record.filled
    )


def _named_header(dialect: _Dialect, names: Sequence[str]) -> _Record | None:
    """The row near the top with the most usual column names, or names that the user gave. A title has fewer."""

    def is_name(record: _Record, at: int) -> bool:
        # "question" is also a label, but a column's name does not come again beside other texts.
        others = (other.cells[at : at + 1] for other in dialect.sample if other.cells != record.cells)
        return is_named(record.cells[at], names) and [fold(record.cells[at])] not in ([*map(fold, o)] for o in others)

    def weight(record: _Record) -> int:
        named = [fold(cell) for at, cell in enumerate(record.cells) if is_name(record, at)]
        sure = len(named) + ("text" in named)  # beside a question from a survey, one name alone is too little
        full = len(record.filled) >= min(2, len(record.cells))
        return sure + len(record.filled) if full and (sure > 1 or (named and _like_names(record))) else 0

    best = max(dialect.sample[:_TOP_ROWS], key=weight, default=None)
    return best if best and weight(best) else None


def _unnamed_header(dialect: _Dialect) -> _Record | None:
    """The first full row, if it looks like names and unlike the rows under it."""
    top = dialect.sample[:_TOP_ROWS]
    first = next(
        (record for record in top if len(record.filled) >= max(dialect.width - 1, min(dialect.width, 2))), None
    )
    if first is None or not _like_names(first):
        return None
    body = [record.cells for record in dialect.sample if record.number > first.number]
    stands_out = False
    for at, name in enumerate(map(str.strip, first.cells)):
        values = [fold(cells[at]) for cells in body if at < len(cells) and cells[at].strip()]
        if fold(name) in values:
            return None
        if values and name:
            prose = len(name.split()) == 1 and name[-1].isalnum() and fmean(len(v.split()) for v in values) > 3
            stands_out |= prose or all(map(is_number, values)) or len(set(values)) <= len(values) / 4
    return first if stands_out else None


def _table_header(dialect: _Dialect) -> _Record | None:
    """The first full row, if it has no number where the rows under it have little else, or numbers the columns."""
    full = [record for record in dialect.sample[:200] if len(record.cells) == dialect.width]
    first = next((record for record in full if len(record.filled) > dialect.width / 2), None)
    if first is None:
        return None
    numbered = [cell for cell in first.filled if cell.isdecimal()]
    if len(numbered) >= max(3, len(first.filled) - 1) and numbered == [*map(str, range(len(numbered)))]:  # pandas
        return first
    body = [record.cells for record in full if record.number > first.number]
    above_numbers = [
        name
        for at, name in enumerate(first.cells)
        if not is_blank(name) and sum(number_in(cells[at].strip()) is not None for cells in body) > len(body) / 2
    ]
    names = sum(number_in(name.strip()) is None for name in above_numbers)
    return first if names > len(above_numbers) / 2 else _unnamed_header(dialect)


def _choose_dialect(file: TextFile, suffix: str, names: Sequence[str]) -> _Dialect:
    dialects = [_Dialect(file, separator, quoted=True) for separator in _FORMATS]
    # Most tab-separated files quote nothing, and there a text may well start with a quote.
    bare = _Dialect(file, "\t", quoted=False)
    if bare.regularity > dialects[0].regularity:
        dialects[0] = bare
    for dialect in dialects:
        if (header := _named_header(dialect, names)) and len(header.cells) > 1:
            return dialect
    single = _Dialect(file, _NO_SEPARATOR, quoted=suffix == ".csv")
    if _named_header(single, names):
        return single
    tables = [
        dialect
        for dialect in (dialects if suffix in (".csv", ".tsv") else dialects[:1])  # prose has commas, but no tabs
        if dialect.width > 1 and dialect.regularity >= (0.5 if _unnamed_header(dialect) else 0.8)
    ]
    return max(tables, key=lambda dialect: dialect.regularity, default=single)


def _column_names(cells: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for position, cell in enumerate(cells, 1):
        name = cell.strip() or f"column {position}"
        names[f"{name} ({position})" if name in names else name] = None
    return list(names)


def read_delimited(
    file: TextFile, *, suffix: str, named_columns: Sequence[str], header: bool | None, table: bool
) -> Sheet:
    """A `table` has no prose to mistake for columns, whatever its suffix, and may well hold "review" as a value."""
    names = [*TEXT_NAMES * (not table), *LABEL_NAMES, *(fold(name) for name in named_columns if not is_number(name))]
    suffix = ".csv" if table else suffix
    dialect = _choose_dialect(file, suffix, names)
    plain = dialect.separator == _NO_SEPARATOR
    head = None
    if header is not False and (header or not plain or suffix in (".csv", ".tsv")):
        head = (_table_header(dialect) if table else None) or _named_header(dialect, names) or _unnamed_header(dialect)
    if header and head is None:
        head = next((record for record in dialect.sample if len(record.cells) == dialect.width), None)
    columns = _column_names(head.cells if head else ["text"] if plain and not table else [""] * dialect.width)

    def rows() -> Iterator[Row | Problem]:
        for record in dialect.records():
            if head and (record.number <= head.number or (record.cells == head.cells and not plain)):
                continue
            if record.stray_quote and len(record.cells) != len(columns):
                yield Problem(record.number, "It has a quote that is not closed or not doubled.")
            elif any(cell.strip() for cell in record.cells[len(columns) :]):
                advice = "A text that holds the separator needs quotes around it."
                yield Problem(record.number, f"It has {len(record.cells)} cells, not {len(columns)}. {advice}")
            else:
                yield Row(record.number, dict(zip(columns, record.cells, strict=False)))

    described = "one a line" if table else "one text a line"
    described = described if plain else f"{_FORMATS[dialect.separator]}, {'with' if head else 'no'} header"
    return Sheet(described, columns, rows, file.encoding, file.line_count)
