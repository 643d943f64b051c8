import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cues import cue, enter, prompts
from theatergen import BookError, Frame, InputError, LLMError, Progress, Theater


def test_what_no_cue_names_stays_as_it_was(story, llm):
    llm.replies += [[enter("dog"), enter("cat"), cue("scene", text="a park")], [cue("look", "cat", look="a blue cat")]]
    first, second = story.say("A dog and a cat in a park."), story.say("Make it blue.")
    assert prompts(second) == [(1, "a dog"), (2, "a blue cat")]
    assert [entry.box for entry in second.book.characters] == [entry.box for entry in first.book.characters]
    assert (second.turn, second.book.background) == (2, "a park")


def test_small_talk_gets_words_and_makes_no_turn(story, planner, llm):
    llm.replies.append([cue("reply", text="Hello!")])
    frame = story.say("hi")
    assert (frame.reply, frame.turn, frame.image) == ("Hello!", 0, None)
    assert planner.stories() == []


def test_undo_restores_the_cast_and_retry_replaces_the_turn(story, llm):
    llm.replies += [[enter("dog")], [enter("cat")], [cue("undo")], [cue("retry")], [cue("undo")], [cue("undo")]]
    story.say("A dog.")
    story.say("A cat.")
    assert prompts(story.say("Undo that.")) == [(1, "a dog")]
    assert list(story.cast) == [1]
    assert story.say("Try again.").turn == 1
    assert [frame.text for frame in story.history()] == ["A dog."]
    assert story.say("Undo.").turn == 0
    assert story.say("Undo.").reply
    with pytest.raises(InputError, match="no turn to undo"):
        story.undo()


def test_an_invalid_reply_goes_back_with_the_reason(story, llm):
    llm.replies += ["I would rather not.", [cue("exit", "unicorn")], [enter("dog")]]
    assert prompts(story.say("A dog.")) == [(1, "a dog")]
    assert "no book here" in llm.asked[1]
    assert "'unicorn' is not the label" in llm.asked[2]


def test_a_model_that_never_makes_sense_leaves_no_trace(story, planner, llm):
    llm.replies += [[cue("exit", "unicorn")]] * 4
    with pytest.raises(LLMError, match=r"3 tries.*unicorn"):
        story.say("A dog.")
    assert (len(llm.asked), planner.stories()) == (3, [])


def test_a_whole_book_is_accepted_as_a_reply_and_repaired(story, llm):
    llm.replies.append("[('a dog', [0, 0, 200, 200], 1), ('a cat', [10, 0, 200, 200], 2)]\nBackground prompt: a park")
    frame = story.say("A dog and a cat.")
    dog, cat = frame.book.characters
    assert dog.box.overlap(cat.box) <= 0.25 and frame.repairs


def test_a_ready_made_book_that_cannot_be_read_names_the_cause(story):
    with pytest.raises(BookError, match="four numbers"):
        story.stage({"characters": [{"prompt": "a dog", "box": [1, 2]}]})


@pytest.mark.parametrize(("text", "cause"), [(" ", "needs some text"), ("a" * 50_001, "50,000"), ("\udc80", "UTF-8")])
def test_bad_text_is_refused_before_any_model_is_asked(story, llm, text, cause):
    with pytest.raises(InputError, match=cause):
        story.say(text)
    assert not llm.asked


@pytest.mark.parametrize("options", [{"models": "sd16"}, {"llm": "gpt"}, {"llm": 3}, {"seed": -1}])
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(InputError):
        Theater(**options)


def test_the_prompt_stays_bounded_and_finds_one_in_a_cast_of_300(story, llm):
    def name(number):
        return f"Bo{chr(97 + number // 26)}{chr(97 + number % 26)}"

    for start in range(0, 300, 15):
        new = range(start, start + 15)
        arrivals = [c for n in new for c in (enter(f"x{n}", "a goat"), cue("name", f"x{n}", name=name(n)))]
        llm.replies += [[*arrivals, *(cue("exit", f"x{n}") for n in new)], [cue("scene", text=f"field {start}")]]
        story.say("More goats pass by.")
        story.say("Another field.")
    llm.replies.append([cue("return", "goat38")])
    frame = story.say(f"{name(37)} comes back.")
    assert f'"label": "goat38", "name": "{name(37)}"' in llm.asked[-1]
    assert prompts(frame) == [(38, "a goat")]
    assert len(llm.asked[-1]) < 1.05 * len(llm.asked[5])


def test_a_turn_that_loses_a_race_is_planned_again_on_the_new_head(story, planner, llm):
    def overtaken():
        planner.story("test").stage({"characters": [["a cat", [0, 0, 99, 99], 1]]})
        return [enter("dog")]

    llm.replies += [overtaken, [enter("dog")]]
    frame = story.say("A dog.")
    assert (frame.turn, prompts(frame)) == (2, [(1, "a cat"), (2, "a dog")])


def test_no_turn_is_lost_among_many_writers(planner):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: planner.story("busy").stage({"background": f"scene {n}"}), range(12)))
    assert len({frame.book.background for frame in planner.story("busy").history()}) == 12


def test_stream_and_asay_play_the_same_turn(story, llm):
    llm.replies += [[enter("dog")], [enter("cat")]]
    *progress, frame = story.stream("A dog.")
    assert progress == [Progress("screenwriter"), Progress("commit")] and isinstance(frame, Frame)
    assert asyncio.run(story.asay("A cat.")).turn == 2


@pytest.mark.parametrize("name", ["../../up", "'; DROP TABLE stories; --", "物語 🎭"])
def test_a_name_is_only_text(planner, name):
    planner.story(name).stage({"background": "a park"})
    assert planner.stories() == [name]
    assert [path.name for path in planner.home.iterdir()] == ["ledger.sqlite"]
