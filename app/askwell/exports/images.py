"""An image project's labelled items, as a zip that is streamed."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cache
from tempfile import SpooledTemporaryFile
from typing import Any
from zipfile import ZipFile

from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.formats.archives import MAX_IMAGE_BYTES
from askwell.formats.reading import suffix_of
from askwell.formats.writers import write_jsonl
from askwell.items.tables import Import, Item, StoredPicture, Upload
from askwell.settings import Settings


def path_in_zip(item_id: int, label: str, suffix: str) -> str:
    """A label is users' text, so only its harmless characters make the folder. metadata.jsonl has it exactly."""
    folder = re.sub(r'[\x00-\x1f/\\:*?"<>|]|^[. ]|[. ]$', "_", label[:60])
    return f"{folder}/{item_id}{suffix}"


class _Pipe(io.RawIOBase):
    """What zipfile has written since it was last emptied."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, piece: Any) -> int:
        self._pieces.append(bytes(piece))
        return len(piece)

    def emptied(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def zipped(db: Session, settings: Settings, rows: Iterable[dict[str, Any]]) -> Iterator[bytes]:
    """The files as they were uploaded, and PNGs for a pixel table. metadata.jsonl is as Hugging Face's imagefolder."""
    pipe = _Pipe()
    with ExitStack() as stack:
        metadata, out = stack.enter_context(SpooledTemporaryFile(2**23)), stack.enter_context(ZipFile(pipe, "w"))
        uploaded = cache(lambda stored_as: stack.enter_context(ZipFile(settings.uploads_dir / stored_as)))

        def original(row: dict[str, Any]) -> bytes:
            found = select(Upload.stored_as, StoredPicture.content).select_from(Item).join(StoredPicture)
            stored_as, shown = db.execute(found.join(Import).join(Upload).where(Item.id == row["item_id"])).one()
            if suffix_of(row["source_file"]) != ".zip":
                return shown
            with (archive := uploaded(stored_as)).open(archive.filelist[row["source_row"] - 1]) as file:
                return file.read(MAX_IMAGE_BYTES)

        for row in rows:
            out.writestr(row["file_name"], original(row))
            metadata.writelines(line.encode() for line in write_jsonl([row]))
            yield pipe.emptied()
        metadata.seek(0)
        with out.open("metadata.jsonl", "w", force_zip64=True) as file:
            while piece := metadata.read(2**20):
                file.write(piece)
                yield pipe.emptied()
    yield pipe.emptied()
