"""What is scored, and what comes of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel

from theatergen.book.model import Book, Box
from theatergen.book.script import Line
from theatergen.errors import InputError
from theatergen.evaluation.judges import Vectors

EDITS = ("spatial", "attribute", "negative", "numeracy")
METRICS = ("aCCS", "aFID", "aTIS", *EDITS)


class Turn(NamedTuple):
    number: int  # from 1
    caption: str
    book: Book


@dataclass(frozen=True)
class Dialogue:
    """A script's lines, and the folder that holds a `turn<K>.png` for each."""

    name: str
    lines: Sequence[Line]
    folder: Path

    def __post_init__(self) -> None:
        for number, line in enumerate(self.lines, 1):
            if not line.book:
                raise InputError(f"Turn {number} of {self.name!r} has no `objects` to score its picture against.")

    @property
    def turns(self) -> list[Turn]:
        return [Turn(number, line.text, line.book) for number, line in enumerate(self.lines, 1) if line.book]

    def picture(self, turn: int) -> Path:
        path, published = self.folder / f"turn{turn}.png", self.folder / f"turn {turn}.png"
        with suppress(OSError):  # whoever reads it reports that
            if not path.exists() and published.exists():
                return published
        return path


class Mark(NamedTuple):
    metric: str
    turn: int
    value: float  # a percentage, but for aFID
    note: str = ""


class Sighting(NamedTuple):
    turn: int
    label: str
    box: Box


class Result(BaseModel):
    """One dialogue's outcome."""

    marks: list[Mark] = []
    sightings: list[Sighting] = []
    unjudged: list[str] = []  # what the judges could not tell, and so left out
    unreadable: dict[int, str] = {}  # why, by turn

    def value(self, metric: str) -> float | None:
        values = [mark.value for mark in self.marks if mark.metric == metric]
        return fmean(values) if values else None


class Sides(NamedTuple):
    """What aFID compares: the features of characters as they first appeared, and as they came back."""

    first: Vectors
    later: Vectors


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float] | None  # 95%
    dialogues: int


@dataclass(frozen=True)
class Scores:
    protocol: str
    judges: dict[str, str]  # a name for each role
    estimates: dict[str, Estimate]  # of the metrics that apply
    results: Sequence[tuple[Dialogue, Result]]

    def to_dict(self) -> dict[str, float | None]:
        return dict.fromkeys(METRICS) | {metric: round(found.value, 2) for metric, found in self.estimates.items()}

    @property
    def unreadable(self) -> list[tuple[Path, str]]:
        return [(one.picture(turn), why) for one, result in self.results for turn, why in result.unreadable.items()]
