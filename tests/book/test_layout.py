from itertools import combinations
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.book.effort import within_a_second
from theatergen.book.layout import flips, is_valid, repair_layout
from theatergen.book.model import Book, Box, Entry
from theatergen.errors import BookError

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=120)


def book_of(*boxes, size=(512, 512), **extras):
    """`extras` are fields of the first entry."""
    entries = [Entry(id=k, prompt=f"thing {k}", box=Box(*box), **({} if k else extras)) for k, box in enumerate(boxes)]
    return Book(size=size, characters=tuple(entries))


def boxes_of(book):
    return [entry.box for entry in book.characters]


def check(book, repaired, reports):
    """The promises, stated without the module's own checks."""
    before, after = boxes_of(book), boxes_of(repaired)
    assert all(0 <= b.x < b.right <= book.size[0] and 0 <= b.y < b.bottom <= book.size[1] for b in after)
    for (i, one), (j, other) in combinations(enumerate(repaired.characters), 2):
        meant = one.pinned or other.pinned or one.id in other.over or other.id in one.over
        assert meant or one.box.overlap(other.box) <= 0.25
        for axis in (0, 1):
            assert (before[i].centre[axis] - before[j].centre[axis]) * (
                one.box.centre[axis] - other.box.centre[axis]
            ) >= 0
    assert len(reports) == sum(old != new for old, new in zip(before, after, strict=True))
    assert is_valid(repaired)
    assert is_valid(book) == (repaired == book)
    assert repair_layout(repaired) == (repaired, [])


boxes = st.builds(Box, st.integers(-600, 900), st.integers(-600, 900), st.integers(0, 900), st.integers(0, 900))
entries = st.builds(
    Entry,
    id=st.integers(0, 5),
    prompt=st.just("a thing"),
    box=boxes,
    pinned=st.sampled_from([False] * 7 + [True]),
    over=st.lists(st.integers(0, 9), max_size=1).map(tuple),
)


@seeded
@given(st.lists(entries, max_size=8), st.sampled_from([(512, 512), (64, 64), (2048, 333)]), st.integers(0, 8))
def test_any_boxes_come_out_valid_in_order_and_stable(characters, size, settled):
    book = Book(size=size, characters=tuple(characters))
    check(book, *repair_layout(book, characters[:settled]))


@pytest.mark.parametrize("spread", [0, 3, 250])
def test_a_full_frame_is_repaired_within_a_second(spread):
    rng = Random(spread)
    centres = [(256 + rng.randint(-spread, spread), 256 + rng.randint(-spread, spread)) for _ in range(32)]
    book = book_of(*(Box.around(*centre, rng.randint(30, 300), rng.randint(30, 300)) for centre in centres))
    repair_layout(book_of((0, 0, 99, 99), (0, 0, 99, 99)))  # imports the solver
    with within_a_second():
        result = repair_layout(book)
    check(book, *result)


def test_what_cannot_fit_is_a_named_error():
    with pytest.raises(BookError, match="32 boxes cannot all fit"):
        repair_layout(book_of(*[(3 * k, 0, 900, 64) for k in range(32)], size=(64, 64)))


def test_a_quarter_of_the_smaller_box_may_overlap():
    assert is_valid(book_of((0, 0, 100, 100), (75, 0, 200, 200)))
    assert not is_valid(book_of((0, 0, 100, 100), (74, 0, 200, 200)))


def test_a_slight_fault_gets_a_slight_repair_and_spares_the_rest():
    book = book_of((100, 300, 100, 100), (165, 300, 100, 100), (400, 20, 80, 80))
    repaired, reports = repair_layout(book)
    changes = [
        abs(a - b)
        for old, new in zip(*map(boxes_of, (book, repaired)), strict=True)
        for a, b in zip(old, new, strict=True)
    ]
    assert sum(changes) <= 13
    assert repaired.characters[2] == book.characters[2]
    assert "to make room" in reports[0]


@pytest.mark.parametrize(
    ("box", "reason"),
    [
        ((200, 200, 0, 0), "too small"),
        ((9, 9, 2, 300), "too small"),
        ((480, -50, 99, 99), "canvas"),
        ((0, 0, 999, 99), "canvas"),
    ],
)
def test_empty_tiny_and_stray_boxes_are_repaired_and_reported(box, reason):
    repaired, (report,) = repair_layout(book_of(box))
    assert min(boxes_of(repaired)[0][2:]) >= 8
    assert "'thing 0'" in report
    assert reason in report


@pytest.mark.parametrize("meant", [{"pinned": True}, {"over": (1,)}])
def test_overlap_that_is_meant_stays(meant):
    book = book_of((150, 150, 80, 80), (100, 100, 200, 200), **meant)
    assert repair_layout(book) == (book, [])


def test_a_rider_stays_on_a_horse_that_has_to_move():
    book = book_of((490, 200, 80, 120), (430, 280, 200, 150), over=(1,))
    rider, horse = boxes_of(repair_layout(book)[0])
    assert rider.overlap(horse) > 0.2
    assert abs(rider.centre[0] - horse.centre[0]) < 5


@pytest.mark.parametrize("old", [0, 1])
def test_a_newcomer_gives_way_to_whoever_is_settled(old):
    book = book_of((150, 250, 150, 150), (190, 250, 150, 150))
    repaired, _ = repair_layout(book, settled=[book.characters[old]])
    assert repaired.characters[old] == book.characters[old]


def test_a_box_inside_a_huge_one_does_not_become_a_speck():
    small, _ = boxes_of(repair_layout(book_of((200, 200, 120, 120), (0, 0, 512, 512)))[0])
    assert min(small[2:]) >= 60


def test_flips_names_the_axis_and_the_pair():
    left, right = Box(0, 0, 9, 9), Box(50, 0, 9, 9)
    assert list(flips([left, right], [right, left])) == [(0, 0, 1)]
