"""What a Screenwriter is told, and what it must be able to do."""

from typing import Protocol

from theatergen.book.cues import Direction
from theatergen.book.model import Book, Frozen, Stage

RECENT_TURNS = 4
CUT_OFF = "The reply was cut off. Be brief."


class Rejection(Frozen):
    reply: str
    reason: str


class Brief(Frozen):
    stage: Stage
    text: str
    recent: tuple[str, ...] = ()  # what was said in the last few turns
    prose: bool = False  # a story to illustrate, and not a request
    rejected: tuple[Rejection, ...] = ()  # its earlier answers to this brief


class InvalidReplyError(Exception):
    """A reply that is worth asking for again."""

    def __init__(self, reply: str, reason: str) -> None:
        super().__init__(reason)
        self.rejection = Rejection(reply=reply, reason=reason)

    def __reduce__(self) -> tuple[object, ...]:
        return InvalidReplyError, (self.rejection.reply, self.rejection.reason)


class Draft(Frozen):
    reply: str  # as the model wrote it, to show it again if it is rejected
    plan: Direction | Book


class Screenwriter(Protocol):
    def write(self, brief: Brief) -> Draft:
        """Raises InvalidReplyError if the model's answer cannot be read, and LLMError if there is none."""
