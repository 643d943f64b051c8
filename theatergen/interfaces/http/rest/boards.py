"""Storyboards, and the pages that a story is exported as."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from theatergen.book.storyboard import MOST_FRAMES
from theatergen.interfaces.http.links import Links
from theatergen.interfaces.http.rest.turns import Body, Plan, Queued, Text
from theatergen.interfaces.http.routing import Linked, Named, Shared, Stored, routes
from theatergen.interfaces.http.views import JobView
from theatergen.pages import PageList

Number = Annotated[int, Field(ge=1, description="A page's number, counted from 1.")]

router = routes("boards")


class NewBoard(Queued):
    premise: Text | list[Text] = Field(
        description="A list is a script, with a line for each frame.", examples=["A fox looks for its lost lantern."]
    )
    frames: int | None = Field(None, ge=1, le=MOST_FRAMES)
    renderer: Literal["storybooth", "theater"] | None = None


class PageView(BaseModel):
    id: str = Field(description="It stays the same when the page is moved, revised or captioned.")
    number: int
    caption: str
    turn: str | None = Field(description="The id of the turn that it shows.")
    image: str | None
    thumbnail: str | None


class Pages(BaseModel):
    pages: list[PageView]

    @classmethod
    def of(cls, pages: PageList, links: Links) -> Pages:
        views = [
            PageView(
                id=page.id,
                number=page.number,
                caption=page.caption,
                turn=page.frame.id,
                image=links.image(page.frame),
                thumbnail=links.thumbnail(page.frame),
            )
            for page in pages
        ]
        return cls(pages=views)


class Caption(Body):
    caption: Text


class Place(Body):
    number: Number


class NewPage(Plan, Place):
    pass


@router.post("/boards", status_code=202)
async def submit_board(board: NewBoard, story: Named, service: Shared, links: Linked) -> JobView:
    """Queue a whole storyboard, a turn for each frame. Sent again with the same `id`, it resumes."""
    job = await service.queued(
        lambda: story.submit_board(board.premise, board.frames, id=board.id, renderer=board.renderer)
    )
    return JobView.of(job, links)


@router.get("/pages")
def list_pages(story: Named, links: Linked) -> Pages:
    return Pages.of(story.pages, links)


@router.post("/pages", status_code=202)
async def insert_page(new: NewPage, story: Stored, service: Shared, links: Linked) -> JobView:
    """Draw a new page, which goes on from the one before it."""
    job = await service.queued(lambda: story.pages.submit_insertion(new.number, new.ask()))
    return JobView.of(job, links)


@router.post("/pages/{page}/revisions", status_code=202)
async def revise_page(page: str, plan: Plan, story: Stored, service: Shared, links: Linked) -> JobView:
    """Change a page's picture, and no other."""
    job = await service.queued(lambda: story.pages.submit_revision(page, plan.ask()))
    return JobView.of(job, links)


@router.put("/pages/{page}/caption")
def caption_page(page: str, new: Caption, story: Stored, links: Linked) -> Pages:
    (pages := story.pages).caption(page, new.caption)
    return Pages.of(pages, links)


@router.put("/pages/{page}/number")
def move_page(page: str, to: Place, story: Stored, links: Linked) -> Pages:
    (pages := story.pages).move(page, to.number)
    return Pages.of(pages, links)


@router.delete("/pages/{page}")
def drop_page(page: str, story: Stored, links: Linked) -> Pages:
    """Its turn stays in the history."""
    (pages := story.pages).drop(page)
    return Pages.of(pages, links)
