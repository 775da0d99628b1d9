"""What one worker process keeps between jobs. All of it can be made again from the database and the artifacts."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sqlalchemy import select
from sqlalchemy.orm import Session

from askwell.db import Database, count
from askwell.errors import Unavailable
from askwell.items.contents import contents_of
from askwell.items.tables import Import, ImportState, Item, Origin, Use, published
from askwell.models.tables import Space
from askwell.projects.tables import Project
from askwell.settings import Settings
from askwell_worker import artifacts
from askwell_worker.engine.arrays import Rows
from askwell_worker.engine.pretrained import Pretrained
from askwell_worker.engine.spaces import Encoder
from askwell_worker.engine.spaces.learnt import LEARNT, Learnt
from askwell_worker.jobs import folders
from askwell_worker.jobs.store import Store

Kept = TypeVar("Kept")
PROJECTS_KEPT = 8
ENCODER_FILE = "encoder.safetensors"


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The ids of a project's imported items, in their shuffled order."""

    imports: int
    pool: Rows
    seed: Rows
    test: Rows

    @cached_property
    def corpus(self) -> Rows:
        return np.concatenate([self.seed, self.pool])


class Workshop:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self.database = database
        self.pretrained = Pretrained(settings.device)
        self._projects: OrderedDict[int, dict[str, tuple[Hashable, Any]]] = OrderedDict()
        self._turn = threading.Lock()

    def kept(self, project: Project, name: str, version: Hashable, make: Callable[[], Kept]) -> Kept:
        """One version of each thing, for the projects that were worked on last."""
        with self._turn:
            things = self._projects.setdefault(project.id, {})
            self._projects.move_to_end(project.id)
            if len(self._projects) > PROJECTS_KEPT:
                self._projects.popitem(last=False)
        found = things.get(name)
        if found is None or found[0] != version:
            found = things[name] = (version, make())
        thing: Kept = found[1]
        return thing

    def drop(self, project: Project, name: str) -> None:
        self._projects.get(project.id, {}).pop(name, None)

    def store(self, project: Project, space: Space) -> Store:
        return self.kept(
            project, "store", space.id, lambda: Store(folders.space_folder(self.settings, project, space.id))
        )

    def catalogue(self, db: Session, project: Project) -> Catalogue:
        imports = count(db, Import, Import.project_id == project.id, Import.state == ImportState.DONE)

        def ids(use: Use) -> Rows:
            imported = (Item.project_id == project.id, Item.origin == Origin.IMPORTED, Item.use == use, published())
            return np.fromiter(db.scalars(select(Item.id).where(*imported).order_by(Item.shuffle)), np.int64)

        return self.kept(
            project, "catalogue", imports, lambda: Catalogue(imports, *map(ids, (Use.POOL, Use.SEED, Use.TEST)))
        )

    def contents(self, project: Project, item_ids: ArrayLike) -> list[Any]:
        """Texts, rows or pictures."""
        with self.database.snapshot() as db:
            return contents_of(db, project, np.asarray(item_ids, np.int64).tolist())

    def encoder(self, project: Project, space: Space) -> Encoder:
        if space.encoder not in LEARNT:
            return self.pretrained.encoder(space.encoder, project.kind)

        def learnt() -> Learnt:
            if arrays := artifacts.read(folders.space_folder(self.settings, project, space.id) / ENCODER_FILE):
                return LEARNT[space.encoder](**arrays)
            raise Unavailable("rebuilding", "The encoder's file is missing. It is being made again.")

        return self.kept(project, "encoder", space.id, learnt)
