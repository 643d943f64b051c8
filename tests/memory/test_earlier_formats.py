"""A story as the first format kept it, drawn by the pocket set and shrunk. Add fixtures; never make these again."""

from pathlib import Path

import pytest

from tests.memory.helpers import assert_tidy, assert_whole, copied, files, open_home, places, scene
from theatergen import Box

FIRST = Path(__file__).parent / "fixtures" / "format-1"


@pytest.mark.parametrize("source", ["home", "archive"])
def test_a_story_of_the_first_format_opens_and_carries_on(tmp_path, source):
    if source == "home":
        theater = copied(FIRST / "home", tmp_path / "old")
    else:
        (theater := open_home()).import_story(FIRST / "story.zip")
    story = theater.story("seaside")
    assert_whole(theater)

    told = ["A dog is on the beach.", "A dog is now called Zoë.", "Pip joins the cast."]
    assert [frame.text for frame in story.history()] == told
    zoe, pip = story.cast.values()
    assert (zoe.name, zoe.look, zoe.on_stage, zoe.reference.exists()) == ("Zoë", "a dog", True, True)
    assert (pip.name, pip.look, pip.on_stage, pip.photos[0].exists()) == ("Pip", "a duck", False, True)
    assert story.redo().book.background == "a park"

    duck = story.goto(story.branches()[0])
    assert (duck.text, duck.image.size, duck.repainted) == ("A duck joins it. 🦆", (64, 64), (Box(207, 192, 156, 156),))
    assert [entry.box for entry in duck.book.characters] == [(60, 260, 180, 180), (300, 280, 160, 160)]
    story.stage(scene("a farm", "cow"))
    assert places(story.history()) == ["a beach", "a beach", "a farm"]

    assert_tidy(theater)
    theater.delete("seaside")
    assert len(files(theater)) == (source == "home")  # a backdrop that is cached for no story
