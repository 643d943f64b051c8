"""One owner's stories as wholes: listing, restoring and deleting them."""

from collections.abc import Callable

from sqlalchemy import Connection, delete, select

from theatergen.errors import ConflictError, InputError
from theatergen.memory.cache import Cache
from theatergen.memory.leases import release
from theatergen.memory.records import SavedStory, Turn
from theatergen.memory.saving import restore
from theatergen.memory.schema import cast_pages, jobs, leases, stories, turns
from theatergen.memory.store import Store, story_lock


class Shelf:
    def __init__(self, store: Store, cache: Cache, owner: str) -> None:
        self._store, self._cache, self._owner = store, cache, owner
        self._database = store.database

    def names(self) -> list[str]:
        own = select(stories.c.name).filter_by(owner=self._owner).order_by(stories.c.created)
        return self._database.read(lambda connection: list(connection.scalars(own)))

    def linked(self, token: str, any_owner: bool) -> tuple[str, Turn] | None:
        """The turn that has this token, with its story's name."""
        found = select(stories.c.name, turns).join_from(turns, stories).where(turns.c.token == token)
        found = found if any_owner else found.where(stories.c.owner == self._owner)
        row = self._database.read(lambda connection: connection.execute(found).first())
        return None if row is None else (row.name, Turn(**row._mapping))

    def restore(self, name: str, saved: SavedStory, png: Callable[[str], bytes]) -> None:
        def add(connection: Connection) -> str:
            self._check_free(connection, name)
            # Small talk leaves jobs under a name that has no story yet.
            connection.execute(delete(jobs).filter_by(owner=self._owner, story_name=name))
            self._store.hold(connection, story := restore(connection, self._owner, name, saved), saved.images)
            return story

        self._database.read(lambda connection: self._check_free(connection, name))
        with self._store.lease(self._owner, name) as lease:
            for key in saved.images:
                lease.carry(key, png(key))
            lease.store()
            self._database.write(add, story_lock(self._owner, name), lambda c, story: self._id(c, name) == story)

    def delete(self, name: str) -> int:
        def remove(connection: Connection) -> str:
            if not (story := self._id(connection, name)):
                raise InputError(f"There is no story called {name!r}.")
            if self._store.live(connection, leases.c.owner == self._owner, leases.c.story_name == name):
                raise ConflictError(f"A turn of {name!r} is being made. Delete the story when that has ended.")
            self._cache.forget(connection, name)
            connection.execute(delete(jobs).filter_by(owner=self._owner, story_name=name))
            connection.execute(delete(turns).filter_by(story=story))
            connection.execute(delete(cast_pages).filter_by(story=story))
            connection.execute(delete(stories).filter_by(id=story))
            release(connection, [story])
            return story

        self._database.write(remove, story_lock(self._owner, name), lambda c, story: self._id(c, name) != story)
        return self._store.sweep()

    def _id(self, connection: Connection, name: str) -> str | None:
        id: str | None = connection.scalar(select(stories.c.id).filter_by(owner=self._owner, name=name))
        return id

    def _check_free(self, connection: Connection, name: str) -> None:
        if self._id(connection, name):
            raise InputError(f"There is already a story called {name!r}. Give this one another name, or delete that.")
