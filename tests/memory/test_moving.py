import json
import subprocess

import pytest
from typer.testing import CliRunner

from tests.memory.helpers import assert_whole, files, noise, on_cluster, open_home, places, rows, scene, urls
from theatergen import InputError, StoreError
from theatergen.book.script import Line
from theatergen.interfaces.cli import main
from theatergen.memory.moving import migrate

pytestmark = on_cluster
SCRIPT = [Line.staged(scene(place, "dog")) for place in ("a park", "a beach")]


@pytest.fixture
def local(tmp_path):
    theater = open_home(tmp_path / "local", ledger="", images="")
    list((story := theater.story("tale")).tell(SCRIPT))
    story.pages.caption(1, "Once upon a time.")
    theater.owned_by("ann").story("tale").stage(scene("a cave", "bat"))
    return theater


def content(theater):
    """The cache's entries get new ids."""
    return {name: rows(theater)[name] for name in ("stories", "turns", "cast_pages", "jobs", "cache_sizes")}


def test_the_command_copies_every_owner_and_only_reads_the_home(local, theater, monkeypatch):
    before = {path: path.read_bytes() for path in local.home.rglob("*.*")}
    monkeypatch.setenv("THEATERGEN_LEDGER", urls(theater.home)["ledger"])
    arguments = ["migrate", "--home", str(local.home), "--images", urls(theater.home)["images"], "--json"]
    moved = json.loads(CliRunner().invoke(main, arguments, catch_exceptions=False).stdout)
    assert (moved["stories"], moved["turns"], moved["uploaded"]) == (2, 4, len(files(local)))
    assert before == {path: path.read_bytes() for path in local.home.rglob("*.*")}
    assert content(theater) == content(local) and files(theater) == files(local)
    story, told = theater.story("tale"), local.story("tale").history()
    assert list(story.tell(SCRIPT)) == told[:2] and story.pages[0].caption == "Once upon a time."
    assert theater.linked(told[0].token).path.read_bytes() == told[0].path.read_bytes()


def test_run_again_it_resumes_mends_and_catches_up(local, theater):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        migrate(local.home, **urls(theater.home), on_story=interrupt)
    first = files(theater)
    theater._store.images.files.write({theater.story("tale").frame.picture: b"rot"}, "", again=True)
    local.story("tale").stage(scene("a farm"))
    assert migrate(local.home, **urls(theater.home)).uploaded == len(files(local) - first) + 1
    assert content(theater) == content(local)
    assert_whole(theater)

    theater.story("tale").stage(scene("the moon"))
    assert migrate(local.home, **urls(theater.home)).uploaded == 0
    assert places(theater.story("tale").history())[-1] == "the moon"


def test_a_different_story_of_the_same_name_stops_it_before_anything_is_copied(local, theater):
    theater.owned_by("ann").story("tale").stage(scene("the moon"))
    before = rows(theater)
    with pytest.raises(InputError, match="different story called 'tale'"):
        migrate(local.home, **urls(theater.home))
    assert rows(theater) == before


def test_damage_on_either_side_is_named(local, theater, tmp_path):
    migrate(local.home, **urls(theater.home))
    theater._store.database.write(lambda connection: connection.exec_driver_sql("UPDATE turns SET text = 'rot'"))
    with pytest.raises(StoreError, match="'tale' reads back differently"):
        migrate(local.home, **urls(theater.home))
    noise("rot").save(local.story("tale").frame.path)
    with pytest.raises(StoreError, match="of 'tale' is missing or damaged"):
        migrate(local.home, **urls(theater.home))
    with pytest.raises(InputError, match="nothing to move"):
        migrate(tmp_path / "absent", **urls(theater.home))


def test_a_backup_made_as_the_manual_says_restores(postgres, s3, ledger_url, images_url, tmp_path):
    live = open_home(ledger=ledger_url, images=images_url)
    bucket, backup, dump = live._store.images.files._files, s3.prefix(), tmp_path / "ledger.dump"

    def run(program, url, *arguments):
        address = url.replace(f":{postgres.password}", "")
        subprocess.run([postgres.programs / program, "-d", address, *arguments], env=login, check=True)

    login = {"PGPASSWORD": postgres.password}
    live.story("early").stage(scene("a park", "dog"))
    bucket.copy(f"{images_url}/*", f"{backup}/")
    live.story("late").stage(scene("a cave"))
    run("pg_dump", ledger_url, "--format=custom", f"--file={dump}")
    live.delete("early")
    bucket.copy(f"{images_url}/*", f"{backup}/")

    run("pg_restore", restored := postgres.database(), "--no-owner", dump)
    theater = open_home(tmp_path / "restored", ledger=restored, images=backup)
    assert theater.stories() == ["early", "late"] and theater.story("early").stage(scene("a farm")).turn == 2
    assert_whole(theater)
