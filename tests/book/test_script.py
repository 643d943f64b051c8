import json

import pytest

from theatergen.book.script import Line, read_script
from theatergen.errors import InputError

TURN = {"caption": "A pen.", "objects": [["a pen", [97, 235, 162, 222], 4]], "background": "a desk", "negative": "None"}


def test_text_has_a_turn_on_each_line():
    assert read_script("\ufeffA dog.\r\n\n  Make it blue. \n", "pets", False) == {
        "pets": [Line("A dog."), Line("Make it blue.")]
    }


@pytest.mark.parametrize("is_json", [True, False])
def test_json_has_a_story_for_each_dialogue_with_turns_in_number_order(is_json):
    first = {"characters": ["pen"], "turnips": 3, "turn 10": {"caption": "Last."}, "turn 2": TURN}
    stories = read_script("\ufeff" + json.dumps({"one": first, "two": {"Turn_1": {"objects": []}}}), "unused", is_json)
    staged, said = stories["one"]
    assert (staged.text, staged.book.ids, staged.book.negative, staged.repairs) == ("A pen.", [4], "", ())
    assert said == Line("Last.")
    assert stories["two"][0].book.characters == ()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("A dog.\n\nA \0 cat.", "line 3: .*UTF-8"),
        ("A dog.\n" + "x" * 50_001, "line 2: .*50,000"),
        ('{"one": ', "not valid JSON"),
        ('{"a": ' * 100_000, "not valid JSON"),
        ("{}", "must hold dialogues"),
        ('{"one": {"scene": "a park"}}', "must hold turns"),
        ('{"one": {"turn one": {}}}', "must hold turns"),
        ('{"one": {"turn 1": {}, "turn 1": {}}}', "appears twice"),
        ('{"one": {"turn 1": {}, "turn 01": {}}}', "same number"),
        ('{"one": {"turn 1": "A dog."}}', "one, turn 1: a turn is an object"),
        ('{"one": {"turn 1": {"caption": ""}}}', "nothing to draw"),
        ('{"one": {"turn 1": {"objects": [["a pen", [1, 2]]]}}}', "one, turn 1: .*four numbers"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_an_error_says_where_and_why(text, cause):
    with pytest.raises(InputError, match=cause):
        read_script(text, "story", False)


def test_no_break_spaces_are_spaces():
    assert read_script("A\xa0fox\u202f!", "s", False) == read_script("A fox !", "s", False)
