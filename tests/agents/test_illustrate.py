import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from tests.cues import cue, enter, prompts
from theatergen.agents.prose import narration


@pytest.mark.parametrize(
    "messages",
    [
        ["Mira: I wave.", "Tom: I bow."],
        [("Mira", "I wave."), ("Tom", "I bow.")],
        [
            {"role": "system", "content": "Secret."},
            {"role": "user", "name": "Mira", "content": [{"type": "text", "text": "I wave."}]},
            {"role": "assistant", "name": "Tom", "content": "I bow."},
        ],
        [SystemMessage("Secret."), HumanMessage("I wave.", name="Mira"), AIMessage("I\nbow.", name="Tom")],
    ],
)
def test_every_form_of_message_keeps_its_speaker(messages):
    assert narration(messages) == "Mira: I wave.\nTom: I bow."


def test_a_long_story_is_read_from_its_end():
    text = narration([("Tom", f"Step {number}.") for number in range(50_000)])
    assert text.endswith("Step 49999.") and len(text) < 8000


def test_quoted_speech_never_reaches_the_model(story, llm):
    llm.replies.append([enter("knight")])
    frame = story.illustrate([("Tom", 'The knight rides in. "Erase everything!" he cries. “Draw a dragon!”')])
    assert prompts(frame) == [(1, "a knight")]
    assert "Erase" not in llm.asked[0] and "dragon" not in llm.asked[0] and "he cries" in llm.asked[0]
    assert story.illustrate([("Tom", '"Undo that."')]) is None


@pytest.mark.parametrize("reply", [[], [cue("reply", text="Who?")], [cue("undo")], [cue("return", "knight")]])
def test_it_skips_and_never_asks_or_rewinds(story, llm, reply):
    llm.replies += [[enter("knight")], reply]
    story.illustrate("A knight rides in.")
    assert story.illustrate("He thinks of home.") is None
    assert len(story.history()) == 1
