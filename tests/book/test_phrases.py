import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from theatergen.book.phrases import changes_look, coat, kind, look_of, singular, whereabouts

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


@pytest.mark.parametrize(
    ("prompt", "noun", "look"),
    [
        ("an observing lion", "lion", "a lion"),
        ("an occupying eagle", "eagle", "an eagle"),
        ("A sleeping owl", "owl", "An owl"),
        ("a sleeping cat", "cat", "a cat"),
        ("a majestic flying eagle", "eagle", "a majestic eagle"),
        ("a dog jumping high", "dog", "a dog"),
        ("a brown dog running", "dog", "a brown dog"),
        ("a dog happily running", "dog", "a dog"),
        ("a dog that is running", "dog", "a dog"),
        ("a cat licking milk", "cat", "a cat"),
        ("a cat chases white mice", "cat", "a cat"),
        ("a dog tied to a wooden post", "dog", "a dog"),
        ("a bird high in the blue sky", "bird", "a bird"),
        ("an orange rolling away", "orange", "an orange"),
        ("a dog on a red carpet", "dog", "a dog"),
        ("a dog playing with a red ball", "dog", "a dog"),
        ("a red fox, jumping", "fox", "a red fox"),
        ("a girl in a red coat, running in a green field", "girl", "a girl in a red coat"),
        ("a girl running, wearing a hat and a scarf", "girl", "a girl, wearing a hat and a scarf"),
        ("a lion with a black mane sleeping", "lion", "a lion with a black mane"),
        *[
            (prompt, noun, prompt)
            for prompt, noun in {
                "a library shelf": "shelf",
                "a dining table": "table",
                "a wooden rocking chair": "chair",
                "a yellow duckling": "duckling",
                "a black and white cat": "cat",
                "a small, shy fox": "fox",
                "a blue butterfly": "butterfly",
                "a monarch butterfly": "butterfly",
                "a garden shed": "shed",
                "a cup of tea": "cup",
                "a pair of red boots": "boot",
                "two foxes in hats": "fox",
                "a knight’s horse": "horse",
                "a knight made of ice": "knight",
                "a woman dressed in red": "woman",
                "a cat with green eyes and a long tail": "cat",
                "一只狗": "一只狗",
            }.items()
        ],
    ],
)
def test_kind_and_look(prompt, noun, look):
    assert (kind(prompt), look_of(prompt)) == (noun, look)


@pytest.mark.parametrize(
    ("look", "prompt", "changes"),
    [
        ("a pen", "a blue pen", True),
        ("a pen", "a pencil", True),
        ("a table", "a glass table", True),
        ("a dog", "a dog wearing a hat", True),
        ("a dog", "a running dog in a raincoat", True),
        ("a blue pen", "a pen", False),
        ("a gray cat", "a grey cat", False),
        ("an attentive lion", "a peaceful lion", False),
        ("a tiny sparrow", "two sparrows", False),
        ("a dog", "a dog in a green field", False),
        ("a dog", "a dog holding a red ball", False),
    ],
)
def test_only_a_kind_colour_material_or_clothing_is_a_new_look(look, prompt, changes):
    assert changes_look(look, prompt) == changes


def test_singular():
    plurals = "foxes puppies horses mice pies glasses buses heroes".split()
    assert list(map(singular, plurals)) == "fox puppy horse mouse pie glasses bus hero".split()


WORDS = "a an dog red hat in with and of , ( running wearing dining table orange is high tied pair İ".split()


@seeded
@given(st.text(max_size=30) | st.lists(st.sampled_from(WORDS), max_size=9).map(" ".join))
def test_any_prompt_has_a_look_and_whereabouts(prompt):
    assert bool(look_of(prompt).strip()) == bool(prompt.strip())
    assert len(whereabouts(prompt)) < max(1, len(prompt))


@pytest.mark.parametrize("prompt", ["half a melon", "a half of a ripe melon", "half the melon on a plate"])
def test_half_of_a_thing_is_of_its_kind(prompt):
    assert kind(prompt) == "melon"


@pytest.mark.parametrize(("prompt", "colours"), [("a gray cat in a red hat", {"grey"}), ("a red fox", set())])
def test_a_coat_is_the_subject_s_own_colour(prompt, colours):
    assert coat(prompt) == colours
