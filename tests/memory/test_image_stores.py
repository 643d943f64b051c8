import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from tests.memory.helpers import assert_tidy, files, noise, on_cluster, on_sqlite, open_home, scene, urls
from theatergen import InputError, StoreError, Theater
from theatergen.interfaces.cli import main
from theatergen.memory import mirror


def copies(theater):
    return {path.stem for path in (theater.home / "mirror").glob("*")}


@pytest.fixture
def afar(theater, tmp_path):
    """Another machine of the same deployment."""
    return lambda: open_home(tmp_path / "afar", **urls(theater.home))


def test_a_picture_comes_back_as_it_went_in_until_it_is_removed(theater):
    images = theater._store.images
    key = images.put(noise("take"))
    assert images.get(key).tobytes() == noise("take").tobytes() and images.path(key).read_bytes() == images.read(key)
    assert images.remove([key]) == 1 and not images.path(key).exists()
    with pytest.raises(StoreError, match="missing or damaged"):
        images.get(key)


def test_a_cached_take_that_was_lost_is_drawn_again(theater):
    theater.story("first").stage(scene("a park", "dog"))
    theater._store.images.remove(lost := files(theater))
    theater.story("second").stage(scene("a park", "dog"))
    assert files(theater) == lost
    assert_tidy(theater)


@on_cluster
def test_another_machine_downloads_only_the_pictures_that_it_shows(forked, afar):
    frames = (theater := afar()).story("forked").turns()
    assert frames == forked.turns() and all(frame.drawn for frame in frames) and repr(frames) and not copies(theater)
    assert frames[1].path.read_bytes() == forked.turns()[1].path.read_bytes()
    assert copies(theater) == {frames[1].picture}


@on_cluster
def test_the_history_command_finds_the_stores_by_their_variables_and_downloads_nothing(theater, forked, tmp_path):
    variables = {f"THEATERGEN_{name.upper()}": url for name, url in urls(theater.home).items()}
    listed = CliRunner().invoke(main, ["history", "--story", "forked", "--home", f"{tmp_path}/afar"], env=variables)
    assert "Turn 2" in listed.stdout and not [*tmp_path.glob("afar/*/*")]


@on_cluster
def test_the_mirror_keeps_to_its_size_and_drops_what_was_read_longest_ago(forked, afar, monkeypatch):
    monkeypatch.setenv("THEATERGEN_MIRROR_MB", "0.009")  # room for two
    first, *others = (theater := afar()).story("forked").turns()
    for when, frame in enumerate(others):
        os.utime(frame.path, (old := frame.path.stat().st_mtime - 100 + when, old))
        assert first.path.exists()
    assert copies(theater) == {first.picture, others[-1].picture}


@on_cluster
def test_a_deleted_story_is_not_served_elsewhere_and_its_copies_expire(theater, forked, afar, monkeypatch):
    frame = (other := afar()).story("forked").frame
    assert other.linked(frame.token).path.exists()
    theater.delete("forked")
    assert other.linked(frame.token) is None
    monkeypatch.setattr(mirror, "LIFETIME", 0)
    kept = afar().story("new").stage(scene("a farm"))
    assert frame.picture not in copies(other) and kept.image


@on_cluster
def test_mixes_that_would_lose_pictures_are_refused(theater, forked, tmp_path):
    ours, theirs = urls(theater.home), urls(tmp_path / "theirs")
    local = open_home(tmp_path / "local", ledger="", images="")
    local.story("tale").stage(scene("a park"))
    for cause, home, ledger, images in [
        ("keeps its pictures in s3://", "a", ours["ledger"], theirs["images"]),
        ("keeps its pictures in s3://", "a", ours["ledger"], ""),
        ("belongs to another ledger", "a", theirs["ledger"], ours["images"]),
        ("belongs to another ledger", "a", "", ours["images"]),
        ("holds another ledger's pictures", "a", theirs["ledger"], f"file://{local.home}/images"),
        ("theatergen migrate", "local", "", theirs["images"]),
    ]:
        with pytest.raises(StoreError, match=cause):
            Theater(home=tmp_path / home, ledger=ledger, images=images)
    assert open_home(local.home, ledger="", images="").story("tale").frame.image


@on_cluster
def test_a_store_that_refuses_is_named_without_its_keys(s3):
    with pytest.raises(StoreError, match="s3://no!bucket/pictures") as absent:
        Theater(images="s3://no!bucket/pictures")
    with pytest.raises(InputError, match="environment") as keyed:
        Theater(images=f"s3://theater:hunter2@{s3.BUCKET}/keyed")
    assert "hunter2" not in str(keyed.value) and s3.environment["AWS_SECRET_ACCESS_KEY"] not in str(absent.value)


@on_sqlite
def test_pictures_may_lie_in_any_folder_and_are_then_looked_for_only_there(tmp_path, monkeypatch):
    monkeypatch.setenv("THEATERGEN_IMAGES", (tmp_path / "shared disk").as_uri())
    assert open_home().story("tale").stage(scene("a park")).path.is_relative_to(tmp_path / "shared disk")
    with pytest.raises(StoreError, match="keeps its pictures in"):
        open_home(images="")


@on_sqlite
@pytest.mark.parametrize("url", ["mysql://me:hunter2@127.0.0.1/x", "postgresql://me:a@hunter2@127.0.0.1/x", "hunter2"])
def test_a_senseless_ledger_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match="postgresql://USER") as refusal:
        Theater(ledger=url)
    assert "hunter2" not in str(refusal.value)


@on_sqlite
def test_a_home_needs_no_extra_and_a_url_names_it():
    code = """if True:
        import sys, pytest
        sys.modules.update(dict.fromkeys(["psycopg", "s3fs", "ray"]))
        from theatergen import InputError, Theater
        Theater(plan_only=True).story("tale").stage({"background": "a park", "characters": []})
        assert "fsspec" not in sys.modules
        for url in ({"ledger": "postgresql://127.0.0.1:1/x"}, {"images": "s3://pictures/x"}):
            with pytest.raises(InputError, match=r"pip install '.\\[cluster\\]'"):
                Theater(**url)
    """
    subprocess.run([sys.executable, "-c", code], check=True)
