"""What a story gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from PIL import Image

from theatergen.book.cues import Direction
from theatergen.book.model import Book, Box, Frozen
from theatergen.book.reading import read_book
from theatergen.book.verdict import Fault
from theatergen.memory.images import ImageStore, read_image
from theatergen.memory.records import Outcome


class _Fetched:
    """A field that may be given a function for its path, so that a picture is downloaded only when it is asked for."""

    def __get__(self, frame: Frame | None, _: type) -> Path | None:
        file: Path | Callable[[], Path] | None = vars(frame).get("path") if frame is not None else None
        return file() if callable(file) else file

    def __set__(self, frame: Frame, file: Path | Callable[[], Path] | _Fetched | None) -> None:
        vars(frame)["path"] = None if isinstance(file, _Fetched) else file


@dataclass(frozen=True)
class Frame:
    story: str
    turn: int  # counted from 1; 0 is the empty stage
    text: str
    book: Book
    path: _Fetched = field(default=_Fetched(), repr=False, compare=False)  # None if nothing was drawn
    repairs: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what could not be drawn, and why
    faults: tuple[Fault, ...] = ()  # the critic's verdict; `notes` says them in words
    reply: str | None = None  # words in place of a picture; the story did not move
    repainted: tuple[Box, ...] = ()  # in the picture's pixels
    id: str | None = None  # of the turn, for `goto`; None on the empty stage
    parent: str | None = None  # the id of the turn before
    token: str | None = field(default=None, repr=False)  # unguessable, for links: see `Theater.linked`
    picture: str | None = None  # its key in the image store

    @classmethod
    def of(cls, story: str, outcome: Outcome, images: ImageStore) -> Frame:
        turn = outcome.turn
        if not turn:
            return cls(story, 0, "", Book(), reply=outcome.reply)
        frame = cls(story, turn.number, "", turn.book, id=turn.id, parent=turn.parent, token=turn.token)
        if outcome.reply is not None:
            return replace(frame, reply=outcome.reply)
        frame = replace(frame, text=turn.text, repairs=turn.repairs)
        if picture := turn.picture:
            notes = tuple(dict.fromkeys([*picture.notes, *map(str, picture.faults)]))
            frame = replace(frame, notes=notes, faults=picture.faults, repainted=picture.repainted)
            fetch = partial(images.path, picture.image)
            return replace(frame, path=fetch if images.remote else fetch(), picture=picture.image)
        return frame

    @property
    def drawn(self) -> bool:
        """Whether it has a picture. Unlike `path`, this downloads nothing."""
        return vars(self)["path"] is not None

    @property
    def remote(self) -> bool:
        """Whether reading `path` may download its picture."""
        return callable(vars(self)["path"])

    @cached_property
    def image(self) -> Image.Image | None:
        return read_image(path) if (path := self.path) else None

    def to_dict(self) -> dict[str, Any]:
        """The shape of a `--json` line."""
        return {
            "story": self.story,
            "turn": self.turn,
            "image": str(self.path) if self.drawn else None,
            "repairs": list(self.repairs),
            "book": self.book.to_dict(),
            "text": self.text,
            "notes": list(self.notes),
            "faults": [fault.model_dump(mode="json") for fault in self.faults],
            "reply": self.reply,
            "repainted": [list(box) for box in self.repainted],
            "id": self.id,
            "parent": self.parent,
        }


class Proposal(Frozen):
    """A turn that is planned and not drawn. It is plain data, so a review may take any time, in any process."""

    text: str
    plan: Direction | Book  # as the Screenwriter gave it
    book: Book  # what would be drawn
    repairs: tuple[str, ...] = ()
    reply: str | None = None  # words in place of a picture
    correction: Book | None = None

    def corrected(self, book: Book | Mapping[str, Any]) -> Proposal:
        return self.model_copy(update={"correction": read_book(book)[0]})


@dataclass(frozen=True)
class CastMember:
    id: int
    name: str
    look: str
    on_stage: bool
    reference: Path | None  # None until it has been drawn
    photos: tuple[Path, ...] = ()  # the pictures that it was cast from
