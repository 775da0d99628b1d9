"""Bringing a database to this release's schema, and checking that it is there."""

import logging
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from sqlalchemy import text

from askwell.assets import asset_folder
from askwell.db import Database, now
from askwell.errors import Conflict, Unavailable
from askwell.settings import Settings

log = logging.getLogger(__name__)

# The job queue's tables go in the schema `dbos`, which an administrator may have made for the role.
_POSTGRESQL_FACTS = text("""
    SELECT quote_ident(current_database()) AS name, quote_ident(current_user) AS role,
        current_setting('server_encoding') AS encoding,
        quote_ident(coalesce(current_schema(), 'public')) AS schema,
        coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AS may_create_tables,
        coalesce(
            has_schema_privilege(to_regnamespace('dbos'), 'USAGE'), has_database_privilege(current_database(), 'CREATE')
        ) AS may_have_queue
""")


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(asset_folder("migrations")).replace("%", "%%"))
    return config


@cache
def _scripts(folder: Path) -> ScriptDirectory:
    """Alembic runs every migration's file to learn their order."""
    return ScriptDirectory(folder)


def _head() -> str | None:
    return _scripts(asset_folder("migrations")).get_current_head()


def _stored_revision(database: Database) -> str | None:
    with database.engine.connect() as connection:
        stored = MigrationContext.configure(connection).get_current_revision()
    known = {script.revision for script in _scripts(asset_folder("migrations")).walk_revisions()}
    if stored is not None and stored not in known:
        raise Conflict("newer_schema", "This database was written by a newer Askwell. Upgrade Askwell to open it.")
    return stored


def _connect(settings: Settings) -> Database:
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    return Database(settings.url)


def _require_usable_postgresql(database: Database) -> None:
    """Refuses a database before anything is created in it. One that is in use keeps its encoding."""
    with database.engine.connect() as connection:
        found = connection.execute(_POSTGRESQL_FACTS).one()
    is_new = _stored_revision(database) is None
    if is_new and found.encoding != "UTF8":
        raise Unavailable(
            "database_encoding",
            f"The database {found.name} has the encoding {found.encoding}, and Askwell needs UTF8. Create one with:"
            f" CREATE DATABASE NAME OWNER {found.role} ENCODING 'UTF8' LOCALE 'C' TEMPLATE template0;",
        )
    grants = []
    if is_new and not found.may_create_tables:
        grants.append(f"GRANT USAGE, CREATE ON SCHEMA {found.schema} TO {found.role};")
    if not found.may_have_queue:
        grants.append(f"CREATE SCHEMA IF NOT EXISTS dbos; GRANT USAGE, CREATE ON SCHEMA dbos TO {found.role};")
    if grants:
        raise Unavailable(
            "database_privileges",
            f"The role {found.role} may not create Askwell's tables. Ask an administrator to run this in the database"
            f" {found.name}: {' '.join(grants)}",
        )


def upgrade(database: Database, *, copies: Path | None = None) -> None:
    """Brings the schema up to date. A SQLite database that needs it is first copied into the folder `copies`."""
    if (stored := _stored_revision(database)) == _head():
        return
    if stored and database.sqlite and copies:
        copies.mkdir(exist_ok=True)
        database.copy_sqlite(copy := copies / f"schema-{stored}-{now():%Y%m%d-%H%M%S}.sqlite")
        log.warning("The database as it was before this upgrade is in %s", copy)
    with database.migration() as connection:
        config = alembic_config()
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def migrate(settings: Settings) -> Database:
    database = _connect(settings)
    if not database.sqlite:
        _require_usable_postgresql(database)
    from dbos import DBOS  # slow to import, and only needed here

    with FileLock(settings.data_dir / "migrate.lock"):
        upgrade(database, copies=settings.data_dir / "backups")
        DBOS.migrate(settings.queue_url)
    return database


def open_database(settings: Settings, *, create: bool = True) -> Database:
    """Sets up an empty database. Upgrading one that holds data is left to `askwell migrate` and `askwell up`."""
    database = _connect(settings)
    stored = _stored_revision(database)
    if stored is None and not create:
        raise Conflict("no_database", f"There is no database yet. Is {settings.data_dir} the right data folder?")
    if stored is None:
        database.engine.dispose()
        return migrate(settings)
    if stored != _head():
        raise Conflict("older_schema", "This database is from an earlier Askwell. Run `askwell migrate` first.")
    return database
