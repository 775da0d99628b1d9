"""Results that are kept between simulations, under a hash of their data, their settings and the code behind them."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import askwell
import askwell_worker
from askwell_worker import artifacts
from askwell_worker.engine.arrays import Arrays

_WORKER, _APP = Path(askwell_worker.__file__).parent, Path(askwell.__file__).parent

# The code that each kind of result depends on, so that a new selector does not cost an hour of training.
_CELLS = [(_APP, "formats/cells.py"), (_APP, "formats/profile.py")]
_SOURCES = {
    "vectors": [(_WORKER, "engine/spaces/*.py"), (_WORKER, "engine/overlap.py"), *_CELLS],
    "generator": [(_WORKER, "engine/generators/*.py"), (_WORKER, "engine/loop.py")],
    "finetuned": [
        (_WORKER, "engine/classifiers/*.py"),
        (_WORKER, "engine/spaces/sentence.py"),
        (_WORKER, "engine/loop.py"),
    ],
    "run": [
        (_WORKER, "engine/**/*.py"),
        (_WORKER, "simulation/*.py"),
        *_CELLS,
        (_APP, "strategies.py"),
        (_APP, "stages.py"),
        (_APP, "parameters.py"),
    ],
}


def _plain(thing: Any) -> Any:
    return hashlib.sha256(thing).hexdigest() if isinstance(thing, bytes) else thing.tolist()


def digest(*things: Any) -> str:
    described = json.dumps(things, sort_keys=True, default=_plain)
    return hashlib.blake2b(described.encode(), digest_size=10).hexdigest()


@cache
def code_hash(kind: str) -> str:
    return digest([path.read_text("utf-8") for folder, files in _SOURCES[kind] for path in sorted(folder.glob(files))])


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, kind: str, *key: Any) -> Path:
        return self.folder / f"{kind}-{digest(code_hash(kind), *key)}"

    def arrays(self, path: Path, make: Callable[[], Arrays]) -> Arrays:
        file = path.with_suffix(".safetensors")
        if (found := artifacts.read(file)) is None:
            artifacts.write(file, found := make())
        return found

    def json(self, path: Path, make: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        file = path.with_suffix(".json")
        if not file.exists():
            artifacts.write_bytes(file, json.dumps(make()).encode())
        found: dict[str, Any] = json.loads(file.read_bytes())
        return found
