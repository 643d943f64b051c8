"""What the ledger keeps of a turn."""

from typing import Annotated
from uuid import uuid4

from pydantic import FailFast, Field

from theatergen.book.model import Book, Character, Frozen, Id
from theatergen.memory.picture import Picture

TurnId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]


def random_id() -> str:
    return uuid4().hex


class Turn(Frozen):
    id: TurnId = Field(default_factory=random_id)
    token: str = Field(default_factory=random_id)  # for links
    parent: str | None
    number: int
    text: str
    book: Book
    focus: tuple[int, ...]
    repairs: tuple[str, ...]
    attempt: Id
    picture: Picture | None


class Outcome(Frozen):
    """Where a request left the story, and the words that answered it, if it made no turn."""

    turn: Turn | None
    reply: str | None = None


class SavedTurn(Turn):
    cast_pages: Annotated[tuple[str, ...], FailFast()]


class SavedJob(Frozen):
    """A request that has been answered, by whose key a script resumes."""

    key: Annotated[str, Field(max_length=64)]
    turn: str | None
    reply: str | None


class SavedStory(Frozen):
    """A whole story, apart from its pictures."""

    name: str
    seed: Annotated[int, Field(ge=0, lt=2**63)]
    head: str | None
    tip: str | None
    turns: Annotated[tuple[SavedTurn, ...], FailFast()]  # the oldest first
    cast_pages: dict[str, Annotated[tuple[Character, ...], FailFast()]]
    jobs: Annotated[tuple[SavedJob, ...], FailFast()]

    @property
    def images(self) -> set[str]:
        pictures = (turn.picture.images for turn in self.turns if turn.picture)
        return set().union(*pictures, *(character.images for page in self.cast_pages.values() for character in page))
