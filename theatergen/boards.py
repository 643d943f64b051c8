"""Whole storyboards: planning one, reviewing the plan, and drawing it as turns of the story."""

from collections.abc import Callable, Iterable, Mapping
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from theatergen.book.model import MAX_TEXT
from theatergen.book.scenes import Shape
from theatergen.book.script import Line
from theatergen.book.storyboard import MOST_FRAMES, BoardPlan, check_frames
from theatergen.company import Company
from theatergen.errors import InputError, JobCancelledError
from theatergen.frame import Frame
from theatergen.graphs.state import Crew, until_committed
from theatergen.history import History
from theatergen.jobs import JobHandle, StoryJobs
from theatergen.memory.cache import digest
from theatergen.memory.records import Outcome, Turn, random_id
from theatergen.renderers.job import Report

if TYPE_CHECKING:
    from theatergen.graphs.board import BoardState

FRAMES = 8
RENDERERS = ("storybooth", "theater")
Source = str | Iterable[str | Line] | BoardPlan  # a premise or a story; a script's lines; a plan that was made before
Verdict = BoardPlan | Mapping[str, Any] | bool | None  # a corrected plan; True or None to go on; False to stop
Review = Callable[[BoardPlan], Verdict]


@dataclass(frozen=True)
class BoardOrder:
    premise: str = ""
    frames: int = 0
    script: tuple[Line, ...] = ()
    plan: BoardPlan | None = None
    shape: Shape | None = None
    renderer: str | None = None
    chapter: str | None = None
    parent: Frame | int | None = None

    @classmethod
    def of(cls, source: Source, frames: int | None) -> BoardOrder:
        if isinstance(source, str):
            check_frames(frames := FRAMES if frames is None else frames)
            if not source.strip():
                raise InputError("The premise is empty. Say what the story is about, or paste one.")
            if len(source) > MAX_TEXT:
                raise InputError(f"The premise has {len(source):,} characters, and the limit is {MAX_TEXT:,}.")
            return cls(Line.said(source).text, frames)
        if isinstance(source, Mapping) or not isinstance(source, Iterable):
            raise InputError("A board is made from a premise, a list of lines, or a BoardPlan.")
        if isinstance(source, BoardPlan):
            order, count = cls(plan=source), len(source.frames)
        else:
            if len(lines := list(islice(source, MOST_FRAMES + 1))) > MOST_FRAMES:
                raise InputError(f"A storyboard has 1 to {MOST_FRAMES} frames, and the script has more lines.")
            check_frames(count := len(lines))
            order = cls(script=tuple(line if isinstance(line, Line) else Line.said(line) for line in lines))
        if frames not in (None, count):
            raise InputError(f"The script or plan has {count} frames, not {frames}. Give a number only with a premise.")
        return order

    @property
    def content(self) -> str:
        script = [(line.text, line.book and line.book.to_dict()) for line in self.script]
        return digest(self.premise, self.frames, script, self.plan and self.plan.to_dict(), self.shape)


class Boards(History):
    def __init__(self, name: str, crew: Crew, seed: int | None, company: Company, jobs: StoryJobs) -> None:
        super().__init__(name, crew, seed)
        self._company, self._jobs = company, jobs

    def board(
        self,
        source: Source,
        frames: int | None = None,
        *,
        renderer: str | None = None,
        shape: Shape | None = None,
        chapter: str | None = None,
        parent: Frame | int | None = None,
        review: Review | bool = False,
        on_frame: Callable[[Frame], object] | None = None,
        on_progress: Report | None = None,
    ) -> list[Frame]:
        """Plan and draw a whole storyboard, a turn for each frame. Asked for again, it resumes.

        It goes on from the present, or from `parent`, where 0 is the empty stage. A named `chapter` starts where
        the story was when first drawn, so a new version takes the old one's place.
        `review` is a function of the plan, or True for a LangGraph interrupt in the graph that calls this.
        """
        order = replace(BoardOrder.of(source, frames), shape=shape, renderer=renderer, chapter=chapter, parent=parent)
        self._check(renderer)
        return self._draw(order, on_progress, _reviewer(review), on_frame)

    def submit_board(
        self, premise: Source, frames: int | None = None, *, id: str | None = None, renderer: str | None = None
    ) -> JobHandle[list[Frame]]:
        """Queue a board, and return at once. Asked again under the same `id`, it resumes and makes no second board."""
        order = replace(BoardOrder.of(premise, frames), renderer=renderer)
        self._check(renderer)
        key = random_id() if id is None else digest("board", id, order.content, renderer)
        order = replace(order, chapter=key)
        asked = order.premise or "\n".join(line.text for line in order.script)
        return self._jobs.submit(key, partial(self._draw, order), asked, order)

    def propose_board(
        self,
        source: Source,
        frames: int | None = None,
        *,
        shape: Shape | None = None,
        parent: Frame | int | None = None,
        on_progress: Report | None = None,
    ) -> BoardPlan:
        """Plan a board and stop, for a review. `board` or `submit_board` draws the plan, corrected or not."""
        from theatergen.graphs.board import Production, board_graph

        order = replace(BoardOrder.of(source, frames), shape=shape, parent=self.frame if parent is None else parent)
        state = self._board_state(order).model_copy(update={"proposing": True})
        crew = replace(self._crew, report=on_progress or self._crew.report)
        plan: BoardPlan = board_graph().invoke(state, context=Production(crew, self._company.writer))["plan"]
        return plan

    def _draw(
        self,
        order: BoardOrder,
        on_progress: Report | None,
        reviewer: Callable[[BoardPlan], BoardPlan] | None = None,
        on_frame: Callable[[Frame], object] | None = None,
    ) -> list[Frame]:
        from theatergen.graphs.board import MOST_STEPS, Production, board_graph

        ledger, crew = self._ledger, replace(self._crew, report=on_progress or self._crew.report)

        def announce(turn: Turn) -> object:
            return on_frame and on_frame(self._frame(Outcome(turn=turn)))

        def run() -> list[Turn]:
            state, production = self._board_state(order), Production(crew, self._company.writer, reviewer, announce)
            with ledger.job(random_id()):
                return list(board_graph().invoke(state, {"recursion_limit": MOST_STEPS}, context=production)["done"])

        turns = until_committed(run)
        if not ledger.leads(turns[-1], ledger.head()):  # all of it was drawn before, and then left
            ledger.move(turns[-1])
        return self._frames(turns)

    def _board_state(self, order: BoardOrder) -> "BoardState":
        from theatergen.graphs.board import BoardState

        if order.parent is None:
            place = digest("board", order.content if order.chapter is None else order.chapter)
            start = before.turn if (before := self._ledger.finished(place)) else self._ledger.head()
        else:
            start = self._find(order.parent.id or 0 if isinstance(order.parent, Frame) else order.parent)
            place = digest("board after", start and start.id)
        renderer, seed = order.renderer or self._usual_renderer(start), self._seed()
        return BoardState(
            plan_key=digest(place, self._company.llm_name),
            key=digest(place, seed, renderer, self._settings()),
            seed=seed,
            start=start,
            follows=place if order.parent is None else None,
            premise=order.premise,
            frames=order.frames,
            script=order.script,
            shape=order.shape,
            renderer=renderer,
            plan=order.plan,
        )

    def _usual_renderer(self, start: Turn | None) -> str:
        """StoryBooth takes no references, so it would draw yesterday's hero as a stranger."""
        if not self._crew.tools:
            return ""
        offered = self._company.model_set().renderers
        if self._crew.extensions.renderer or any(c.images for c in self._ledger.stage(start).cast.values()):
            return next((name for name in offered if name != "storybooth"), offered[0])
        return offered[0]

    def _check(self, renderer: str | None) -> None:
        if renderer is None:
            return
        models = self._company.model_set() if self._crew.tools else None
        if renderer not in (offered := models.renderers if models else RENDERERS):
            whose = f"The {models.name} models have" if models else "There is"
            raise InputError(f"{whose} no board renderer {str(renderer)[:40]!r}. Use {' or '.join(offered)}.")

    def _settings(self) -> str:
        """What, apart from a script and a seed, decides the frames."""
        models = self._company.model_set().fingerprint if self._crew.tools else None
        return digest(self._company.llm_name, models, *self._crew.extensions.names)


def _reviewer(review: Review | bool) -> Callable[[BoardPlan], BoardPlan] | None:
    if review is False:
        return None
    ask = _interrupt if review is True else review
    caller = copy_context()  # an interrupt belongs to the caller's graph, which has the checkpointer

    def reviewer(plan: BoardPlan) -> BoardPlan:
        verdict = caller.run(ask, plan)
        if verdict is False:
            raise JobCancelledError("The board's plan was turned down, so nothing was drawn.")
        return plan if verdict is None or verdict is True else BoardPlan.read(verdict)

    return reviewer


def _interrupt(plan: BoardPlan) -> Verdict:
    from langgraph.types import interrupt

    try:
        verdict: Verdict = interrupt(plan.to_dict())
    except RuntimeError:
        raise InputError("review=True works in a node of a LangGraph graph. Elsewhere, give a function.") from None
    return verdict
