"""What the turn graph is given: state that changes, and a context of things that do not serialise."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Concatenate

from theatergen.agents.screenwriter import Rejection, Screenwriter
from theatergen.book.cues import Direction
from theatergen.book.model import Book, Frozen, Stage
from theatergen.errors import ConflictError
from theatergen.graphs.extensions import Extensions
from theatergen.graphs.tasks import Bench
from theatergen.memory.cache import Cache
from theatergen.memory.ledger import Ledger
from theatergen.memory.picture import Picture
from theatergen.memory.records import Outcome, Turn
from theatergen.renderers.job import Job, Rehearsed, Report

if TYPE_CHECKING:
    from theatergen.tools.toolbox import Toolbox

# A conflict means that another writer succeeded, so this is how many may write at once.
MOST_PLANS = 32
Update = dict[str, Any]


class Retry(Frozen):
    attempt: int
    who: frozenset[int]
    over: Turn | None  # the frame in which they are drawn again; None draws all of it anew


class Drawn(Frozen):
    """A turn that could be committed. Its fields are those of the state."""

    staged: Stage
    rehearsed: Rehearsed
    picture: Picture
    repairs: tuple[str, ...]


class TurnState(Frozen):
    key: str  # the job's idempotency key
    seed: int
    head: Turn | None  # as it was when the turn was planned
    parent: Turn | None
    stage: Stage  # what the turn starts from; `staged` is what it makes of that
    text: str
    recent: tuple[str, ...] | None = None  # what was said before, if that is not in the ledger yet
    prose: bool = False
    proposing: bool = False  # stop before drawing, and commit nothing
    revising: bool = False  # one page among others, so even a retry must keep its cast as they are
    previews: bool = False
    plan: Direction | Book | None = None
    correction: Book | None = None  # by a reviewer, of the book that the plan makes
    reply: str = ""  # the plan as the Screenwriter wrote it; empty for a ready-made book
    rejected: tuple[Rejection, ...] = ()
    repairs: tuple[str, ...] = ()
    retry: Retry | None = None
    staged: Stage | None = None  # given from the start for a frame of a board, which was settled with its plan
    job: Job | None = None
    rehearsed: Rehearsed | None = None
    picture: Picture | None = None  # None again when the critic sends it back
    reviewed: tuple[Picture, ...] = ()
    drawn: Drawn | None = None  # what a judge sent back to the Screenwriter
    outcome: Outcome | None = None  # set early by a request that makes no turn

    @property
    def number(self) -> int:
        return self.parent.number + 1 if self.parent else 1


@dataclass(frozen=True)
class Crew:
    """Models are behind functions, so that a turn loads only those it needs."""

    ledger: Ledger
    cache: Cache
    screenwriter: Callable[[], Screenwriter]
    tools: "Callable[[], Toolbox] | None"  # None plans without drawing
    report: Report
    extensions: Extensions
    send: Callable[[Callable[..., Any], Report], Any] | None = None  # a task, if the models are elsewhere

    @property
    def bench(self) -> Bench:
        assert self.tools
        return Bench(self.tools(), self.cache, self.report)

    def run[**P, T](self, task: Callable[Concatenate[Bench, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run one of `tasks` where the models are."""

        def bound(bench: Bench) -> T:
            return task(bench, *args, **kwargs)

        result: T = self.send(bound, self.report) if self.send else bound(self.bench)
        return result


def until_committed[T](turn: Callable[[], T]) -> T:
    """Make a turn again, on the new head, each time that another writer gets in first."""
    for _ in range(MOST_PLANS - 1):
        with suppress(ConflictError):
            return turn()
    return turn()
