"""Pictures' files at an fsspec URL, such as s3://bucket/prefix, read through a mirror on this machine."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from theatergen.errors import InputError, StoreError, needing_cluster
from theatergen.memory.folder import MARKER
from theatergen.memory.mirror import Mirror

AT_ONCE = 10  # requests; as many as botocore keeps connections
_SECRETS = re.compile(r"(?<=://)(.*)@|\?(.*)")
_opened: set[object] = set()  # or a fork would free its parent's, and so cut the parent's connections


class Bucket:
    def __init__(self, url: str, mirror: Mirror) -> None:
        self.name, self._url, self._mirror = _SECRETS.sub("", url), url, mirror
        with needing_cluster(f"The image store {self.name}"):
            import fsspec

            if url.startswith("s3"):
                import s3fs  # noqa: F401
        if re.match("(s3a?|gc?s)://.*@", url):
            raise InputError(f"The keys to {self.name} belong in the environment or its settings, not in its URL.")
        with self._failing("open it"):
            self._root = fsspec.url_to_fs(url)[1].rstrip("/")

    def path(self, key: str) -> Path:
        """No file is there if the store has no such picture."""
        if not self._mirror.has(key) and (png := self.fetch(key)):
            self._mirror.add(key, png)
        return self._mirror.path(key)

    def read(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return self.path(key).read_bytes()
        return self.fetch(key)  # in case the copy was dropped just now

    def fetch(self, key: str) -> bytes | None:
        """From the store itself."""
        return self._read(f"{key}.png")

    def missing(self, keys: Collection[str]) -> list[str]:
        return [key for key, size in zip(keys, each(self._size, keys), strict=True) if size is None]

    def write(self, pngs: Mapping[str, bytes], writer: str, again: bool = False) -> None:
        def write(key: str) -> None:
            # Not every kind of store writes a file all at once, so one of another size is a part.
            if again or self._size(key) != len(pngs[key]):
                with self._failing("store a picture"):
                    self._files.pipe_file(self._object(key), pngs[key])

        each(write, pngs)
        for key, png in pngs.items():
            if not (again or self._mirror.has(key)):
                self._mirror.add(key, png)

    def remove(self, keys: Collection[str]) -> int:
        def remove(key: str) -> None:
            with self._failing("remove a picture"), suppress(FileNotFoundError):
                self._mirror.remove(key)
                self._files.rm_file(self._object(key))

        return len(each(remove, keys))

    def remove_partial(self, written: Iterable[tuple[str, str]]) -> None:
        """A part lies under the picture's own name, and goes with it."""

    def marker(self) -> str | None:
        found = self._read(MARKER)
        return None if found is None else found.decode("ascii", "replace")

    def mark(self, id: str) -> None:
        """Unless it holds something already."""
        with self._failing("store a picture"):
            if not self._files.async_impl:  # the others have no folders, and would make a misspelt bucket
                self._files.makedirs(self._root, exist_ok=True)
            if self._files.glob(f"{self._root}/*.png"):
                return
            try:
                self._files.pipe_file(f"{self._root}/{MARKER}", id.encode(), mode="create")
            except OSError:
                if self.marker() is None:  # and so not because another got in first
                    raise

    @property
    def _files(self) -> Any:
        """fsspec keeps one for each process. Its own memory of listings would hide what other machines do."""
        import fsspec

        _opened.add(files := fsspec.url_to_fs(self._url, use_listings_cache=False)[0])
        return files

    def _object(self, key: str) -> str:
        return f"{self._root}/{key}.png"

    def _read(self, name: str) -> bytes | None:
        with self._failing("read a picture"), suppress(FileNotFoundError):
            return bytes(self._files.cat_file(f"{self._root}/{name}"))
        return None

    def _size(self, key: str) -> int | None:
        with self._failing("read a picture"), suppress(FileNotFoundError):
            return int(self._files.size(self._object(key)))
        return None

    @contextmanager
    def _failing(self, what: str) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except Exception as error:  # each kind of store has errors of its own
            cause = str(error).rstrip(".") or type(error).__name__
            for found in _SECRETS.finditer(self._url):
                cause = cause.replace((found[1] or found[2] or "***").split(":", 1)[-1] or "***", "***")
            raise StoreError(f"The image store {self.name}: cannot {what}: {cause}.") from None


def each[T](request: Callable[[str], T], keys: Collection[str]) -> list[T]:
    """Side by side, so that many requests take about as long as one."""
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(request, keys))
