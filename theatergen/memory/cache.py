"""One owner's takes, cut-outs and backdrops, keyed by everything that shaped them."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Row, delete, select, update

from theatergen.memory.leases import batches, release
from theatergen.memory.records import random_id
from theatergen.memory.schema import cache_sizes, drawings, uses
from theatergen.memory.store import Store

_SIZES = select(drawings.c.key, drawings.c.id, drawings.c.bytes)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed that depends on `parts` alone, never on the order of calls."""
    return int(digest(*parts)[:13], 16)


@dataclass
class Entries:
    """What a lease has put in a cache and found there, which the ledger does not know yet."""

    cache: Cache
    new: dict[str, dict[str, Any]] = field(default_factory=dict)
    found: set[str] = field(default_factory=set)

    def enter(self, connection: Connection, story: str | None) -> None:
        self.cache.enter(connection, story, self.new, self.found)


class Cache:
    """Past `most_bytes`, whatever was used longest ago is dropped."""

    def __init__(self, store: Store, owner: str, most_bytes: int) -> None:
        self.images = store.images
        self._store, self.owner, self.most_bytes = store, owner, most_bytes

    def get(self, key: str) -> dict[str, Any] | None:
        lease = self.images.lease
        if new := lease and self.owner in lease.entries and lease.entries[self.owner].new.get(key):
            new["used"] = time.time()
            return dict(new["value"])
        kept = select(drawings.c.value).filter_by(owner=self.owner, key=key)
        value: dict[str, Any] | None = self._store.database.read(lambda connection: connection.scalar(kept))
        if not value or not (png := self.images.find(value["image"])):
            return None
        if lease:
            lease.carry(value["image"], png)
            lease.entries.setdefault(self.owner, Entries(self)).found.add(key)
        return value

    def put(self, key: str, image: str, **details: object) -> None:
        if not (lease := self.images.lease):
            with self._store.lease(self.owner, None):
                return self.put(key, image, **details)
        lease.carry(image, png := self.images.read(image))
        value = json.loads(json.dumps({"image": image, **details}))  # as it will come back from the ledger
        entries = lease.entries.setdefault(self.owner, Entries(self))
        entries.new[key] = {"value": value, "bytes": len(png), "used": time.time()}

    def enter(self, connection: Connection, story: str | None, new: dict[str, dict[str, Any]], found: set[str]) -> None:
        """Record new entries, whose pictures a lease must hold, and that `story` was the last to use those `found`."""
        self._lock(connection)
        for batch in batches(list(found)):
            own = update(drawings).filter_by(owner=self.owner).where(drawings.c.key.in_(batch))
            connection.execute(own.values(used=time.time(), story_name=story))
        if not new:
            return
        sizes, grown = _SIZES.filter_by(owner=self.owner), sum(entry["bytes"] for entry in new.values())
        for batch in batches(list(new)):
            grown -= self._drop(connection, connection.execute(sizes.where(drawings.c.key.in_(batch))).all())
        rows = [{"owner": self.owner, "key": key, "id": random_id(), "story_name": story, **new[key]} for key in new]
        connection.execute(drawings.insert(), rows)
        connection.execute(uses.insert(), [{"holder": row["id"], "image": row["value"]["image"]} for row in rows])
        total, oldest = self._grow(connection, grown), sizes.order_by(drawings.c.used).limit(1)
        while total > self.most_bytes and (freed := self._drop(connection, connection.execute(oldest).all())):
            total = self._grow(connection, -freed)

    def forget(self, connection: Connection, story: str) -> None:
        """Drop what `story` was the last to use."""
        self._lock(connection)
        last_used = connection.execute(_SIZES.filter_by(owner=self.owner, story_name=story)).all()
        if freed := self._drop(connection, last_used):
            self._grow(connection, -freed)

    def _lock(self, connection: Connection) -> None:
        self._store.database.lock(connection, "cache", self.owner)

    def _drop(self, connection: Connection, rows: Sequence[Row[*tuple[Any, ...]]]) -> int:
        for batch in batches([row.key for row in rows]):
            connection.execute(delete(drawings).filter_by(owner=self.owner).where(drawings.c.key.in_(batch)))
        release(connection, [row.id for row in rows])
        return sum(row.bytes for row in rows)

    def _grow(self, connection: Connection, size: int) -> int:
        """A running total, because a sum would read the whole cache at every take."""
        grown = update(cache_sizes).filter_by(owner=self.owner).values(bytes=cache_sizes.c.bytes + size)
        total: int | None = connection.scalar(grown.returning(cache_sizes.c.bytes))
        if total is None:
            connection.execute(cache_sizes.insert(), {"owner": self.owner, "bytes": size})
        return size if total is None else total
