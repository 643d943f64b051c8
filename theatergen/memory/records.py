"""What the ledger keeps of a turn."""

from uuid import uuid4

from pydantic import Field

from theatergen.book.model import Book, Frozen
from theatergen.memory.picture import Picture


def random_id() -> str:
    return uuid4().hex


class Turn(Frozen):
    id: str = Field(default_factory=random_id)
    token: str = Field(default_factory=random_id)  # for links
    parent: str | None
    number: int
    text: str
    book: Book
    focus: tuple[int, ...]
    repairs: tuple[str, ...]
    attempt: int
    picture: Picture | None


class Outcome(Frozen):
    """Where a request left the story, and the words that answered it, if it made no turn."""

    turn: Turn | None
    reply: str | None = None
