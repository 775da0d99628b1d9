"""Connections, transactions, and the column types that all tables share."""

import json
import select
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol

import sqlalchemy as sa
from sqlalchemy.orm import DeclarativeBase, Session, mapped_column

from askwell import statements
from askwell.errors import Unavailable

CONNECTIONS = 16
ANSWER_CONNECTIONS = 8
MAX_ID = 2**63 - 1
OLDEST_SQLITE = (3, 35)  # the first with RETURNING and DROP COLUMN
_ROWS_A_STATEMENT = 500
_JSON = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))

Reader = Session | sa.Connection


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(sa.TypeDecorator[datetime]):
    """Gives every time in UTC: SQLite drops the time zone, and PostgreSQL answers in the server's."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


Id = Annotated[int, mapped_column(primary_key=True)]
Created = Annotated[datetime, mapped_column(default=now)]
Counter = Annotated[int, mapped_column(default=0)]

# Files and scripts refer to ids, so SQLite must not use a deleted row's id again.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    metadata = sa.MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "ck": "ck_%(table_name)s_%(constraint_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
        str: sa.Text(),
        datetime: UtcDateTime(),
        dict[str, Any]: sa.JSON(none_as_null=True),
        list[Any]: sa.JSON(none_as_null=True),
        StrEnum: sa.Enum(StrEnum, native_enum=False, length=20, values_callable=lambda members: [*map(str, members)]),
    }


class Writer(Protocol):
    """A session, or the unit of work that leasing and answering use."""

    def add(self, instance: Any, /) -> None: ...


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> sa.Index:
    return sa.Index(name, *columns, unique=unique, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


def _as_json(value: Any) -> str:
    """JSON is searched as text, so letters are not escaped. Half a surrogate pair has to be: UTF-8 cannot hold it."""
    return _JSON.encode(value).encode(errors="backslashreplace").decode()


def _create_engine(url: str, **pool: int) -> sa.Engine:
    sqlite = url.startswith("sqlite")
    engine = sa.create_engine(
        url,
        connect_args={} if sqlite else {"client_encoding": "utf8"},  # or SQL_ASCII would answer in bytes
        pool_use_lifo=True,  # the connection that was used last has the warmest caches
        query_cache_size=2000,  # Askwell has more statements than the default of 500
        hide_parameters=True,
        json_serializer=_as_json,
        **pool,
    )
    if sqlite:
        _require_recent_sqlite()
        sa.event.listen(engine, "connect", _configure_sqlite)
        sa.event.listen(engine, "begin", _begin_sqlite)
    else:
        sa.event.listen(engine, "connect", _configure_postgresql)
        sa.event.listen(engine, "checkout", _drop_if_closed)
    return engine


class Database:
    def __init__(self, url: str) -> None:
        self.sqlite = url.startswith("sqlite")
        self.engine = _create_engine(url, pool_size=CONNECTIONS)
        # psycopg forgets its prepared statements at each rollback, which is how a session ends a read. So on
        # PostgreSQL the way of an answer has connections of its own, or every statement would be planned each time.
        self.answer_engine = self.engine
        if not self.sqlite:
            self.answer_engine = _create_engine(url, pool_size=ANSWER_CONNECTIONS, max_overflow=0)
            sa.event.listen(self.answer_engine, "connect", _prefer_indexes)
        # SQLite's busy handler sleeps and is unfair, so this process's writers queue here instead.
        self._writers = threading.Lock() if self.sqlite else nullcontext()

    def copy_sqlite(self, path: Path) -> None:
        """Copies the database as it is at one moment, while others go on writing."""
        with closing(self.engine.raw_connection()) as connection:
            connection.cursor().execute("VACUUM INTO ?", (str(path),))

    def session(self) -> Session:
        return Session(self.engine, expire_on_commit=False, info={"writers": self._writers})

    def fetch(self, statement: sa.ClauseElement, values: dict[str, Any]) -> list[Any]:
        """One read, with no session and no transaction."""
        with self.answer_engine.connect() as connection:
            if not self.sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            return statements.fetch(connection, statement, values)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """A write transaction on a plain connection. `writing` is the same for a session."""
        with (
            self._writers,
            self.answer_engine.connect() as connection,
            connection.execution_options(writing=True).begin(),
        ):
            yield connection

    @contextmanager
    def migration(self) -> Iterator[sa.Connection]:
        """A transaction in which tables may be rebuilt, as in sqlite.org/lang_altertable.html, section 7."""
        with self.engine.connect() as connection:
            connection.detach()  # so that nothing else gets a connection that ignores foreign keys
            if self.sqlite:  # or dropping the old table would delete the rows that refer to it
                connection.connection.execute("PRAGMA foreign_keys = OFF")
            with connection.execution_options(writing=True).begin():
                yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """A session whose reads all see one moment. SQLite's always do."""
        with self.session() as db:
            db.connection(execution_options={} if self.sqlite else {"isolation_level": "REPEATABLE READ"})
            yield db


def _require_recent_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise Unavailable(
            "old_sqlite",
            f"Askwell needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, and this Python has"
            f" {sqlite3.sqlite_version}. Install Askwell with a Python that has a newer one, or use Docker.",
        )


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None  # _begin_sqlite starts transactions, not the driver
    for pragma in ("busy_timeout = 60000", "journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _configure_postgresql(connection: Any, _record: object) -> None:
    # An answer is on disk before it is acknowledged, also where the server's default says otherwise.
    if connection.execute("SHOW synchronous_commit").fetchone()[0] == "off":
        connection.execute("SET synchronous_commit = on")
    connection.execute("SET jit = off")  # it takes longer to compile a dashboard's query than to run it
    connection.commit()


def _prefer_indexes(connection: Any, _record: object) -> None:
    """A plan that was prepared while a table was small would go on reading all of it as it grows."""
    connection.execute("SET enable_seqscan = off")
    connection.commit()


def _drop_if_closed(connection: Any, _record: object, _proxy: object) -> None:
    """An idle connection has something to read only if the server has ended it. A ping would cost a round trip."""
    (watch := select.poll()).register(connection.fileno(), select.POLLIN)
    if watch.poll(0):
        raise sa.exc.DisconnectionError


def _begin_sqlite(connection: sa.Connection) -> None:
    # A reader that later writes fails at once if anyone wrote in between; IMMEDIATE waits its turn instead.
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")


@contextmanager
def writing(db: Session) -> Iterator[None]:
    """One write transaction, committed on the way out. Rows read earlier are read again; a nested block joins in."""
    if db.info.get("writing"):
        yield
        return
    db.rollback()
    db.expire_all()
    with db.info["writers"]:
        db.info["writing"] = True
        try:
            db.connection(execution_options={"writing": True})
            yield
            db.commit()
        except BaseException:
            db.rollback()
            raise
        finally:
            db.info["writing"] = False


def insert_many(db: Session, table: type[Base], columns: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
    """Inserts rows in order, by the driver's fastest way. It takes JSON as text, and fills in no defaults."""
    connection = db.connection()
    into = f"""{table.__tablename__} ("{'", "'.join(columns)}")"""
    if connection.dialect.name == "sqlite" and rows:
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            marks = ", ".join([f"({', '.join('?' * len(columns))})"] * len(some))
            # OR FAIL spares SQLite a journal for undoing this one statement: the transaction is rolled back anyway.
            connection.exec_driver_sql(f"INSERT OR FAIL INTO {into} VALUES {marks}", tuple(chain.from_iterable(some)))
    elif rows:
        driver: Any = connection.connection.driver_connection
        with driver.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def delete_in_chunks(db: Session, key: Any, *conditions: sa.ColumnElement[bool]) -> None:
    """Deletes rows in one short transaction after another, so that nobody waits for long."""
    while True:
        with writing(db):
            some = key.in_(sa.select(key).where(*conditions).limit(5000))
            if not db.connection().execute(sa.delete(key.class_).where(*conditions, some)).rowcount:
                return


def database_now(db: Session) -> datetime:
    """The time by the one clock that all machines share. SQLite is used from one machine, so that is its own."""
    if db.get_bind().dialect.name == "sqlite":
        return now()
    return db.scalars(sa.select(sa.func.clock_timestamp(type_=UtcDateTime))).one()


def exists(db: Session, *conditions: sa.ColumnElement[bool]) -> bool:
    return bool(db.scalar(sa.select(sa.exists().where(*conditions))))


def count(db: Session, table: type[Base], *conditions: sa.ColumnElement[bool]) -> int:
    return db.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions)) or 0
