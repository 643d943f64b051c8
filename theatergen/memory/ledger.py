"""One story's rows: its tree of turns, each turn's cast, and its jobs."""

import hashlib
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any

from sqlalchemy import CTE, Connection, delete, func, literal, select, update

from theatergen.book.model import Cast, Character, Stage
from theatergen.errors import ConflictError, StoreError
from theatergen.memory.database import Database
from theatergen.memory.records import Outcome, Turn, random_id
from theatergen.memory.schema import cast_pages, jobs, stories, turns

PAGE = 16  # characters


def story_names(database: Database, owner: str) -> list[str]:
    with database.transaction() as connection:
        return list(connection.scalars(select(stories.c.name).filter_by(owner=owner).order_by(stories.c.created)))


class Ledger:
    def __init__(self, database: Database, owner: str, name: str) -> None:
        self._database = database
        self._story = {"owner": owner, "name": name}
        self._jobs = {"owner": owner, "story_name": name}

    def seed(self) -> int | None:
        with self._database.transaction() as connection:
            seed: int | None = self._column(connection, "seed")
            return seed

    def head(self) -> Turn | None:
        with self._database.transaction() as connection:
            return _turn(connection, self._column(connection, "head"))

    def turn(self, id: str | None) -> Turn | None:
        with self._database.transaction() as connection:
            return _turn(connection, id)

    def lineage(self, last: Turn | None, most: int | None = None) -> list[Turn]:
        """The turns that lead to `last`, the oldest first."""
        if last is None:
            return []
        chain = select(turns, literal(1).label("depth")).filter_by(id=last.id).cte(recursive=True)
        earlier = select(turns, chain.c.depth + 1).join(chain, turns.c.id == chain.c.parent)
        chain = chain.union_all(earlier.where(chain.c.depth < (most or last.number)))
        with self._database.transaction() as connection:
            return [Turn(**row) for row in connection.execute(select(chain).order_by(chain.c.number)).mappings()]

    def last_at(self, turn: Turn | None, place: str) -> Turn | None:
        """The nearest turn that leads to `turn`, itself included, whose picture shows `place`."""
        if turn is None:
            return None
        chain = _places(turn)
        with self._database.transaction() as connection:
            # SQLite walks the chain only as far as the first match.
            return _turn(connection, connection.scalar(select(chain.c.id).filter_by(place=place).limit(1)))

    def places(self, turn: Turn | None) -> list[str]:
        """The places of the turns that lead to `turn`, each once, the nearest first."""
        if turn is None:
            return []
        chain = _places(turn)
        named = select(chain.c.place).where(chain.c.place != "").group_by(chain.c.place)
        with self._database.transaction() as connection:
            return list(connection.scalars(named.order_by(func.max(chain.c.number).desc())))

    def stage(self, turn: Turn | None) -> Stage:
        if turn is None:
            return Stage()
        with self._database.transaction() as connection:
            story, keys = connection.execute(select(turns.c.story, turns.c.cast_pages).filter_by(id=turn.id)).one()
            pages = select(cast_pages.c.characters).filter_by(story=story).where(cast_pages.c.key.in_(keys))
            cast = {row["id"]: Character(**row) for page in connection.scalars(pages) for row in page}
        return Stage(book=turn.book, cast=dict(sorted(cast.items())), focus=turn.focus)

    def finished(self, key: str) -> Outcome | None:
        """The outcome of the job called `key`, if it has already succeeded."""
        with self._database.transaction() as connection:
            row = connection.execute(select(jobs).filter_by(**self._jobs, key=key, status="done")).first()
            return None if row is None else Outcome(turn=_turn(connection, row.turn), reply=row.reply)

    def bookmark(self, key: str) -> Outcome:
        """Where the head was when this was first called with `key`."""
        with self._database.transaction(write=True) as connection:
            row = connection.execute(select(jobs.c.turn).filter_by(**self._jobs, key=key)).first()
            turn = row.turn if row else self._column(connection, "head")
            self._set_job(connection, key, status="done", turn=turn)
            return Outcome(turn=_turn(connection, turn))

    @contextmanager
    def job(self, key: str) -> Iterator[None]:
        """Record a turn in flight. Unless `commit` finishes it, it leaves no row."""
        with self._database.transaction(write=True) as connection:
            if not connection.scalar(select(jobs.c.key).filter_by(**self._jobs, key=key)):
                self._set_job(connection, key, status="running")
        try:
            yield
        except BaseException:
            with suppress(StoreError), self._database.transaction(write=True) as connection:
                connection.execute(delete(jobs).filter_by(**self._jobs, key=key, status="running"))
            raise

    def report(self, key: str, progress: str) -> None:
        with self._database.transaction(write=True) as connection:
            running = update(jobs).filter_by(**self._jobs, key=key, status="running")
            connection.execute(running.values(progress=progress, updated=time.time()))

    def commit(self, key: str, seen_head: Turn | None, outcome: Outcome, cast: Cast | None, seed: int) -> None:
        """In one transaction: add the outcome's turn if it comes with a cast, move the head, finish the job."""
        head = outcome.turn and outcome.turn.id
        with self._database.transaction(write=True) as connection:
            done = connection.scalar(select(jobs.c.key).filter_by(**self._jobs, key=key, status="done"))
            if done or self._column(connection, "head") != (seen_head and seen_head.id):
                raise ConflictError("The story kept changing while this turn was being made.")
            if outcome.turn and cast is not None:
                story = self._column(connection, "id") or self._create(connection, seed)
                row = outcome.turn.model_dump(mode="json")
                pages = _store_cast(connection, story, cast)
                connection.execute(turns.insert(), {**row, "story": story, "cast_pages": pages, "created": time.time()})
            if outcome.reply is None:
                connection.execute(update(stories).filter_by(**self._story).values(head=head))
            self._set_job(connection, key, status="done", turn=head, reply=outcome.reply)

    def _create(self, connection: Connection, seed: int) -> str:
        id = random_id()
        connection.execute(stories.insert(), {**self._story, "id": id, "seed": seed, "created": time.time()})
        return id

    def _column(self, connection: Connection, name: str) -> Any:
        return connection.scalar(select(stories.c[name]).filter_by(**self._story))

    def _set_job(self, connection: Connection, key: str, **values: object) -> None:
        connection.execute(delete(jobs).filter_by(**self._jobs, key=key))
        connection.execute(jobs.insert(), {**self._jobs, "key": key, "progress": "", "updated": time.time(), **values})


def _turn(connection: Connection, id: str | None) -> Turn | None:
    return None if id is None else Turn(**connection.execute(select(turns).filter_by(id=id)).mappings().one())


def _places(last: Turn) -> CTE:
    step = select(turns.c.id, turns.c.parent, turns.c.number, turns.c.picture["place"].as_string().label("place"))
    chain = step.filter_by(id=last.id).cte(recursive=True)
    return chain.union_all(step.join(chain, turns.c.id == chain.c.parent))


def _store_cast(connection: Connection, story: str, cast: Cast) -> list[str]:
    pages = {}
    for _, ids in groupby(sorted(cast), key=lambda id: id // PAGE):
        page = [cast[id].model_dump(exclude_defaults=True) for id in ids]
        pages[hashlib.sha256(json.dumps(page).encode()).hexdigest()[:16]] = page
    stored = set(connection.scalars(select(cast_pages.c.key).filter_by(story=story).where(cast_pages.c.key.in_(pages))))
    for key in pages.keys() - stored:
        connection.execute(cast_pages.insert(), {"story": story, "key": key, "characters": pages[key]})
    return list(pages)
