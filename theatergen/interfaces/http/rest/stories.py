"""Stories: reading them, moving about in them, and taking them away."""

import asyncio
import re
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated, Literal

from fastapi import Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from theatergen import Book, Frame, Story
from theatergen.errors import OutageError
from theatergen.interfaces.http.errors import not_found
from theatergen.interfaces.http.files import scratch
from theatergen.interfaces.http.routing import (
    Event,
    Linked,
    Named,
    Owned,
    Shared,
    Stored,
    UntilSent,
    event_stream,
    routes,
    streams,
)
from theatergen.interfaces.http.views import FrameView
from theatergen.jobs import Status

EMPTY_STAGE = "0"
CAPTION = 200  # characters
POLL = 0.5  # seconds
TurnId = Annotated[str, Field(pattern="^([0-9a-f]{32}|0)$", description="A turn's id, or 0 for the empty stage.")]

router = routes("stories")


class Stories(BaseModel):
    stories: list[str] = Field(description="The oldest first.")


class TurnSummary(BaseModel):
    id: str | None
    parent: str | None
    turn: int
    text: str = Field(description=f"Its first {CAPTION} characters.")
    thumbnail: str | None
    alternatives: list[str | None] = Field(description="The turns with the same parent, itself included.")


class TurnPage(BaseModel):
    head: str | None = Field(description="The present turn.")
    can_redo: bool
    total: int
    turns: list[TurnSummary] = Field(description="The oldest first.")


class Destination(BaseModel):
    turn: TurnId


class StoryState(BaseModel):
    head: str | None
    jobs: dict[str, Status] = Field(description="Those that are unfinished, by id.")


@router.get("/stories")
def list_stories(theater: Owned) -> Stories:
    return Stories(stories=theater.stories())


@router.delete("/stories", status_code=204)
def delete_story(theater: Owned, story: Stored) -> None:
    """Remove a story for good, with its pictures."""
    theater.delete(story.name)


@router.get("/frame")
def present_frame(story: Named, links: Linked) -> FrameView:
    return FrameView.of(story.frame, links)


@router.get("/turns")
def list_turns(
    story: Named,
    links: Linked,
    branch: Literal["present", "all"] = "present",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[TurnId | None, Query(description="The first turn of the page that you have.")] = None,
) -> TurnPage:
    """The newest turns that lead to the present one, or those of all branches."""
    head, tree = story.frame.id, story.tree()
    children = defaultdict[str | None, list[str | None]](list)
    for id, parent in tree.items():
        children[parent].append(id)
    listed = list(tree) if branch == "all" else _leading_to(head, tree)
    if before and before not in listed:
        raise not_found(f"There is no turn {before} here.")
    end = listed.index(before) if before else len(listed)
    page = [
        TurnSummary(
            id=frame.id,
            parent=frame.parent,
            turn=frame.turn,
            text=frame.text[:CAPTION],
            thumbnail=links.thumbnail(frame),
            alternatives=children[frame.parent],
        )
        for frame in story.turns(listed[max(0, end - limit) : end])
    ]
    return TurnPage(head=head, can_redo=head in children, total=len(listed), turns=page)


@router.get("/turns/{turn}")
def read_turn(story: Named, turn: TurnId, links: Linked) -> FrameView:
    return FrameView.of(frame_of(story, turn), links)


@router.post("/undo")
def undo(story: Stored, links: Linked) -> FrameView:
    return FrameView.of(story.undo(), links)


@router.post("/redo")
def redo(story: Stored, links: Linked) -> FrameView:
    return FrameView.of(story.redo(), links)


@router.post("/goto")
def goto(story: Stored, to: Destination, links: Linked) -> FrameView:
    """Go to a turn on any branch. The next turn branches from there."""
    return FrameView.of(story.goto(to.turn), links)


@router.get("/export", response_class=FileResponse)
async def export(
    story: Stored, format: Literal["pdf", "html", "zip"], theater: Owned, service: Shared, stack: UntilSent
) -> Response:
    """The pages as a picture book, or the whole story as an archive."""
    path = stack.enter_context(scratch(f"story.{format}"))
    await service.chore(theater.owner, lambda: story.export(path))
    name = re.sub(r"\W+", "-", story.name).strip("-")[:60] or "story"
    return FileResponse(path, filename=f"{name}.{format}")


@router.get("/state")
def story_state(story: Named) -> StoryState:
    return _state(story)


@router.get("/events", response_class=Response, responses=streams("`state` events, each a StoryState."))
async def story_events(story: Named) -> Response:
    """The story's state at once, and again whenever it changes, also at the hands of another process."""

    async def events() -> AsyncIterator[Event]:
        last = None
        while True:
            with suppress(OutageError):
                if (state := await run_in_threadpool(_state, story)) != last:
                    yield {"event": "state", "data": (last := state).model_dump_json()}
            await asyncio.sleep(POLL)

    return event_stream(events())


def frame_of(story: Story, turn: str) -> Frame:
    if not (found := [Frame(story.name, 0, "", Book())] if turn == EMPTY_STAGE else story.turns([turn])):
        raise not_found(f"There is no turn {turn} here.")
    return found[0]


def _leading_to(head: str | None, tree: dict[str, str | None]) -> list[str]:
    chain = []
    while head in tree:
        chain.append(head)
        head = tree[head]
    return chain[::-1]


def _state(story: Story) -> StoryState:
    """The jobs are read first, so that one which has left the list has already moved the head."""
    jobs = {job.id: job.status for job in story.jobs.unfinished()}
    return StoryState(head=story.frame.id, jobs=jobs)
