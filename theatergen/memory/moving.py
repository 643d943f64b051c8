"""Copying a local home into a shared ledger and image store, a story at a time, and reading all of it back."""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlalchemy import Connection, Select, Table, select, union, update

from theatergen.errors import InputError, StoreError
from theatergen.memory.bucket import each
from theatergen.memory.cache import Cache
from theatergen.memory.database import Database
from theatergen.memory.folder import Folder
from theatergen.memory.images import is_picture
from theatergen.memory.leases import BATCH, Lease, batches
from theatergen.memory.schema import cast_pages, drawings, jobs, pairing, stories, turns, uses
from theatergen.memory.store import Store, story_lock

PICTURES = 16  # in memory at once
Rows = Sequence[dict[str, Any]]
Query = Select[*tuple[Any, ...]]
# Small talk and cached takes can lie under a name that has no story.
_NAMES = union(
    select(stories.c.owner, stories.c.name),
    select(jobs.c.owner, jobs.c.story_name),
    select(drawings.c.owner, drawings.c.story_name),
)


@dataclass
class Moved:
    """What was found, on reading it back, to be the same in both places."""

    stories: int = 0
    turns: int = 0
    pictures: int = 0  # one that several stories show counts for each
    uploaded: int = 0  # by this run, cached takes included


def migrate(
    home: str | Path,
    ledger: str | None = None,
    images: str | None = None,
    on_story: Callable[[str], object] = lambda name: None,
) -> Moved:
    """Copy every owner's stories and cache, and verify them. The home is only read. Run again, it resumes.

    The URLs are by default those in THEATERGEN_LEDGER and THEATERGEN_IMAGES.
    """
    home = Path(home).expanduser().resolve()
    ledger, images = ledger or os.environ.get("THEATERGEN_LEDGER"), images or os.environ.get("THEATERGEN_IMAGES")
    if not (ledger and images):
        raise InputError("Give a ledger and an image store to move to, or set THEATERGEN_LEDGER and THEATERGEN_IMAGES.")
    with TemporaryDirectory() as scratch, _snapshot(home, Path(scratch)) as source:
        move = _Move(source, Folder(home / "images"), Store(Path(scratch), ledger, images))
        for story in source.execute(select(stories)):
            move.target.database.read(partial(_check_free, story._asdict()))
        for owner, name in source.execute(_NAMES):
            move.story(owner, name)
            if name:
                on_story(name)
    return move.moved


@contextmanager
def _snapshot(home: Path, scratch: Path) -> Iterator[Connection]:
    """A copy is of one moment, and may be brought to the present format."""
    if not (path := home / "ledger.sqlite").is_file():
        raise InputError(f"There is nothing to move: {home} has no ledger.sqlite.")
    try:
        with closing(sqlite3.connect(path)) as original, closing(sqlite3.connect(scratch / path.name)) as copy:
            original.backup(copy)
    except sqlite3.Error as error:
        raise StoreError(f"Cannot copy the ledger {path}: {error}.") from error
    with Database(scratch / path.name).transaction() as connection:
        if elsewhere := connection.scalar(select(pairing.c.images)):
            raise InputError(
                f"Only a home that holds its own pictures can be moved. Those of {home} are in {elsewhere}."
            )
        yield connection


class _Move:
    def __init__(self, source: Connection, pictures: Folder, target: Store) -> None:
        self._source, self._pictures, self.target, self.moved = source, pictures, target, Moved()

    def story(self, owner: str, name: str | None) -> None:
        found = self._source.execute(select(stories).filter_by(owner=owner, name=name)).first()
        story, database = found._asdict() if found else {}, self.target.database
        keys = self._source.scalars(select(uses.c.image).filter_by(holder=story.get("id"))).all()
        own = {
            turns: select(turns).filter_by(story=story.get("id")).order_by(turns.c.number),  # parents first
            cast_pages: select(cast_pages).filter_by(story=story.get("id")),
            jobs: select(jobs).filter_by(owner=owner, story_name=name, status="done"),
        }

        def copy(connection: Connection) -> None:
            if story and _check_free(story, connection):
                connection.execute(stories.insert(), story)
            grown = {table: self._add(connection, table, query) for table, query in own.items()}
            # Turns made at home since an earlier run move the head, unless the story has gone on here too.
            if grown[turns] and _ids(connection, story["id"]) == _ids(self._source, story["id"]):
                connection.execute(update(stories).filter_by(id=story["id"]), story)
            if story:
                self.target.hold(connection, story["id"], keys)

        with self.target.lease(owner, name) as lease:
            for batch in batches(keys, PICTURES):
                if damaged := set(batch) - self._upload(lease, batch):
                    raise StoreError(
                        f"The picture {self._pictures.path(min(damaged))} of {name!r} is missing or damaged."
                    )
            database.write(copy, story_lock(owner, name or ""))
            self._cache(lease, owner, name)
        if story:
            self.moved.turns += database.read(partial(self._verify, story, own))
            self.moved.stories += 1
            self.moved.pictures += len(keys)

    def _add(self, connection: Connection, table: Table, query: Query) -> bool:
        """The rows that are not there yet. Returns whether there were any."""
        added = False
        for rows in self._batches(query):
            there = _twins(connection, table, query, rows)
            if new := [row for row, twin in zip(rows, there, strict=True) if twin is None]:
                connection.execute(table.insert(), new)
                added = True
        return added

    def _verify(self, story: dict[str, Any], own: dict[Table, Query], connection: Connection) -> int:
        """Returns the number of turns. The head, and where a bookmark points, may have moved on since a first run."""
        lasting = {name: value for name, value in story.items() if name not in ("head", "tip")}
        same = bool(connection.scalar(select(stories.c.id).filter_by(**lasting)))
        for table, query in own.items():
            for rows in self._batches(query):
                for row, twin in zip(rows, _twins(connection, table, query, rows), strict=True):
                    same &= twin == row or bool(table is jobs and twin and twin["updated"] != row["updated"])
        if not same:
            raise StoreError(f"The story {story['name']!r} reads back differently from {self.target.database.name}.")
        return len(_ids(self._source, story["id"]))

    def _cache(self, lease: Lease, owner: str, name: str | None) -> None:
        """A take whose picture is damaged is left behind, to be drawn again."""
        cache = Cache(self.target, owner, sys.maxsize)
        cached = select(drawings.c.key, drawings.c.value, drawings.c.bytes, drawings.c.used)
        for rows in self._batches(cached.filter_by(owner=owner, story_name=name), PICTURES):
            whole = self._upload(lease, [row["value"]["image"] for row in rows])
            new = {row["key"]: row for row in rows if row["value"]["image"] in whole}
            self.target.database.write(partial(cache.enter, story=name, new=new, found=set()))

    def _upload(self, lease: Lease, keys: Sequence[str]) -> set[str]:
        """Returns those that are whole at home, and so now in the store too."""
        pngs = {key: png for key in keys if (png := self._pictures.read(key)) and is_picture(key, png)}
        files = self.target.images.files

        def unlike(keys: Sequence[str]) -> list[str]:
            return [key for key, png in zip(keys, each(files.fetch, keys), strict=True) if png != pngs[key]]

        lease.keep(pngs)
        needed = unlike([*pngs])
        files.write({key: pngs[key] for key in needed}, lease.id, again=True)
        if wrong := unlike(needed):
            raise StoreError(f"The picture {wrong[0]}.png reads back differently from {files.name}.")
        self.moved.uploaded += len(needed)
        return set(pngs)

    def _batches(self, query: Query, size: int = BATCH) -> Iterator[Rows]:
        return ([*map(dict, rows)] for rows in self._source.execute(query).mappings().partitions(size))


def _twins(connection: Connection, table: Table, query: Query, rows: Rows) -> list[dict[str, Any] | None]:
    """For each of a story's rows, the one with its key in the other ledger."""
    key = table.primary_key.columns.values()[-1]
    found = connection.execute(query.where(key.in_([row[key.name] for row in rows]))).mappings()
    twins = {row[key.name]: dict(row) for row in found}
    return [twins.get(row[key.name]) for row in rows]


def _ids(connection: Connection, story: str) -> set[str]:
    return set(connection.scalars(select(turns.c.id).filter_by(story=story)))


def _check_free(story: dict[str, Any], connection: Connection) -> bool:
    """Whether the story is not there yet."""
    there = connection.scalar(select(stories.c.id).filter_by(owner=story["owner"], name=story["name"]))
    if there not in (None, story["id"]):
        raise InputError(f"The ledger has a different story called {story['name']!r}. Delete one of the two first.")
    return there is None
