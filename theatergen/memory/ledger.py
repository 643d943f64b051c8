"""One story's rows: its tree of turns, each turn's cast, and its jobs."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, Concatenate

from sqlalchemy import Connection, func, select, update

from theatergen.book.model import Cast, Stage
from theatergen.errors import ConflictError
from theatergen.memory.leases import batches
from theatergen.memory.pages import read_cast, store_cast
from theatergen.memory.precedence import Precedence
from theatergen.memory.records import Outcome, SavedStory, Turn, random_id
from theatergen.memory.saving import save
from theatergen.memory.schema import jobs, stories, turns
from theatergen.memory.store import Store, story_lock
from theatergen.memory.tree import PLACE, ancestor, ancestors, next_turn, read_turn, turn_row


def _reading[**P, T](method: Callable[Concatenate[Ledger, Connection, P], T]) -> Callable[Concatenate[Ledger, P], T]:
    """Runs the method in a transaction, whose connection its callers leave out."""

    @wraps(method)
    def read(ledger: Ledger, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return ledger._database.read(lambda connection: method(ledger, connection, *args, **kwargs))

    return read


class Ledger:
    def __init__(self, store: Store, owner: str, name: str) -> None:
        self._store, self._database = store, store.database
        self._story = {"owner": owner, "name": name}
        self._jobs = {"owner": owner, "story_name": name}
        self._precedence = Precedence(store, owner, name)

    @_reading
    def seed(self, connection: Connection) -> int | None:
        seed: int | None = self._column(connection, "seed")
        return seed

    @_reading
    def head(self, connection: Connection) -> Turn | None:
        return read_turn(connection, self._column(connection, "head"))

    @_reading
    def turn(self, connection: Connection, id: str | None) -> Turn | None:
        return read_turn(connection, id)

    @_reading
    def numbered(self, connection: Connection, number: int) -> Turn | None:
        """The turn with this number on the present branch, which includes the turns that were undone."""
        return read_turn(connection, ancestor(connection, self._column(connection, "tip"), number))

    @_reading
    def starting(self, connection: Connection, prefix: str) -> list[Turn]:
        """Up to two of the story's turns whose id starts with `prefix`."""
        own = select(turns).filter_by(story=self._column(connection, "id"))
        found = own.where(turns.c.id.startswith(prefix, autoescape=True)).limit(2)
        return [Turn(**row) for row in connection.execute(found).mappings()]

    @_reading
    def turns(self, connection: Connection) -> list[Turn]:
        """The turns of every branch, the oldest first."""
        own = select(turns).filter_by(story=self._column(connection, "id"))
        return [Turn(**row) for row in connection.execute(own.order_by(turns.c.created, turns.c.number)).mappings()]

    @_reading
    def parents(self, connection: Connection) -> dict[str, str | None]:
        own = select(turns.c.id, turns.c.parent).filter_by(story=self._column(connection, "id"))
        return {row.id: row.parent for row in connection.execute(own.order_by(turns.c.created, turns.c.number))}

    @_reading
    def some(self, connection: Connection, ids: Sequence[str]) -> list[Turn]:
        """Those of `ids` that are this story's turns, in that order."""
        own = select(turns).filter_by(story=self._column(connection, "id"))
        queries = (
            own.where(turns.c.id.in_(batch)) for batch in batches([id for id in ids if id.isascii() and id.isalnum()])
        )
        found = {row["id"]: Turn(**row) for query in queries for row in connection.execute(query).mappings()}
        return [found[id] for id in ids if id in found]

    @_reading
    def lineage(self, connection: Connection, last: Turn | None, most: int | None = None) -> list[Turn]:
        """The turns that lead to `last`, the oldest first."""
        if last is None:
            return []
        chain = ancestors(last.id, first=last.number - most + 1 if most else 1)
        found = select(turns).where(turns.c.id.in_(select(chain.c.id))).order_by(turns.c.number)
        return [Turn(**row) for row in connection.execute(found).mappings()]

    @_reading
    def leads(self, connection: Connection, turn: Turn, last: Turn | None) -> bool:
        """Whether `turn` is `last` or one of the turns before it."""
        return ancestor(connection, last.id if last else None, turn.number) == turn.id

    @_reading
    def last_at(self, connection: Connection, turn: Turn | None, place: str) -> Turn | None:
        """The nearest turn that leads to `turn`, itself included, whose picture shows `place`."""
        if turn is None:
            return None
        chain = ancestors(turn.id, PLACE)
        # Both databases walk the chain only as far as the first match.
        return read_turn(connection, connection.scalar(select(chain.c.id).filter_by(place=place).limit(1)))

    @_reading
    def places(self, connection: Connection, turn: Turn | None) -> list[str]:
        """The places of the turns that lead to `turn`, each once, the nearest first."""
        if turn is None:
            return []
        chain = ancestors(turn.id, PLACE)
        named = select(chain.c.place).where(chain.c.place != "").group_by(chain.c.place)
        return list(connection.scalars(named.order_by(func.max(chain.c.number).desc())))

    @_reading
    def stage(self, connection: Connection, turn: Turn | None) -> Stage:
        if turn is None:
            return Stage()
        row = turn_row(connection, turn.id)
        return Stage(book=turn.book, cast=read_cast(connection, row.story, row.cast_pages), focus=turn.focus)

    @_reading
    def saved(self, connection: Connection) -> SavedStory | None:
        return save(connection, **self._story)

    @_reading
    def finished(self, connection: Connection, key: str) -> Outcome | None:
        """The outcome of the job called `key`, if it has already succeeded."""
        row = connection.execute(select(jobs).filter_by(**self._jobs, key=key, status="done")).first()
        return None if row is None else Outcome(turn=read_turn(connection, row.turn), reply=row.reply)

    def bookmark(self, key: str) -> Outcome:
        """Where the head was when this was first called with `key`."""

        def mark(connection: Connection) -> Outcome:
            row = connection.execute(select(jobs.c.turn).filter_by(**self._jobs, key=key)).first()
            turn = row.turn if row else self._column(connection, "head")
            self._finish(connection, key, turn)
            return Outcome(turn=read_turn(connection, turn))

        return self._write(mark)

    def label(self, key: str, turn: Turn | None) -> None:
        """Make `key` a bookmark of `turn`."""
        self._write(lambda connection: self._finish(connection, key, turn.id if turn else None))

    def recall(self, key: str, make: Callable[[], str]) -> str:
        """The text that was made when this was first called with `key`."""

        def keep(connection: Connection) -> None:
            if not connection.scalar(select(jobs.c.key).filter_by(**self._jobs, key=key)):
                self._finish(connection, key, None, text)

        if not (kept := self.finished(key)):
            text = make()
            self._write(keep)
            kept = self.finished(key)
        return kept.reply if kept and kept.reply is not None else text

    def dry(self) -> DryLedger:
        return DryLedger(self._store, **self._story)

    def job(self, key: str) -> AbstractContextManager[None]:
        """Record a turn in flight, and keep its pictures. Unless `commit` finishes it, it leaves no trace."""
        return self._precedence.attempt(key)

    def report(self, key: str, progress: str) -> None:
        running = update(jobs).filter_by(**self._jobs, key=key, status="running")
        self._write(lambda connection: connection.execute(running.values(progress=progress, updated=time.time())))

    def commit(
        self,
        key: str,
        seen_head: Turn | None,
        outcome: Outcome,
        cast: Cast | None,
        seed: int,
        aside: tuple[Turn, Cast] | None = None,
    ) -> None:
        """In one transaction: add the outcome's turn if it comes with a cast, move the head, finish the job.

        A turn `aside` is added too, on a branch of its own.
        """
        turn, id = outcome.turn, outcome.turn.id if outcome.turn else None
        new = [*([aside] if aside else []), *([(turn, cast)] if turn and cast is not None else [])]
        done = select(jobs.c.key).filter_by(**self._jobs, key=key, status="done")

        def commit(connection: Connection) -> None:
            if connection.scalar(done) or not self._is_head(connection, seen_head):
                raise ConflictError("The story kept changing while this turn was being made.")
            if new:
                self._add(connection, new, seed)
            if (turn is None or cast is None) and outcome.reply is None:
                self._move(connection, turn)
            self._finish(connection, key, id, outcome.reply)

        if lease := self._store.images.lease:
            lease.store()
        self._write(commit, lambda connection, _: connection.scalar(done.filter_by(turn=id, reply=outcome.reply)))

    def move(self, turn: Turn | None) -> None:
        self._write(lambda connection: self._move(connection, turn))

    def back(self) -> Outcome | None:
        """Move the head to its parent, unless the stage is empty."""

        def back(connection: Connection) -> Outcome | None:
            if not (head := read_turn(connection, self._column(connection, "head"))):
                return None
            self._update(connection, head=head.parent)
            return Outcome(turn=read_turn(connection, head.parent))

        return self._write(back, lambda connection, outcome: outcome and self._is_head(connection, outcome.turn))

    def forward(self) -> Turn | None:
        """Move the head to the turn that last followed it, if any did."""

        def forward(connection: Connection) -> Turn | None:
            story, head, tip = (self._column(connection, name) for name in ("id", "head", "tip"))
            if turn := next_turn(connection, story, read_turn(connection, head), tip):
                self._update(connection, head=turn.id, tip=turn.id if head == tip else tip)
            return turn

        return self._write(forward, self._is_head)

    def _write[T](self, work: Callable[[Connection], T], landed: Callable[[Connection, T], object] | None = None) -> T:
        return self._database.write(work, story_lock(**self._story), landed)

    def _is_head(self, connection: Connection, turn: Turn | None) -> bool:
        return bool(self._column(connection, "head") == (turn and turn.id))

    def _add(self, connection: Connection, new: Sequence[tuple[Turn, Cast]], seed: int) -> None:
        story, images = self._column(connection, "id") or self._create(connection, seed), set[str]()
        for turn, cast in new:
            # After its parent, even if that was made on a machine whose clock is ahead.
            created = max(time.time(), turn_row(connection, turn.parent).created + 1e-6 if turn.parent else 0)
            pages, shown = store_cast(connection, story, cast)
            images |= shown | (turn.picture.images if turn.picture else set())
            row = turn.model_dump(mode="json")
            connection.execute(turns.insert(), {**row, "story": story, "cast_pages": pages, "created": created})
        self._store.hold(connection, story, images)
        self._update(connection, head=turn.id, tip=turn.id)

    def _move(self, connection: Connection, turn: Turn | None) -> None:
        """The head always lies on the way to the tip, so a move to another branch takes the tip along."""
        tip = self._column(connection, "tip")
        if turn and ancestor(connection, tip, turn.number) != turn.id:
            tip = turn_row(connection, turn.id).id
        self._update(connection, head=turn.id if turn else None, tip=tip)

    def _create(self, connection: Connection, seed: int) -> str:
        id = random_id()
        connection.execute(stories.insert(), {**self._story, "id": id, "seed": seed, "created": time.time()})
        return id

    def _column(self, connection: Connection, name: str) -> Any:
        return connection.scalar(select(stories.c[name]).filter_by(**self._story))

    def _update(self, connection: Connection, **values: str | None) -> None:
        connection.execute(update(stories).filter_by(**self._story).values(**values))

    def _finish(self, connection: Connection, key: str, turn: str | None, reply: str | None = None) -> None:
        done = {"status": "done", "turn": turn, "reply": reply, "progress": "", "updated": time.time()}
        if not connection.execute(update(jobs).filter_by(**self._jobs, key=key), done).rowcount:
            connection.execute(jobs.insert(), {**self._jobs, "key": key, **done})


class DryLedger(Ledger):
    """Reads the story, and only notes the cast of a turn that is committed to it. The caller places that turn."""

    cast: Cast | None = None

    def commit(
        self,
        key: str,
        seen_head: Turn | None,
        outcome: Outcome,
        cast: Cast | None,
        seed: int,
        aside: tuple[Turn, Cast] | None = None,
    ) -> None:
        self.cast = cast
