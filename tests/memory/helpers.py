"""A quick stand-in for the drawing, real processes to run it in, and checks of what a home holds."""

import multiprocessing
import random
import sqlite3
from contextlib import closing, contextmanager

from PIL import Image

from theatergen import Theater
from theatergen.book.model import Reference
from theatergen.graphs import turn
from theatergen.memory.cache import digest
from theatergen.memory.picture import Picture

# A fork starts with the imports done.
FORK = multiprocessing.get_context("fork")
WAIT = 60  # seconds, after which a test has hung


def unsynced(connection, _):
    """Only a power cut could tell the difference, and it is most of a small turn's time."""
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


def open_home(home=None, **options):
    return Theater(home=home, plan_only=True, **options)


def started(work, *arguments):
    process = FORK.Process(target=work, args=arguments, daemon=True)
    process.start()
    return process


def ended(process):
    process.join(WAIT)
    return process.exitcode


def files(home):
    return {path for path in home.rglob("*") if path.is_file() and path.name != "ledger.sqlite"}


def needed(theater):
    """The pictures of every turn and character, on every branch of every story."""
    keys = (key for name in theater.stories() for key in theater.story(name)._ledger.saved().images)
    return set(map(theater._store.images.path, keys))


def query(home, sql):
    with closing(sqlite3.connect(home / "ledger.sqlite")) as connection:
        return [row[0] for row in connection.execute(sql)]


def cached(theater):
    return set(
        map(theater._store.images.path, query(theater.home, "SELECT json_extract(value, '$.image') FROM drawings"))
    )


def assert_whole(theater):
    assert query(theater.home, "PRAGMA integrity_check") == ["ok"]
    assert query(theater.home, "PRAGMA foreign_key_check") == []
    for path in needed(theater):
        with Image.open(path) as image:
            image.load()


def assert_tidy(theater):
    """No lock, partial file, unused picture or unfinished job is left."""
    assert files(theater.home) == needed(theater) | cached(theater)
    assert query(theater.home, "SELECT id FROM leases UNION SELECT key FROM jobs WHERE status != 'done'") == []
