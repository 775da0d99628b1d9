"""One transaction on one locked project, for leasing and answering.

It does the little of an ORM session's work that these need, in a fraction of the time: it gives one object for a
row, and writes what was added or changed, with one statement for all the rows that changed alike.
"""

from collections import defaultdict
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import ClauseElement, Connection, Insert, Select, Update, bindparam, insert, select, update
from sqlalchemy.orm.attributes import manager_of_class

from askwell.budget.tables import LedgerEntry
from askwell.db import Base
from askwell.items.tables import Item
from askwell.labelling.tables import Answer, EarlierAnswer, Query, Task
from askwell.projects.tables import Label, LabelIndex, Project
from askwell.statements import fetch, write

Entity = TypeVar("Entity", bound=Base)
PROJECT_ID = bindparam("project", type_=Project.id.type)

_WRITE_ORDER = (Item, Query, Task, Answer, EarlierAnswer, LedgerEntry)  # a row comes after those that it refers to
_NEED_THEIR_IDS = (Query, Task)
_FEW_COLUMNS: dict[type[Base], tuple[str, ...]] = {
    Item: ("id", "import_id", "text", "origin", "queued"),
    Query: ("id", "item_id", "state", "rank", "slots", "taken", "answered", "extra_slots", "shortlist", "selector"),
}


@cache
def _loaded_columns(table: type[Base]) -> tuple[str, ...]:
    """The primary key comes first."""
    return _FEW_COLUMNS.get(table) or tuple(table.__table__.columns.keys())


def select_objects(*tables: type[Base]) -> Select[Any]:
    """The start of a statement for `UnitOfWork.load`."""
    return select(*(table.__table__.c[name] for table in tables for name in _loaded_columns(table)))


@cache
def _insert(table: Any) -> Insert:
    plain = insert(table.__table__).inline()
    return plain.returning(table.id) if table in _NEED_THEIR_IDS else plain


@cache
def _defaults(table: Any) -> dict[str, Any]:
    return {column.key: column.default for column in table.__table__.c if column.default is not None}


@cache
def _update(table: Any) -> Update:
    return update(table.__table__).where(table.__table__.c[_loaded_columns(table)[0]] == bindparam("row_id"))


def _object(table: type[Entity], values: Any) -> Entity:
    made: Entity = manager_of_class(table).new_instance()  # as the ORM loads a row, with no attribute events
    vars(made).update(zip(_loaded_columns(table), values, strict=True))
    return made


def _changes(made: Base, stored: dict[str, Any]) -> dict[str, Any]:
    now = vars(made)
    return {name: now[name] for name in _loaded_columns(type(made)) if now.get(name) != stored.get(name)}


_LOCK = select_objects(Project).where(Project.id == PROJECT_ID).with_for_update(key_share=True)
_LABELS = select_objects(Label).where(Label.project_id == PROJECT_ID).order_by(Label.position)
_label_indexes: dict[int, tuple[object, LabelIndex]] = {}  # by the project's id


def _label_index(connection: Connection, project: Project) -> LabelIndex:
    """Reads a project's labels only when they have changed, as there can be a thousand."""
    version = (project.created_at, project.random_seed, project.labels_revision)
    cached_version, index = _label_indexes.get(project.id, (None, None))
    if index is None or cached_version != version:
        index = LabelIndex([_object(Label, row) for row in fetch(connection, _LABELS, {"project": project.id})])
        _label_indexes[project.id] = (version, index)
    return index


class UnitOfWork:
    def __init__(self, connection: Connection, project_id: int) -> None:
        self._connection = connection
        self._objects: dict[tuple[type[Base], int], tuple[Base, dict[str, Any]]] = {}  # each with what is stored
        self._added: list[Base] = []
        self.project = _object(Project, fetch(connection, _LOCK, {"project": project_id})[0])
        vars(self.project)["shared_label_index"] = _label_index(connection, self.project)
        self._stored_project = vars(self.project).copy()

    def _track(self, made: Base) -> None:
        self._objects[type(made), vars(made)[_loaded_columns(type(made))[0]]] = (made, vars(made).copy())

    def connection(self) -> Connection:
        """For a statement that must see all that has been done so far."""
        self.flush()
        return self._connection

    def rows(self, statement: ClauseElement, **values: Any) -> list[Any]:
        """The statement can name the project by PROJECT_ID."""
        return fetch(self.connection(), statement, {"project": self.project.id} | values)

    def load(self, statement: ClauseElement, *tables: type[Base], **values: Any) -> list[list[Any]]:
        """For each row, an object of each table, or None where a join found none, and then any further columns."""
        loaded = []
        for row in self.rows(statement, **values):
            objects = list[Base | None]()
            start = 0
            for table in tables:
                row_id = row[start]
                end = start + len(_loaded_columns(table))
                if row_id is not None and (table, row_id) not in self._objects:
                    self._track(_object(table, row[start:end]))
                objects.append(None if row_id is None else self._objects[table, row_id][0])
                start = end
            loaded.append([*objects, *row[start:]])
        return loaded

    def add(self, made: Base) -> None:
        self._added.append(made)

    def _write_changes(self) -> None:
        alike = defaultdict[tuple[type[Base], tuple[str, ...]], list[dict[str, Any]]](list)
        for (table, row_id), (made, stored) in self._objects.items():
            if vars(made) != stored:
                if changes := _changes(made, stored):
                    alike[table, tuple(changes)].append(changes | {"row_id": row_id})
                stored.update(vars(made))
        for (table, _), rows in alike.items():
            write(self._connection, _update(table), rows)

    def _write_added(self, table: type[Base], added: list[Any]) -> None:
        for made in added:
            for name, default in _defaults(table).items():
                vars(made).setdefault(name, default.arg(None) if default.is_callable else default.arg)
        rows = [{name: value for name, value in vars(made).items() if name in table.__table__.c} for made in added]
        if table in _NEED_THEIR_IDS:
            for made, row in zip(added, rows, strict=True):
                made.id = fetch(self._connection, _insert(table), row)[0].id
        else:
            write(self._connection, _insert(table), rows)
        if table in (Query, Task, Answer):
            for made in added:
                self._track(made)

    def flush(self) -> None:
        """Changes are written first, since a person's last lease must end before their next one is added."""
        self._write_changes()
        added, self._added = self._added, []
        for table in _WRITE_ORDER if added else ():
            if of_table := [made for made in added if type(made) is table]:
                self._write_added(table, of_table)

    def finish(self) -> None:
        """Writes all that is left, and then the project's counters."""
        self.flush()
        if changes := _changes(self.project, self._stored_project):
            write(self._connection, _update(Project), [changes | {"row_id": self.project.id}])
