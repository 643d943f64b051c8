import random

import pytest

from tests.cues import cue
from tests.memory.helpers import noise, open_home, places, scene
from theatergen import InputError
from theatergen.memory.picture import Picture
from theatergen.memory.records import Outcome, undrawn_turn


def looks(story):
    return {member.look for member in story.cast.values()}


def test_branching_loses_nothing_and_the_cast_goes_with_the_turn(forked):
    assert places(forked.history()) == ["a park", "the moon"] and looks(forked) == {"a dog", "a owl"}
    assert places(forked.turns()) == ["a park", "a beach", "a cave", "the moon"]
    cave, moon = forked.branches()
    assert forked.goto(cave.id[:8]) == cave and cave.image
    assert places(forked.history()) == ["a park", "a beach", "a cave"] and looks(forked) == {"a dog", "a cat", "a bat"}
    assert forked.goto(moon) == moon


def test_redo_retraces_the_way_back_even_along_an_older_branch(forked):
    forked.goto(forked.branches()[0])
    assert forked.goto(0).turn == 0 and not forked.cast
    reopened = open_home().story("forked")
    assert places(reopened.redo() for _ in range(3)) == ["a park", "a beach", "a cave"]
    with pytest.raises(InputError, match="no turn to redo"):
        reopened.redo()


def test_a_spoken_undo_can_be_redone(story, llm):
    story.stage(scene("a park"))
    last = story.stage(scene("a beach"))
    llm.replies.append([cue("undo")])
    assert story.say("Undo that.").turn == 1
    assert story.redo() == last


def test_any_walk_agrees_with_a_plain_list(theater):
    story, chance, paths = theater.story("walk"), random.Random(0), {}
    line, at = [], 0
    for step in range(60):
        move = chance.choice(["stage", "undo", "undo", "redo", "redo", "number", "id"])
        if move == "undo" and at:
            story.undo()
            at -= 1
        elif move == "redo" and at < len(line):
            story.redo()
            at += 1
        elif move == "number":
            story.goto(at := chance.randint(0, len(line)))
        elif move == "id" and paths:
            path = paths[story.goto(chance.choice(list(paths))).id]
            line, at = line if line[: len(path)] == path else path, len(path)
        elif move == "stage":
            line, at = [*line[:at], story.stage(scene(f"place {step}")).id], at + 1
            paths[line[-1]] = line
        assert [frame.id for frame in story.history()] == line[:at]


@pytest.mark.parametrize(
    ("turn", "cause"), [(3, "no turn 3"), (-1, "number"), ("abc", "8 or more"), ("%" * 8, "number"), (True, "number")]
)
def test_going_nowhere_is_refused_and_moves_nothing(forked, turn, cause):
    with pytest.raises(InputError, match=cause):
        forked.goto(turn)
    assert places(forked.history()) == ["a park", "the moon"]


def test_a_turn_of_another_story_is_out_of_reach(theater, forked):
    with pytest.raises(InputError, match="no turn whose id"):
        forked.goto(theater.story("other").stage(scene("a park")))


def test_places_are_found_only_on_the_way_to_a_turn(forked):
    again = forked.stage(scene("a park", "hen"))
    forked.stage(scene("a farm"))
    ledger = forked._ledger
    assert ledger.places(ledger.head()) == ["a farm", "a park", "the moon"]
    assert ledger.last_at(ledger.head(), "a park").id == again.id
    assert ledger.last_at(ledger.head(), "a farm") == ledger.head()
    assert ledger.last_at(ledger.head(), "a beach") is None


def test_any_text_comes_back_as_it_went_in(theater):
    odd = "a\0b \\u0000 \\\0 \uffff0 \uffff %s ' 🦆"
    ledger = theater.owned_by("\uffff" * 200).story(name := "".join(map(chr, range(0x20000, 0x20000 + 200))))._ledger
    picture = Picture(image=theater._cache.images.put(noise("odd")), place=odd, notes=(odd,), models="", fingerprint="")
    turn = undrawn_turn(None, odd, picture=picture, repairs=(odd,))
    ledger.commit("key", None, Outcome(turn=turn), {}, 0)
    assert ledger.head() == ledger.last_at(turn, odd) == turn and ledger.places(turn) == [odd]
    assert ledger.recall("plan", lambda: odd + "\ud800") == odd + "\ud800" and ledger.some([odd, "\ud800"]) == []
    assert theater.owned_by("\uffff" * 200).stories() == [name]
