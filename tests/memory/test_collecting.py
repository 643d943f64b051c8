import pytest

from tests.memory.helpers import (
    FORK,
    WAIT,
    assert_tidy,
    assert_whole,
    cached,
    ended,
    files,
    lapse,
    needed,
    noise,
    on_sqlite,
    open_home,
    places,
    scene,
    started,
)
from theatergen import ConflictError, InputError, StoreError
from theatergen.memory import leases, store
from theatergen.memory.leases import current_lease


def test_deleting_removes_exactly_what_nothing_else_uses(theater, forked):
    twin = theater.story("twin")
    twin.stage(scene("a park", "dog"))
    twin.undo()
    before = files(theater)
    removed = theater.delete("forked")
    assert theater.stories() == ["twin"] and twin.redo().image
    assert removed == len(before - files(theater)) > 0
    assert_whole(theater)
    theater.delete("twin")
    assert files(theater) == set()
    assert not [*theater.home.rglob("*.png")]


@on_sqlite
def test_a_deleted_story_leaves_no_words_in_the_file(theater, forked):
    theater.delete("forked")
    assert b"the moon" not in (theater.home / "ledger.sqlite").read_bytes()


def test_a_deleted_name_starts_afresh(theater):
    story = theater.story("tale")
    story.stage(scene("a park", "dog"))
    theater.delete("tale")
    with pytest.raises(InputError, match="no story"):
        theater.delete("tale")
    assert not story.cast and story.stage(scene("a cave")).turn == 1


def paused(name, book, stored=True):
    """A process that has drawn its turn, and commits it when told to."""
    ours, theirs = FORK.Pipe()

    def work():
        theater = open_home()
        ledger = (story := theater.story(name))._ledger
        commit = ledger.commit

        def wait_then_commit(*arguments):
            if stored:
                current_lease.get().store()
            theirs.send("drawn")
            theirs.recv()
            commit(*arguments)

        ledger.commit = wait_then_commit
        story.stage(book)

    process = started(work)
    assert ours.poll(WAIT)
    return process, lambda: ours.send("go")


@pytest.mark.parametrize("stored", [True, False])
def test_deleting_costs_a_live_job_none_of_its_pictures(theater, stored):
    old = theater.story("old").stage(scene("a park", "dog"))
    process, resume = paused("new", scene("a park", "dog"), stored)
    assert (theater.delete("old") == 0) == stored
    resume()
    assert ended(process) == 0 and theater.story("new").history()[0].picture == old.picture
    assert_whole(theater)
    assert_tidy(theater)


def test_a_story_in_mid_turn_is_deleted_only_once_that_has_died(theater, forked):
    process, _ = paused("forked", scene("a farm", "cow"))
    with pytest.raises(ConflictError, match="is being made"):
        theater.delete("forked")
    process.kill()
    ended(process)
    lapse(theater)
    theater.delete("forked")
    assert files(theater) == set()
    assert_tidy(theater)


def test_a_turn_cannot_be_added_to_one_that_was_deleted(theater, forked):
    ledger = forked._ledger
    head = ledger.head()
    theater.delete("forked")
    with pytest.raises(StoreError, match="was deleted"):
        ledger.stage(head)


def test_the_cache_keeps_to_its_cap_and_never_takes_from_a_story():
    theater = open_home(cache_mb=0.02)
    story = theater.story("zoo")
    for noun in ["cow", "pig", "hen", "cat", "owl", "fox"]:
        story.stage(scene("a farm", noun))
        assert 0 < sum(len(theater._store.images.read(key)) for key in cached(theater)) <= 20_000
        assert_tidy(theater)
    assert len(files(theater) - needed(theater)) <= 2  # of the six takes, which only the cache held
    assert_whole(theater)


def test_the_cache_drops_what_was_used_longest_ago():
    theater = open_home(cache_mb=0.007)  # room for two
    cache = theater._cache
    with theater.story("any")._ledger.job("key"):
        for key in "abc":
            cache.put(key, cache.images.put(noise(key)))
            assert cache.get("a")
    assert [key for key in "abc" if cache.get(key)] == ["a", "c"] and len(files(theater)) == 2


def test_a_turn_is_drawn_even_with_no_cache_at_all(monkeypatch):
    monkeypatch.setenv("THEATERGEN_CACHE_MB", "0")
    story = (theater := open_home()).story("bare")
    story.stage(scene("a park", "dog"))
    assert places(story.history()) == ["a park"] and files(theater) == needed(theater)


@pytest.mark.parametrize("size", [-1, "lots", float("nan"), float("inf")])
def test_a_senseless_cap_is_refused(size):
    with pytest.raises(InputError, match="cache_mb"):
        open_home(cache_mb=size)


def test_a_turn_writes_four_times_however_many_pictures_it_has(theater, forked):
    writes, write = [], theater._store.database.write
    theater._store.database.write = lambda *arguments: writes.append(1) or write(*arguments)
    forked.stage(scene("a farm", "dog", "cow", "pig", "hen"))
    assert len(writes) == 4


def test_a_turn_that_fails_leaves_its_takes_for_the_next_try(theater):
    cache = theater._cache
    with pytest.raises(ZeroDivisionError), theater.story("tale")._ledger.job("key"):
        cache.put("take", key := cache.images.put(noise("take")))
        raise ZeroDivisionError
    assert cache.get("take") == {"image": key}
    assert_tidy(theater)


def test_long_work_is_written_out_as_it_goes_and_collected_in_batches(theater, monkeypatch):
    monkeypatch.setattr(leases, "MOST_BYTES", 5000)  # room for one
    monkeypatch.setattr(store, "BATCH", 2)
    with theater.story("tale")._ledger.job("key"):
        keys = [theater._cache.images.put(noise(number)) for number in range(7)]
        assert files(theater) & set(keys) == set(keys[:6])
    assert files(theater) == set()
