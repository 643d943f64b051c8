"""A story's pages, and changes to them. Each change is a turn that leaves the stage alone, so `undo` takes it back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, overload

from theatergen.asking import Ask, Request
from theatergen.book.model import Cast, Stage
from theatergen.book.script import checked_caption
from theatergen.errors import InputError
from theatergen.frame import Frame
from theatergen.graphs.state import Crew, until_committed
from theatergen.jobs import JobHandle, StoryJobs
from theatergen.memory.paging import Leaf, leaves, view
from theatergen.memory.records import Outcome, PageEdit, Turn, random_id, undrawn_turn
from theatergen.renderers.job import Report


@dataclass(frozen=True)
class Page:
    number: int  # counted from 1
    id: str  # stays the same when the page is moved, revised or captioned
    caption: str
    frame: Frame  # that it shows

    def to_dict(self) -> dict[str, Any]:
        return {"page": self.number, "id": self.id, "caption": self.caption, "frame": self.frame.to_dict()}


@dataclass(frozen=True)
class PageOrder:
    """A page to be drawn, as data from which any process can draw it."""

    do: Literal["revise", "insert"]
    id: str | None  # of the page that it revises or follows
    request: Request
    caption: str | None


Which = int | str | Page  # a page's number, its id, or the page


class PageList(Sequence[Page]):
    """The pages as they were when this was read or last changed. A number means the page that has it here."""

    def __init__(self, name: str, crew: Crew, seed: Callable[[], int], jobs: StoryJobs) -> None:
        self._name, self._crew, self._ledger, self._seed, self._jobs = name, crew, crew.ledger, seed, jobs
        self._read(self._ledger.head())

    @overload
    def __getitem__(self, index: int) -> Page: ...
    @overload
    def __getitem__(self, index: slice) -> list[Page]: ...
    def __getitem__(self, index: int | slice) -> Page | list[Page]:
        return self._pages[index]

    def __iter__(self) -> Iterator[Page]:
        return iter(self._pages)

    def __len__(self) -> int:
        return len(self._pages)

    def get(self, page: Which) -> Page:
        if isinstance(page, int):
            return self._pages[_within(page, len(self)) - 1]
        id = page.id if isinstance(page, Page) else page
        if not (found := next((known for known in self if known.id == id), None)):
            raise InputError(f"The story {self._name!r} has no page with the id {str(id)[:40]!r}.")
        return found

    def caption(self, page: Which, text: str) -> Page:
        """Give a page other words, or with "", none."""
        id = self.get(page).id
        self._amend(id, "has a new caption", PageEdit(do="caption", caption=checked_caption(text)))
        return self.get(id)

    def move(self, page: Which, to: int) -> Page:
        """Make it page number `to`."""
        id = self.get(page).id
        self._amend(id, f"is moved to page {to}", PageEdit(do="move", to=_within(to, len(self))))
        return self.get(id)

    def drop(self, page: Which) -> Page:
        """Take a page out, and return it. Its turn stays in the history."""
        self._amend((dropped := self.get(page)).id, "is dropped", PageEdit(do="drop"))
        return dropped

    def revise(self, page: Which, ask: Ask, *, caption: str | None = None, on_progress: Report | None = None) -> Page:
        """Change a page's picture, as `say` would have at that page. Its caption stays, unless another is given."""
        return self.draw(self._revision(page, ask, caption), on_progress or self._crew.report)

    def insert(self, at: int, ask: Ask, *, caption: str | None = None, on_progress: Report | None = None) -> Page:
        """Draw a new page number `at`, which goes on from the page before it. By default its caption is `ask`."""
        return self.draw(self._insertion(at, ask, caption), on_progress or self._crew.report)

    def submit_revision(self, page: Which, ask: Ask, *, caption: str | None = None) -> JobHandle[Page]:
        """`revise`, through the queue."""
        return self._submit(self._revision(page, ask, caption))

    def submit_insertion(self, at: int, ask: Ask, *, caption: str | None = None) -> JobHandle[Page]:
        """`insert`, through the queue."""
        return self._submit(self._insertion(at, ask, caption))

    def draw(self, order: PageOrder, report: Report) -> Page:
        self._read(turn := until_committed(lambda: self._commit(order, report)))
        return self.get(order.id if order.do == "revise" and order.id else turn.id)

    def _revision(self, page: Which, ask: Ask, caption: str | None) -> PageOrder:
        return PageOrder("revise", self.get(page).id, Request.of(ask), caption and checked_caption(caption))

    def _insertion(self, at: int, ask: Ask, caption: str | None) -> PageOrder:
        before = self._pages[at - 2].id if _within(at, len(self) + 1) > 1 else None
        request = Request.of(ask)
        caption = request.line.text or None if caption is None else checked_caption(caption)
        return PageOrder("insert", before, request, caption)

    def _submit(self, order: PageOrder) -> JobHandle[Page]:
        return self._jobs.submit(order.request.key, partial(self.draw, order), order.request.line.text, order)

    def _amend(self, id: str, happens: str, edit: PageEdit) -> None:
        key = random_id()

        def commit() -> Turn:
            with self._ledger.job(key):
                number, leaf = _find(id, leaves(self._ledger, head := self._ledger.head()))
                page = edit.model_copy(update={"page": leaf.origin.number})
                turn = undrawn_turn(head, f"Page {number} {happens}.", page=page)
                self._ledger.commit(key, head, Outcome(turn=turn), self._ledger.stage(head).cast, self._seed())
            return turn

        self._read(until_committed(commit))

    def _commit(self, order: PageOrder, report: Report) -> Turn:
        """The picture is a turn that branches from the page `id`. A second turn, after the head, puts it in place."""
        from theatergen.graphs.aside import played_aside

        ledger, do, id, request = self._ledger, order.do, order.id, order.request
        if (done := ledger.finished(request.key)) and done.turn:
            return done.turn
        with ledger.job(request.key):
            head = ledger.head()
            pages = leaves(ledger, head)
            number, leaf = _find(id, pages) if id else (0, None)
            base, now = leaf.shows if leaf else None if pages else head, ledger.stage(head)
            present = number == len(pages) and not (base and head and view(base) != view(head))
            stage = now if present else _as_then(ledger.stage(base) if base else _emptied(now), now.cast)
            state = request.state(self._seed(), head, base, stage).model_copy(update={"revising": len(pages) > 1})
            outcome, cast = played_aside(state, replace(self._crew, report=report))
            if not (drawn := outcome.turn) or cast is None:
                raise InputError(f"No page was drawn. {outcome.reply or 'To take a change back, use undo.'}")
            if do == "revise" and leaf:
                edit, text = PageEdit(do=do, page=leaf.origin.number), f"Page {number} is revised"
            else:
                edit, text = PageEdit(do=do, to=number + 1), f"Page {number + 1} is inserted"
            edit = edit.model_copy(update={"caption": order.caption, "shows": drawn.id})
            turn = undrawn_turn(head, f"{text}.", page=edit)
            if present:  # the story goes on from its last page
                turn = turn.model_copy(update={"book": drawn.book, "focus": drawn.focus, "picture": drawn.picture})
            kept = cast if present else cast | now.cast
            ledger.commit(request.key, head, Outcome(turn=turn), kept, self._seed(), aside=(drawn, cast))
        return turn

    def _read(self, last: Turn | None) -> None:
        images = self._crew.cache.images
        self._pages = [
            Page(number, leaf.origin.id, leaf.caption, Frame.of(self._name, Outcome(turn=leaf.shows), images))
            for number, leaf in enumerate(leaves(self._ledger, last), 1)
        ]


def _as_then(then: Stage, now: Cast) -> Stage:
    """An earlier stage, with everyone who has joined since. Each looks as it did then, and has today's name."""
    cast = dict(now)
    for id, old in then.cast.items():
        new = now.get(id, old)
        cast[id] = new if new.look == old.look and not old.reference else old.model_copy(update={"name": new.name})
    return then.model_copy(update={"cast": cast})


def _emptied(stage: Stage) -> Stage:
    """For a new first page: the story's shape and style, and nothing else."""
    return Stage(book=stage.book.model_copy(update={"background": "", "negative": "", "characters": ()}))


def _find(id: str, pages: list[Leaf]) -> tuple[int, Leaf]:
    for number, leaf in enumerate(pages, 1):
        if leaf.origin.id == id:
            return number, leaf
    raise InputError("That page has been dropped or undone in the meantime.")


def _within(number: int, most: int) -> int:
    if isinstance(number, bool) or not isinstance(number, int) or not 1 <= number <= most:
        choice = f"Give a number from 1 to {most}." if most else "The story has none yet."
        raise InputError(f"There is no page {str(number)[:40]}. {choice}")
    return number
