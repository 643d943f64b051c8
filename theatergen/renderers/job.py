"""What a renderer is given and what it reports. All of it can be serialised."""

from collections.abc import Callable
from dataclasses import dataclass

from theatergen.book.model import Book, Cast, Frozen
from theatergen.memory.picture import Picture
from theatergen.memory.records import Turn


class Job(Frozen):
    book: Book
    cast: Cast
    seed: int
    turn: int
    attempt: int = 0  # how often this turn has been tried again
    parent: Turn | None = None

    def earlier(self, fingerprint: str) -> tuple[Book, Picture] | None:
        """The frame before, if what has not changed since can be kept from it."""
        if self.attempt or not (self.parent and self.parent.picture) or self.parent.book.style != self.book.style:
            return None
        return (self.parent.book, self.parent.picture) if self.parent.picture.fingerprint == fingerprint else None


class Rehearsed(Frozen):
    cast: Cast  # with its references
    cutouts: tuple[str | None, ...]  # for each entry of the book; None if it could not be drawn
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Progress:
    """A step of a turn: the graph's node, what it is working on, and how far it is."""

    node: str
    subject: str = ""
    done: int = 0
    total: int = 0


Report = Callable[[Progress], None]
