"""A home folder: its ledger, its pictures, and the rule that a picture goes when its last holder does."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, delete, exists, select

from theatergen.errors import ConflictError, StoreError
from theatergen.memory.database import Database
from theatergen.memory.images import ImageStore
from theatergen.memory.leases import Lease, Locks, current_lease, hold
from theatergen.memory.schema import jobs, leases, uses


class Store:
    def __init__(self, home: Path, ledger: str | None = None, images: str | None = None) -> None:
        self.database = Database(home / "ledger.sqlite")
        self.images = ImageStore(home / "images")
        self.locks = Locks(home)
        self._home = home

    @contextmanager
    def lease(self, owner: str, story: str, job: str | None = None, waiting: float | None = None) -> Iterator[Lease]:
        """Keep every picture that is stored, or found in the cache, inside this block until its end."""
        lease = Lease(self.database, story)
        row = {"id": lease.id, "owner": owner, "story_name": story, "job": job, "waiting": waiting}
        with ExitStack() as ending:
            ending.callback(self._tidy)
            # Under the write lock, so that no sweep finds the file between its making and its locking.
            with self._writing() as connection:
                ending.callback(self.locks.take(lease.id).release)
                connection.execute(leases.insert(), row)
            ending.callback(current_lease.reset, current_lease.set(lease))
            yield lease

    def hold(self, connection: Connection, holder: str, images: Iterable[str]) -> None:
        if not all(self.images.path(key).exists() for key in hold(connection, holder, images)):
            raise ConflictError("A picture that this turn needs was deleted while the turn was being made.")

    def release(self, connection: Connection, holder: str) -> None:
        """Make `holder` a lease that has run out. Its files must stay until this transaction can no longer fail."""
        connection.execute(leases.insert(), {"id": holder})

    def sweep(self) -> int:
        """Clear up after the leases that have ended, and return how many pictures that removed."""
        removed, other = 0, uses.alias()
        shared = exists().where(other.c.image == uses.c.image, other.c.holder != uses.c.holder)
        with self._writing() as connection:
            for id in self.locks.ids() | set(connection.scalars(select(leases.c.id))):
                if self.locks.taken(id):
                    continue
                for key, is_shared in connection.execute(select(uses.c.image, shared).filter_by(holder=id)).all():
                    self.images.remove_partial(key, id)
                    removed += not is_shared and self.images.remove(key)
                connection.execute(delete(uses).filter_by(holder=id))
                _forget(connection, id)
                self.locks.remove(id)
        return removed

    def _tidy(self) -> None:
        # A failure here must not hide the work's own result, and the next sweep makes up for it.
        with suppress(StoreError):
            self.sweep()

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        try:
            with self.database.transaction(write=True) as connection:
                yield connection
        except OSError as error:
            raise StoreError(f"Cannot write to {self._home}: {error.strerror or error}.") from error


def _forget(connection: Connection, id: str) -> None:
    """Drop a lease, and its unfinished job unless someone else is at the same one."""
    lease = connection.execute(select(leases).filter_by(id=id)).first()
    connection.execute(delete(leases).filter_by(id=id))
    if lease and lease.job:
        story = {"owner": lease.owner, "story_name": lease.story_name}
        if not connection.scalar(select(leases.c.id).filter_by(**story, job=lease.job)):
            connection.execute(delete(jobs).filter_by(**story, key=lease.job, status="running"))
