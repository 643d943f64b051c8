"""Queued jobs as rows, for the processes that share a PostgreSQL ledger. All times are the database's own."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Row,
    Select,
    delete,
    exists,
    func,
    select,
    true,
    tuple_,
    update,
)

from theatergen.memory.database import Database
from theatergen.memory.locks import NOW, STARTED
from theatergen.memory.records import random_id
from theatergen.memory.schema import tickets

LAPSE = 10.0  # seconds without a renewal, after which a ticket's holder is taken for dead
KEPT = 3600  # seconds after its end
Ticket = Row[*tuple[Any, ...]]

_OPEN = tickets.c.ended.is_(None)
_other = tickets.alias()
_FIRST = ~exists().where(
    _other.c.owner == tickets.c.owner,
    _other.c.story_name == tickets.c.story_name,
    _other.c.ended.is_(None),
    _other.c.number < tickets.c.number,
)
_STATE = [*(column for column in tickets.c if column.name not in ("asked", "task", "progress")), _FIRST.label("first")]
_SHOWN = select(*_STATE, tickets.c.asked)


class Tickets:
    def __init__(self, database: Database) -> None:
        self._database, self.holder = database, random_id()

    def issue(
        self, owner: str, story: str, job: str, asked: str, task: object, check_room: Callable[[int, int], None]
    ) -> tuple[Ticket, bool]:
        """The job's ticket, and whether it is new. A job that failed or was cancelled gets another."""

        def issue(connection: Connection) -> tuple[Ticket, bool]:
            known = connection.execute(_latest(owner, job)).first()
            if known and (known.status == "done" or not (known.ended or known.stopping)):
                return known, False
            counts = select(func.count().filter(tickets.c.story_name == story), func.count())
            waiting = counts.where(_OPEN, ~tickets.c.stopping, tickets.c.owner == owner, tickets.c.status == "queued")
            check_room(*connection.execute(waiting).one())
            named = {"job": job, "owner": owner, "story_name": story, "asked": asked, "task": task}
            fresh = {"takeovers": 0, "status": "queued", "stopping": False, "reported": 0, "progress": []}
            connection.execute(tickets.insert().values(**named, **fresh, holder=self.holder, renewed=NOW))
            return connection.execute(_latest(owner, job)).one(), True

        def landed(connection: Connection, issued: tuple[Ticket, bool]) -> object:
            return connection.scalar(select(tickets.c.job).filter_by(number=issued[0].number, job=job))

        # Under the lock, a story's tickets appear in the order of their numbers.
        return self._database.write(issue, ("line", owner, story), landed)

    def find(self, owner: str, job: str) -> Ticket | None:
        return next(iter(self._read(_latest(owner, job))), None)

    def line(self, owner: str, story: str) -> Sequence[Ticket]:
        return self._read(_SHOWN.where(_OPEN).filter_by(owner=owner, story_name=story).order_by(tickets.c.number))

    def states(self, numbers: Collection[int]) -> dict[int, Ticket]:
        return {row.number: row for row in self._read(select(*_STATE).where(_among(numbers)))}

    def progress(self, numbers: Collection[int]) -> dict[int, Any]:
        rows = self._read(select(tickets.c.number, tickets.c.progress).where(_among(numbers)))
        return {row.number: row.progress for row in rows}

    def write(self, changes: Mapping[int, Mapping[str, Any]]) -> None:
        """To those of them that this process still holds. One that is given an `ending` leaves its line."""
        last: dict[str, Any] = {"ended": NOW, "task": None, "progress": []}
        rows = [(number, {**new, **last} if "ending" in new else new) for number, new in sorted(changes.items())]
        self._write(*(update(tickets).where(self._held([number])).values(**new) for number, new in rows))

    def renew(self, numbers: Collection[int]) -> None:
        self._write(update(tickets).where(self._held(numbers)).values(renewed=NOW))

    def give_up(self, numbers: Collection[int]) -> None:
        """Let them lapse at once, and through no fault of their own."""
        self._write(update(tickets).where(self._held(numbers)).values(renewed=0, takeovers=tickets.c.takeovers - 1))

    def stop(self, number: int) -> None:
        self._write(update(tickets).where(_OPEN).filter_by(number=number).values(stopping=True))

    def take_over(self, stories: Collection[tuple[str, str]] | None, most: int) -> Sequence[Ticket]:
        """The oldest lapsed tickets of these stories, or of any. While the database was down, nobody could renew."""
        lapsed = select(tickets.c.number).where(_OPEN, func.greatest(tickets.c.renewed, STARTED) < NOW - LAPSE)
        wanted = true() if stories is None else tuple_(tickets.c.owner, tickets.c.story_name).in_(stories)
        free = lapsed.where(wanted).order_by(tickets.c.number).limit(most).with_for_update(skip_locked=True)
        mine = update(tickets).values(holder=self.holder, renewed=NOW, takeovers=tickets.c.takeovers + 1)

        def take(connection: Connection) -> Sequence[Ticket]:
            numbers = connection.scalars(free).all()
            return connection.execute(mine.where(_among(numbers)).returning(tickets)).all() if numbers else []

        return self._database.write(take)

    def forget(self, owner: str, story: str) -> None:
        self._write(delete(tickets).filter_by(owner=owner, story_name=story))

    def expire(self) -> None:
        self._write(delete(tickets).where(tickets.c.ended < NOW - KEPT))

    def _held(self, numbers: Collection[int]) -> ColumnElement[bool]:
        return _among(numbers) & _OPEN & (tickets.c.holder == self.holder)

    def _read(self, query: Select[*tuple[Any, ...]]) -> Sequence[Ticket]:
        return self._database.read(lambda connection: connection.execute(query).all())

    def _write(self, *statements: Executable) -> None:
        if statements:
            self._database.write(lambda connection: [*map(connection.execute, statements)])


def _among(numbers: Collection[int]) -> ColumnElement[bool]:
    return tickets.c.number.in_(list(numbers))


def _latest(owner: str, job: str) -> Select[*tuple[Any, ...]]:
    return _SHOWN.filter_by(owner=owner, job=job).order_by(tickets.c.number.desc()).limit(1)
