"""A zip of images, as a sheet with a row for each file."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from askwell.errors import Invalid
from askwell.formats.pictures import opened, read_picture
from askwell.formats.records import Options, Reading, Record
from askwell.formats.sheet import Problem, Row, Sheet
from askwell.formats.source import check_size
from askwell.formats.zips import DAMAGE, class_folders, list_zip

MAX_IMAGE_BYTES = 50 * 2**20
METADATA = "metadata.jsonl"  # beside the images, in our own export


@dataclass(frozen=True)
class ArchiveReading(Reading):
    archive: ZipFile

    def require_labels(self) -> None:
        if self.label_column is None and not self.machine.suggestion:
            raise Invalid("choose_label_column", "A seed or test zip needs a folder for each label, named after it.")
        super().require_labels()

    def _read(self, row: Row, *, whole: bool) -> Record | Problem:
        try:
            with self.archive.open(self.archive.filelist[row.number - 1]) as file:
                if not whole:
                    with opened(file):
                        return Record(row, self.labels_of(row))
                content = file.read(MAX_IMAGE_BYTES)  # with no limit, zipfile inflates past a false size
            identity = hashlib.blake2b(content).digest()
            return Record(row, self.labels_of(row), identity, picture=read_picture(content), file=row.cells["file"])
        except Invalid as refusal:
            return Problem.of_file(row.number, row.cells["file"], refusal.detail)
        except DAMAGE:
            return Problem.of_file(row.number, row.cells["file"], "It is damaged or cut short.")

    def record(self, row: Row) -> Record | Problem:
        return self._read(row, whole=True)

    def glance(self, row: Row) -> Record | Problem:
        return self._read(row, whole=False)


def _listed_labels(archive: ZipFile) -> dict[str, Any]:
    """Each image's `labels`, if the list of the images gives those in place of a `label`, which a folder can show."""
    if METADATA not in archive.NameToInfo:
        return {}
    try:
        check_size(archive.getinfo(METADATA).file_size, METADATA)
        with archive.open(METADATA) as file:
            rows = (json.loads(line) for line in file if line.strip())
            return {row["file_name"]: row["labels"] for row in rows if "labels" in row and row.get("label") is None}
    except (*DAMAGE, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise Invalid(
            "unreadable_file", f"Each line of {METADATA} must be a JSON object with a file_name. Mend it, or remove it."
        ) from None


def read_archive(path: Path, *, name: str, options: Options) -> ArchiveReading:
    listing = list_zip(path, name=name, encoding=options.encoding)
    names = {at: file for at, file in listing.names.items() if file != METADATA}
    unusable = dict(listing.unusable)
    for number in names:
        if listing.entry(number).file_size > MAX_IMAGE_BYTES:
            unusable.setdefault(number, f"It is over the limit of {MAX_IMAGE_BYTES >> 20} MB for an image.")
    usable = {number: file for number, file in names.items() if number not in unusable}
    images = [number for number, file in usable.items() if re.search(r"\.(png|jpe?g|webp)$", file.lower())]
    folders = class_folders(usable, images, options.labels)
    listed = _listed_labels(listing.archive)
    column, labels = ("labels", {at: listed.get(file) for at, file in names.items()}) if listed else ("folder", folders)

    def rows() -> Iterator[Row | Problem]:
        for number, file in names.items():
            cells = {"file": file, column: labels.get(number, "")}
            yield Problem.of_file(number, file, unusable[number]) if number in unusable else Row(number, cells)

    sheet = Sheet("a zip of images", ["file", column], rows, len(listing.archive.filelist), listing.encoding)
    machine = options.machine_columns(sheet, sheet.columns, beside=["file", options.label_column])
    peoples = options.label_column or (options.label_column is None and options.guessable(sheet, [column]))
    label_column = column if labels and peoples else None
    return ArchiveReading(sheet, label_column, [], listing.archive, options=options, machine=machine)
