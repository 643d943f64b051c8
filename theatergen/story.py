"""One story: its turns, its cast, and every way to move it on."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from theatergen.agents.prose import StoryMessage, narration
from theatergen.asking import Ask, Cues, Message, Request
from theatergen.boards import BoardOrder, Boards
from theatergen.book.cues import Direction, Rewind, Scenery
from theatergen.book.model import Book, Cast, Stage
from theatergen.book.scenes import Shape
from theatergen.book.script import Line, text_lines
from theatergen.casting import CastList
from theatergen.frame import Frame, Proposal
from theatergen.graphs.state import TurnState, until_committed
from theatergen.jobs import JobHandle, StoryJobs
from theatergen.memory.cache import digest
from theatergen.memory.records import Outcome, random_id
from theatergen.pages import Page, PageList, PageOrder
from theatergen.renderers.job import Progress, Report

Task = Message | BoardOrder | PageOrder
PROGRESS_SECONDS = 2  # between notes in the job's row, each of which waits for the disk


class Story(Boards):
    """Made by `Theater.story`. A turn either commits whole or raises and changes nothing."""

    def say(self, text: str, *, shape: Shape | None = None, on_progress: Report | None = None) -> Frame:
        """Play one turn of conversation. Small talk gets a frame with a `reply` and no picture.

        A `shape` lasts until another is given.
        """
        return self._frame(self._play(Request(Line.said(text), random_id(), shape=shape), on_progress))

    async def asay(self, text: str) -> Frame:
        """`say`, through the queue. Cancelling it stops the drawing at its next step."""
        job = self.submit(text)
        try:
            return await job
        finally:
            job.cancel()

    def stream(self, text: str, *, previews: bool = False) -> Iterator[Progress | Frame]:
        """`say`, as progress events and then the frame. Closing the iterator stops the drawing."""
        job = self.submit(text, previews=previews)
        try:
            yield from job.events()
        finally:
            job.cancel()
        yield job.result()

    def submit(
        self,
        ask: Ask,
        *,
        id: str | None = None,
        parent: str | Frame | None = None,
        caption: str = "",
        shape: Shape | None = None,
        previews: bool = False,
    ) -> JobHandle[Frame]:
        """Queue a turn, and return at once. Asked again under the same `id`, it makes no second turn.

        The turn follows `parent`, which is a frame or the `id` of an earlier message, and by default the present.
        """
        request = replace(Request.of(ask, caption), shape=shape, previews=previews)
        if id is not None:
            follows = parent.id or "" if isinstance(parent, Frame) else parent
            request = replace(request, key=digest("message", id, follows, request.content))
        message = Message(request, id, *_named(parent))
        return self._jobs.submit(request.key, partial(self._answer, message), request.line.text, message)

    def propose(
        self,
        ask: Ask,
        *,
        parent: str | Frame | None = None,
        shape: Shape | None = None,
        on_progress: Report | None = None,
    ) -> Proposal:
        """Plan a turn and stop, for a review. `submit` or `direct` draws the proposal, corrected or not."""
        from theatergen.graphs.turn import turn_graph

        request = replace(Request.of(ask), shape=shape, after=self._after(*_named(parent)))
        state = self._state(request).model_copy(update={"proposing": True})
        crew = replace(self._crew, report=on_progress or self._crew.report)
        state = TurnState(**turn_graph().invoke(state, context=crew))
        assert state.plan
        outcome, plan = state.outcome, state.plan
        if shape and isinstance(plan, Direction):
            plan = Direction(cues=[Scenery(cue="shape", text=shape), *plan.cues])
        book = (state.staged or (outcome and outcome.turn) or Stage()).book
        reply = outcome.reply if outcome else None
        return Proposal(text=request.line.text, plan=plan, book=book, repairs=state.repairs, reply=reply)

    def direct(self, cues: Cues | Proposal, caption: str = "", *, on_progress: Report | None = None) -> Frame:
        """Play cues of your own, or a proposal, without the Screenwriter."""
        return self._frame(self._play(Request.of(cues, caption), on_progress))

    def stage(self, book: Book | Mapping[str, Any] | str, *, on_progress: Report | None = None) -> Frame:
        """Draw a ready-made book, without the Screenwriter."""
        return self._frame(self._play(Request(Line.staged(book), random_id()), on_progress))

    def illustrate(self, messages: Sequence[StoryMessage] | str, *, on_progress: Report | None = None) -> Frame | None:
        """Draw the latest moment of a role-play or story, or return None if nothing visible has changed."""
        if not (text := narration(messages)):
            return None
        outcome = self._play(Request(Line(text), random_id(), prose=True), on_progress)
        return None if outcome.reply else self._frame(outcome)

    def tell(
        self,
        script: Iterable[str | Line],
        *,
        chapter: str | None = None,
        shape: Shape | None = None,
        on_progress: Report | None = None,
    ) -> Iterator[Frame]:
        """Play a script, a frame for each line. Told again, it plays only from its first new or changed line.

        A script starts from the empty stage. A named `chapter` starts where the story was when first told.
        """
        if isinstance(script, str):
            script = text_lines(script)
        lines = [Line.said(line) if isinstance(line, str) else line for line in script]
        outcome = Outcome(turn=None) if chapter is None else self._ledger.bookmark(digest("chapter", chapter))
        key = digest(chapter, shape, self._seed(), self._settings())
        for line in lines:
            key = digest(key, line.text, line.book and line.book.to_dict())
            outcome = self._play(Request(line, key, after=outcome, shape=shape), on_progress)
            shape = None if outcome.reply is None else shape  # once it is the story's own, a line may change it
            yield self._frame(outcome)
        # A script that was all told before becomes the current branch again, unless the story went on from it.
        if outcome.turn and not self._ledger.leads(outcome.turn, self._ledger.head()):
            self._ledger.move(outcome.turn)

    def retry(self, who: str = "", *, on_progress: Report | None = None) -> Frame:
        """Draw the last turn again, or only the character with that name or kind."""
        return self.direct([Rewind(cue="retry", who=who)], on_progress=on_progress)

    @property
    def stored(self) -> bool:
        """It is from its first turn."""
        return self._ledger.seed() is not None

    @property
    def cast(self) -> CastList:
        return CastList(self._crew, self._seed)

    def cast_at(self, frame: Frame) -> Cast:
        """The characters as that frame left them."""
        return self._ledger.stage(self._ledger.turn(frame.id)).cast

    @property
    def pages(self) -> PageList:
        return PageList(self.name, self._crew, self._seed, self._jobs)

    @property
    def jobs(self) -> StoryJobs:
        return self._jobs

    def carry_out(self, task: Task, report: Report) -> Frame | list[Frame] | Page:
        """The work of a job that another process began. What that committed is not made again."""
        if isinstance(task, Message):
            return self._answer(task, report)
        return self._draw(task, report) if isinstance(task, BoardOrder) else self.pages.draw(task, report)

    def _answer(self, message: Message, report: Report) -> Frame:
        outcome = self._play(replace(message.request, after=self._after(message.follows, message.parent)), report)
        if message.id is not None:
            self._ledger.label(digest("after", message.id), outcome.turn)
        return self._frame(outcome)

    def _after(self, message: str | None, turn: str | None) -> Outcome | None:
        """A message that made no turn stands for wherever the story was when it was first named."""
        if turn:
            return Outcome(turn=self._find(turn))
        return None if message is None else self._ledger.bookmark(digest("after", message))

    def _play(self, request: Request, on_progress: Report | None) -> Outcome:
        return until_committed(lambda: self._plan_and_draw(request, on_progress))

    def _plan_and_draw(self, request: Request, on_progress: Report | None) -> Outcome:
        ledger = self._ledger
        if outcome := ledger.finished(request.key):
            return outcome
        from theatergen.graphs.turn import turn_graph  # a second, which reading a story need not wait

        noted = time.monotonic()

        def report(progress: Progress) -> None:
            nonlocal noted
            if time.monotonic() > noted + PROGRESS_SECONDS:
                ledger.report(request.key, progress.node)
                noted = time.monotonic()
            (on_progress or self._crew.report)(progress)

        state = self._state(request)
        with ledger.job(request.key):
            result: Outcome = turn_graph().invoke(state, context=replace(self._crew, report=report))["outcome"]
        return result

    def _state(self, request: Request) -> TurnState:
        head = self._ledger.head()
        parent = request.after.turn if request.after else head
        return request.state(self._seed(), head, parent, self._ledger.stage(parent))


def _named(parent: str | Frame | None) -> tuple[str | None, str | None]:
    """As a message's id or a turn's."""
    return (None, parent.id or "0") if isinstance(parent, Frame) else (parent, None)
