"""Files that can be rebuilt. Each is written whole or not at all, and a damaged one counts as missing."""

import os
import shutil
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from askwell.projects.tables import Project
from askwell.settings import Settings

Arrays = dict[str, NDArray[Any]]


def space_folder(settings: Settings, project: Project, space_id: int) -> Path:
    # With the seed in the name, a new database never takes an old one's files for its own.
    return settings.artifacts_dir / f"project-{project.id}-{project.random_seed}" / f"space-{space_id}"


def write(path: Path, arrays: Arrays) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}-{path.name}")
    with partial.open("wb") as file:
        file.write(save(arrays))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def read(path: Path) -> Arrays | None:
    try:
        return load(path.read_bytes())
    except FileNotFoundError:
        return None
    except SafetensorError:
        path.unlink(missing_ok=True)
        return None


def remove_older_spaces(folder: Path) -> None:
    for other in folder.parent.glob("space-*"):
        if int(other.name.removeprefix("space-")) < int(folder.name.removeprefix("space-")):
            shutil.rmtree(other, ignore_errors=True)
