"""Edits change only what was asked."""

from itertools import product
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from tests.cues import cue, enter
from theatergen import Box, Theater
from theatergen.agents.chat import ChatScreenwriter
from theatergen.memory.cache import Cache
from theatergen.tools.colours import share
from training.world.pictures import stylise

DOG, CAT = (1, "a dog", [40, 280, 170, 170]), (2, "a cat", [290, 280, 170, 170])
HORSE = (1, "a brown horse", [130, 220, 250, 240])
RIDER = (2, "a green monkey", [190, 190, 150, 150], {"over": [1]})


def book(*characters, background="a beach", **more):
    entries = [{"id": id, "prompt": prompt, "box": box, **dict(*rest)} for id, prompt, box, *rest in characters]
    return {"characters": entries, "background": background, **more}


def differs(one, other):
    return (np.asarray(one.image) != np.asarray(other.image)).any(-1)


def area(frame, boxes, grow=0.05):
    """Book boxes, grown by a share of the frame's side, as a mask of its pixels."""
    scale, margin = frame.image.width / frame.book.size[0], grow * min(frame.image.size)
    y, x = np.indices(frame.image.size[::-1])
    inside = np.zeros(x.shape, bool)
    for left, top, right, bottom in (scale * np.array(Box(*box).corners) for box in boxes):
        inside |= (x >= left - margin) & (x < right + margin) & (y >= top - margin) & (y < bottom + margin)
    return inside


def changed_boxes(before, after):
    was, now = ({(e.id, e.prompt, e.box) for e in frame.book.characters} for frame in (before, after))
    return [box for _, _, box in was ^ now]


def figure(frame, box):
    return frame.image.crop(Box(*box).scaled(0.75, 0.75).corners)


def cutouts(pocket, story):
    return [pocket._cache.images.get(key) for key in story._ledger.head().picture.cutouts]


def silhouette(cutout):
    return np.asarray(cutout.getchannel("A").resize((64, 64))) > 127


@pytest.fixture
def talking(pocket, llm, monkeypatch, request):
    monkeypatch.setattr(pocket._company, "_writer", ChatScreenwriter(llm))
    story = pocket.story(request.node.name)

    def say(*cues, **options):
        llm.replies.append(list(cues))
        return story.say("...", **options)

    return story, say


def test_twenty_edits_change_no_pixel_outside_their_boxes_and_leave_no_trace(pocket):
    rng, story = Random(4), pocket.story("chain")
    stage = {1: DOG, 2: CAT}
    empty, first = story.stage(book()), story.stage(book(DOG, CAT))
    last = first
    for _ in range(20):
        id, side = rng.randint(1, 3), rng.randint(70, 200)
        if id in stage and rng.random() < 0.3:
            del stage[id]
        else:
            prompt = rng.choice([["a dog"], ["a cat", "a cat jumping"], ["a red ball", "a blue ball"]][id - 1])
            stage[id] = id, prompt, [rng.randint(0, 512 - side), rng.randint(0, 512 - side), side, side]
        before, last = last, story.stage(book(*stage.values()))
        changed, reported = differs(before, last), Image.new("1", last.image.size)
        for box in last.repainted:
            reported.paste(1, box.corners)
        assert not (changed & ~area(last, changed_boxes(before, last))).any()
        assert not (changed & ~np.asarray(reported)).any()
        assert changed.any() == (last.book != before.book)
        # No ghost: wherever nobody is, the scene is as it was when empty.
        assert not (differs(empty, last) & ~area(last, [entry.box for entry in last.book.characters])).any()
    story.stage(book())
    assert not differs(first, story.stage(book(DOG, CAT))).any()


def test_spoken_edits_are_local_and_a_moved_or_copied_character_is_the_same_one(pocket, talking):
    story, say = talking
    last = say(enter("pig"), enter("apple"), cue("scene", text="a farm"))
    pig, apple = cutouts(pocket, story)
    for cues in ([cue("place", "apple", where="above")], [cue("count", "apple", count=2)], [cue("exit", "pig")]):
        before, last = last, say(*cues)
        assert differs(before, last).any()
        assert not (differs(before, last) & ~area(last, changed_boxes(before, last))).any()
    assert cutouts(pocket, story) == [apple, apple]
    say(cue("return", "pig"), cue("scene", text="snow"))
    assert cutouts(pocket, story) == [apple, apple, pig]


def test_an_edit_has_no_seam(pocket):
    story = pocket.story("seam")
    empty, frame = story.stage(book()), story.stage(book(DOG))
    ring = area(frame, [DOG[2]]) & ~area(frame, [DOG[2]], 0.025)
    assert np.abs(np.asarray(frame.image, int) - np.asarray(empty.image))[ring].mean() < 1.5


def test_a_new_colour_keeps_the_shape_and_outlasts_a_book_that_does_not_name_it(pocket):
    story = pocket.story("blue")
    story.stage(book(CAT))
    (before,) = cutouts(pocket, story)
    story.stage(book((2, "a blue cat", CAT[2])))
    (after,) = cutouts(pocket, story)
    assert (silhouette(before) == silhouette(after)).mean() > 0.9
    story.stage(book((2, "a cat jumping", CAT[2])))
    assert min(share(cut.reduce(2), "blue") for cut in (after, *cutouts(pocket, story))) > 0.25 > share(before, "blue")


def test_scenery_is_taken_out_where_it_is_found_and_stays_out_of_that_place(pocket, monkeypatch, tools):
    story = pocket.story("sunless")
    before = story.stage(book(DOG, background="a sunny desert"))
    (sun,) = tools.detector.find(before.image, "the sun")
    after = story.stage(book(DOG, background="a sunny desert", negative="the sun, windows"))
    assert not tools.detector.find(after.image, "the sun")
    assert not (differs(before, after) & ~area(after, [sun.box.scaled(4 / 3, 4 / 3)], 0.06)).any()
    assert len(after.notes) == 1 and "windows" in after.notes[0]
    story.stage(book(DOG, background="a kitchen"))
    monkeypatch.setattr(Cache, "get", lambda *_: None)  # the story remembers, even when the cache has forgotten
    back = story.stage(book(DOG, background="the desert"))
    assert not (differs(after, back) & ~area(back, [DOG[2]])).any()


def test_a_stray_copy_is_taken_out_of_the_scenery_and_the_character_stays(pocket, tools, intercept, monkeypatch):
    painted = pocket.story("stray source").stage(book((1, "a pig", CAT[2]), background="a meadow")).image
    intercept(lambda d, draw: painted if d.size[0] > 128 and not d.guide else draw(d))
    monkeypatch.setattr("theatergen.agents.critic.review", lambda *_: [])  # it would take the stray out unasked
    story, pig = pocket.story("stray"), (1, "a pig", DOG[2])
    assert len(tools.detector.find(story.stage(book(pig, background="a meadow")).image, "a pig")) == 2
    (left,) = tools.detector.find(story.stage(book(pig, background="a meadow", negative="extra pig")).image, "a pig")
    assert left.box.centre[0] < 192


def test_a_restyled_cast_keeps_its_shapes_and_comes_back_as_it_was(pocket):
    story = pocket.story("restyled")
    first, coloured = story.stage(book(DOG, CAT)), cutouts(pocket, story)
    sketch = story.stage(book(DOG, CAT, style="pencil sketch"))
    for before, after in zip(coloured, cutouts(pocket, story), strict=True):
        assert (silhouette(before) == silhouette(after)).mean() > 0.8
    later = story.stage(book((1, "a dog jumping", DOG[2]), CAT, style="pencil sketch"))
    assert not (differs(sketch, later) & ~area(later, [DOG[2]])).any()

    def saturation(image):
        return np.asarray(image.convert("HSV"))[..., 1].mean()

    true = SimpleNamespace(image=stylise(first.image, "pencil sketch"))  # it keeps a wash of each coat's colour
    for frame, box in product((sketch, later), (DOG[2], CAT[2])):
        assert saturation(figure(frame, box)) == pytest.approx(saturation(figure(true, box)), abs=15)
    assert saturation(sketch.image) < saturation(first.image) / 2
    story.stage(book(DOG, CAT))
    assert cutouts(pocket, story) == coloured


def test_those_who_touch_are_drawn_together_under_their_own_references(pocket, intercept):
    story, drawings = pocket.story("rider"), []
    intercept(lambda drawing, draw: drawings.append(drawing) or draw(drawing))
    alone, ridden = story.stage(book(HORSE)), story.stage(book(HORSE, RIDER))
    horse, rider = drawings[-1].likenesses
    assert [horse.images[0], rider.images[0]] == [Image.open(m.reference).copy() for m in story.cast.values()]
    assert not ((np.asarray(horse.mask) > 200) & (np.asarray(rider.mask) > 200)).any()
    free = np.asarray(drawings[-1].guide.mask) == 0
    assert all((free & (np.asarray(likeness.mask) == 255)).any() for likeness in (horse, rider))
    legs = [130, 360, 250, 100]
    assert share(figure(ridden, RIDER[2]), "green") > 0.15 and share(figure(ridden, legs), "green") < 0.01
    assert not (differs(alone, ridden) & ~area(ridden, [RIDER[2]])).any()
    assert np.abs(np.asarray(story.stage(book(HORSE)).image, int) - np.asarray(alone.image)).max() <= 8


def test_characters_take_the_light_of_the_scene_and_cast_a_shadow(pocket):
    story, apple = pocket.story("light"), (1, "a yellow apple", DOG[2])
    middle, ground = [100, 350, 50, 50], [105, 450, 40, 4]
    day, night = (story.stage(book(apple, background=place)) for place in ("snow", "night"))
    assert np.asarray(figure(night, middle)).mean() < 0.85 * np.asarray(figure(day, middle)).mean()
    assert not day.notes
    empty = story.stage(book(background="snow"))
    assert np.asarray(figure(day, ground)).mean() < np.asarray(figure(empty, ground)).mean() - 15


def test_a_shape_lasts_and_its_edits_are_local(talking):
    _, say = talking
    wide = say(enter("fox"), cue("scene", text="a park"), shape="landscape")
    edited = say(enter("ball"))
    assert wide.image.size == edited.image.size == (480, 320)
    assert not (differs(wide, edited) & ~area(edited, changed_boxes(wide, edited))).any()
    assert say(cue("shape", text="portrait")).image.size == (320, 480)


def test_one_character_is_tried_again_and_nothing_else_changes(talking):
    story, say = talking
    first = say(enter("duck"), enter("owl"), cue("scene", text="a lake"))
    duck, owl = story.cast.values()
    again = say(cue("retry", "owl"))
    assert again.turn == 1 and again.book == first.book
    assert story.cast[1] == duck and story.cast[2].reference != owl.reference
    say(enter("ball"))
    owl, before = story.cast[2], story.history()[-1]
    for one, other in ((first, again), (before, story.retry("owl"))):
        assert differs(one, other).any() and not (differs(one, other) & ~area(one, [one.book.characters[1].box])).any()
    assert story.cast[2] == owl


def test_the_paper_s_recipe_redraws_everything(tools, tmp_path):
    (models := tmp_path / "quick.toml").write_text('extends = "pocket-paper"\ntakes.steps = 3\nframes.steps = 3\n')
    theater = Theater(models)
    for name in ("painter", "segmenter", "detector", "embedder"):
        setattr(theater.tools(), name, getattr(tools, name))
    story = theater.story("paper")
    before, after = story.stage(book(DOG)), story.stage(book(DOG, CAT))
    assert after.repainted == (Box(0, 0, 384, 384),) and differs(before, after)[:100].mean() > 0.5
