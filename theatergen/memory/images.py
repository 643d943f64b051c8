"""Pictures, each named by a hash of its content, in a folder or at a URL."""

import hashlib
import io
import json
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from PIL import Image
from PIL.PngImagePlugin import PngImageFile, PngInfo

from theatergen.book.model import Book
from theatergen.errors import StoreError
from theatergen.memory.bucket import Bucket
from theatergen.memory.folder import Folder
from theatergen.memory.leases import Lease, current_lease
from theatergen.memory.mirror import Mirror
from theatergen.memory.records import random_id

Files = Folder | Bucket
BOOK_CHUNK = "theatergen:book"
# All that Pillow raises for a file that is not the picture it claims to be.
UNREADABLE = (OSError, SyntaxError, ValueError, Image.DecompressionBombError)


class ImageStore:
    def __init__(self, place: Path | str, mirror: Path = Path()) -> None:
        """`place` is a folder, or an fsspec URL whose pictures are read through copies in `mirror`."""
        if isinstance(place, str) and (place.startswith("file://") or "://" not in place):
            place = Path(unquote(place[7:]) if "://" in place else place).expanduser().resolve()
        self.files: Files = Folder(place) if isinstance(place, Path) else Bucket(place, Mirror(mirror))
        self.remote = isinstance(self.files, Bucket)

    @property
    def lease(self) -> Lease | None:
        """The one that the present job has on this store."""
        lease = current_lease.get()
        return lease if lease and lease.images.files.name == self.files.name else None

    def path(self, key: str) -> Path:
        """A file on this machine, which is downloaded if need be."""
        if (lease := self.lease) and key in lease.pictures:
            lease.store()
        return self.files.path(key)

    def put(self, image: Image.Image, book: Book | None = None) -> str:
        """Under a lease it is stored before any row names it, and otherwise at once. A frame's file has its `book`."""
        words, chunks = json.dumps(book.to_dict()) if book else "", PngInfo()
        if words:
            chunks.add_text(BOOK_CHUNK, words)
        key = image_key(image, words)
        image.save(png := io.BytesIO(), "PNG", compress_level=1, pnginfo=chunks)
        _decoded(png.getvalue())[:] = [image.copy()]
        if lease := self.lease:
            lease.carry(key, png.getvalue())
        else:
            self.files.write({key: png.getvalue()}, random_id())
        return key

    def find(self, key: str) -> bytes | None:
        return ((lease := self.lease) and lease.pictures.get(key)) or self.files.read(key)

    def read(self, key: str) -> bytes:
        if not (png := self.find(key)):
            raise self.damaged(key)
        return png

    def get(self, key: str) -> Image.Image:
        try:
            if not (kept := _decoded(png := self.read(key))):
                with Image.open(io.BytesIO(png)) as image:
                    kept.append(image.copy())
            return kept[0].copy()
        except UNREADABLE as error:
            raise self.damaged(key) from error

    def remove(self, keys: Collection[str]) -> int:
        if keys:
            _decoded.cache_clear()
        return self.files.remove(keys)

    def damaged(self, key: str) -> StoreError:
        return StoreError(f"The stored picture {key}.png in {self.files.name} is missing or damaged.")


def image_key(image: Image.Image, words: str) -> str:
    return hashlib.sha256(f"{image.mode} {image.size}{words}".encode() + image.tobytes()).hexdigest()[:32]


def is_picture(key: str, png: bytes | None) -> bool:
    """Whether `png` holds the very picture that `key` names."""
    try:
        with PngImageFile(io.BytesIO(png or b"")) as image:
            return image_key(image, image.info.get(BOOK_CHUNK, "")) == key
    except UNREADABLE:
        return False


@lru_cache(maxsize=16)  # a turn reads its few pictures again and again, most of them just after it has made them
def _decoded(png: bytes) -> list[Image.Image]:
    """A place for this file's picture."""
    return []


def read_image(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return image.copy()
    except UNREADABLE as error:
        raise StoreError(f"The stored picture {path} is missing or damaged.") from error
