"""A lease keeps pictures for work in flight.

It gathers them in memory, with the work's changes to the cache, so that a turn waits for the ledger and the image
store a few times in all, and not at each take.
"""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from contextvars import ContextVar
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from theatergen.errors import ConflictError
from theatergen.memory.schema import leases, uses

if TYPE_CHECKING:
    from theatergen.memory.cache import Entries
    from theatergen.memory.store import Store

BATCH = 500  # keys in one query
# Long work is written out as it goes, which bounds its memory and what a kill makes it draw again.
MOST_BYTES, MOST_SECONDS = 32 * 10**6, 15


class Lease:
    def __init__(self, store: "Store", id: str, story: str | None) -> None:
        self.id, self.story, self.images = id, story, store.images
        self.pictures: dict[str, bytes] = {}  # that it does not hold yet
        self.entries: dict[str, Entries] = {}  # for each owner's cache
        self._store, self._held, self._settled = store, set[str](), time.monotonic()
        self.lock = ExitStack()  # which shows that its process is alive
        self._bytes, self._storing = 0, threading.RLock()

    def carry(self, key: str, png: bytes) -> None:
        with self._storing:
            if key not in self._held:
                self._bytes += len(png) - len(self.pictures.get(key, b""))
                self.pictures[key] = png
            if self._bytes > MOST_BYTES or time.monotonic() > self._settled + MOST_SECONDS:
                self.settle()

    def keep(self, images: Iterable[str]) -> None:
        """From now until the lease ends, nobody removes these pictures."""
        if not (keys := set(images) - self._held):
            return

        def keep(connection: Connection) -> None:
            own = select(leases.c.id).filter_by(id=self.id).with_for_update(read=True, key_share=True)
            if not connection.scalar(own):
                raise ConflictError("This turn was out of touch with the ledger for too long, and was given up.")
            self._store.database.lock_pictures(connection, keys, shared=True)
            hold(connection, self.id, keys)

        self._store.pairing.claim()
        self._store.database.write(keep)

    def store(self) -> None:
        """Write its pictures out, after which any process can read them."""
        with self._storing:
            self.keep(self.pictures)
            self.images.files.write(self.pictures, self.id)
            self._held.update(self.pictures)
            self.pictures, self._bytes = {}, 0

    def settle(self) -> None:
        """Write its pictures out, and then its changes to the cache."""
        with self._storing:
            self.store()
            if self.entries:
                self._store.database.write(self.enter)
            self.entries, self._settled = {}, time.monotonic()

    def enter(self, connection: Connection) -> None:
        for owner in sorted(self.entries):
            self.entries[owner].enter(connection, self.story)


# Set for the length of a job, so that whatever it stores is kept without the renderers having to know.
current_lease: ContextVar[Lease | None] = ContextVar("lease", default=None)


def hold(connection: Connection, holder: str, images: Iterable[str]) -> set[str]:
    """Record that `holder` uses `images`, and return those that it did not before."""
    for batch in batches(list(new := set(images))):
        held = select(uses.c.image).filter_by(holder=holder).where(uses.c.image.in_(batch))
        new.difference_update(connection.scalars(held))
    if new:
        connection.execute(uses.insert(), [{"holder": holder, "image": image} for image in new])
    return new


def release(connection: Connection, holders: Sequence[str]) -> None:
    """Make `holders` leases that have run out. Their files must stay until this transaction can no longer fail."""
    if holders:
        connection.execute(leases.insert(), [{"id": holder, "expires": 0} for holder in holders])


def batches[T](items: Sequence[T], size: int = BATCH) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
