"""Local copies of an image store's pictures. They are only a cache, so any of them may go at any time."""

import os
import time
from contextlib import suppress
from pathlib import Path

from theatergen.errors import InputError, StoreError
from theatergen.memory.files import replacing
from theatergen.memory.records import random_id

MEGABYTES = 1_000
# Only the machine that deletes a story hears of it. On the others its pictures go when they have not been read for:
LIFETIME = 24 * 3600


class Mirror:
    def __init__(self, folder: Path) -> None:
        self._folder, self._most = folder, _most_bytes()
        self._room, self._due = 0, 0.0

    def path(self, key: str) -> Path:
        return self._folder / f"{key}.png"

    def has(self, key: str) -> bool:
        """It counts as a use."""
        self._make_room(0)
        try:
            os.utime(self.path(key))
        except OSError:
            return False
        return True

    def add(self, key: str, png: bytes) -> None:
        self._make_room(len(png))
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with replacing(self.path(key), random_id()) as file:
                file.write(png)
        except OSError as error:
            raise StoreError(f"Cannot keep a copy of a picture in {self._folder}: {error.strerror}.") from error

    def remove(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)

    def _make_room(self, size: int) -> None:
        """It frees a tenth at a time, so that the folder is seldom listed."""
        self._room -= size
        if self._room >= 0 and time.time() < self._due:
            return
        self._room, self._due, total = self._most // 10, time.time() + LIFETIME / 24, size
        files = []
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):  # other processes share the folder
                files.append(((about := path.stat()).st_mtime, about.st_size, path))
        for used, length, path in sorted(files, reverse=True):
            total += length
            if used < time.time() - LIFETIME or (total > self._most - self._room and path.suffix == ".png"):
                path.unlink(missing_ok=True)


def _most_bytes() -> int:
    given = os.environ.get("THEATERGEN_MIRROR_MB") or MEGABYTES
    with suppress(ValueError, OverflowError):
        if float(given) > 0:
            return int(float(given) * 10**6)
    raise InputError(f"THEATERGEN_MIRROR_MB is a number of megabytes above 0, not {given!r}.")
