"""A storyboard on paper: every frame's caption and book, before anything is drawn."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator

from theatergen.book import placing
from theatergen.book.model import Book, Box, Cast, Character, Frozen, Id, Prompt, Size, Stage
from theatergen.book.phrases import kind
from theatergen.book.reading import read_book
from theatergen.book.script import checked_caption
from theatergen.errors import BookError, InputError, explain

MOST_FRAMES = 200
Framing = Literal["wide", "medium", "close"]
# For each, how much larger than usual the characters are, and how far down the frame they stand.
FRAMINGS: dict[Framing, tuple[float, float]] = {"wide": (0.8, 0.84), "medium": (1.1, 0.88), "close": (1.6, 0.95)}
SIDEWAYS = (0.5, 0.2, 0.8)  # shares of the free width, taken in turn
FULLEST = 0.94  # of the frame's width or height


class Role(Frozen):
    """A character, without its pictures."""

    id: Id
    look: Prompt
    name: Prompt = ""
    size: Size = "medium"

    @classmethod
    def of(cls, character: Character) -> Self:
        return cls.model_validate(character, from_attributes=True)

    def fits(self, cast: Cast) -> bool:
        """Whether its id still means the same character."""
        known = cast.get(self.id)
        return known is not None and (kind(known.look) == kind(self.look) or known.name == self.name != "")

    def played_by(self, cast: Cast) -> Character:
        known = cast.get(self.id) or Character(id=self.id, look=self.look)
        return known.with_look(self.look).model_copy(update={"name": self.name or known.name, "size": self.size})


class Sketch(Frozen):
    """One frame of a plan."""

    caption: str
    book: Book
    roles: tuple[Role, ...] = ()  # those in the book, as they look in this frame
    repairs: tuple[str, ...] = ()

    @classmethod
    def of(cls, caption: str, stage: Stage, repairs: Collection[str]) -> Self:
        roles = tuple(Role.of(stage.cast[id]) for id in stage.book.ids)
        return cls(caption=caption, book=stage.book, roles=roles, repairs=tuple(repairs))

    @field_validator("caption")
    @classmethod
    def _plain(cls, caption: str) -> str:
        try:
            return checked_caption(caption)
        except InputError as error:
            raise ValueError(str(error).rstrip(".")) from None

    def stage(self, cast: Cast) -> Stage:
        played = {role.id: role.played_by(cast) for role in self.roles}
        return Stage(book=self.book, cast=cast | played, focus=tuple(self.book.ids))

    def renumbered(self, ids: Mapping[int, int]) -> Self:
        roles = tuple(role.model_copy(update={"id": ids.get(role.id, role.id)}) for role in self.roles)
        entries = [
            e.model_copy(update={"id": ids.get(e.id, e.id), "over": tuple(ids.get(id, id) for id in e.over)})
            for e in self.book.characters
        ]
        return self.model_copy(update={"roles": roles, "book": self.book.with_characters(entries)})


class BoardPlan(Frozen):
    """A board that is planned and not drawn. It is plain data, so a review may take any time, in any process."""

    frames: Annotated[tuple[Sketch, ...], Field(min_length=1, max_length=MOST_FRAMES)]
    returning: tuple[Role, ...] = ()  # those whom the story already had, as it had them

    @classmethod
    def of(cls, frames: Sequence[Sketch], known: Cast) -> Self:
        ids = {id for frame in frames for id in frame.book.ids}.intersection(known)
        return cls(frames=tuple(frames), returning=tuple(Role.of(known[id]) for id in sorted(ids)))

    @classmethod
    def read(cls, source: BoardPlan | Mapping[str, Any] | str) -> BoardPlan:
        """From its JSON, as text or parsed."""
        try:
            return cls.model_validate_json(source) if isinstance(source, str) else cls.model_validate(source)
        except ValidationError as error:
            raise BookError(f"The board's plan is invalid: {explain(error)}.") from None

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def cast(self) -> dict[int, Role]:
        """Everyone who appears, as first seen."""
        roles = [role for frame in self.frames for role in frame.roles]
        return dict(sorted({role.id: role for role in reversed(roles)}.items()))

    def corrected(
        self, frame: int, *, book: Book | Mapping[str, Any] | None = None, caption: str | None = None
    ) -> BoardPlan:
        """With another book or caption for one frame, counted from 1."""
        if not 1 <= frame <= len(self.frames):
            raise InputError(f"The plan has frames 1 to {len(self.frames)}, and no frame {frame}.")
        frames, old = list(self.frames), self.frames[frame - 1]
        book, repairs = (old.book, old.repairs) if book is None else read_book(book)
        caption = old.caption if caption is None else checked_caption(caption)
        frames[frame - 1] = Sketch(caption=caption, book=book, roles=old.roles, repairs=tuple(repairs))
        return self.model_copy(update={"frames": tuple(frames)})

    def beside(self, cast: Cast) -> BoardPlan:
        """With other ids for those of its newcomers whose ids `cast` has given away since it was planned."""
        own = {id for frame in self.frames for id in frame.book.ids}.union(self.cast)
        taken = sorted((cast.keys() & self.cast.keys()) - {role.id for role in self.returning if role.fits(cast)})
        ids = {id: free for free, id in enumerate(taken, max([*own, *cast], default=0) + 1)}
        return self.model_copy(update={"frames": tuple(frame.renumbered(ids) for frame in self.frames)})


def check_frames(frames: object) -> None:
    if isinstance(frames, bool) or not isinstance(frames, int) or not 1 <= frames <= MOST_FRAMES:
        raise InputError(f"A storyboard has 1 to {MOST_FRAMES} frames, not {str(frames)[:40]}.")


def varied(asked: Framing, before: list[Framing]) -> Framing:
    """Never the same three times running."""
    order = list(FRAMINGS)
    return order[(order.index(asked) + 1) % len(order)] if before[-2:] == [asked] * 2 else asked


def framed(book: Book, framing: Framing, number: int) -> Book:
    """The characters move and grow as one, so that how they stand to each other is kept."""
    if not book.characters:
        return book
    (width, height), (zoom, feet) = book.size, FRAMINGS[framing]
    group = placing.hull([entry.box for entry in book.characters])
    zoom = min(zoom, FULLEST * width / group.width, FULLEST * height / group.height)
    across, down = round(zoom * group.width), round(zoom * group.height)
    x = round((width - across) * SIDEWAYS[number % len(SIDEWAYS)])
    goal = placing.inside(Box(x, round(feet * height) - down, across, down), book.size)
    return book.with_characters([e.model_copy(update={"box": e.box.carried(group, goal)}) for e in book.characters])
