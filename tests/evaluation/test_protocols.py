import pytest
from PIL import Image

from tests.evaluation.toys import EDITING, LEFT, LOW, RIGHT, drawn, judges, line
from theatergen import Box
from theatergen.evaluation import Dialogue, score
from theatergen.evaluation.colours import PixelColours
from theatergen.evaluation.edits import read_edits


@pytest.fixture
def scores(tmp_path):
    return lambda lines, shown=None, **options: score([drawn(tmp_path, lines, shown)], judges(), **options).to_dict()


def edits(*lines):
    return list(read_edits(Dialogue("one", lines, None).turns))


@pytest.mark.parametrize(
    ("caption", "relation"),
    [
        ("I want a pen down of a spatula", (0, "below", 1)),
        ("Put the spatula on top of the blue pen.", (1, "above", 0)),
        ("To the left of the pen is a spatula", (1, "left", 0)),
        ("Move the pens to the right-hand side of it", (0, "right", 1)),
        ("Above them, a spatula hung over the scene.", None),
        ("A pen lies under her bed", None),
        ("The spatula left the pen", None),
    ],
)
def test_a_relation_is_read_from_the_caption(caption, relation):
    assert edits(line([["a pen", LEFT, 1], ["a spatula", RIGHT, 2]], caption))[0].spatial == relation


def test_exits_actions_and_quality_words_are_not_edits():
    story = edits(
        line([["a tiny sparrow", LEFT, 1], ["a red fox", RIGHT, 2]], "They met.", "blurry, lowres"),
        line([["a sleeping fox", LEFT, 2], ["a grey fox", RIGHT, 3]], "Another came."),
    )
    assert [turn.types for turn in story] == [[], []]
    assert story[1].looks == ["a red fox", "a grey fox"]


def test_going_back_to_an_old_colour_is_an_edit():
    turns = edits(*(line([[f"a {colour} pen", LEFT, 1]]) for colour in ("red", "blue", "red")))
    assert [turn.attribute for turn in turns] == [{}, {0: {"blue"}}, {0: {"red"}}]


def test_the_books_layout_need_not_be_followed(scores):
    moved = {1: [("a ball", [10, 300, 90, 90], 1), ("a box", [150, 330, 120, 120], 2)]}
    assert scores(EDITING, moved)["spatial"] == 100


def test_barely_left_and_far_below_is_not_left(scores):
    assert scores(EDITING, {1: [("a ball", [270, 350, 140, 140], 1), ("a box", RIGHT, 2)]})["spatial"] == 0


def test_twins_are_told_apart_by_their_looks_and_not_their_places(scores):
    twins = line([["a red ball", LEFT, 1], ["a blue ball", RIGHT, 2]], "A red ball is to the left of a blue ball")
    swapped = [("a red ball", RIGHT), ("a blue ball", LEFT)]
    assert scores([twins, twins], {2: swapped})["aCCS"] > 99
    assert (scores([twins])["spatial"], scores([twins], {1: swapped})["spatial"]) == (100, 0)


@pytest.mark.parametrize(("left", "negative"), [("a red ball", 100), ("a blue ball", 0)])
def test_the_right_one_of_two_must_be_taken_away(scores, left, negative):
    lines = [
        line([["a red ball", LEFT, 1], ["a blue ball", RIGHT, 2]]),
        line([["a red ball", LEFT, 1]], "", "a blue ball"),
    ]
    assert scores(lines, {2: [(left, LEFT)]})["negative"] == negative


@pytest.mark.parametrize("missed", [1, 2, 3])
def test_a_miss_costs_the_same_in_any_turn(scores, missed):
    assert scores([line([["a ball", LEFT, 1]])] * 3, {missed: []})["aCCS"] == 50


def test_what_the_judges_cannot_tell_is_left_out_and_named(tmp_path):
    lines = [
        line([["a ball", LEFT, 1], ["a spatula", RIGHT, 2]], "A ball to the left of a spatula"),
        line([["a wooden ball", LEFT, 1], ["a spatula", RIGHT, 2]]),
    ]
    scores = score([drawn(tmp_path, lines, {1: [], 2: []})], judges(text=None))
    assert set(scores.to_dict().values()) == {None}
    assert {"the detector does not know 'spatula'", "attribute: the judge tells only colour"} < set(
        scores.results[0][1].unjudged
    )


def test_both_protocols_pass_right_pictures(scores):
    sound, published = scores(EDITING), scores(EDITING, protocol="published")
    assert sound["aCCS"] > 99 > published["aCCS"]  # which counts the new colour against the ball
    for metric in ("aTIS", "spatial", "attribute", "negative", "numeracy"):
        assert sound[metric] == published[metric] == 100
    assert published["aFID"] > sound["aFID"]


@pytest.mark.parametrize(
    ("metric", "shown", "sound", "published"),
    [
        ("attribute", {2: [("a red ball", LEFT), ("a box", RIGHT, 2)]}, 0, 100),
        ("negative", {3: []}, 0, 100),
        ("negative", {3: None}, 0, None),
        ("numeracy", {3: None}, 100, None),
        ("spatial", {1: [("a ball", RIGHT), ("a box", LEFT)]}, 0, 0),
        ("numeracy", {4: [("a box", LEFT), ("a box", LOW)]}, 0, 0),
    ],
)
def test_where_the_published_protocol_flatters(scores, metric, shown, sound, published):
    assert (scores(EDITING, shown)[metric], scores(EDITING, shown, protocol="published")[metric]) == (sound, published)


def test_published_consistency_forgets_whoever_is_never_found(scores):
    lines, shown = [line([["a box", LEFT, 1], ["a tent", RIGHT, 2]])] * 2, dict.fromkeys((1, 2), [("a box", LEFT)])  # noqa: RUF024
    assert (scores(lines, shown)["aCCS"], scores(lines, shown, protocol="published")["aCCS"]) == (50, 100)


def test_published_consistency_adds_a_zero_for_each_turn_until_the_first_find(scores):
    assert scores([line([["a box", LEFT, 1]])] * 4, {1: [], 2: []}, protocol="published")["aCCS"] == 33.33


def test_an_unknown_phrasing_drops_the_published_edits(scores):
    lines = [line([["a ball", LEFT, 1], ["a box", RIGHT, 2]], "A ball left of a box"), *EDITING[1:]]
    assert scores(lines, protocol="published")["numeracy"] is None


@pytest.mark.parametrize("colour", "red orange yellow green blue purple pink brown black white grey".split())
def test_a_thin_thing_is_named_by_its_own_colour(colour):
    image = Image.new("RGB", (100, 100), "skyblue" if colour != "blue" else "tan")
    image.paste({"brown": "saddlebrown", "pink": "hotpink"}.get(colour, colour), (45, 10, 55, 90))
    assert PixelColours().choose(image, Box(20, 20, 60, 60), "pen", "colour") == colour
