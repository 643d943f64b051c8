"""The facade's results as JSON, with links in place of paths."""

import io
from base64 import b64encode
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image
from pydantic import BaseModel, Field

from theatergen import Book, Box, CastMember, Fault, Frame, JobHandle, Progress
from theatergen.interfaces.http.errors import ApiError, Problem
from theatergen.interfaces.http.links import Links
from theatergen.interfaces.thumbnails import QUALITY
from theatergen.jobs import Status
from theatergen.pages import Page

PREVIEW_SIDE = 384


class FrameView(BaseModel):
    story: str
    id: str | None = Field(description="Of the turn. Null on the empty stage.")
    parent: str | None
    turn: int
    text: str
    reply: str | None = Field(description="Words in place of a picture. The story has not moved.")
    book: Book
    image: str | None
    thumbnail: str | None
    repairs: tuple[str, ...]
    notes: tuple[str, ...]
    faults: tuple[Fault, ...]
    repainted: tuple[Box, ...]

    @classmethod
    def of(cls, frame: Frame, links: Links) -> FrameView:
        return cls(**{**vars(frame), "image": links.image(frame), "thumbnail": links.thumbnail(frame)})


class MemberView(BaseModel):
    id: int
    name: str
    look: str
    on_stage: bool
    reference: str | None = Field(description="Null until it has been drawn.")
    photos: list[str]

    @classmethod
    def of(cls, member: CastMember, link: Callable[[Path], str]) -> MemberView:
        reference = link(member.reference) if member.reference else None
        return cls(**{**vars(member), "reference": reference, "photos": list(map(link, member.photos))})


class JobView(BaseModel):
    id: str
    story: str
    status: Status
    text: str = Field(description="What was asked for.")
    frames: list[FrameView] = Field(description="When it is done: one for a turn or page, and all of a storyboard's.")
    error: Problem | None

    @classmethod
    def of(cls, job: JobHandle[Any], links: Links) -> JobView:
        status = job.status
        frames = [FrameView.of(frame, links) for frame in _frames(job.result())] if status == "done" else []
        error = ApiError.of(job.error).problem if status in ("failed", "cancelled") and job.error else None
        return cls(id=job.id, story=job.story, status=status, text=job.asked, frames=frames, error=error)


class ProgressView(BaseModel):
    node: str
    subject: str
    done: int
    total: int
    book: Book | None = Field(description="As soon as it is settled.")
    image: str | None = Field(description="With previews, a data URL of a character's take or of the frame so far.")
    character: int | None = Field(description="Whose take the image is.")

    @classmethod
    def of(cls, progress: Progress) -> ProgressView:
        return cls(**{**vars(progress), "image": progress.image and data_url(progress.image, PREVIEW_SIDE)})


def data_url(image: Image.Image, side: int) -> str:
    """Unlike a thumbnail, it keeps a cut-out's transparency."""
    small, file = image.copy(), io.BytesIO()
    small.thumbnail((side, side))
    small.save(file, "webp", quality=QUALITY)
    return f"data:image/webp;base64,{b64encode(file.getvalue()).decode()}"


def _frames(made: Frame | Page | list[Frame]) -> list[Frame]:
    return made if isinstance(made, list) else [made.frame if isinstance(made, Page) else made]
