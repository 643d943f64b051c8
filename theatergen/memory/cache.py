"""One owner's takes, cut-outs and backdrops, keyed by everything that shaped them."""

import hashlib
import json
import time
from typing import Any

from sqlalchemy import delete, select

from theatergen.memory.database import Database
from theatergen.memory.images import ImageStore
from theatergen.memory.schema import drawings


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed that depends on `parts` alone, never on the order of calls."""
    return int(digest(*parts)[:13], 16)


class Cache:
    def __init__(self, database: Database, images: ImageStore, owner: str) -> None:
        self.images = images
        self._database = database
        self._owner = owner

    def get(self, key: str) -> dict[str, Any] | None:
        with self._database.transaction() as connection:
            value = connection.scalar(select(drawings.c.value).filter_by(owner=self._owner, key=key))
        return value if value and self.images.path(value["image"]).exists() else None

    def put(self, key: str, image: str, **details: object) -> None:
        row = {"owner": self._owner, "key": key, "value": {"image": image, **details}, "created": time.time()}
        with self._database.transaction(write=True) as connection:
            connection.execute(delete(drawings).filter_by(owner=self._owner, key=key))
            connection.execute(drawings.insert(), row)
