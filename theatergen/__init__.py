"""Turn a conversation into pictures whose characters stay themselves."""

from theatergen.book.model import Book, Box, Entry
from theatergen.errors import (
    BookError,
    ConflictError,
    InputError,
    LLMError,
    ModelError,
    StoreError,
    TheaterError,
    UnsafePictureError,
)
from theatergen.frame import CastMember, Frame
from theatergen.renderers.job import Progress
from theatergen.story import Story
from theatergen.theater import Theater

__all__ = [
    "Book",
    "BookError",
    "Box",
    "CastMember",
    "ConflictError",
    "Entry",
    "Frame",
    "InputError",
    "LLMError",
    "ModelError",
    "Progress",
    "StoreError",
    "Story",
    "Theater",
    "TheaterError",
    "UnsafePictureError",
]
