"""What only a ledger on a server meets: outages, lost answers, lapsed leases and writers side by side."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from sqlalchemy import event, select

from tests.memory.helpers import (
    FORK,
    WAIT,
    assert_tidy,
    assert_whole,
    column,
    ended,
    files,
    lapse,
    noise,
    on_cluster,
    open_home,
    places,
    scene,
    started,
)
from theatergen import ConflictError, StoreError, Theater
from theatergen.memory import database, locks
from theatergen.memory.leases import current_lease
from theatergen.memory.schema import leases

pytestmark = on_cluster


def at_commit(action):
    """An `on_progress` that acts once, when the turn is drawn."""
    waiting = [action]
    return lambda progress: progress.node == "commit" and waiting and waiting.pop()()


@contextmanager
def losing_commits(theater, postgres, after):
    """Every other write loses its connection in COMMIT, just before the server carries that out or just `after`."""
    engine, lost = theater._store.database._kind.engine, []

    def lose(connection):
        driver = connection.connection.driver_connection
        if driver.execute("SELECT pg_current_xact_id_if_assigned()").fetchone()[0] or lost[-1:] == [True]:
            lost.append(not (lost and lost[-1]))
            if lost[-1]:
                if after:
                    driver.commit()
                    driver.execute("BEGIN")
                postgres.execute(f"SELECT pg_terminate_backend({driver.info.backend_pid}, 10000)")

    event.listen(engine, "commit", lose)
    yield
    event.remove(engine, "commit", lose)
    assert any(lost)


@pytest.mark.parametrize("after", [False, True])
def test_a_connection_lost_in_commit_does_nothing_twice(theater, postgres, monkeypatch, tmp_path, after):
    monkeypatch.setattr(database, "PAUSE", 0)
    story = theater.story("tale")
    story.stage(scene("a park", "dog"))
    with losing_commits(theater, postgres, after):
        story.stage(scene("a beach", "dog"))
        story.cast.rename("dog", "Rex")
        assert [story.undo().turn, story.undo().turn, story.redo().turn] == [2, 1, 2]
        theater.import_story(story.export(tmp_path / "tale.zip"), "copy")
        theater.delete("copy")
    assert len(story.turns()) == 3 and places(story.history()) == ["a park", "a beach"]
    assert_whole(theater)
    assert_tidy(theater)


def test_a_turn_waits_out_a_crash_of_the_server(theater, postgres):
    story, revival = theater.story("tale"), threading.Timer(0.5, postgres.start)
    story.stage(scene("a park", "dog"))
    story.stage(scene("a beach", "cat"), on_progress=at_commit(lambda: (postgres.stop(), revival.start())))
    revival.join()
    assert places(story.turns()) == ["a park", "a beach"]
    assert_whole(theater)
    assert_tidy(theater)


def test_a_long_outage_is_an_error_without_the_password_and_loses_nothing(postgres, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0.5)
    story = (theater := open_home()).story("tale")
    story.stage(scene("a park", "dog"))
    try:
        with pytest.raises(StoreError, match="Cannot use the ledger postgresql://theater") as refusal:
            story.stage(scene("a beach"), on_progress=at_commit(postgres.stop))
    finally:
        postgres.start()
    assert postgres.password not in f"{refusal.value} {refusal.value.__cause__} {theater._store.address}"
    assert story.stage(scene("a cave")).turn == 2


def test_a_lease_lasts_while_its_process_lives_and_no_longer(theater, monkeypatch):
    monkeypatch.setattr(locks, "TERM", 1.0)
    store, held = theater._store, FORK.Event()

    def work():
        with (own := store.address.open()).lease("", "tale") as lease:
            own.images.put(noise("take"))
            lease.store()
            held.set()
            time.sleep(WAIT)

    process = started(work)
    assert held.wait(WAIT)
    [first] = column(theater, select(leases.c.expires))
    while column(theater, select(leases.c.expires))[0] < first + locks.TERM:
        assert store.sweep() == 0
        time.sleep(0.1)
    process.kill()
    ended(process)
    deadline = time.monotonic() + WAIT
    while not store.sweep() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert files(theater) == set()


def test_no_lease_lapses_just_after_a_restart(theater, postgres):
    with theater._store.lease("", "tale") as lease:
        key = theater._store.images.put(noise("take"))
        lease.store()
        theater._store.database.write(lambda connection: connection.execute(leases.update().values(expires=1)))
        postgres.restart()
        assert theater._store.sweep() == 0 and files(theater) == {key}


def test_a_turn_whose_lease_lapsed_is_made_again_and_never_committed_bare(theater):
    story, attempts = theater.story("tale"), []
    commit = story._ledger.commit

    def swept_first(*arguments):
        attempts.append(current_lease.get().store())
        if len(attempts) == 1:
            lapse(theater)
            assert theater._store.sweep() > 0
        commit(*arguments)

    story._ledger.commit = swept_first
    assert story.stage(scene("a park", "dog")).turn == 1 and len(attempts) == 2
    assert_whole(theater)
    assert_tidy(theater)


def test_a_worker_stores_under_a_lease_only_while_that_lasts(theater, tmp_path):
    worker = theater._store.address.open(tmp_path / "worker")
    with theater._store.lease("", "tale") as lease:
        with worker.joined(lease.id, "tale"):
            key = worker.images.put(noise("take"))
        assert theater._store.images.get(key).tobytes() == noise("take").tobytes()
    with pytest.raises(ConflictError), worker.joined(lease.id, "tale"):
        worker.images.put(noise("late"))
    assert files(theater) == set()
    assert_tidy(theater)


def test_a_story_commits_while_another_of_its_owner_is_in_mid_commit(theater):
    slow, other = theater.story("slow"), theater.story("other")
    finish = slow._ledger._finish

    def meanwhile(*arguments):
        pool.submit(other.stage, scene("a beach", "cat")).result(WAIT)
        finish(*arguments)

    slow._ledger._finish = meanwhile
    with ThreadPoolExecutor(1) as pool:
        slow.stage(scene("a park"))
    assert sorted(theater.stories()) == ["other", "slow"]


def test_collecting_never_takes_a_picture_that_another_writer_starts_to_hold():
    def churn(name):
        theater = open_home(cache_mb=0.004)
        for _ in range(4):
            theater.story(name).stage(scene("a park", "dog"))
            assert all(map(theater._store.images.files.fetch, theater.story(name)._ledger.saved().images))
            theater.delete(name)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(churn, "abc"))
    assert_tidy(open_home())


def test_a_wrong_password_or_database_is_named_at_once(postgres):
    for url, cause in [(postgres.url("absent"), "does not exist"), (postgres.url("x").replace("@", "x@"), "password")]:
        with pytest.raises(StoreError, match=cause) as refusal:
            Theater(ledger=url)
        assert postgres.password not in str(refusal.value)
