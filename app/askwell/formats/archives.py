"""A zip of images, as a sheet with a row for each file. Nothing is ever unpacked onto the disk."""

import hashlib
import re
import stat
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

import chardet

from askwell.errors import Invalid
from askwell.formats.pictures import opened, read_picture
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import Problem, Row, Sheet
from askwell.text import fold

MAX_FILES = 200_000
MAX_IMAGE_BYTES = 50 * 2**20
MAX_UNPACKED_BYTES = 4 * 2**30
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1  # flag bits (APPNOTE 4.4.4)
_NAME_ENCODINGS = ("ascii", "utf-8", "cp437", "cp866", "cp932", "gb18030")
_CLUTTER = re.compile(r"(^|/)(__MACOSX/|\.[^./][^/]*(/|$)|thumbs\.db$|desktop\.ini$)|/$", re.IGNORECASE)
_UNSAFE = re.compile(r"^/|^[a-z]:|(^|/)\.\.(/|$)", re.IGNORECASE)
_NO_LABEL = ("unlabelled", "unlabeled")


@dataclass(frozen=True)
class ArchiveReading(Reading):
    archive: ZipFile

    def require_labels(self) -> None:
        if self.label_column is None:
            raise Invalid("choose_label_column", "A seed or test zip needs a folder for each label, named after it.")

    def _read(self, row: Row, *, whole: bool) -> Record | Problem:
        try:
            with self.archive.open(self.archive.filelist[row.number - 1]) as file:
                if not whole:
                    with opened(file):
                        return Record(row.number, self.labels_of(row), row.cells)
                content = file.read(MAX_IMAGE_BYTES)  # with no limit, zipfile inflates past a false size
            identity = hashlib.blake2b(content).digest()
            return Record(
                row.number,
                self.labels_of(row),
                row.cells,
                identity,
                picture=read_picture(content),
                file=row.cells["file"],
            )
        except Invalid as refusal:
            return Problem.of_file(row.number, row.cells["file"], refusal.detail)
        except (BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError):
            return Problem.of_file(row.number, row.cells["file"], "It is damaged or cut short.")

    def record(self, row: Row) -> Record | Problem:
        return self._read(row, whole=True)

    def glance(self, row: Row) -> Record | Problem:
        return self._read(row, whole=False)


def _why_unusable(entry: ZipInfo, name: str) -> str | None:
    if _UNSAFE.search(name) or stat.S_ISLNK(entry.external_attr >> 16):
        return "Its path is unsafe: it is a link, or leads out of the zip."
    if entry.flag_bits & _ENCRYPTED:
        return "It is locked with a password."
    if entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        return "It is packed by an unusual method. Make the zip with Deflate."
    if entry.file_size > MAX_IMAGE_BYTES:
        return f"It is over the limit of {MAX_IMAGE_BYTES >> 20} MB for an image."
    return None


def _names(entries: list[ZipInfo], encoding: str | None) -> tuple[list[str], str]:
    """zipfile takes a name that is not marked as UTF-8 for cp437, but macOS and others use their own unmarked."""
    raw = {entry: entry.filename.encode("cp437") for entry in entries if not entry.flag_bits & _UTF8_NAME}
    encoding = encoding or chardet.detect(b"\n".join(raw.values()), include_encodings=_NAME_ENCODINGS)["encoding"]
    try:
        names = [raw[e].decode(encoding or "utf-8", "replace") if e in raw else e.filename for e in entries]
    except (LookupError, ValueError):
        raise Invalid("unknown_encoding", f"{encoding!r} is not an encoding. Try utf-8 or cp437.") from None
    return [unicodedata.normalize("NFC", name).replace("\\", "/") for name in names], encoding or "utf-8"


def _folders(names: dict[int, str], labels: tuple[str, ...]) -> dict[int, str]:
    """The folder that each file is directly in. One around all the images is only a wrapper, unless it is a label."""
    paths = {number: name.removeprefix("./").split("/")[:-1] for number, name in names.items()}
    images = [paths[number] for number, name in names.items() if re.search(r"\.(png|jpe?g|webp)$", name.lower())]
    wrapper = len([*takewhile(lambda level: len(set(level)) == 1, zip(*images, strict=False))])
    known = set(map(fold, labels))
    return {
        number: path[-1]
        for number, path in paths.items()
        if path and (fold(path[-1]) in known or (len(path) > wrapper and fold(path[-1]) not in _NO_LABEL))
    }


def read_archive(path: Path, *, name: str, options: Options) -> ArchiveReading:
    try:
        archive = ZipFile(path)
    except (BadZipFile, ValueError, NotImplementedError):
        raise Invalid("unreadable_file", f"{name} is not a zip file, or is cut short.") from None
    entries = archive.infolist()
    if len(entries) > MAX_FILES:
        raise Invalid("file_too_large", f"{name} holds {len(entries):,} files. The limit is {MAX_FILES:,}.")
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise Invalid("file_too_large", f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB.")
    every, encoding = _names(entries, options.encoding)
    names = {at: file for at, file in enumerate(every, 1) if _UNSAFE.search(file) or not _CLUTTER.search(file)}
    if not names:
        raise Invalid("empty_file", f"{name} holds no files.")
    unusable = {number: why for number, file in names.items() if (why := _why_unusable(entries[number - 1], file))}
    folders = _folders({number: file for number, file in names.items() if number not in unusable}, options.labels)

    def rows() -> Iterator[Row | Problem]:
        for number, file in names.items():
            cells = {"file": file, "folder": folders.get(number, "")}
            yield Problem.of_file(number, file, unusable[number]) if number in unusable else Row(number, cells)

    sheet = Sheet("a zip of images", ["file", "folder"], rows, encoding, len(entries))
    return ArchiveReading(sheet, "folder" if folders and options.label_column != "" else None, [], archive)
