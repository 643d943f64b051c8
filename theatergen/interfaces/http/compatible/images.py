"""Image generations."""

import time
from base64 import b64encode
from functools import partial
from typing import Literal

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from theatergen import InputError
from theatergen.asking import Ask
from theatergen.book.cues import Rewind
from theatergen.book.model import MAX_TEXT
from theatergen.book.scenes import Shape
from theatergen.interfaces.http.compatible.orders import story_name
from theatergen.interfaces.http.exchanges import attend, outcome, while_connected
from theatergen.interfaces.http.routing import Linked, Owned, Shared, UntilSent, routes

MOST_IMAGES = 10

router = routes("openai")


class ImageRequest(BaseModel):
    """`model`, `quality` and the like are accepted and have no effect."""

    prompt: str = Field(max_length=MAX_TEXT, examples=["A dog is in the park."])
    n: int | None = Field(None, ge=1, le=MOST_IMAGES)
    size: str | None = Field(None, pattern="^(auto|[0-9]{1,5}x[0-9]{1,5})$", description="Only its shape is kept to.")
    response_format: Literal["url", "b64_json"] | None = Field(None, description="By default, both.")
    stream: Literal[False] | None = None
    story: str | None = Field(None, description="Not one of OpenAI's: the story to go on with. By default, a new one.")

    @property
    def shape(self) -> Shape | None:
        if self.size in (None, "auto"):
            return None
        width, height = map(int, str(self.size).split("x"))
        return "square" if width == height else "landscape" if width > height else "portrait"


class GeneratedImage(BaseModel):
    url: str | None = None
    b64_json: str | None = None


class GeneratedImages(BaseModel):
    created: int
    data: list[GeneratedImage]
    story: str


@router.post("/images/generations", response_model_exclude_none=True)
async def generate_images(
    wanted: ImageRequest, request: Request, theater: Owned, service: Shared, links: Linked, stack: UntilSent
) -> GeneratedImages:
    """Draw the prompt as a turn. Each picture after the first is a retry of that turn."""
    if theater.plan_only:
        raise InputError("This server only plans, and draws no pictures.")
    exchange = await attend(request, theater, wanted.model_dump(), wanted.story is None, stack)
    story = theater.story(story_name(wanted.prompt, exchange.id) if wanted.story is None else wanted.story)
    images, frame = [], None
    for _ in range(wanted.n or 1):
        ask: Ask = [Rewind(cue="retry")] if frame else wanted.prompt
        submit = partial(story.submit, ask, id=exchange.id, parent=frame, shape=None if frame else wanted.shape)
        job = exchange.job = await service.queued(submit)
        frame = await while_connected(request, outcome(job))
        if not (path := await run_in_threadpool(getattr, frame, "path")):  # which may download it
            exchange.delivered = True
            raise InputError(f"The prompt describes nothing to draw. {frame.reply or ''}".strip())
        image = GeneratedImage(url=None if wanted.response_format == "b64_json" else links.image(frame))
        if wanted.response_format != "url":
            image.b64_json = b64encode(await run_in_threadpool(path.read_bytes)).decode()
        images.append(image)
    exchange.delivered = True
    return GeneratedImages(created=int(time.time()), data=images, story=story.name)
