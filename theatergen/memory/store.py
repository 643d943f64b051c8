"""A ledger, its pictures, and the rule that a picture goes when its last holder does."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import ColumnElement, Connection, delete, exists, select

from theatergen.errors import ConflictError, StoreError
from theatergen.memory.database import Database
from theatergen.memory.images import ImageStore
from theatergen.memory.leases import BATCH, Lease, current_lease, hold
from theatergen.memory.locks import FileLocks, Heartbeats
from theatergen.memory.pairing import Pairing
from theatergen.memory.records import random_id
from theatergen.memory.schema import jobs, leases, uses

_OTHERS = uses.alias()


@dataclass(frozen=True)
class Address:
    """All that another process needs to open the same store. An empty URL stands for the home's own."""

    home: Path
    ledger: str = field(default="", repr=False)
    images: str = field(default="", repr=False)

    def open(self, home: Path | None = None) -> Store:
        """Where both are URLs, the home holds only copies of pictures, and another machine may give its own."""
        return Store(home or self.home, self.ledger, self.images)


class Store:
    def __init__(self, home: Path, ledger: str | None = None, images: str | None = None) -> None:
        ledger = os.environ.get("THEATERGEN_LEDGER", "") if ledger is None else ledger
        images = os.environ.get("THEATERGEN_IMAGES", "") if images is None else images
        self.address, self.shared = Address(home, ledger, images), bool(ledger)
        self.database = Database(ledger or home / "ledger.sqlite")
        self.images = ImageStore(images or home / ("shared-images" if ledger else "images"), home / "mirror")
        at_home = not ledger and self.images.files.name == str(home / "images")
        self.pairing = Pairing(self.database, self.images.files, at_home)
        self._locks = Heartbeats(self.database) if ledger else FileLocks(home)
        if images:
            self.pairing.claim()

    @contextmanager
    def lease(
        self, owner: str, story: str | None, job: str | None = None, waiting: float | None = None
    ) -> Iterator[Lease]:
        """Keep every picture that is stored, or found in the cache, inside this block until its end.

        A `job` is recorded as running, and leaves no trace unless it is finished by then.
        """
        lease, named = Lease(self, random_id(), story), {"owner": owner, "story_name": story}

        def begin(connection: Connection) -> None:
            connection.execute(delete(leases).filter_by(id=lease.id))  # of a try whose COMMIT went unanswered
            lease.lock.callback(self._locks.take(connection, lease.id, {**named, "job": job, "waiting": waiting}))
            if job and not connection.scalar(select(jobs.c.key).filter_by(**named, key=job)):
                running = {"key": job, "status": "running", "progress": "", "updated": time.time()}
                connection.execute(jobs.insert(), named | running)

        with lease.lock, ExitStack() as ending:
            ending.callback(self._tidy, lease)
            with self._at_home():
                self.database.write(begin, story_lock(owner, story) if story else ())
            ending.callback(_store_entries, lease)
            ending.callback(current_lease.reset, current_lease.set(lease))
            yield lease
            lease.store()

    @contextmanager
    def joined(self, lease_id: str, story: str) -> Iterator[Lease]:
        """Work under a lease that another process holds. That process can read the pictures once this block ends."""
        token = current_lease.set(lease := Lease(self, lease_id, story))
        try:
            yield lease
            lease.store()
        finally:
            current_lease.reset(token)
            with suppress(StoreError):  # it is only the cache that loses
                lease.settle()

    def live(self, connection: Connection, *which: ColumnElement[bool]) -> bool:
        """Whether a process is still at work under any of these leases."""
        return self._locks.live(connection, *which)

    def hold(self, connection: Connection, holder: str, images: Iterable[str]) -> None:
        """At most once in a transaction, since it takes the pictures' locks."""
        self.database.lock_pictures(connection, new := hold(connection, holder, images), shared=True)
        if self.images.files.missing(new):
            raise ConflictError("A picture that this turn needs was deleted while the turn was being made.")

    def sweep(self, lease: Lease | None = None) -> int:
        """Clear up after the leases that have ended, `lease` among them, and return how many pictures that removed."""

        def step(connection: Connection) -> tuple[int, bool]:
            if lease:
                lease.lock.close()  # only now, so that no other sweep takes the pictures of its entries
            ended = self._locks.ended(connection, lease.id if lease else None)
            if lease and lease.id in ended:
                lease.enter(connection)
            removed, cleared = self._collect(connection, ended)
            return removed, not cleared or bool(self._locks.ended(connection))

        total, more = 0, True
        while more:
            with self._at_home():
                removed, more = self.database.write(step)
            total += removed
            if lease:
                lease.entries = {}
        return total

    def _collect(self, connection: Connection, ended: Sequence[str]) -> tuple[int, bool]:
        """A batch of their pictures, so that no lock is held long. Returns how many went, and if that was the last."""
        theirs = uses.c.holder.in_(ended)
        held, removed = connection.execute(select(uses).where(theirs).limit(BATCH)).all(), 0
        if keys := {row.image for row in held}:
            self.database.lock_pictures(connection, keys, shared=False)
            needed = exists().where(_OTHERS.c.image == uses.c.image, _OTHERS.c.holder.not_in(ended))
            unused = set(connection.scalars(select(uses.c.image).where(theirs, uses.c.image.in_(keys), ~needed)))
            self.images.files.remove_partial((row.holder, row.image) for row in held)
            removed = self.images.remove(unused)
            connection.execute(delete(uses).where(theirs, uses.c.image.in_(keys)))
        if cleared := len(held) < BATCH:
            _forget(connection, ended)
            for id in ended:
                self._locks.remove(id)
        return removed, cleared

    def _tidy(self, lease: Lease) -> None:
        # A failure here must not hide the work's own result, and the next sweep makes up for it.
        with suppress(StoreError):
            self.sweep(lease)

    @contextmanager
    def _at_home(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot write to {self.address.home}: {error.strerror or error}.") from error


def story_lock(owner: str, name: str) -> tuple[str, ...]:
    return "story", owner, name


def _store_entries(lease: Lease) -> None:
    """Work that failed leaves its takes for the next try, if they can still be stored."""
    try:
        if lease.entries:
            lease.store()
    except StoreError:
        lease.entries = {}


def _forget(connection: Connection, ended: Sequence[str]) -> None:
    """Drop leases, and their unfinished jobs unless someone else is at the same one."""
    for lease in connection.execute(delete(leases).where(leases.c.id.in_(ended)).returning(leases)).all():
        if lease.job:
            story = {"owner": lease.owner, "story_name": lease.story_name}
            others = select(leases.c.id).filter_by(**story, job=lease.job).exists()
            connection.execute(delete(jobs).filter_by(**story, key=lease.job, status="running").where(~others))
