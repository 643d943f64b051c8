"""The shipped adapter, on the kinds of request that it must not lose."""

import pytest

from theatergen import Theater


@pytest.fixture(scope="module")
def theater(tmp_path_factory):
    return Theater(llm="pocket", plan_only=True, home=tmp_path_factory.mktemp("home"))


def test_another_word_for_a_known_character_keeps_its_id(theater):
    story = theater.story("synonym")
    story.say("A dog and a cat in a park.")
    book = story.say("Make the puppy blue.").book
    assert [(entry.id, entry.prompt) for entry in book.characters] == [(1, "a blue dog"), (2, "a cat")]


def test_counts_go_up_from_what_is_there(theater):
    story = theater.story("count")
    story.say("Three lemons.")
    assert [entry.id for entry in story.say("Add two more lemons.").book.characters] == [1] * 5


def test_scenery_is_excluded_and_nobody_leaves(theater):
    story = theater.story("exclude")
    story.say("A fox on a beach.")
    book = story.say("No clouds, please.").book
    assert (book.negative, len(book.characters)) == ("clouds", 1)


def test_a_noun_that_fits_two_gets_a_question(theater):
    story = theater.story("twins")
    story.say("A red ball and a green ball.")
    assert story.say("Remove the ball.").reply.startswith("Which")
