"""What the doctor says of an installation. Each check describes what it finds or raises, and changes nothing."""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import constants, is_offline_mode, scan_cache_dir
from sqlalchemy import make_url

from askwell.errors import Conflict, Unavailable
from askwell.kinds import OWN_ENCODERS
from askwell.migrate import open_database
from askwell.settings import Settings
from askwell.strategies import ENDPOINT_GENERATOR
from askwell_worker.engine.devices import choose_device
from askwell_worker.engine.pretrained import ModelRole, find_model

MIN_FREE_BYTES = 100_000_000


def database(settings: Settings) -> str:
    url = make_url(settings.url)
    is_sqlite = url.get_backend_name() == "sqlite"
    place = f"SQLite, {url.database}" if is_sqlite else f"PostgreSQL, {url.set(drivername='postgresql', query={})}"
    not_yet = f"{place}. It is not set up yet, which `askwell up` does."
    if is_sqlite and not Path(url.database or "").exists():  # connecting would create the file
        return not_yet
    with TemporaryDirectory() as folder:  # opening a database creates the data folder
        elsewhere = settings.model_copy(update={"data_dir": Path(folder), "database_url": settings.url})
        try:
            open_database(elsewhere, create=False).engine.dispose()
        except Conflict as refusal:
            if refusal.code != "no_database":
                raise
            return not_yet
    return f"{place}. It is up to date."


def data_folder(folder: Path) -> str:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise Unavailable("not_writable", f"{nearest} is not a folder that this user can write to.")
    free = shutil.disk_usage(nearest).free
    if free < MIN_FREE_BYTES:
        raise Unavailable("disk_full", f"{folder} has only {free / 1e6:.0f} MB free.")
    return f"{folder}, with {free / 1e9:,.1f} GB free.{'' if nearest == folder else ' It does not exist yet.'}"


def model_cache() -> str:
    folder = Path(constants.HF_HUB_CACHE)
    cached = [repo for repo in scan_cache_dir(folder).repos if repo.repo_type == "model"] if folder.is_dir() else []
    names = sorted(f"{repo.repo_id} ({repo.size_on_disk / 1e6:,.0f} MB)" for repo in cached)
    downloads = "Downloads are off." if is_offline_mode() else f"Downloads come from {make_url(constants.ENDPOINT)}."
    return f"{folder} holds {', '.join(names) or 'no models'}. {downloads}"


def model(role: ModelRole, name: str) -> str:
    if name in OWN_ENCODERS.values():
        return f"{name}, which needs no download."
    if name == ENDPOINT_GENERATOR:
        return "The endpoint, which needs no download."
    if files := find_model(role, name):
        return f"{name} is on this machine, at revision {files.revision}."
    if is_offline_mode():
        return f"{name} is not cached, and downloads are off, so projects need another."
    return f"{name} is not cached, and is downloaded when a project first needs it."


def endpoint(settings: Settings) -> str:
    """It sends nothing: a call may cost money, and a trial on a project's page shows more."""
    if not settings.llm_host:
        return "None is set up, so no text leaves this machine."
    return (
        f"{settings.llm_model} at {settings.llm_host}, with {'a' if settings.llm_key else 'no'} key. It was not called."
    )


def device(wanted: str | None) -> str:
    chosen = choose_device(wanted)
    if chosen.fallback_reason:
        raise Unavailable("unusable_gpu", f"Jobs run on the CPU, because {chosen.fallback_reason}")
    import torch

    if chosen.name.startswith("cuda"):
        card = torch.cuda.get_device_properties(chosen.name)
        return f"{chosen.name}: {card.name}, {card.total_memory / 2**30:.0f} GiB, with torch {torch.__version__}."
    no_cuda = chosen.name == "cpu" and not torch.backends.cuda.is_built()  # type: ignore[no-untyped-call]
    return f"{chosen.name}, with torch {torch.__version__}.{' This build of torch has no CUDA.' * no_cuda}"
