"""Reading the pictures of a system that may have written anything."""

import hashlib
from pathlib import Path

from PIL import Image

from theatergen.errors import InputError
from theatergen.tools.photos import read_photo


def read_picture(path: Path) -> Image.Image | str:
    """The picture, or why there is none."""
    try:
        return read_photo(path)
    except InputError as error:
        return str(error).removeprefix(f"Cannot use {path}: ").rstrip(".")


def square(image: Image.Image, side: int | None = None) -> Image.Image:
    """The whole picture on grey, where an encoder would cut its ends off."""
    side = side or max(image.size)
    canvas = Image.new("RGB", (side, side), "grey")
    width, height = (max(1, round(length * side / max(image.size))) for length in image.size)
    canvas.paste(image.resize((width, height)), ((side - width) // 2, (side - height) // 2))
    return canvas


def fingerprint(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
