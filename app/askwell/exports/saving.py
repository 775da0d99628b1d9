"""An export, written where the command line says."""

import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryFile
from zipfile import ZipFile

from askwell.exports.choice import Format


def save(pieces: Iterable[bytes], output: Path, format: Format) -> None:
    if str(output) == "-":
        sys.stdout.buffer.writelines(pieces)
    elif format == Format.HUGGINGFACE and output.suffix.lower() != ".zip":
        output.mkdir(exist_ok=True)
        with TemporaryFile(dir=output) as file:
            file.writelines(pieces)
            ZipFile(file).extractall(output)
    else:
        with output.open("wb") as file:
            file.writelines(pieces)
