"""CSV, TSV and plain lines: finding the separator and the header, and surviving a bad row."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import fmean

from askwell.formats.columns import LABEL_NAMES, TEXT_NAMES, is_named, is_number
from askwell.formats.sheet import SAMPLE_ROWS, Problem, Row, Sheet, TextFile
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
        return list(islice(self.records(), SAMPLE_ROWS))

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


def read_delimited(file: TextFile, *, suffix: str, named_columns: Sequence[str], header: bool | None) -> Sheet:
    names = [*TEXT_NAMES, *LABEL_NAMES, *(fold(name) for name in named_columns if not is_number(name))]
    dialect = _choose_dialect(file, suffix, names)
    plain = dialect.separator == _NO_SEPARATOR
    head = None
    if header is not False and (header or not plain or suffix in (".csv", ".tsv")):
        head = _named_header(dialect, names) or _unnamed_header(dialect)
    if header and head is None:
        head = next((record for record in dialect.sample if len(record.cells) == dialect.width), None)
    columns = _column_names(head.cells if head else ["text"] if plain else [""] * dialect.width)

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

    described = _FORMATS.get(dialect.separator, "one text a line")
    return Sheet(described if plain else f"{described}, {'with' if head else 'no'} header", columns, rows)
