"""What a story gives back."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image

from theatergen.book.model import Book
from theatergen.memory.images import ImageStore, read_image
from theatergen.memory.records import Outcome


@dataclass(frozen=True)
class Frame:
    story: str
    turn: int  # counted from 1; 0 is the empty stage
    text: str
    book: Book
    path: Path | None = None  # None if nothing was drawn
    repairs: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what could not be drawn, and why
    reply: str | None = None  # words in place of a picture; the story did not move

    @classmethod
    def of(cls, story: str, outcome: Outcome, images: ImageStore) -> "Frame":
        turn = outcome.turn
        if not turn or outcome.reply is not None:
            return cls(story, turn.number if turn else 0, "", turn.book if turn else Book(), reply=outcome.reply)
        path, notes = (images.path(turn.picture.image), turn.picture.notes) if turn.picture else (None, ())
        return cls(story, turn.number, turn.text, turn.book, path, turn.repairs, notes)

    @cached_property
    def image(self) -> Image.Image | None:
        return read_image(self.path) if self.path else None

    def to_dict(self) -> dict[str, Any]:
        """The shape of a `--json` line."""
        return {
            "story": self.story,
            "turn": self.turn,
            "image": self.path and str(self.path),
            "repairs": list(self.repairs),
            "book": self.book.to_dict(),
            "text": self.text,
            "notes": list(self.notes),
            "reply": self.reply,
        }


@dataclass(frozen=True)
class CastMember:
    id: int
    name: str
    look: str
    on_stage: bool
    reference: Path | None  # None until it has been drawn
