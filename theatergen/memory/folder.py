"""Pictures' files in a folder on this machine."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from theatergen.errors import StoreError
from theatergen.memory.files import partial_path, replacing

MARKER = "ledger-id"  # the file that says whose pictures these are


class Folder:
    def __init__(self, root: Path) -> None:
        self.name, self._root = str(root), root

    def path(self, key: str) -> Path:
        return self._root / key[:2] / f"{key}.png"

    def read(self, key: str) -> bytes | None:
        with self._failing("read a picture"), suppress(FileNotFoundError):
            return self.path(key).read_bytes()
        return None

    fetch = read

    def missing(self, keys: Collection[str]) -> list[str]:
        return [key for key in keys if not self.path(key).exists()]

    def write(self, pngs: Mapping[str, bytes], writer: str, again: bool = False) -> None:
        for key in pngs if again else self.missing(pngs):
            with self._failing("store a picture"):
                self.path(key).parent.mkdir(parents=True, exist_ok=True)
                with replacing(self.path(key), f"{key}-{writer}") as file:
                    file.write(pngs[key])

    def remove(self, keys: Collection[str]) -> int:
        there = set(keys).difference(self.missing(keys))
        with self._failing("remove a picture"):
            for key in there:
                self.path(key).unlink(missing_ok=True)
        return len(there)

    def remove_partial(self, written: Iterable[tuple[str, str]]) -> None:
        """Whatever each writer left of a picture."""
        with self._failing("remove a picture"):
            for writer, key in written:
                partial_path(self.path(key), f"{key}-{writer}").unlink(missing_ok=True)

    def marker(self) -> str | None:
        with self._failing("read a picture"), suppress(FileNotFoundError, NotADirectoryError):
            return (self._root / MARKER).read_text("ascii", "replace")
        return None

    def mark(self, id: str) -> None:
        """Unless it holds something already."""
        with self._failing("store a picture"), suppress(FileExistsError):
            self._root.mkdir(parents=True, exist_ok=True)
            if not any(self._root.glob("??/*.png")):
                with (self._root / MARKER).open("x") as file:
                    file.write(id)

    @contextmanager
    def _failing(self, what: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot {what} in {self.name}: {error.strerror or error}.") from error
