"""How a lease shows that its process is alive: by a file lock on one machine, and by a heartbeat across several."""

import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import filterfalse, islice
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import ColumnElement, Connection, Float, case, cast, extract, func, select, update

from theatergen.errors import StoreError
from theatergen.memory.database import Database
from theatergen.memory.schema import leases

TERM = 30.0  # seconds that a lease outlives its last heartbeat
MOST_ENDED = 100  # leases that one transaction clears up after
NOW = cast(extract("epoch", func.now()), Float)
STARTED = cast(extract("epoch", func.pg_postmaster_start_time()), Float)
Release = Callable[[], object]


class FileLocks:
    """A file lock ends with its process, however that dies."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def take(self, connection: Connection, id: str, row: dict[str, object]) -> Release:
        # Under the write lock, so that no sweep finds the file between its making and its locking.
        connection.execute(leases.insert(), {"id": id, **row})
        return self._locked(id).release

    def live(self, connection: Connection, *which: ColumnElement[bool]) -> bool:
        return any(map(self._taken, connection.scalars(select(leases.c.id).where(*which)).all()))

    def ended(self, connection: Connection, own: str | None = None) -> list[str]:
        files = {path.stem.removeprefix("lease-") for path in self._folder.glob(self._path("[0-9a-f]" * 32).name)}
        ids = sorted(files.union(connection.scalars(select(leases.c.id))), key=lambda id: id != own)
        return list(islice(filterfalse(self._taken, ids), MOST_ENDED))

    def remove(self, id: str) -> None:
        self._path(id).unlink(missing_ok=True)

    def _locked(self, id: str) -> FileLock:
        lock = FileLock(self._path(id), blocking=False, thread_local=False)
        lock.acquire()
        return lock

    def _taken(self, id: str) -> bool:
        if not self._path(id).exists():
            return False
        try:
            self._locked(id).release()
        except Timeout:
            return True
        return False

    def _path(self, id: str) -> Path:
        return self._folder / f"lease-{id}.lock"


class Heartbeats:
    """A thread keeps moving the lease's expiry on. Only the database's clock is read, so machines need not agree."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def take(self, connection: Connection, id: str, row: dict[str, object]) -> Release:
        connection.execute(leases.insert().values(expires=NOW + TERM), {"id": id, **row})
        threading.Thread(target=self._beat, args=(id, released := threading.Event()), daemon=True).start()
        return released.set

    def live(self, connection: Connection, *which: ColumnElement[bool]) -> bool:
        return bool(connection.scalar(select(leases.c.id).where(*which, leases.c.expires > _cutoff()).limit(1)))

    def ended(self, connection: Connection, own: str | None = None) -> list[str]:
        """It locks their rows, and passes over those that another sweep has."""
        ids = select(leases.c.id).with_for_update()
        mine = connection.scalars(ids.filter_by(id=own)).all() if own else []
        lapsed = ids.where(leases.c.expires <= _cutoff()).order_by(leases.c.expires).limit(MOST_ENDED)
        return [*mine, *connection.scalars(lapsed.with_for_update(skip_locked=True))]

    def remove(self, id: str) -> None:
        pass

    def _beat(self, id: str, released: threading.Event) -> None:
        renewal = update(leases).filter_by(id=id).values(expires=NOW + TERM)
        while not released.wait(TERM / 4):
            with suppress(StoreError):  # if the lease lapses, its turn finds out when it commits
                self._database.write(lambda connection: connection.execute(renewal))


def _cutoff() -> ColumnElement[float]:
    """Nobody could renew while the database was down, so for a term after it starts no lease lapses."""
    return select(case((STARTED + TERM < NOW, NOW), else_=0)).scalar_subquery()
