import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.book.effort import within_a_second
from theatergen.book.model import MAX_TEXT, Book, Box, Entry
from theatergen.book.reading import read_book, read_json, without_thinking
from theatergen.errors import BookError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)

BOOK = Book(
    background="a park",
    characters=(
        Entry(id=1, prompt="a dog", box=Box(64, 128, 128, 256)),
        Entry(id=2, prompt="a cat", box=Box(256, 128, 192, 64)),
    ),
)
ROWS = (
    '{"id": 1, "prompt": "a dog", "box": [64, 128, 128, 256]}, {"id": 2, "prompt": "a cat", "box": [256, 128, 192, 64]}'
)
JSON = f'{{"background": "a park", "characters": [{ROWS}]}}'
LISTS = '{"background": "a park", "objects": [["a dog", [64, 128, 128, 256], 1], ["a cat", [256, 128, 192, 64], 2]]}'
TUPLES = "[('a dog', [64, 128, 128, 256], 1), ('a cat', [256, 128, 192, 64], 2)]"
PAPER = f"<Characters>: {TUPLES.replace(chr(39), '')} <Background prompt>: a park <Negative prompt>: None"
LMD = "[('a dog', [64, 128, 128, 256]), ('a cat', [256, 128, 192, 64])]\nBackground prompt: a park\nNegative prompt: "
FULL_WIDTH = str.maketrans(",:()[]{}", "，：（）［］｛｝")
REPLIES = {
    "json": JSON,
    "lists": LISTS,
    "paper": PAPER,
    "lmd": LMD,
    "quoted tuples": f"Objects: {TUPLES}\nBackground prompt: a park\nNegative prompt: None.",
    "markdown": f"**Objects:** {TUPLES}\n**Background prompt:**\na park\n**Negative prompt:**\nHope that helps!",
    "tuple a line": "1. ('a dog', [64, 128, 128, 256], 1)\n2. ('a cat', [256, 128, 192, 64], 2)\nBackground: a park",
    "tuples in json": f'{{"objects": {TUPLES}, "background": "a park", "negative": None}}',
    "no outer braces": LISTS[1:-1],
    "list of objects": f"[{ROWS}]\nBackground prompt: a park",
    "fenced": f"Sure! Here it is:\n```json\n{JSON}\n```\nTell me if {{anything}} should change.",
    "fenced tuples": f"Here's the layout (as asked):\n```\n{LMD}\n```\nIt's a [small] park.",
    "braces in prose": f"I filled in {{the template}}: {JSON} and left a {{ open",
    "thinking": f'<think>Maybe {{"objects": []}}?</think>{JSON}',
    "single quotes": JSON.replace('"', "'"),
    "curly quotes": JSON.replace(' "', " “").replace('{"', "{“").replace('"', "”"),
    "curly tuples": LMD.replace("('", "(‘").replace("',", "’,"),
    "full-width json": JSON.translate(FULL_WIDTH),
    "full-width tuples": LMD.translate(FULL_WIDTH),
    "bare keys and comments": '{ // the book\nbackground: "a park", characters: [' + ROWS + ",],}",
    "missing commas": LISTS.replace('park",', 'park"').replace("1],", "1]"),
    "unclosed brace": JSON[:-1],
    "unclosed list and brace": JSON[:-2],
    "unclosed list within": f'{{"characters": [{ROWS}, "background": "a park"}}',
    "unclosed list of tuples": LMD.replace("])]", "])"),
    "unclosed and fenced": f"```json\n{JSON[:-1]}\n```\nDone.",
    "numbers as strings": JSON.replace("[64, 128,", '["64", "128px",').replace('"id": 2', '"id": "2"'),
    "box as a string": JSON.replace("[64, 128, 128, 256]", '"64, 128, 128, 256"'),
    "fractions": LMD.replace("64, 128, 128, 256", ".125, .25, .25, .5").replace(
        "256, 128, 192, 64", ".5,.25,.375,.125"
    ),
    "some fractions": JSON.replace("64, 128, 128, 256", "0.125, 0.25, 0.25, 0.5"),
    "named sides": JSON.replace("[64, 128, 128, 256]", '{"x": 64, "y": 128, "w": 128, "h": 256}'),
    "named corners": JSON.replace(
        '"box": [64, 128, 128, 256]', '"x_min": 64, "y_min": 128, "x_max": 192, "y_max": 384'
    ),
    "corner list": JSON.replace('"box": [64, 128, 128, 256]', '"xyxy": [64, 128, 192, 384]'),
    "corner format": '{"format": "xyxy", '
    + JSON[1:].replace("128, 256]", "192, 384]").replace("192, 64]", "448, 192]"),
    "backwards box": JSON.replace("[64, 128, 128, 256]", "[192, 384, -128, -256]"),
    "names beside objects": '{"characters": ["dog", "cat"], "negative": "None", ' + LISTS[1:],
    "our own output": json.dumps({"story": "s", "book": BOOK.model_dump()}),
}


@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_every_format_gives_the_same_book(reply):
    assert read_book(reply)[0] == BOOK


@pytest.mark.parametrize("source", [JSON, PAPER, BOOK, BOOK.model_dump()])
def test_a_valid_book_needs_no_repairs(source):
    assert read_book(source) == (BOOK, [])


@pytest.mark.parametrize("prompt", ["a dog's bone", "the dogs' ball", "a dog (small)", 'a "good" dog', "一只狗，很小"])
@pytest.mark.parametrize(
    "reply", [LMD, PAPER, JSON.replace('"', "'"), JSON[:-1]], ids=["lmd", "paper", "single", "json"]
)
def test_punctuation_inside_a_prompt_is_kept(reply, prompt):
    assert [entry.prompt for entry in read_book(reply.replace("a dog", prompt))[0].characters] == [prompt, "a cat"]


@pytest.mark.parametrize("size", ["[1024, 768]", '"1024x768"', '{"width": 1024, "height": 768}'])
def test_fractions_are_of_the_books_own_size(size):
    book, repairs = read_book(f'{{"size": {size}, "objects": [["a dog", [0.5, 0.5, 0.25, 0.5], 1]]}}')
    assert (book.size, book.characters[0].box) == ((1024, 768), (512, 384, 256, 384))
    assert repairs == ["Read the boxes as fractions of the canvas."]


def test_missing_ids_are_given_and_equal_prompts_are_copies():
    box = [0, 0, 99, 99]
    book, repairs = read_book({"objects": [["an apple", box], ["a pear", box, 1], ["an apple", box]]})
    assert [entry.id for entry in book.characters] == [2, 1, 2]
    assert repairs == ["Gave 'an apple' the id 2."]


def test_an_empty_stage_is_a_book():
    book, _ = read_book("[]\nBackground prompt: a field\nNegative prompt: cows")
    assert book == Book(background="a field", negative="cows")


@pytest.mark.parametrize("name", ["json", "lists", "paper", "lmd", "single quotes", "curly quotes", "list of objects"])
def test_a_reply_cut_off_in_a_character_is_never_a_shorter_book(name):
    reply = REPLIES[name]
    first_ends = min(k for k in range(reply.index("256]") + 4, len(reply)) if reply[k] in ")]}") + 1
    last_ends = min(k for k in range(reply.index("64]") + 3, len(reply)) if reply[k] in ")]}") + 1
    for end in [*range(reply.index("a dog"), first_ends), *range(first_ends + 1, last_ends)]:
        with pytest.raises(BookError):
            read_book(reply[:end])


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("I can't help with that.", "no book"),
        ("<think>" + JSON, "no book"),
        (JSON[:-20], "cut off"),
        (LMD.replace("128, 128, 256", "128, 128"), "malformed"),
        (LMD.replace("('a dog', [64, 128, 128, 256])", "('a dog')"), "malformed"),
        (JSON.replace("64, 128, 128, 256", "64, 128, 128"), "four numbers"),
        (JSON.replace("256]", "NaN]"), "not finite"),
        (LMD.replace("256]", "inf]"), "not finite"),
        (JSON.replace('"a cat"', '""'), "no prompt"),
        (JSON.replace("characters", "things"), "not 'things'"),
        (JSON.replace("a cat", "cat " * 600), "2000"),
        ({"size": 4096, "objects": []}, "2048"),
        ({"objects": [["a bee", [0, 0, 9, 9]]] * 33}, "at most 32"),
        (" " * (MAX_TEXT + 1), "50,000"),
        ([1, 2], "not list"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_an_error_names_its_cause(source, cause):
    with pytest.raises(BookError, match=cause):
        read_book(source)


def test_json_is_found_past_thinking_and_prose():
    assert without_thinking("<think>hm</think>yes") == "yes"
    assert read_json("<think>{'a': 0}</think>Here:\n```\n{'cues': [{'cue': 'undo'}]\n```") == {
        "cues": [{"cue": "undo"}]
    }
    with pytest.raises(BookError, match="cut off"):
        read_json('{"cues": [{"cue": "undo"}, {"cue": "enter", "who": "do')


def read_or_refuse(source):
    try:
        book, repairs = read_book(source)
    except BookError as error:
        str(error).encode()
    else:
        assert Book.model_validate_json(book.model_dump_json()) == book
        "".join(repairs).encode()


FRAGMENTS = [*"{}[](),:'\"\\\n “，\0\ud800", "1", "1e999", "None", "```", "//", '"box"', '"objects":', "Size:"]
KEYS = ["characters", "background", "size", "book", "prompt", "box", "id", "over", "pinned", "action", "corners", "x"]
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4),
    max_leaves=6,
)


@seeded
@given(st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_any_text_is_a_book_or_a_book_error(text):
    read_or_refuse(text)


@seeded
@given(st.randoms(use_true_random=True))
def test_any_damaged_reply_is_a_book_or_a_book_error(rng):
    for reply in rng.sample(list(REPLIES.values()), 4):
        for _ in range(rng.randint(1, 4)):
            place = rng.randrange(len(reply))
            reply = reply[:place] + rng.choice(["", *FRAGMENTS]) + reply[place + rng.randint(0, 4) :]
        read_or_refuse(reply)


@seeded
@given(st.sampled_from(KEYS), values)
def test_any_value_in_any_field_is_a_book_or_a_book_error(key, value):
    row = {"prompt": "a dog", "box": [0, 0, 99, 99]}
    read_or_refuse({"characters": [row | {key: value}]})
    read_or_refuse({"characters": [row], key: value})


@pytest.mark.parametrize("start", ["", '{"a": ', "[('a', [1,"])
@pytest.mark.parametrize(
    "unit",
    [
        *"{[(\"' \n1\\",
        "('",
        '["',
        '\\"',
        "' ",
        "a ",
        ", ",
        "{ ",
        '"a":',
        '"a" ',
        "{},",
        "',[1,1,1,",
        "size:",
        "('a',[1,1,1,1])",
    ],
)
def test_no_text_is_slow(start, unit):
    # The shorter text is one that the JSON repairer still takes.
    for text in ((start + unit * MAX_TEXT)[: MAX_TEXT - 1] + "}", start + unit * 700 + "}"):
        with within_a_second():
            read_or_refuse(text)
