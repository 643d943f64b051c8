"""A lease keeps pictures for work in flight. It is a file lock, which ends with its process however that dies."""

from collections.abc import Iterable
from contextvars import ContextVar
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, select

from theatergen.memory.database import Database
from theatergen.memory.records import random_id
from theatergen.memory.schema import uses

BATCH = 500  # keys in one query


class Lease:
    def __init__(self, database: Database, story: str) -> None:
        self.id, self.story = random_id(), story
        self._database = database

    def keep(self, images: Iterable[str]) -> None:
        """From now until the lease ends, nobody removes these pictures."""
        with self._database.transaction(write=True) as connection:
            hold(connection, self.id, images)


# Set for the length of a job, so that whatever it stores is kept without the renderers having to know.
current_lease: ContextVar[Lease | None] = ContextVar("lease", default=None)


def hold(connection: Connection, holder: str, images: Iterable[str]) -> set[str]:
    """Record that `holder` uses `images`, and return those that it did not before."""
    keys = list(new := set(images))
    for start in range(0, len(keys), BATCH):
        held = select(uses.c.image).filter_by(holder=holder).where(uses.c.image.in_(keys[start : start + BATCH]))
        new.difference_update(connection.scalars(held))
    if new:
        connection.execute(uses.insert(), [{"holder": holder, "image": image} for image in new])
    return new


class Locks:
    """The lock files of a home's leases."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def take(self, id: str) -> FileLock:
        lock = FileLock(self._path(id), blocking=False, thread_local=False)
        lock.acquire()
        return lock

    def taken(self, id: str) -> bool:
        if not self._path(id).exists():
            return False
        try:
            self.take(id).release()
        except Timeout:
            return True
        return False

    def ids(self) -> set[str]:
        return {path.stem.removeprefix("lease-") for path in self._folder.glob(self._path("[0-9a-f]" * 32).name)}

    def remove(self, id: str) -> None:
        self._path(id).unlink(missing_ok=True)

    def _path(self, id: str) -> Path:
        return self._folder / f"lease-{id}.lock"
