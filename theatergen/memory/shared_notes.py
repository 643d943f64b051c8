"""Notes that every process on a PostgreSQL ledger sees."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel
from sqlalchemy import Connection, delete, func, select
from sqlalchemy.exc import DBAPIError

from theatergen.errors import OutageError
from theatergen.memory.database import Database
from theatergen.memory.locks import NOW
from theatergen.memory.notes import MOST_NOTES, Notes
from theatergen.memory.schema import notes

KEPT = 24 * 3600  # seconds after the last change under a key
MOST_EXPIRED = 4  # keys that each new one clears away
# Or the lock of a machine that has vanished would last for hours.
_KEEPALIVE = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


class SharedNotes(Notes):
    """A process shows that it lives by a lock on a connection of its own. A retry comes too soon for a heartbeat."""

    def __init__(self, database: Database) -> None:
        self._database, self._number = database, secrets.randbits(63)
        self._session: Connection | None = None
        self._lock = threading.Lock()

    @contextmanager
    def edit[Note: BaseModel](self, key: str, kind: type[Note]) -> Iterator[list[Note]]:
        with self._database.transaction(write=True, lock=("notes", key)) as connection:
            old = connection.scalar(select(notes.c.content).filter_by(key=key)) or []
            yield (kept := [*map(kind.model_validate, old)])
            if (new := [note.model_dump() for note in kept[-MOST_NOTES:]]) == old:
                return
            expired = select(notes.c.key).where(notes.c.written < NOW - KEPT).order_by(notes.c.written)
            gone = [key] if old else expired.limit(MOST_EXPIRED).with_for_update(skip_locked=True)
            connection.execute(delete(notes).where(notes.c.key.in_(gone)))
            if new:
                connection.execute(notes.insert().values(key=key, content=new, written=NOW))

    @property
    def process(self) -> str:
        self._is_free(self._number)  # which takes its lock again if the database has restarted
        return str(self._number)

    def alive(self, process: str) -> bool:
        return int(process) == self._number or not self._is_free(int(process))

    def close(self) -> None:
        with self._lock:
            self._hang_up()

    def _is_free(self, number: int) -> bool:
        asking = select(func.pg_try_advisory_xact_lock_shared(number))
        with self._lock:
            for _ in range(2):
                with suppress(DBAPIError):
                    return bool((self._session or self._connect()).scalar(asking))
                self._hang_up()
        raise OutageError(f"Cannot use the ledger {self._database.name}: the connection was lost.")

    def _connect(self) -> Connection:
        self._session = self._database.read(lambda connection: connection.engine).connect()
        self._session.detach()
        self._session.exec_driver_sql(_KEEPALIVE)
        self._session.execute(select(func.pg_advisory_lock(self._number)))
        return self._session

    def _hang_up(self) -> None:
        if self._session:
            self._session.invalidate()
        self._session = None
