"""What a turn is asked to do, and the state in which the turn graph starts on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from theatergen.book.cues import Cue, Direction
from theatergen.book.model import Book, Stage
from theatergen.book.scenes import Shape, reshaped
from theatergen.book.script import Line
from theatergen.errors import BookError, explain
from theatergen.frame import Proposal
from theatergen.graphs.state import TurnState
from theatergen.memory.cache import digest
from theatergen.memory.records import Outcome, Turn, random_id

Cues = Direction | Sequence[Cue | Mapping[str, Any]]
Ask = str | Book | Mapping[str, Any] | Cues | Proposal  # words, a book, cues, or a turn that was planned before


@dataclass(frozen=True)
class Request:
    line: Line
    key: str
    after: Outcome | None = None  # where to branch from, in place of the head
    prose: bool = False
    cues: Direction | None = None  # in place of the Screenwriter's
    correction: Book | None = None
    shape: Shape | None = None
    previews: bool = False

    @classmethod
    def of(cls, ask: Ask, caption: str = "") -> Request:
        if isinstance(ask, Proposal):
            return replace(cls.of(ask.plan, ask.text), correction=ask.correction)
        if isinstance(ask, Book | Mapping):
            return cls(Line.staged(ask, caption), random_id())
        if not isinstance(ask, Direction | list | tuple):
            return cls(Line.said(ask), random_id())  # type: ignore[arg-type]
        try:
            cues = ask if isinstance(ask, Direction) else Direction.model_validate({"cues": ask})
        except ValidationError as error:
            raise BookError(f"The cues are invalid: {explain(error)}.") from None
        return cls(Line.said(caption) if caption.strip() else Line(), random_id(), cues=cues)

    @property
    def content(self) -> str:
        plans = self.line.book, self.cues, self.correction
        return digest(self.line.text, self.shape, [plan and plan.model_dump(mode="json") for plan in plans])

    def state(self, seed: int, head: Turn | None, parent: Turn | None, stage: Stage) -> TurnState:
        if self.shape:
            stage = stage.model_copy(update={"book": reshaped(stage.book, self.shape)})
        return TurnState(
            key=self.key,
            seed=seed,
            head=head,
            parent=parent,
            stage=stage,
            text=self.line.text,
            prose=self.prose,
            previews=self.previews,
            plan=self.cues or self.line.book,
            correction=self.correction,
            repairs=self.line.repairs,
        )


@dataclass(frozen=True)
class Message:
    """A queued turn, as data from which any process can play it."""

    request: Request
    id: str | None
    follows: str | None  # the id of an earlier message
    parent: str | None  # or that of a turn, where "0" is the empty stage
