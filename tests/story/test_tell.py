import pytest

from tests.cues import enter, prompts
from theatergen import LLMError


def texts(story):
    return [frame.text for frame in story.history()]


def test_telling_again_resumes_after_a_failure(story, llm):
    llm.replies += [[enter("dog")], "?", "?", "?", [enter("cat")]]
    with pytest.raises(LLMError):
        list(story.tell(["A dog.", "A cat."]))
    assert prompts(list(story.tell(["A dog.", "A cat."]))[-1]) == [(1, "a dog"), (2, "a cat")]
    assert texts(story) == ["A dog.", "A cat."]


def test_an_edited_script_replays_from_the_edit_and_the_old_one_can_be_had_back(story, llm):
    llm.replies += [[enter("dog")], [enter("cat")], [enter("owl")]]
    list(story.tell(["A dog.", "A cat."]))
    assert prompts(list(story.tell(["A dog.", "An owl."]))[-1]) == [(1, "a dog"), (2, "a owl")]
    list(story.tell(["A dog.", "A cat."]))
    assert texts(story) == ["A dog.", "A cat."]


def test_telling_again_keeps_what_was_said_since(story, llm):
    llm.replies += [[enter("dog")], [enter("cat")]]
    list(story.tell(["A dog."]))
    story.say("A cat.")
    list(story.tell(["A dog."]))
    assert texts(story) == ["A dog.", "A cat."]


def test_a_chapter_carries_on_once(story, llm):
    llm.replies += [[enter("dog")], [enter("cat")]]
    story.say("A dog.")
    for _ in range(2):
        assert [frame.turn for frame in story.tell(["A cat."], chapter="two")] == [2]
    assert texts(story) == ["A dog.", "A cat."]
