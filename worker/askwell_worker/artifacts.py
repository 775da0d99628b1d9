"""Files that can be rebuilt. Each is written whole or not at all, and a damaged one counts as missing."""

import os
from pathlib import Path
from uuid import uuid4

from safetensors import SafetensorError
from safetensors.numpy import load, save

from askwell_worker.engine.arrays import Arrays


def write_bytes(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid4().hex}-{path.name}")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, arrays: Arrays) -> None:
    write_bytes(path, save(arrays))


def read(path: Path) -> Arrays | None:
    try:
        return load(path.read_bytes())
    except FileNotFoundError:
        return None
    except SafetensorError:
        path.unlink(missing_ok=True)
        return None
