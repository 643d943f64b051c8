"""The prompt book (equation 1 of TheaterGen), the cast, and the two together."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from theatergen.book.phrases import kind

MAX_BOXES = 32
MAX_SIDE = 2048
MAX_TEXT = 50_000
MAX_PROMPT = 2_000

Side = Annotated[int, Field(ge=64, le=MAX_SIDE)]
Id = Annotated[int, Field(ge=0, lt=2**31)]
Prompt = Annotated[str, Field(max_length=MAX_PROMPT)]
ImageKey = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Size = Literal["tiny", "small", "medium", "large"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, centre_x: float, centre_y: float, width: float, height: float) -> Box:
        width, height = round(width), round(height)
        return cls(round(centre_x - width / 2), round(centre_y - height / 2), width, height)

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def corners(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.right, self.bottom

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> int:
        return self.width * self.height

    def overlap(self, other: Box) -> float:
        """The shared area, as a fraction of the smaller box."""
        across = min(self.right, other.right) - max(self.x, other.x)
        down = min(self.bottom, other.bottom) - max(self.y, other.y)
        return across * down / min(self.area, other.area) if across > 0 and down > 0 else 0.0

    def shared(self, other: Box) -> Box | None:
        x, y = max(self.x, other.x), max(self.y, other.y)
        box = Box(x, y, min(self.right, other.right) - x, min(self.bottom, other.bottom) - y)
        return box if min(box[2:]) > 0 else None

    def carried(self, start: Box, goal: Box) -> Box:
        """Where this box ends up when `start` is moved and scaled onto `goal`."""
        box = self._replace(x=self.x - start.x, y=self.y - start.y)
        box = box.scaled(goal.width / start.width, goal.height / start.height)
        return box._replace(x=box.x + goal.x, y=box.y + goal.y)

    def scaled(self, across: float, down: float) -> Box:
        x, y = round(self.x * across), round(self.y * down)
        return Box(x, y, max(1, round(self.right * across) - x), max(1, round(self.bottom * down) - y))


class Entry(Frozen):
    """One box on the stage. Entries that share an id are copies of one character."""

    id: Id
    prompt: Prompt
    box: Box
    action: str = ""
    pinned: bool = False
    # The ids that this entry is meant to overlap, and so is drawn in front of.
    over: tuple[int, ...] = ()


class Book(Frozen):
    size: tuple[Side, Side] = (512, 512)
    style: Prompt = ""
    background: Prompt = ""
    negative: Prompt = ""
    characters: Annotated[tuple[Entry, ...], Field(max_length=MAX_BOXES)] = ()

    @property
    def ids(self) -> list[int]:
        return list(dict.fromkeys(entry.id for entry in self.characters))

    def to_dict(self) -> dict[str, Any]:
        characters = [entry.model_dump(mode="json", exclude_defaults=True) for entry in self.characters]
        return {**self.model_dump(mode="json", exclude={"characters"}), "characters": characters}

    def with_characters(self, characters: list[Entry]) -> Book:
        return self.model_copy(update={"characters": tuple(characters)})


class Reference(Frozen):
    """A character drawn alone, and what it was drawn from. Later takes start from the same noise."""

    image: ImageKey
    look: str
    style: str = ""
    seed: int


class Photos(Frozen):
    """The subject of the pictures that a character was cast from."""

    look: str
    images: tuple[ImageKey, ...]
    face: ImageKey | None = None


class Character(Frozen):
    """Someone whom the story remembers, on stage or not."""

    id: Id
    look: str
    name: str = ""
    size: Size = "medium"
    reference: Reference | None = None
    # Every later look and style is drawn from this one, so that a chain of changes does not drift.
    first_reference: Reference | None = None
    photos: Photos | None = None

    @property
    def images(self) -> set[str]:
        drawn = [reference.image for reference in (self.reference, self.first_reference) if reference]
        return set(filter(None, [*drawn, *((*self.photos.images, self.photos.face) if self.photos else ())]))

    def with_look(self, look: str) -> Character:
        if look == self.look:
            return self
        # A frog's reference is no guide to the prince that it turns into.
        return self.undrawn(wholly=kind(look) != kind(self.look)).model_copy(update={"look": look})

    def undrawn(self, wholly: bool) -> Character:
        """Without its reference, and if `wholly`, without its first one too."""
        return self.model_copy(update={"reference": None, "first_reference": None if wholly else self.first_reference})


Cast = dict[int, Character]


class Stage(Frozen):
    """All that a turn starts from and leaves behind."""

    book: Book = Book()
    cast: Cast = {}
    # Whom the last turn was about, for "it" and "them".
    focus: tuple[int, ...] = ()
