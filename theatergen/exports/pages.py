"""What a picture book shows of a story."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from theatergen.book.model import Book
from theatergen.memory.images import ImageStore, read_image
from theatergen.memory.records import Turn


@dataclass(frozen=True)
class Page:
    caption: str
    description: str  # of the picture, for those who cannot see it
    picture: Path | None
    size: tuple[int, int]


def pages_of(turns: Sequence[Turn], images: ImageStore) -> list[Page]:
    """A page for each turn that shows something new, as one that only changes the cast does not."""
    pages: list[Page] = []
    shown: Path | Book = Book()
    for turn in turns:
        path = images.path(turn.picture.image) if turn.picture else None
        if (path or turn.book) != shown:
            description = plain(
                ", ".join(filter(None, [*(e.prompt for e in turn.book.characters), turn.book.background]))
            )
            size = read_image(path).size if path else turn.book.size  # read whole, so that damage is named here
            pages.append(Page(plain(turn.text) or description, description, path, size))
        shown = path or turn.book
    return pages


def plain(text: str) -> str:
    """Without control characters, which no font can show."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", "\n".join(text.splitlines())).strip()
