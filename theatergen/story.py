"""One story: its turns, its cast, and every way to move it on."""

import asyncio
import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from theatergen.agents.prose import StoryMessage, narration
from theatergen.book.cues import Direction, Rewind
from theatergen.book.model import Book
from theatergen.book.scenes import Shape, reshaped
from theatergen.book.script import Line, text_lines
from theatergen.casting import CastList
from theatergen.frame import Frame
from theatergen.graphs.state import Crew, TurnState, until_committed
from theatergen.history import History
from theatergen.memory.cache import digest
from theatergen.memory.records import Outcome, random_id
from theatergen.renderers.job import Progress, Report


@dataclass(frozen=True)
class _Request:
    line: Line
    key: str
    after: Outcome | None = None  # where to branch from, in place of the head
    prose: bool = False
    cues: Direction | None = None  # in place of the Screenwriter's
    shape: Shape | None = None


class Story(History):
    """Made by `Theater.story`. A call either commits whole or raises and changes nothing."""

    def __init__(self, name: str, crew: Crew, seed: int | None, settings: Callable[[], str]) -> None:
        super().__init__(name, crew, seed)
        self._settings = settings

    def say(self, text: str, *, shape: Shape | None = None, on_progress: Report | None = None) -> Frame:
        """Play one turn of conversation. Small talk gets a frame with a `reply` and no picture.

        A `shape` lasts until another is given.
        """
        return self._frame(self._play(_Request(Line.said(text), random_id(), shape=shape), on_progress))

    async def asay(self, text: str) -> Frame:
        """`say` in a worker thread. Cancelling it stops the drawing at its next step."""
        stop = threading.Event()
        try:
            return await asyncio.to_thread(self.say, text, on_progress=lambda _: _unless(stop))
        finally:
            stop.set()

    def stream(self, text: str) -> Iterator[Progress | Frame]:
        """`say`, as progress events and then the frame. Closing the iterator stops the drawing."""
        events: queue.SimpleQueue[Progress | None] = queue.SimpleQueue()
        stop = threading.Event()

        def report(progress: Progress) -> None:
            _unless(stop)
            events.put(progress)

        with ThreadPoolExecutor(1) as worker:
            turn = worker.submit(self.say, text, on_progress=report)
            turn.add_done_callback(lambda _: events.put(None))
            try:
                while progress := events.get():
                    yield progress
            finally:
                stop.set()
        yield turn.result()

    def stage(self, book: Book | Mapping[str, Any] | str, *, on_progress: Report | None = None) -> Frame:
        """Draw a ready-made book, without the Screenwriter."""
        return self._frame(self._play(_Request(Line.staged(book), random_id()), on_progress))

    def illustrate(self, messages: Sequence[StoryMessage] | str, *, on_progress: Report | None = None) -> Frame | None:
        """Draw the latest moment of a role-play or story, or return None if nothing visible has changed."""
        if not (text := narration(messages)):
            return None
        outcome = self._play(_Request(Line(text), random_id(), prose=True), on_progress)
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
            outcome = self._play(_Request(line, key, after=outcome, shape=shape), on_progress)
            shape = None if outcome.reply is None else shape  # once it is the story's own, a line may change it
            yield self._frame(outcome)
        # A script that was all told before becomes the current branch again, unless the story went on from it.
        if outcome.turn and outcome.turn not in self._ledger.lineage(self._ledger.head()):
            self._ledger.move(outcome.turn)

    def retry(self, who: str = "", *, on_progress: Report | None = None) -> Frame:
        """Draw the last turn again, or only the character with that name or kind."""
        plan = Direction(cues=[Rewind(cue="retry", who=who)])
        return self._frame(self._play(_Request(Line(), random_id(), cues=plan), on_progress))

    @property
    def cast(self) -> CastList:
        return CastList(self._crew, self._seed)

    def _play(self, request: _Request, on_progress: Report | None) -> Outcome:
        return until_committed(lambda: self._plan_and_draw(request, on_progress))

    def _plan_and_draw(self, request: _Request, on_progress: Report | None) -> Outcome:
        ledger, line = self._ledger, request.line
        if outcome := ledger.finished(request.key):
            return outcome
        from theatergen.graphs.turn import turn_graph  # a second, which reading a story need not wait

        def report(progress: Progress) -> None:
            if progress.done <= 1:
                ledger.report(request.key, progress.node)
            (on_progress or self._crew.report)(progress)

        head = ledger.head()
        parent = request.after.turn if request.after else head
        stage = ledger.stage(parent)
        if request.shape:
            stage = stage.model_copy(update={"book": reshaped(stage.book, request.shape)})
        state = TurnState(
            key=request.key,
            seed=self._seed(),
            head=head,
            parent=parent,
            stage=stage,
            text=line.text,
            prose=request.prose,
            plan=request.cues or line.book,
            repairs=line.repairs,
        )
        with ledger.job(request.key):
            result: Outcome = turn_graph().invoke(state, context=replace(self._crew, report=report))["outcome"]
        return result


def _unless(stop: threading.Event) -> None:
    if stop.is_set():
        raise CancelledError
