"""One owner's takes, cut-outs and backdrops, keyed by everything that shaped them."""

import hashlib
import json
import time
from typing import Any

from sqlalchemy import Connection, Select, delete, select, update

from theatergen.memory.leases import current_lease, hold
from theatergen.memory.records import random_id
from theatergen.memory.schema import cache_sizes, drawings
from theatergen.memory.store import Store


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed that depends on `parts` alone, never on the order of calls."""
    return int(digest(*parts)[:13], 16)


class Cache:
    """Past `most_bytes`, whatever was used longest ago is dropped."""

    def __init__(self, store: Store, owner: str, most_bytes: int) -> None:
        self.images = store.images
        self._store, self._owner, self._most_bytes = store, owner, most_bytes

    def get(self, key: str) -> dict[str, Any] | None:
        entry, lease = {"owner": self._owner, "key": key}, current_lease.get()
        with self._store.database.transaction(write=lease is not None) as connection:
            value: dict[str, Any] | None = connection.scalar(select(drawings.c.value).filter_by(**entry))
            if not value or not self.images.path(value["image"]).exists():
                return None
            if lease:
                hold(connection, lease.id, [value["image"]])
                connection.execute(update(drawings).filter_by(**entry).values(used=time.time(), story_name=lease.story))
        return value

    def put(self, key: str, image: str, **details: object) -> None:
        entry, lease, id = {"owner": self._owner, "key": key}, current_lease.get(), random_id()
        row = {"id": id, "value": {"image": image, **details}, "story_name": lease and lease.story, "used": time.time()}
        with self._store.database.transaction(write=True) as connection:
            self._drop(connection, select(drawings).filter_by(**entry))
            self._store.hold(connection, id, [image])
            size = self.images.path(image).stat().st_size
            connection.execute(drawings.insert(), {**entry, **row, "bytes": size})
            total = self._grow(connection, size)
            oldest = select(drawings).filter_by(owner=self._owner).order_by(drawings.c.used).limit(1)
            while total > self._most_bytes and (freed := self._drop(connection, oldest)):
                total -= freed

    def forget(self, connection: Connection, story: str) -> None:
        """Drop what `story` was the last to use."""
        self._drop(connection, select(drawings).filter_by(owner=self._owner, story_name=story))

    def _drop(self, connection: Connection, entries: Select[*tuple[Any, ...]]) -> int:
        rows = connection.execute(entries).all()
        for row in rows:
            connection.execute(delete(drawings).filter_by(owner=self._owner, key=row.key))
            self._store.release(connection, row.id)
        if freed := sum(row.bytes for row in rows):
            self._grow(connection, -freed)
        return int(freed)

    def _grow(self, connection: Connection, size: int) -> int:
        """A running total, because a sum would read the whole cache at every take."""
        total: int = size + (connection.scalar(select(cache_sizes.c.bytes).filter_by(owner=self._owner)) or 0)
        connection.execute(delete(cache_sizes).filter_by(owner=self._owner))
        connection.execute(cache_sizes.insert(), {"owner": self._owner, "bytes": total})
        return total
