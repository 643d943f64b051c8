"""What differs between SQLite and PostgreSQL: how to connect, how to begin, and how to lock."""

import hashlib
import json
import os
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError

from theatergen.errors import InputError, StoreError, needing_cluster
from theatergen.memory.text import dump_json, load_json

LOCK_SECONDS = 60  # that a writer waits for another, and that PostgreSQL lets a silent one keep its locks
PICTURE_LOCKS = 1024  # pictures share them, since PostgreSQL has room for only a few thousand
_JSON: dict[str, Any] = {"json_serializer": dump_json, "json_deserializer": load_json}
# Without these a machine that has vanished is waited for for hours. A URL's own settings come first.
_TIMEOUTS = {"connect_timeout": "5", "keepalives_idle": "10", "keepalives_interval": "5", "tcp_user_timeout": "20000"}


class Sqlite:
    """One writer at a time, who therefore holds every lock."""

    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot use {path.parent} as the home folder: {error.strerror}.") from error
        self.name, self.engine = str(path), _sqlite(path)

    def begin(self, connection: Connection, write: bool, lock: tuple[str, ...]) -> None:
        if write:
            connection.exec_driver_sql("PRAGMA secure_delete = ON")  # or a deleted story's words would linger
        # A writer takes the lock at once: one that asks for it after reading fails without waiting.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def lock(self, connection: Connection, name: tuple[str, ...]) -> None:
        pass

    def lock_pictures(self, connection: Connection, keys: Iterable[str], shared: bool) -> None:
        pass


class Postgres:
    """Writers run side by side, under advisory locks that end with their transactions."""

    def __init__(self, url: str) -> None:
        parsed = _parsed(url)
        self.name = parsed.set(query={}).render_as_string(hide_password=True)
        with needing_cluster("A ledger on PostgreSQL"):
            self.engine = _postgres(url)

    def begin(self, connection: Connection, write: bool, lock: tuple[str, ...]) -> None:
        # A reader sees one moment. A writer must see what was committed while it waited for its locks.
        steps = ["BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"]
        if write:
            limits = ("lock_timeout", "idle_in_transaction_session_timeout")
            steps = ["BEGIN ISOLATION LEVEL READ COMMITTED", *(f"SET LOCAL {n} = '{LOCK_SECONDS}s'" for n in limits)]
        connection.exec_driver_sql("; ".join([*steps, _locking(lock)] if lock else steps))

    def lock(self, connection: Connection, name: tuple[str, ...]) -> None:
        connection.exec_driver_sql(_locking(name))

    def lock_pictures(self, connection: Connection, keys: Iterable[str], shared: bool) -> None:
        if numbers := sorted({int(key, 16) % PICTURE_LOCKS for key in keys}):
            function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
            connection.exec_driver_sql(f"SELECT {function}(0, n) FROM unnest(%s::int[]) n", (numbers,))


def _locking(name: tuple[str, ...]) -> str:
    number = int(hashlib.sha256(json.dumps(name).encode()).hexdigest()[:15], 16)
    return f"SELECT pg_advisory_xact_lock({number})"


def _parsed(url: str) -> URL:
    try:
        parsed = make_url(url)
    except ArgumentError, ValueError:
        parsed = URL.create("")
    # After a bare @ the rest of a password would be taken for the host or the database, and shown.
    astray = "@" in f"{parsed.host}{parsed.database}"
    if astray or parsed.drivername not in ("postgresql", "postgres", "postgresql+psycopg"):
        raise InputError(
            "A ledger's URL is postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for a password's @."
        )
    return parsed


@lru_cache(maxsize=16)
def _sqlite(path: Path) -> Engine:
    """Shared for the statements that it has compiled. It keeps no connection, so a fork may use it too."""
    options = {"timeout": LOCK_SECONDS, "isolation_level": None}
    return create_engine(URL.create("sqlite", database=str(path)), connect_args=options, poolclass=NullPool, **_JSON)


@cache
def _postgres(url: str) -> Engine:
    """One pool in a process, however many theaters it opens."""
    parsed = _parsed(url)
    parsed = parsed.set(drivername="postgresql+psycopg", query={**_TIMEOUTS, **parsed.query})
    engine = create_engine(parsed, connect_args={"autocommit": True}, pool_timeout=LOCK_SECONDS, **_JSON)
    if hasattr(os, "register_at_fork"):  # Windows has no forks
        os.register_at_fork(after_in_child=lambda: engine.dispose(close=False))
    return engine
