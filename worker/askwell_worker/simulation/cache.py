"""Results that are kept between simulations, under a hash of their data, their settings and the code behind them."""

import ast
import hashlib
import json
import pkgutil
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from askwell_worker import artifacts
from askwell_worker.engine.arrays import Arrays

_OUR_PACKAGES = ("askwell", "askwell_worker")
# A result depends on these modules and on all that they import. Strategies name their parts, and do not import them.
_ENTRY_MODULES = {
    "vectors": ["engine.spaces.*"],
    "generator": ["engine.generation.training"],
    "finetuned": ["engine.finetuning.training", "engine.classifiers", "engine.evaluation.estimates"],
    "run": ["simulation.command", "engine.selectors.*", "engine.decoders.*", "engine.goals.*"],
}


def _source_file(module: str) -> Path | None:
    package, *names = module.split(".")
    if package not in _OUR_PACKAGES:
        return None
    path = Path(import_module(package).__path__[0], *names)
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


def _imported_names(file: Path) -> Iterator[str]:
    """The names that a file imports, also within functions. Not all of them are modules."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names))


def source_files(kind: str) -> set[Path]:
    modules = []
    for entry in _ENTRY_MODULES[kind]:
        module = f"askwell_worker.{entry.removesuffix('.*')}"
        if (file := _source_file(module)) is None:
            raise ModuleNotFoundError(f"The simulation cache names {module}, which does not exist.")
        inside = pkgutil.iter_modules([file.parent], f"{module}.") if entry.endswith(".*") else ()
        modules += [module, *(found.name for found in inside)]
    files = set()
    while modules:
        module = modules.pop()
        # Only runs depend on the table of strategies, so that a new strategy does not cost an hour of training.
        if (module != "askwell.strategies" or kind == "run") and (file := _source_file(module)) and file not in files:
            files.add(file)
            modules += _imported_names(file)
    return files


def _as_json(value: Any) -> Any:
    return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else value.tolist()


def digest(*values: Any) -> str:
    described = json.dumps(values, sort_keys=True, default=_as_json)
    return hashlib.blake2b(described.encode(), digest_size=10).hexdigest()


@cache
def code_hash(kind: str) -> str:
    return digest(sorted(path.read_bytes() for path in source_files(kind)))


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
        return dict(json.loads(file.read_bytes()))
