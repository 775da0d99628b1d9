"""What every reader gives: named columns, and rows that can be read more than once."""

import gzip
import hashlib
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import chardet

from askwell.errors import Invalid

MAX_FILE_BYTES = 256 * 2**20
SAMPLE_ROWS = 2000  # the layout of a file is judged on its first rows
_SAMPLE_CELLS = 200_000

# With all of its encodings to choose from, chardet misreads Windows-1252.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "cp932", "gb18030")


def sample_size(width: int) -> int:
    return min(SAMPLE_ROWS, _SAMPLE_CELLS // max(1, width) + 50)


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet or an editor counts: from 1, with the header and empty rows
    cells: dict[str, Any]


@dataclass(frozen=True)
class Problem:
    row: int
    reason: str
    file: str | None = None  # in a zip

    @classmethod
    def of_file(cls, row: int, file: str, reason: str) -> "Problem":
        return cls(row, f"{file[-200:]}: {reason}", file[-200:])

    def __str__(self) -> str:
        return self.reason if self.file else f"Row {self.row}: {self.reason}"


@dataclass(frozen=True)
class Sheet:
    format: str
    columns: list[str]
    rows: Callable[[], Iterator[Row | Problem]]
    encoding: str
    length: int  # about the last row's number

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        return [row.cells for row in islice(self.rows(), sample_size(len(self.columns))) if isinstance(row, Row)]


def check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise Invalid("file_too_large", f"{name} is over the limit of {MAX_FILE_BYTES >> 20} MB. Split it up.")


def _unpacked(path: Path, name: str) -> bytes:
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Invalid("unreadable_file", f"{name} is not a gzip file, or is cut short.") from None
    check_size(len(data), f"Unpacked, {name}")
    return data


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    line_count: int
    packed: bool
    digest: bytes

    @classmethod
    def open(cls, path: Path, name: str, encoding: str | None) -> "TextFile":
        packed = name.lower().endswith(".gz")
        data = _unpacked(path, name) if packed else path.read_bytes()
        if not encoding:
            encoding = (
                chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
            )
        try:
            text = data.decode(encoding)
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise Invalid(
                "wrong_encoding",
                f"This is not a text file in {encoding} (see line {line}). Name its encoding, or save it as UTF-8.",
            ) from None
        except (LookupError, ValueError):
            raise Invalid("unknown_encoding", f"{encoding!r} is not an encoding. Try utf-8 or cp1252.") from None
        line_count = max(text.count("\n"), text.count("\r")) + 1
        return cls(path, encoding, line_count, packed, hashlib.sha256(data).digest())

    def lines(self) -> Iterator[str]:
        """With their endings. Only CR and LF end a line: str.splitlines also splits on characters that texts hold."""
        with (gzip.open if self.packed else open)(self.path, "rt", encoding=self.encoding, newline="") as file:
            for line in file:
                yield line.removeprefix("\ufeff")  # files joined end to end have one at each seam
