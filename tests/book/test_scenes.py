import pytest

from theatergen import Book, BookError, Entry
from theatergen.book.phrases import in_full
from theatergen.book.scenes import place_of, reshaped

VISITED = ["park at night", "quiet library", "sunny park"]


@pytest.mark.parametrize(
    ("background", "place"),
    [
        ("A Sunny park.", "sunny park"),
        ("the park", "sunny park"),
        ("the library", "quiet library"),
        ("a library", "library"),
        ("the library at night", "library at night"),
        ("the park without trees", "park without trees"),
    ],
)
def test_a_place_is_known_again_by_its_words_or_by_the(background, place):
    assert place_of(background, VISITED) == place


def test_a_new_shape_keeps_everyone_on_the_canvas_and_a_rider_on_its_horse():
    horse, rider = Entry(id=1, prompt="a", box=(10, 200, 740, 240)), Entry(id=2, prompt="b", box=(300, 120, 120, 120))
    for shape in ("portrait", "square", " Landscape"):
        book = reshaped(Book(size=(768, 512), characters=[horse, rider]), shape)
        big, small = (entry.box for entry in book.characters)
        assert big.x >= 0 and small.y >= 0 and big.right <= book.size[0] and big.bottom <= book.size[1]
        assert small.overlap(big) == pytest.approx(1 / 3, abs=0.02) and abs(small.width - small.height) <= 1
    with pytest.raises(BookError, match="square, landscape, portrait"):
        reshaped(book, "round")


def test_a_prompt_gets_back_only_what_it_left_out():
    assert in_full("a dog running", "a blue dog in a hat") == "a blue dog in a hat, running"
    assert in_full("a sleepy blue dog", "a blue dog") == "a sleepy blue dog"
