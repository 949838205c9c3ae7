"""Opens the SQLite file, and brings its schema up to date."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError

from farhand_server.errors import Refusal
from farhand_server.store.copies import drop_old_copy, keep_before_migration
from farhand_server.store.faults import StoreFault, fault_of
from farhand_server.store.schema import REVISION


def open_database(path: Path) -> Engine:
    # SQLite gives the write-ahead log the mode of this file.
    path.touch(mode=0o600)
    database = create_engine(
        URL.create("sqlite", database=str(path)),
        poolclass=NullPool,
        # Transactions are begun by hand, so that they cover DDL and so that readers hold none.
        isolation_level="AUTOCOMMIT",
        connect_args={"check_same_thread": False},
        # Parameters hold keys and prompts, and errors are logged.
        hide_parameters=True,
    )
    event.listen(database, "connect", _configure)
    event.listen(database, "handle_error", lambda it: fault_of(path, it.original_exception))
    try:
        with database.connect() as connection:
            _migrate(connection, path)
    except DBAPIError as error:
        raise StoreFault(path, error.orig) from None
    return database


def _configure(connection: sqlite3.Connection, _: object) -> None:
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON;"
    )


def _migrate(connection: Connection, path: Path) -> None:
    found = None
    if inspect(connection).has_table("alembic_version"):
        found = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if found == REVISION:
        drop_old_copy(path)
        return
    if found is not None and found > REVISION:
        raise Refusal(
            f"The store {path} was written by a newer Farhand. Update this one, or restore a "
            "backup from before that."
        )
    if found is not None:
        keep_before_migration(path)

    from alembic import command, config

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", "farhand_server.store:migrations")
    connection.exec_driver_sql("BEGIN IMMEDIATE")
    command.upgrade(settings, REVISION)
    connection.commit()
