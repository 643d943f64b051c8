"""Turn a conversation into pictures whose characters stay themselves."""

from theatergen.book.model import Book, Box, Entry
from theatergen.book.verdict import Fault
from theatergen.casting import CastList
from theatergen.errors import (
    ArchiveError,
    BookError,
    ConflictError,
    InputError,
    LLMError,
    MissingFontWarning,
    ModelError,
    RefusedError,
    StoreError,
    TheaterError,
    UnsafePictureError,
)
from theatergen.frame import CastMember, Frame
from theatergen.renderers.job import Progress
from theatergen.story import Story
from theatergen.theater import Theater

__all__ = [
    "ArchiveError",
    "Book",
    "BookError",
    "Box",
    "CastList",
    "CastMember",
    "ConflictError",
    "Entry",
    "Fault",
    "Frame",
    "InputError",
    "LLMError",
    "MissingFontWarning",
    "ModelError",
    "Progress",
    "RefusedError",
    "StoreError",
    "Story",
    "Theater",
    "TheaterError",
    "UnsafePictureError",
]
