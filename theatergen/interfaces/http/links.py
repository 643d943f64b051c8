"""Links that cannot be guessed, and so need no key."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from theatergen import Frame, Story, Theater


@dataclass(frozen=True)
class Links:
    base: str
    theater: Theater

    def image(self, frame: Frame) -> str | None:
        return f"{self.base}/frames/{frame.token}.png" if frame.drawn else None

    def thumbnail(self, frame: Frame) -> str | None:
        return f"{self.base}/frames/{frame.token}.webp" if frame.drawn else None

    def book(self, frame: Frame) -> str:
        return f"{self.base}/frames/{frame.token}.json"

    def pictures(self, story: Story) -> Callable[[Path], str]:
        """For the cast's pictures and a frame's layers. It reads the ledger."""
        token = self.theater.picture_tokens(story.name)
        return lambda path: f"{self.base}/pictures/{token(path)}.png"
