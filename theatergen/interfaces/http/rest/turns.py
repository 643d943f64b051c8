"""Asking for turns, which become jobs, and planning them without drawing."""

from typing import Annotated, Any, Self

from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, model_validator

from theatergen import Book, Proposal
from theatergen.asking import Ask
from theatergen.book.cues import MOST_CUES, Cue, Rewind
from theatergen.book.model import MAX_PROMPT, MAX_TEXT
from theatergen.book.scenes import Shape
from theatergen.interfaces.http.rest.stories import TurnId, frame_of
from theatergen.interfaces.http.routing import Linked, Named, Owned, Shared, Stored, routes
from theatergen.interfaces.http.views import JobView
from theatergen.memory.records import random_id

Text = Annotated[str, Field(max_length=MAX_TEXT)]
MessageId = Annotated[str, Field(min_length=1, max_length=200)]
AnyBook = Annotated[dict[str, Any], Field(description="A Book, or one in the paper's or CMIGBench's shape.")]
_DOG = {"background": "a park", "characters": [{"id": 1, "prompt": "a dog", "box": [150, 250, 200, 200]}]}

router = routes("turns")


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `id` would quietly double a turn


class Queued(Body):
    id: MessageId | None = Field(None, description="Your own. Sent again, the request makes no second turn.")


class Plan(Body):
    """Words for the Screenwriter, or else cues or a book, with the words as their caption."""

    text: Text = Field("", examples=["A dog is in the park."])
    cues: list[Annotated[Cue, Field(discriminator="cue")]] | None = Field(None, max_length=MOST_CUES)
    book: AnyBook | None = Field(None, examples=[_DOG])

    @model_validator(mode="after")
    def _one_plan(self) -> Self:
        if self.cues is not None and self.book is not None:
            raise ValueError("give `cues` or a `book`, not both")
        return self

    def ask(self) -> Ask:
        return next(ask for ask in (self.cues, self.book, self.text) if ask is not None)


class ShapedPlan(Plan):
    shape: Shape | None = Field(None, description="Of the frames from now on.")


class NewTurn(ShapedPlan, Queued):
    proposal: Proposal | None = Field(None, description="As it was returned. A `book` beside it corrects it.")
    parent: TurnId | None = Field(None, description="The turn to follow, or 0 for none. By default, the present one.")
    parent_message: MessageId | None = Field(None, description="In place of `parent`, the `id` of an earlier request.")
    previews: bool = False

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if self.parent and self.parent_message:
            raise ValueError("give `parent` or `parent_message`, not both")
        if self.proposal and self.cues is not None:
            raise ValueError("give `cues` or a `proposal`, not both")
        return self

    def ask(self) -> Ask:
        if not self.proposal:
            return super().ask()
        correction = self.proposal.correction if self.book is None else self.book
        return self.proposal if correction is None else self.proposal.corrected(correction)


class Retry(Queued):
    who: str = Field("", max_length=MAX_PROMPT, description="A name or kind. By default, the whole frame.")
    previews: bool = False


class UncheckedBook(Body):
    book: AnyBook = Field(examples=[_DOG])


class CheckedBook(BaseModel):
    book: Book
    repairs: tuple[str, ...]


@router.post("/turns", status_code=202)
async def submit_turn(turn: NewTurn, story: Named, service: Shared, links: Linked) -> JobView:
    """Queue a turn, which starts the story if need be. It goes on until it ends or is cancelled."""
    parent = await run_in_threadpool(frame_of, story, turn.parent) if turn.parent else turn.parent_message
    job = await service.queued(
        lambda: story.submit(
            turn.ask(), id=turn.id, parent=parent, caption=turn.text, shape=turn.shape, previews=turn.previews
        )
    )
    return JobView.of(job, links)


@router.post("/retry", status_code=202)
async def retry(again: Retry, story: Stored, service: Shared, links: Linked) -> JobView:
    """Draw the present turn again, or one character of it, as a new branch."""
    cues = [Rewind(cue="retry", who=again.who)]
    return JobView.of(await service.queued(lambda: story.submit(cues, id=again.id, previews=again.previews)), links)


@router.post("/proposals")
async def propose(plan: ShapedPlan, story: Named, theater: Owned, service: Shared) -> Proposal:
    """Plan a turn for review. Nothing is drawn or kept."""
    proposal = await service.chore(theater.owner, lambda: story.propose(plan.ask(), shape=plan.shape))
    return proposal.model_copy(update={"text": proposal.text or plan.text})


@router.post("/books/check")
async def check_book(unchecked: UncheckedBook, theater: Owned, service: Shared) -> CheckedBook:
    """Read and repair a book, apart from any story."""
    proposal = await service.chore(theater.owner, lambda: theater.story(random_id()).propose(unchecked.book))
    return CheckedBook(book=proposal.book, repairs=proposal.repairs)
