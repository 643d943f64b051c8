"""The ledger's database, a SQLite file or PostgreSQL: opening it, migrating it, and transactions on it.

A writer says what it locks, with any tuple of words: `write(work, lock=("story", owner, name))`. Writers that name the
same lock run one by one, and on PostgreSQL all others run side by side. To rule out deadlocks, a transaction takes
its locks in this order: a story, leases' rows, an owner's cache, and last, in one call, pictures.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from weakref import WeakSet

from sqlalchemy import Connection, Engine, inspect
from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from theatergen.errors import OutageError, StoreError
from theatergen.memory.engines import Postgres, Sqlite
from theatergen.memory.schema import REVISION

PATIENCE = 30.0  # seconds for which an outage is waited out
PAUSE = 0.2  # seconds between tries
Lock = tuple[str, ...]
_migrating = threading.Lock()  # Alembic keeps its context in a global
_answered: WeakSet[Engine] = WeakSet()


class Database:
    def __init__(self, place: Path | str) -> None:
        """`place` is a SQLite file, or the URL of a PostgreSQL database."""
        self._kind = Sqlite(place) if isinstance(place, Path) else Postgres(place)
        self.name, self.shared = self._kind.name, isinstance(self._kind, Postgres)
        # Until it has answered once, a wrong address is likelier than an outage.
        self._patience, self._outage = PATIENCE if self._kind.engine in _answered else 0.0, (0.0, 0.0)
        current = self.read(_revision)
        _answered.add(self._kind.engine)
        self._patience = PATIENCE
        if current != REVISION:
            with _migrating:
                self.write(self._migrate, ("migration",))

    def read[T](self, work: Callable[[Connection], T]) -> T:
        """Run `work` on the ledger as it is at one moment, and again if the connection is lost."""
        return self._persist(work, False, ())

    def write[T](
        self, work: Callable[[Connection], T], lock: Lock = (), landed: Callable[[Connection, T], object] | None = None
    ) -> T:
        """Run `work` in a transaction, and again if the connection is lost.

        A connection that is lost in COMMIT leaves the outcome unknown. So work that must not be done twice gives
        `landed`, which is asked under the same lock whether the try that had this result took effect.
        """
        results: list[T] = []

        def once(connection: Connection) -> T:
            if not (results and landed and landed(connection, results[-1])):
                results.append(work(connection))
            return results[-1]

        return self._persist(once, True, lock)

    @contextmanager
    def transaction(self, write: bool = False, lock: Lock = ()) -> Iterator[Connection]:
        """It waits for a connection, but raises `OutageError` if that is then lost."""
        with self._named(), ExitStack() as ending:
            yield self._waiting(lambda: self._begin(ending, write, lock))

    def lock(self, connection: Connection, *name: str) -> None:
        """A further lock, until the transaction ends."""
        self._kind.lock(connection, name)

    def lock_pictures(self, connection: Connection, keys: Iterable[str], shared: bool) -> None:
        """Those who start to hold a picture share its lock. Whoever may remove it has the lock alone."""
        self._kind.lock_pictures(connection, keys, shared)

    def _persist[T](self, work: Callable[[Connection], T], write: bool, lock: Lock) -> T:
        def attempt() -> T:
            with self._named(), ExitStack() as ending:
                return work(self._begin(ending, write, lock))

        return self._waiting(attempt)

    def _begin(self, ending: ExitStack, write: bool, lock: Lock) -> Connection:
        with self._named(), ExitStack() as trial:
            self._kind.begin(connection := trial.enter_context(self._kind.engine.begin()), write, lock)
            ending.enter_context(trial.pop_all())
        return connection

    def _waiting[T](self, attempt: Callable[[], T]) -> T:
        """All callers wait for one outage together, so that a failing turn does not wait again to clear up."""
        first = 0.0
        while True:
            began = time.monotonic()
            try:
                result = attempt()
            except OutageError:
                now, (since, last) = time.monotonic(), self._outage
                first = first or (since if since and began - last < self._patience else now)
                self._outage = first, now
                if now - first >= self._patience:
                    raise
                time.sleep(PAUSE)
            else:
                self._outage = 0.0, 0.0
                return result

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except PoolTimeoutError as error:
            raise StoreError(f"Cannot use the ledger {self.name}: all its connections are busy.") from error
        except DBAPIError as error:
            unreached = isinstance(error, OperationalError) and error.statement is None
            kind = OutageError if self.shared and (error.connection_invalidated or unreached) else StoreError
            cause = str(error.orig).partition("\n")[0].rstrip(".")
            raise kind(f"Cannot use the ledger {self.name}: {cause}.") from error

    def _migrate(self, connection: Connection) -> None:
        from alembic import command, config, util

        if self.shared and (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
            raise StoreError(f"The ledger {self.name} needs a database with the encoding UTF8, not {encoding}.")
        settings = config.Config()
        settings.set_main_option("script_location", "theatergen.memory:migrations")
        settings.attributes["connection"] = connection
        try:
            command.upgrade(settings, REVISION)
        except util.CommandError as error:
            raise StoreError(
                f"The ledger {self.name} has format {_revision(connection)}, from a newer TheaterGen. "
                "Upgrade to open it."
            ) from error


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
