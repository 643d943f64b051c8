"""Real processes that are killed, run out of room, or race each other."""

import os
import random
import resource
import signal
import sys
import time
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import pytest
from sqlalchemy import Engine, Pool, event

from tests.memory.helpers import (
    FORK,
    WAIT,
    assert_tidy,
    assert_whole,
    copied,
    emptied,
    ended,
    lapse,
    noise,
    on_sqlite,
    open_home,
    places,
    scene,
    started,
    unsynced,
)
from theatergen import StoreError
from theatergen.graphs import state
from theatergen.memory.bucket import Bucket

CACHE_MB = 0.03  # so small that turns evict
FILE_EVENTS = ("os.rename", "os.remove", "os.mkdir", "fcntl.flock")
Rehearsed = namedtuple("Rehearsed", "start archive states points")


def life(home, archive):
    """Does one of everything, and yields to acknowledge each."""
    theater = open_home(home, cache_mb=CACHE_MB)
    story = theater.story("main")
    steps = [
        lambda: story.stage(scene("a beach", "dog", "cat")),
        story.undo,
        lambda: theater.import_story(archive, "copy"),
        lambda: story.stage(scene("a cave", "bat")),
        lambda: theater.delete("doomed"),
    ]
    for step in steps:
        step()
        yield


def contents(theater):
    stories = map(theater.story, theater.stories())
    return {story.name: ([frame.picture for frame in story.turns()], places(story.history())) for story in stories}


def at_every_step(visit):
    """Calls `visit` before each write to the ledger, and each change to a file or a bucket."""

    def statement(_connection, _cursor, sql, *_):
        if sql.startswith(("INSERT", "UPDATE", "DELETE")):
            visit("row")

    def audit(name, arguments):
        if name in FILE_EVENTS or (name == "open" and str(arguments[0]).endswith(".partial")):
            visit(name)

    event.listen(Engine, "before_cursor_execute", statement)
    event.listen(Engine, "commit", lambda _: visit("commit"))
    sys.addaudithook(audit)
    fsync = os.fsync
    os.fsync = lambda file: (visit("fsync"), fsync(file))
    for name in ("write", "remove"):
        setattr(Bucket, name, around(getattr(Bucket, name), partial(visit, "bucket")))


def around(method, visit):
    def visited(bucket, keys, *arguments):
        if not keys:
            return method(bucket, keys, *arguments)
        visit()
        result = method(bucket, keys, *arguments)
        visit()
        return result

    return visited


@pytest.fixture(scope="module")
def rehearsals():
    return {}


@pytest.fixture
def rehearsed(rehearsals, backend, tmp_path_factory):
    if backend not in rehearsals:
        rehearsals[backend] = rehearse(tmp_path_factory.mktemp("faults"))
    return rehearsals[backend]


def rehearse(folder):
    """A home to start from, an archive, what the home holds after each step, and the points on the way."""
    start, archive = folder / "start", folder / "story.zip"
    ours, theirs = FORK.Pipe()

    def work():
        at_every_step((points := []).append)
        list(life(counted, archive))
        theirs.send(points)

    theater = open_home(start, cache_mb=CACHE_MB, ledger="", images="")
    theater.story("main").stage(scene("a park", "dog"))
    theater.story("doomed").stage(scene("a park", "dog", "rat"))
    theater.story("doomed").export(archive)
    warm = copied(start, folder / "harmed")
    states = [contents(warm), *(contents(warm) for _ in life(warm.home, archive))]
    counted = copied(start, folder / "counted").home
    process = started(work)
    assert ours.poll(WAIT)
    points = ours.recv()
    assert ended(process) == 0
    return Rehearsed(start, archive, states, points)


def survive(rehearsed, prepare, meanwhile=lambda process: None):
    """Runs `life` in a process that is harmed, and holds what is left to the promises. Returns its exit code."""
    start, archive, states, _ = rehearsed
    # Always the same home, whose statements are then compiled once for all the forks.
    copied(start, home := emptied(start.with_name("harmed")))
    acknowledged = FORK.RawValue("i", 0)

    def work():
        prepare()
        try:
            for _ in life(home, archive):
                acknowledged.value += 1
        except StoreError:
            os._exit(2)

    process = started(work)
    meanwhile(process)
    code, done = ended(process), acknowledged.value
    theater = open_home(home, cache_mb=CACHE_MB)
    # A kill can fall between a commit and its acknowledgement. An error cannot.
    assert contents(theater) in states[done : done + (2 if code < 0 else 1)]
    assert_whole(theater)
    lapse(theater)
    before = places((story := theater.story("main")).history())
    assert story.stage(scene("a beach", "cat")).image and places(story.history()) == [*before, "a beach"]
    assert_tidy(theater)
    return code


KINDS = ["row", "commit", "open", "fsync", *FILE_EVENTS]
# Each kind of step is hit once in every part of the run.
KILLS = [
    *(("sqlite", kind, part, 7) for kind in KINDS for part in range(7)),
    *(
        pytest.param("cluster", kind, part, 4, marks=pytest.mark.cluster)
        for kind in ("row", "commit", "bucket")
        for part in range(4)
    ),
]


@pytest.mark.parametrize(("backend", "kind", "part", "parts"), KILLS, indirect=["backend"])
def test_a_kill_at_any_step_loses_no_acknowledged_turn(rehearsed, kind, part, parts):
    points, steps = [number for number, name in enumerate(rehearsed.points) if name == kind], count()
    fatal = points[int((part + random.Random(f"{kind} {part}").random()) / parts * len(points))]

    def die(_):
        if next(steps) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    assert survive(rehearsed, lambda: at_every_step(die)) == -signal.SIGKILL


@on_sqlite
@pytest.mark.parametrize("seed", range(8))
def test_a_kill_inside_sqlite_loses_no_acknowledged_turn(rehearsed, seed):
    journal, commits = rehearsed.start.with_name("harmed") / "ledger.sqlite-journal", random.Random(seed).randint(1, 14)

    def kill(process):
        seen, was = 0, False
        while seen < commits and process.is_alive():
            seen, was = seen + ((now := journal.exists()) and not was), now
            time.sleep(0.0002)
        process.kill()

    survive(rehearsed, lambda: event.remove(Pool, "connect", unsynced), kill)


@on_sqlite
@pytest.mark.parametrize("seed", range(8))
def test_a_full_disk_is_an_error_that_loses_nothing(rehearsed, seed):
    """From some step on, the kernel refuses to write past a file's first kilobyte."""
    kind, steps = ["row", "open"][seed % 2], count()
    points = [number for number, name in enumerate(rehearsed.points) if name == kind]
    full = random.Random(seed).choice(points[: len(points) * 3 // 4])

    def fill(_):
        if next(steps) == full:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))

    assert survive(rehearsed, lambda: at_every_step(fill)) == 2


@on_sqlite
def test_a_picture_that_does_not_fit_is_named_and_leaves_no_part_behind(theater):
    def work():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))
        with pytest.raises(StoreError, match="Cannot store a picture"):
            theater._cache.images.put(noise("large"))

    assert ended(started(work)) == 0
    assert_tidy(theater)


def write(home, name, gate):
    gate.wait(WAIT)
    story = open_home(home).story("shared")
    for number in range(4):
        story.stage(scene(f"{name} {number}", name))


@pytest.mark.parametrize("kind", ["processes", "threads"])
def test_writers_all_get_their_turns_in_order_from_a_home_that_did_not_exist(tmp_path, kind):
    names, gate = ["cow", "pig", "hen"], FORK.Barrier(3)
    if kind == "processes":
        assert [*map(ended, [started(write, tmp_path, name, gate) for name in names])] == [0, 0, 0]
    else:
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda name: write(tmp_path, name, gate), names))
    story = (theater := open_home(tmp_path)).story("shared")
    assert len(story.branches()) == 1 and len(story.cast) == 3
    for name in names:
        assert [place for place in places(story.history()) if name in place] == [f"{name} {n}" for n in range(4)]
    assert_whole(theater)
    assert_tidy(theater)


def test_a_slow_writer_is_not_starved_by_a_busy_one(theater, monkeypatch):
    monkeypatch.setattr(state, "MOST_PLANS", 12)
    stop, busy = FORK.Event(), FORK.Event()

    def chatter():
        story = open_home().story("shared")
        while not stop.is_set():
            story.stage(scene("a market"))
            busy.set()

    rival = started(chatter)
    try:
        assert busy.wait(WAIT)
        assert theater.story("shared").stage(scene("a library"), on_progress=lambda _: time.sleep(0.25)).turn > 1
    finally:
        stop.set()
    assert ended(rival) == 0
