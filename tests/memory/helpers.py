"""A quick stand-in for the drawing, real processes to run it in, and checks of what a home holds."""

import multiprocessing
import os
import random
import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from PIL import Image
from sqlalchemy import select, update

from theatergen import Theater
from theatergen.book.model import Reference
from theatergen.graphs import turn
from theatergen.memory.cache import digest
from theatergen.memory.images import is_picture
from theatergen.memory.moving import migrate
from theatergen.memory.picture import Picture
from theatergen.memory.schema import drawings, leases, metadata

# A fork starts with the imports done.
FORK = multiprocessing.get_context("fork")
WAIT = 60  # seconds, after which a test has hung
SERVERS = []  # PostgreSQL and S3, while a test runs on them
on_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
on_cluster = pytest.mark.parametrize("backend", [pytest.param("cluster", marks=pytest.mark.cluster)], indirect=True)


def unsynced(connection, _):
    """Only a power cut could tell the difference, and it is most of a small turn's time."""
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA synchronous = OFF")


def noise(words, side=32):
    return Image.frombytes("RGB", (side, side), random.Random(words).randbytes(3 * side * side))


@contextmanager
def sketching():
    """Planned turns get pictures of noise, stored and cached as the renderers do theirs."""
    real = turn.commit

    def commit(state, runtime):
        return real(_sketched(state, runtime.context.cache) if state.staged else state, runtime)

    turn.commit = commit
    turn.turn_graph.cache_clear()
    try:
        yield
    finally:
        turn.commit = real
        turn.turn_graph.cache_clear()


def _sketched(state, cache):
    def drawn(*words):
        if kept := cache.get(digest(*words)):
            return kept["image"]
        cache.put(digest(*words), key := cache.images.put(noise(str(words))))
        return key

    book, cast = state.staged.book, dict(state.staged.cast)
    for id in book.ids:
        drawn("take", cast[id].look)
        reference = Reference(image=drawn("reference", cast[id].look), look=cast[id].look, seed=0)
        cast[id] = cast[id].model_copy(update={"reference": reference})
    picture = Picture(
        backdrop=drawn("backdrop", book.background),
        place=book.background,
        cutouts=[drawn("cut-out", entry.prompt) for entry in book.characters],
        image=cache.images.put(noise(book.model_dump_json()), book),
        models="sketch",
        fingerprint="",
    )
    return state.model_copy(update={"picture": picture, "staged": state.staged.model_copy(update={"cast": cast})})


def scene(place, *who):
    """A book. Each kind of character always has the same id."""
    boxes = [[f"a {noun}", [10 + 125 * k, 200, 110, 110], int(digest(noun)[:2], 16)] for k, noun in enumerate(who)]
    return {"background": place, "characters": boxes}


def places(frames):
    return [frame.book.background for frame in frames]


def urls(home):
    """Each home stands for a ledger and an image store of its own, in every process."""
    if not SERVERS:
        return {}
    (postgres, s3), name = SERVERS, f"home_{digest(str(home))[:16]}"
    return {"ledger": postgres.schema(name), "images": f"s3://{s3.BUCKET}/{name}"}


def open_home(home=None, **options):
    return Theater(home=home, plan_only=True, **urls(home or os.environ["THEATERGEN_HOME"]) | options)


def emptied(home):
    if SERVERS:
        store = open_home(home)._store
        store.database.write(lambda connection: [connection.execute(t.delete()) for t in metadata.sorted_tables[::-1]])
        store.images.files._files.rm(store.address.images, recursive=True)
    shutil.rmtree(home, ignore_errors=True)
    return home


def copied(source, home, **options):
    """A local home, as a new one of the kind that is being tested."""
    if SERVERS:
        migrate(source, **urls(home))
    else:
        shutil.copytree(source, home)
    return open_home(home, **options)


def started(work, *arguments):
    process = FORK.Process(target=work, args=arguments, daemon=True)
    process.start()
    return process


def ended(process):
    process.join(WAIT)
    return process.exitcode


def lapse(theater):
    """As if the term of every lease had passed. A file lock needs no such wait."""
    theater._store.database.write(lambda connection: connection.execute(update(leases).values(expires=0)))


def files(theater):
    """The names of the stored pictures, and of anything else that lies about."""
    names = [path.name for path in theater.home.rglob("*") if path.is_file() and path.parent.name != "mirror"]
    if "://" in (url := theater._store.address.images):
        bucket = theater._store.images.files._files
        names += [Path(name).name for name in bucket.find(url)]
    return {name.removesuffix(".png") for name in names} - {"ledger.sqlite", "ledger-id"}


def needed(theater):
    """The pictures of every turn and character, on every branch of every story."""
    return {key for name in theater.stories() for key in theater.story(name)._ledger.saved().images}


def query(home, sql):
    """On the SQLite file as it lies, whatever its format."""
    with closing(sqlite3.connect(home / "ledger.sqlite")) as connection:
        return [row[0] for row in connection.execute(sql)]


def column(theater, sql):
    with theater._store.database.transaction() as connection:
        return list((connection.exec_driver_sql if isinstance(sql, str) else connection.execute)(sql).scalars())


def rows(theater):
    with theater._store.database.transaction() as connection:
        return {table.name: sorted(map(repr, connection.execute(select(table)))) for table in metadata.sorted_tables}


def cached(theater):
    return {value["image"] for value in column(theater, select(drawings.c.value))}


def assert_whole(theater):
    if not theater._store.shared:
        assert query(theater.home, "PRAGMA integrity_check") == ["ok"]
        assert query(theater.home, "PRAGMA foreign_key_check") == []
    for key in needed(theater):
        assert is_picture(key, theater._store.images.files.fetch(key))


def assert_tidy(theater):
    """No lock, partial file, unused picture or unfinished job is left."""
    assert files(theater) == needed(theater) | cached(theater) == set(column(theater, "SELECT image FROM uses"))
    assert column(theater, "SELECT id FROM leases UNION SELECT key FROM jobs WHERE status != 'done'") == []
