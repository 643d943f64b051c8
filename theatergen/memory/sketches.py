"""Pictures that are no part of a story. They lie in their owner's cache, and go as its takes do."""

from pathlib import Path

from PIL import Image

from theatergen.memory.cache import Cache, digest
from theatergen.memory.store import Store


class Sketches:
    def __init__(self, store: Store, cache: Cache, owner: str) -> None:
        self._store, self._cache, self._owner = store, cache, owner

    def keep(self, image: Image.Image, story: str) -> str:
        """Its name. Deleting `story` removes it."""
        with self._store.lease(self._owner, story):
            name = self._store.images.put(image)
            self._cache.put(digest("sketch", name), name)
        return name

    def path(self, name: str) -> Path | None:
        return self._store.images.path(name) if self._cache.get(digest("sketch", name)) else None
