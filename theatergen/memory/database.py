"""The SQLite file: opening it, migrating it, and transactions on it."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, inspect
from sqlalchemy.exc import DBAPIError

from theatergen.errors import StoreError
from theatergen.memory.schema import REVISION

_migrating = threading.Lock()  # Alembic keeps its context in a global


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot use {path.parent} as the home folder: {error.strerror}.") from error
        self._engine = _engine(path)
        with self.transaction() as connection:
            current = _revision(connection)
        if current != REVISION:
            self._migrate()

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                if write:
                    connection.exec_driver_sql("PRAGMA secure_delete = ON")  # or a deleted story's words would linger
                # A writer takes the lock at once: one that asks for it after reading fails without waiting.
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
        except DBAPIError as error:
            raise StoreError(f"Cannot use the ledger {self._path}: {error.orig}.") from error

    def _migrate(self) -> None:
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", "theatergen.memory:migrations")
        with _migrating, self.transaction(write=True) as connection:
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, REVISION)
            except util.CommandError as error:
                raise StoreError(
                    f"The ledger {self._path} has format {_revision(connection)}, from a newer TheaterGen. "
                    "Upgrade to open it."
                ) from error


@lru_cache(maxsize=16)
def _engine(path: Path) -> Engine:
    """Shared for the statements that it has compiled. It keeps no connection, so a fork may use it too."""
    return create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 60, "isolation_level": None},
        json_serializer=partial(json.dumps, separators=(",", ":")),
        poolclass=NullPool,
    )


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
