import re
from random import Random

import pytest

from theatergen.agents.notation import pattern, read_cues, slips, spell_out, write_stage
from theatergen.book.cues import Rewind
from theatergen.book.directing import apply_cues
from theatergen.book.model import Stage
from training.talk.requests import message


def play(stage, reply):
    return apply_cues(stage, read_cues(spell_out(reply, stage)).cues)


@pytest.fixture
def stage():
    return play(Stage(), "new dog = a red dog; name dog = Rex; new hen = a hen; count hen = 4; new owl = an owl")


def test_the_prompt_says_only_what_a_label_does_not(stage):
    prompt = write_stage(play(stage, "remove owl"), "Hi")
    assert prompt == "Stage: dog = red dog named Rex; hen (4). Away: owl. Last: owl. User: Hi"


@pytest.mark.parametrize(
    ("reply", "plain"),
    [
        ("more hen = 2", "count hen = 6"),
        ("fewer hen = 1; bigger dog", "count hen = 3; bigger dog"),
        ("fewer hen = 9", "remove hen"),
        ("double hen", "count hen = 8"),
        ("halve hen", "count hen = 2"),
        ("keep dog; keep owl", "remove hen; return dog; return owl"),
    ],
)
def test_code_does_the_sums_and_the_lists(stage, reply, plain):
    assert spell_out(reply, stage) == plain


def test_only_someone_on_stage_can_be_drawn_again(stage):
    grammar = pattern(play(stage, "remove owl"))
    assert [who for who in ("", " dog", " owl", " cat") if re.fullmatch(grammar, f" retry{who}")] == ["", " dog"]
    assert read_cues("retry dog").cues == [Rewind(cue="retry", who="dog")]
    assert read_cues("retry").cues == [Rewind(cue="retry")]


@pytest.mark.parametrize(
    "reply",
    [
        "put dog left dog",
        "put dog between hen hen",
        "look dog = a black dog; look dog = a white dog",
        "new cat = a cat; put cat on background",
        "new cat = a hen",
        "new whale = a whale",
        "name hen = Dot",
    ],
)
def test_a_senseless_reply_is_noticed(stage, reply):
    assert slips(reply, stage, "Add a cat.") == 1


def test_every_training_answer_is_one_that_the_model_may_write_and_code_can_apply():
    rng = Random(0)
    for _ in range(300):
        situation, text, cues = message(rng)
        reply = "; ".join(cues)
        assert not re.search(r"[][{}|\0]", text)
        assert re.fullmatch(pattern(situation.stage), f" {reply}")
        assert not slips(reply, situation.stage, text), (text, reply)
        play(situation.stage, reply)
