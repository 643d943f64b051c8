"""Pictures on disk, each named by a hash of its content."""

import hashlib
import json
import os
from pathlib import Path
from uuid import uuid4

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from theatergen.book.model import Book
from theatergen.errors import StoreError

BOOK_CHUNK = "theatergen:book"


class ImageStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, key: str) -> Path:
        return self._folder / key[:2] / f"{key}.png"

    def put(self, image: Image.Image, book: Book | None = None) -> str:
        """On return the file is whole and on disk, so a row may name it. A frame's file carries its `book`."""
        words, chunks = json.dumps(book.to_dict()) if book else "", PngInfo()
        if words:
            chunks.add_text(BOOK_CHUNK, words)
        key = hashlib.sha256(f"{image.mode} {image.size}{words}".encode() + image.tobytes()).hexdigest()[:32]
        path = self.path(key)
        if path.exists():
            return key
        partial = path.with_name(f"{uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial.open("wb") as file:
                image.save(file, "PNG", compress_level=3, pnginfo=chunks)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        except OSError as error:
            raise StoreError(f"Cannot store a picture in {self._folder}: {error.strerror or error}.") from error
        finally:
            partial.unlink(missing_ok=True)
        return key

    def get(self, key: str) -> Image.Image:
        return read_image(self.path(key))


def read_image(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return image.copy()
    except OSError as error:
        raise StoreError(f"The stored picture {path} is missing or damaged.") from error
