"""What the ledger sustains at 10,000 and 100,000 stories, on SQLite and on a PostgreSQL server that it starts.

A turn makes the calls that a drawn edit does: two new takes, three found in the cache, and a frame. No model runs, and
the pictures are single pixels in a folder. Both databases wait for the disk at every commit.
"""

import argparse
import multiprocessing
import random
import re
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from PIL import Image
from sqlalchemy import Engine, event

from benchmarks.turns import seconds
from tests.servers import Postgres
from theatergen import Theater
from theatergen.memory.cache import Cache, digest
from theatergen.memory.ledger import Ledger
from theatergen.memory.picture import Picture
from theatergen.memory.records import Outcome, random_id, undrawn_turn
from theatergen.memory.schema import cast_pages, jobs, stories, turns, uses
from theatergen.memory.shelf import Shelf
from theatergen.memory.store import Address, Store

BOOK = {
    "background": "a park",
    "characters": [["a red fox", [40, 250, 180, 180], 1], ["a dog", [280, 250, 200, 200], 2]],
}
IDS = {"id", "story", "parent", "token", "head", "tip", "turn", "holder", "image"}  # the columns that a copy renames
NAME, FIRST = "story", "first"


def tag(number: int) -> str:
    """An owner's name, and the start of its ids. They are scattered as random ones are."""
    return f"{number * 2654435761 % 2**32:08x}"


def play(store: Store, owner: str) -> None:
    ledger, cache, key = Ledger(store, owner, NAME), Cache(store, owner, 10**9), digest(random_id())

    def drawn(take: str | None = None) -> str:
        if take and (kept := cache.get(take)):
            return kept["image"]
        image = cache.images.put(Image.new("RGBA", (1, 1), tuple(random.randbytes(4))))
        if take:
            cache.put(take, image)
        return image

    ledger.finished(key)
    stage, seed = ledger.stage(head := ledger.head()), ledger.seed()
    with ledger.job(key):
        ledger.places(head)
        ledger.last_at(head, "a park")
        _, _, backdrop, *cutouts = map(drawn, ["reference", "take", "backdrop", random_id(), random_id()])
        picture = Picture(image=drawn(), backdrop=backdrop, place="a park", cutouts=cutouts, models="", fingerprint="")
        turn = undrawn_turn(head, "The fox looks up at the dog.", picture=picture)
        ledger.commit(key, head, Outcome(turn=turn), stage.cast, seed or 0)


def fill(store: Store, start: int, end: int) -> None:
    """Copies of the first story, each with an owner of its own."""
    with store.database.transaction(write=True) as connection:
        run = connection.exec_driver_sql
        story = run(f"SELECT id FROM stories WHERE owner = '{FIRST}'").scalar()
        if store.shared:
            run("SET LOCAL session_replication_role = replica")  # which checks no foreign keys
        else:
            run("PRAGMA cache_size = -500000")
        run("CREATE TEMPORARY TABLE copies (tag text)")
        run("INSERT INTO copies VALUES " + ", ".join(f"('{tag(number)}')" for number in range(start, end)))
        own = {stories: "id", turns: "story", cast_pages: "story", uses: "holder"}
        for table, rows in (
            {t: f"{column} = '{story}'" for t, column in own.items()} | {jobs: f"owner = '{FIRST}'"}
        ).items():
            names = table.c.keys()
            values = ("tag" if n == "owner" else f"tag || substr({n}, 9)" if n in IDS else n for n in names)
            run(
                f"INSERT INTO {table} ({', '.join(names)}) SELECT {', '.join(values)} FROM copies, {table} WHERE {rows}"
            )
        run("DROP TABLE copies")
        if store.shared:
            run("ANALYZE")


def size(store: Store) -> int:
    if not store.shared:
        return (store.address.home / "ledger.sqlite").stat().st_size
    return store.database.read(lambda c: c.exec_driver_sql("SELECT pg_database_size(current_database())").scalar())


def write(address: Address, owners: list[str], duration: float) -> float:
    random.seed()
    store, count = address.open(), 0
    for owner in owners:
        play(store, owner)
    start = time.perf_counter()
    while (spent := time.perf_counter() - start) < duration:
        play(store, owners[count % len(owners)])
        count += 1
    return count / spent


def throughput(store: Store, count: int, writers: int, duration: float) -> float:
    owners = [tag(number) for number in random.sample(range(count), 20 * writers)]
    with multiprocessing.get_context("fork").Pool(writers) as pool:
        return sum(pool.starmap(write, [(store.address, owners[k::writers], duration) for k in range(writers)], 1))


def opening(theater: Theater, count: int) -> float:
    def read(story) -> object:
        return story.history(), story.cast

    owners = map(tag, random.choices(range(count), k=100))
    return median(seconds(lambda: read(theater.owned_by(owner).story(NAME))) for owner in owners)  # noqa: B023


def scans(store: Store, owner: str) -> set[str]:
    """The tables that grow with the stories, and are read whole in a turn, an undo, a listing or a deletion."""
    asked = {}

    def note(_connection, _cursor, sql, values, _context, many) -> None:
        if not many and sql.startswith(("SELECT", "WITH", "UPDATE", "DELETE")):
            asked[sql] = values

    event.listen(Engine, "before_cursor_execute", note)
    ledger, shelf = Ledger(store, owner, NAME), Shelf(store, Cache(store, owner, 10**9), owner)
    play(store, owner)
    head = ledger.head()
    for call in (ledger.back, ledger.forward, ledger.saved, ledger.turns, shelf.names):
        call()
    ledger.lineage(head), ledger.starting(head.id[:8]), shelf.linked(head.token, False), shelf.delete(NAME)
    event.remove(Engine, "before_cursor_execute", note)
    explain = "EXPLAIN " if store.shared else "EXPLAIN QUERY PLAN "
    with store.database.transaction(write=True) as connection:
        plans = " ".join(str(connection.exec_driver_sql(explain + sql, values).all()) for sql, values in asked.items())
    return set(re.findall(r"(?:Seq Scan on|SCAN) (stories|turns|cast_pages|jobs|uses)", plans))


def measure(theater: Theater, options: argparse.Namespace) -> None:
    store, filled = theater._store, 0
    theater.owned_by(FIRST).story(NAME).stage(BOOK)
    play(store, FIRST)
    for count in options.stories:
        before = size(store)
        fill(store, filled, count)
        each, filled = (size(store) - before) // (count - filled), count
        rates = (f"{throughput(store, count, n, options.seconds):.0f} with {n}" for n in options.writers)
        print(
            f"{'PostgreSQL' if store.shared else 'SQLite'}, {count:,} stories: turns a second by writers: "
            f"{', '.join(rates)}; opening a story {1000 * opening(theater, count):.1f} ms; "
            f"{each:,} bytes a story of two turns",
            flush=True,
        )
    print("  tables scanned:", *sorted(scans(store, tag(1))) or ["none"], flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stories", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--writers", type=int, nargs="+", default=[1, 2, 4], help="processes")
    parser.add_argument("--seconds", type=float, default=4, help="of each run of writers")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder, postgres = Path(stack.enter_context(TemporaryDirectory())), stack.enter_context(Postgres(durable=True))
        for home, ledger in (("sqlite", ""), ("postgres", postgres.database())):
            measure(Theater(home=folder / home, ledger=ledger, images="", plan_only=True), options)


if __name__ == "__main__":
    main()
