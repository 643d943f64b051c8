from itertools import pairwise
from random import Random
from typing import get_args

import pytest

from theatergen.book.cues import (
    Action,
    Count,
    Enter,
    Exit,
    Look,
    Name,
    Place,
    Relation,
    Resize,
    Return,
    Scenery,
    SetBox,
)
from theatergen.book.directing import apply_cues
from theatergen.book.labels import labels
from theatergen.book.layout import is_valid, repair_layout
from theatergen.book.model import Book, Size, Stage
from theatergen.errors import BookError

ANIMALS = "dog cat owl fox pig hen cow ant bee elk emu yak".split()


def turn(stage, *cues):
    after = apply_cues(stage, cues)
    return after.model_copy(update={"book": repair_layout(after.book, settled=stage.book.characters)[0]})


def enter(who, size="medium"):
    return Enter(who=who, look=f"a {who}", size=size)


def put(who, where, *of):
    return Place(who=who, where=where, of=list(of))


def entries(stage, who):
    return [entry for entry in stage.book.characters if labels(stage.cast)[entry.id] == who]


def box(stage, who):
    (entry,) = entries(stage, who)
    return entry.box


def one_by_one(count, size=(512, 512)):
    stage = Stage(book=Book(size=size))
    for who in ANIMALS[:count]:
        stage = turn(stage, enter(who))
    return stage


STAGES = {
    "three": one_by_one(3),
    "wide": one_by_one(3, (1024, 576)),
    "mixed": turn(Stage(), enter("dog", "large"), enter("cat", "tiny"), enter("owl", "small"), enter("fox")),
    "crowded": one_by_one(10),
}
every_stage = pytest.mark.parametrize("stage", STAGES.values(), ids=STAGES)


def holds(where, one, other):
    if where in ("left", "right", "above", "below"):
        axis, sign = where in ("above", "below"), 1 if where in ("right", "below") else -1
        return sign * (one.centre[axis] - other.centre[axis]) > max(one[2 + axis], other[2 + axis]) / 2
    return {
        "beside": one.overlap(other) <= 0.25,
        "on": one.overlap(other) > 0 and one.bottom < other.centre[1] and other.x < one.centre[0] < other.right,
        "in": one.overlap(other) > 0.8 and one.area < other.area,
        "behind": one.overlap(other) > 0 and one.bottom < other.bottom,
        "holding": one.overlap(other) > 0.5 and one.area > other.area,
        "wearing": one.overlap(other) > 0.3 and one.area > other.area,
    }[where]


@every_stage
@pytest.mark.parametrize(
    "where", ["left", "right", "above", "below", "beside", "on", "in", "behind", "holding", "wearing"]
)
@pytest.mark.parametrize(("who", "anchor"), [("cat", "dog"), ("dog", "owl"), ("yak", "cat")])
def test_a_relation_holds_after_repair(stage, where, who, anchor):
    after = turn(stage, *([enter(who)] if who == "yak" else []), put(who, where, anchor))
    assert holds(where, box(after, who), box(after, anchor))
    assert min(box(after, who)[2:]) >= 28


@every_stage
@pytest.mark.parametrize("ends", [("dog", "cat"), ("owl", "dog"), ("cat", "owl")])
def test_between(stage, ends):
    after = turn(stage, enter("yak"), put("yak", "between", *ends))
    (x, y), (first, last) = box(after, "yak").centre, (box(after, who).centre for who in ends)
    assert (first[0] - x) * (last[0] - x) < 0 or (first[1] - y) * (last[1] - y) < 0


def test_between_the_copies_of_one_character():
    after = turn(Stage(), enter("tree"), Count(who="tree", count=2), enter("dog"), put("dog", "between", "tree"))
    left, right = sorted(entry.box for entry in entries(after, "tree"))
    assert left.right <= box(after, "dog").x < box(after, "dog").right <= right.x


@every_stage
def test_swap(stage):
    after = turn(stage, put("dog", "swap", "cat"))
    sides = [box(version, "dog").centre[0] - box(version, "cat").centre[0] for version in (stage, after)]
    assert sides[0] * sides[1] < 0


@every_stage
@pytest.mark.parametrize("who", ["dog", "cat", "owl"])
def test_bigger_and_smaller(stage, who):
    assert box(turn(stage, Resize(who=who, size="bigger")), who).area > 1.5 * box(stage, who).area
    assert box(turn(stage, Resize(who=who, size="smaller")), who).area < 0.6 * box(stage, who).area


@every_stage
@pytest.mark.parametrize(
    ("where", "axis", "sign"), [("left", 0, -1), ("right", 0, 1), ("above", 1, -1), ("below", 1, 1)]
)
def test_a_region_of_the_frame(stage, where, axis, sign):
    assert sign * (box(turn(stage, put("dog", where)), "dog").centre[axis] - stage.book.size[axis] / 2) > 0


@pytest.mark.parametrize(("others", "count"), [*((0, n) for n in (2, 3, 4, 7, 32)), (2, 4), (2, 30), (9, 5), (9, 23)])
def test_copies_fit_without_disturbing_anyone(others, count):
    stage = one_by_one(others + 1)
    after = turn(stage, Count(who="dog", count=count))
    assert len(entries(after, "dog")) == count
    assert min(min(entry.box[2:]) for entry in entries(after, "dog")) >= 24
    assert all(entries(after, who) == entries(stage, who) for who in ANIMALS[1 : others + 1])
    assert entries(turn(after, Count(who="dog", count=1)), "dog") == entries(after, "dog")[:1]


@every_stage
@pytest.mark.parametrize(
    "cues",
    [
        [enter("yak")],
        [Exit(who="cat")],
        [Look(who="cat", look="a blue cat")],
        [Action(who="cat", action="sleeping")],
        [Name(who="cat", name="Tom")],
        [Resize(who="cat", size="smaller")],
        [put("cat", "above")],
        [put("cat", "in", "dog")],
        [Scenery(cue="scene", text="a beach"), Scenery(cue="style", text="ink"), Scenery(cue="exclude", text="rain")],
    ],
    ids=lambda cues: cues[0].cue,
)
def test_whatever_no_cue_names_stays_as_it_was(stage, cues):
    after = turn(stage, *cues)
    for id, who in labels(stage.cast).items():
        assert who == "cat" or (entries(after, who), after.cast[id]) == (entries(stage, who), stage.cast[id])


@pytest.mark.parametrize("size", get_args(Size))
def test_someone_alone_is_centred_and_fairly_large(size):
    alone = box(turn(Stage(), enter("dog", size)), "dog")
    assert abs(alone.centre[0] - 256) <= 1
    assert alone.width >= (200 if size in ("medium", "large") else 140)


@pytest.mark.parametrize("count", [2, 3])
def test_those_who_enter_together_spread_evenly_on_the_ground(count):
    boxes = [entry.box for entry in turn(Stage(), *map(enter, ANIMALS[:count])).book.characters]
    gaps = [boxes[0].x, *(b.x - a.right for a, b in pairwise(boxes)), 512 - boxes[-1].right]
    assert 0 < max(gaps) <= min(gaps) + 3
    assert len({(box.bottom, box.width) for box in boxes}) == 1
    assert boxes[0].width >= 150


def test_later_arrivals_take_the_ground_on_either_side():
    stage = one_by_one(3)
    owl, dog, cat = (box(stage, who) for who in ("owl", "dog", "cat"))
    assert dog == box(one_by_one(1), "dog")
    assert owl.bottom == dog.bottom == cat.bottom
    assert abs(owl.centre[0] + cat.centre[0] - 512) <= 4
    assert min(owl.width, cat.width) >= 140


@pytest.mark.parametrize("where", ["left", "right"])
@pytest.mark.parametrize(("size", "least"), [("tiny", 75), ("medium", 140), ("large", 200)])
def test_a_newcomer_fits_beside_someone_centred(where, size, least):
    stage = one_by_one(1)
    after = turn(stage, enter("cat", size), put("cat", where, "dog"))
    assert holds(where, box(after, "cat"), box(after, "dog"))
    assert box(after, "cat").width >= least
    assert box(after, "cat").bottom == box(after, "dog").bottom
    assert size == "large" or box(after, "dog") == box(stage, "dog")


@pytest.mark.parametrize("where", ["left", "right", "on", "holding"])
def test_an_opening_group_is_centred(where):
    boxes = [entry.box for entry in turn(Stage(), enter("dog"), enter("cat"), put("cat", where, "dog")).book.characters]
    assert abs(min(box.x for box in boxes) + max(box.right for box in boxes) - 512) <= 2


def test_a_load_goes_with_its_bearer_until_it_is_put_down():
    stage = turn(
        Stage(), *map(enter, ("horse", "girl", "hat")), put("girl", "wearing", "hat"), put("girl", "on", "horse")
    )
    for cue in (put("horse", "left"), Resize(who="horse", size="bigger")):
        stage = turn(stage, cue)
        assert holds("on", box(stage, "girl"), box(stage, "horse"))
        assert holds("wearing", box(stage, "girl"), box(stage, "hat"))
    stage = turn(stage, put("girl", "right", "horse"))
    assert entries(stage, "girl")[0].over == ()
    assert entries(turn(stage, Exit(who="girl")), "hat")[0].over == ()


def test_a_rider_and_its_bearer_can_change_roles():
    stage = turn(turn(one_by_one(2), put("cat", "on", "dog")), put("dog", "on", "cat"))
    assert holds("on", box(stage, "dog"), box(stage, "cat"))
    assert entries(stage, "cat")[0].over == ()


def test_whoever_steps_out_from_behind_leaves_the_other_in_place():
    stage = turn(one_by_one(2), put("dog", "behind", "cat"))
    assert box(turn(stage, put("dog", "left")), "cat") == box(stage, "cat")


def test_whoever_is_put_down_gets_its_size_back():
    stage = turn(one_by_one(2), put("dog", "holding", "cat"))
    assert box(stage, "cat").width < 100
    assert box(turn(stage, put("cat", "left", "dog")), "cat").width >= 140


def test_two_things_share_a_table():
    stage = turn(Stage(), enter("table", "large"), enter("cup", "tiny"), enter("jug", "tiny"))
    stage = turn(stage, put("cup", "on", "table"), put("jug", "on", "table"))
    assert all(holds("on", box(stage, who), box(stage, "table")) for who in ("cup", "jug"))


def test_a_character_returns_with_its_id_and_look_but_not_its_action():
    stage = turn(one_by_one(2), Look(who="dog", look="a red dog"), Action(who="dog", action="asleep"))
    assert entries(stage, "dog")[0].prompt == "a red dog, asleep"
    stage = turn(turn(stage, Name(who="dog", name="Rex"), Exit(who="dog")), Return(who="Rex"))
    assert [(entry.id, entry.prompt) for entry in entries(stage, "dog")] == [(1, "a red dog")]


def test_one_copy_that_changes_is_someone_else():
    stage = turn(turn(one_by_one(1), Count(who="dog", count=3)), Look(who="dog#2", look="a blue dog"))
    assert [entry.id for entry in sorted(stage.book.characters, key=lambda entry: entry.box)] == [1, 2, 1]
    assert stage.focus == (2,)


@pytest.mark.parametrize(
    ("cue", "cause"),
    [
        (Exit(who="yak"), "On stage: dog, cat"),
        (Exit(who="dog#2"), "no copy 2"),
        (Count(who="dog", count=32), "33 boxes"),
        (put("dog", "on"), "needs someone"),
        (Enter(who="yak", look="yak " * 600), "2,000"),
    ],
)
def test_an_impossible_cue_names_its_cause(cue, cause):
    with pytest.raises(BookError, match=cause):
        turn(one_by_one(2), cue)


def random_cue(rng, stage):
    who, *others = (rng.choice(list(labels(stage.cast).values())) for _ in range(3))
    corner, sides = (rng.randint(-99, 600), rng.randint(-99, 600)), (rng.randint(1, 700), rng.randint(1, 700))
    return rng.choice(
        [
            *[put(who, rng.choice(get_args(Relation)), *others[: rng.choice([0, 1, 1, 1, 2])])] * 6,
            enter(rng.choice(ANIMALS), rng.choice(get_args(Size))),
            Exit(who=who),
            Count(who=who, count=rng.randint(1, 4)),
            Resize(who=who, size=rng.choice(["bigger", "smaller"])),
            SetBox(who=who, x=corner[0], y=corner[1], width=sides[0], height=sides[1]),
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_any_cues_give_a_valid_stage(seed):
    rng, stage = Random(seed), STAGES["three"]
    for _ in range(20):
        try:
            stage = turn(stage, *(random_cue(rng, stage) for _ in range(rng.randint(1, 3))))
        except BookError as error:
            assert "needs someone" in str(error)
        assert is_valid(stage.book)
        assert set(stage.book.ids) <= set(stage.cast)
