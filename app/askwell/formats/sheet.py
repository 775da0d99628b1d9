"""What every reader gives: named columns, and rows that can be read more than once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import chardet

from askwell.errors import Invalid

SAMPLE_ROWS = 2000  # the layout of a file is judged on its first rows

# With all of its encodings to choose from, chardet misreads Windows-1252.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "cp1251", "cp932", "gb18030")


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet or an editor counts: from 1, with the header and empty rows
    cells: dict[str, Any]


@dataclass(frozen=True)
class Problem:
    row: int
    reason: str


@dataclass(frozen=True)
class Sheet:
    format: str
    columns: list[str]
    rows: Callable[[], Iterator[Row | Problem]]


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str
    line_count: int

    @classmethod
    def open(cls, path: Path, encoding: str | None) -> "TextFile":
        data = path.read_bytes()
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
        return cls(path, encoding, line_count=max(text.count("\n"), text.count("\r")) + 1)

    def lines(self) -> Iterator[str]:
        """With their endings. Only CR and LF end a line: str.splitlines also splits on characters that texts hold."""
        with self.path.open(encoding=self.encoding, newline="") as file:
            for line in file:
                yield line.removeprefix("\ufeff")  # files joined end to end have one at each seam
