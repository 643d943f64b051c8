"""What a renderer is given and what it reports. All of it can be serialised."""

from collections.abc import Callable
from dataclasses import dataclass

from theatergen.book.model import Book, Cast, Frozen


class Job(Frozen):
    book: Book
    cast: Cast
    seed: int
    turn: int
    attempt: int = 0  # how often this turn has been tried again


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
