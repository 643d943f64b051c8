import pytest

from tests.book.effort import within_a_second
from theatergen.book.model import Book, Box, Entry, Reference, Stage
from theatergen.book.sense import cast_book, validate_book
from theatergen.errors import BookError


def book_of(*characters, y=0, **fields):
    entries = [Entry(id=id, prompt=prompt, box=Box(99 * k, y, 90, 90)) for k, (id, prompt) in enumerate(characters)]
    return Book(characters=tuple(entries), **fields)


def play(*books):
    stage = Stage()
    for book in books:
        stage, repairs = cast_book(stage, book)
    return stage, [entry.id for entry in stage.book.characters], repairs


@pytest.mark.parametrize(
    ("prompts", "ids"),
    [
        (["a dog", "a cat", "a dog"], [1, 2, 1]),
        (["a red apple", "a green apple"], [1, 2]),
        (["a dog", "a cat in a hat"], [1, 2]),
        (["an apple", "a red apple", "a green apple"], [1, 1, 2]),
        (["a dog sitting", "a running dog", "a dog on a red mat", "another dog"], [1, 1, 1, 1]),
        (["a gray cat", "a grey cat licking milk", "a cat"], [1, 1, 1]),
    ],
)
def test_only_copies_share_an_id(prompts, ids):
    stage, found, repairs = play(book_of(*((1, prompt) for prompt in prompts)))
    assert found == ids
    assert len(repairs) == len(set(ids)) - 1
    assert cast_book(stage, stage.book)[0].book == stage.book


def test_copies_take_the_fullest_look():
    assert play(book_of((1, "an apple"), (1, "a red apple")))[0].cast[1].look == "a red apple"


def test_a_shared_id_stays_with_the_one_whom_the_cast_remembers():
    assert play(book_of((1, "a dog")), book_of((1, "a cat"), (1, "a dog")))[1] == [2, 1]


def test_a_known_character_under_a_new_id_is_recognised():
    stage, ids, repairs = play(
        book_of((1, "a dog in a red coat")), book_of(), book_of((7, "a dog in a red coat, running"))
    )
    assert (ids, list(stage.cast)) == ([1], [1])
    assert "Recognised" in repairs[0]


def test_a_bare_kind_is_recognised_only_where_it_stood():
    assert play(book_of((1, "a dog")), book_of((7, "a dog")))[1] == [1]
    assert play(book_of((1, "a dog")), book_of((7, "a dog"), y=300))[1] == [7]


def test_a_lookalike_beside_the_original_is_someone_else():
    assert play(book_of((1, "a red dog")), book_of((1, "a red dog"), (2, "a red dog")))[1] == [1, 2]


def test_ids_that_follow_the_order_of_a_list_are_put_right():
    stage, ids, _ = play(book_of((1, "a dog"), (2, "a cat")), book_of((1, "an owl"), (2, "a dog"), (3, "a cat")))
    assert [stage.cast[id].look for id in ids] == ["an owl", "a dog", "a cat"]
    assert ids[1] == 1
    assert play(book_of((1, "a dog"), (2, "a cat")), book_of((1, "a cat"), (2, "a dog")))[1] == [2, 1]


@pytest.mark.parametrize(("prompt", "kept"), [("an observing lion", True), ("a lion", True), ("a white lion", False)])
def test_only_a_new_look_drops_the_reference(prompt, kept):
    stage, _, _ = play(book_of((1, "an attentive lion")))
    reference = Reference(image="0" * 32, look=stage.cast[1].look, seed=0)
    stage = stage.model_copy(update={"cast": {1: stage.cast[1].model_copy(update={"reference": reference})}})
    assert bool(cast_book(stage, book_of((1, prompt)))[0].cast[1].reference) == kept


@pytest.mark.parametrize(
    ("background", "left"),
    [
        ("a dog", ""),
        ("a dog in a park", "a park"),
        ("A brown dog running through a park, at dusk", "a park, at dusk"),
        ("A realistic photo of a dog in front of a barn", "A realistic photo of a barn"),
        ("a dog and a pond", "a pond"),
        ("a park with a dog", "a park"),
        ("a park with a dog and a pond", "a park with a pond"),
        ("a park, a dog, a shelf, tall trees", "a park, tall trees"),
        *[
            (kept, kept)
            for kept in ("a silent  library", "a dog park", "a park full of dogs", "a park with a black and white dog")
        ],
    ],
)
def test_a_character_is_taken_out_of_the_background(background, left):
    book, repairs = validate_book(book_of((1, "a brown dog"), (2, "a library shelf"), background=background))
    assert (book.background, bool(repairs)) == (left, left != background)
    assert validate_book(book) == (book, [])


@pytest.mark.parametrize(
    ("negative", "left"),
    [
        ("a blue pen", ""),
        ("blurry, pens; text", "blurry, text"),
        ("no pen or cats", "cats"),
        *[(kept, kept) for kept in ("a red pen", "blue,black and white", "two pens", "a broken pen")],
    ],
)
def test_a_character_is_taken_out_of_the_negative_prompt(negative, left):
    book, repairs = validate_book(book_of((1, "a blue pen"), negative=negative))
    assert (book.negative, bool(repairs)) == (left, left != negative)
    assert validate_book(book) == (book, [])


def test_the_longest_prompts_are_checked_quickly():
    text = ("a dog, " * 300)[:1990]
    book = book_of(*((1, f"{text}{k}") for k in range(32)), background=text, negative=text)
    with within_a_second():
        validate_book(book)


def test_limits_hold_for_a_book_that_was_edited_in_place():
    with pytest.raises(BookError, match="background"):
        validate_book(Book().model_copy(update={"background": "x" * 2001}))
