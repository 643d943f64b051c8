"""The pocket set on two workers, against the same in one process."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps
from typer.testing import CliRunner

from tests.cluster.conftest import book
from tests.servers import free_ports
from theatergen import InputError, JobCancelledError, StoreError, Theater
from theatergen.interfaces.cli import main
from theatergen.tools.draw import Drawing

pytestmark = pytest.mark.cluster
TOLERANCE = 1  # of 255, over a whole picture, as docs/deploy.md states
SCRIPT = {
    "farm": {"turn 1": book("a cow", "a hen"), "turn 2": book("a cow sleeping", "a hen")},
    "wood": {"turn 1": book("a fox", background="a forest"), "turn 2": {"caption": "Add an owl."}},
    "shore": {"turn 1": book("a crab", background="a beach")},
}
WITHOUT_TORCH = """
import sys
from theatergen.interfaces.cli import main
main(standalone_mode=False)
assert "torch" not in sys.modules
"""


@pytest.fixture
def open_theater(cluster):
    opened = []
    yield lambda **parts: opened.append(Theater("pocket", seed=0, ray=cluster.address, **parts)) or opened[-1]
    for theater in opened:
        theater.close()


def apart(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


def test_tell_gives_the_same_books_and_pictures_loads_no_torch_and_resumes(cluster, tools, tmp_path, monkeypatch):
    (file := tmp_path / "script.json").write_text(json.dumps(SCRIPT))
    command = ["tell", str(file), "--models", "pocket", "--seed", "0", "--json"]
    with_ray = [*command, "--ray", cluster.address, "--out", str(tmp_path / "out")]
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *with_ray], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    spread = sorted(map(json.loads, done.stdout.splitlines()), key=lambda line: list(SCRIPT).index(line["story"]))

    again = CliRunner().invoke(main, with_ray, catch_exceptions=False)
    assert sorted(again.stdout.splitlines()) == sorted(done.stdout.splitlines())

    monkeypatch.setattr("theatergen.company.Company._new_toolbox", lambda _: tools)
    alone = CliRunner().invoke(main, [*command, "--home", str(tmp_path / "alone")], catch_exceptions=False)
    assert len(spread) == 5
    for one, other in zip(spread, map(json.loads, alone.stdout.splitlines()), strict=True):
        assert all(one[key] == other[key] for key in ("story", "turn", "book", "repairs"))
        assert apart(Image.open(one["image"]), Image.open(other["image"])) <= TOLERANCE


def test_previews_stream_back_and_a_cancelled_turn_leaves_nothing(open_theater):
    story = open_theater().story("watched")
    job = story.submit(book("a pig"), previews=True)
    shown = {(event.node, event.character) for event in job.events() if event.image}
    assert shown == {("rehearsal", 1), ("performance", None)} and job.result().image

    def cancel(progress):
        if progress.total:
            raise JobCancelledError

    with pytest.raises(JobCancelledError):
        story.stage(book("a pig", "a goat"), on_progress=cancel)
    assert len(story.turns()) == 1


def test_a_users_parts_run_in_the_users_process(open_theater):
    called = []
    theater = open_theater(
        validators=[lambda book: called.append("validator") or book],
        renderer=lambda shot: called.append("renderer") or ImageOps.expand(shot.composite, 8, "red"),
        critics=[lambda *_: called.append("critic") or ["Too red."]],
    )
    frame = theater.story("extended").stage(book("a dog"))
    assert list(dict.fromkeys(called)) == ["validator", "renderer", "critic"]
    assert frame.image.getpixel((1, 1)) == (255, 0, 0) and "Too red." in frame.notes


def test_boards_photos_guides_and_single_tools_are_drawn_by_the_workers(open_theater):
    theater = open_theater()
    story = theater.story("all sorts")
    frames = story.board(["A dog is in the park.", "The dog falls asleep."], renderer="storybooth")
    assert [bool(frame.image) for frame in frames] == [True, True]

    frame = story.stage(book("a dog"))
    assert story.backstage(frame).guides().lineart.size == frame.image.size
    assert theater.story("cast").cast.add("Rex", frame.path, look="a dog").photos
    with theater.tools().exclusive() as tools:
        steps, size = [], (tools.models.take_side,) * 2
        image = tools.artist.draw(Drawing(["a cat"], size, 0, tools.models.takes), steps.append)
        assert image.size == size and steps[-1].done == steps[-1].total > 0
        with pytest.raises(InputError, match="on Ray's workers"):
            tools.painter.draw(None)
    assert theater._company._toolbox is None and theater._company._writer is None


@pytest.mark.parametrize("twin", [False, True])
def test_a_home_that_the_workers_cannot_see_is_refused_before_anything_is_drawn(open_theater, tmp_path, twin):
    """As if on another machine, where its path leads nowhere, or to another home."""
    theater, events, there = open_theater(), [], tmp_path / "there"
    if twin:
        Theater(home=there, plan_only=True).close()
    theater._store.address = replace(theater._store.address, home=there)
    with pytest.raises(StoreError, match=r"cannot see .*there.*THEATERGEN_LEDGER"):
        theater.story("far").stage(book("a dog"), on_progress=events.append)
    assert not any(event.total for event in events) and there.exists() == twin and not theater.stories()


def test_a_cluster_that_is_not_there_is_named(tmp_path):
    (file := tmp_path / "script.txt").write_text("A dog.")
    address = f"127.0.0.1:{free_ports(1)[0]}"
    command = [sys.executable, "-m", "theatergen", "tell", file, "--models", "pocket", "--ray", address]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.startswith(f"Error: Cannot join the Ray cluster at {address}")
