"""A world of flat shapes on grey, and judges that read it from the pixels without a model."""

from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from theatergen import Box
from theatergen.book.phrases import kind, words
from theatergen.book.script import Line
from theatergen.evaluation import Dialogue, Judges
from theatergen.evaluation.colours import PixelColours
from theatergen.evaluation.plans import Pools

GREY = (221, 227, 232)
PAINTS = {"red": (220, 30, 30), "green": (30, 170, 50), "blue": (30, 60, 220), "yellow": (240, 220, 30)}
UNNAMED = [(240, 140, 20), (140, 40, 200), (110, 60, 20), (20, 20, 20), (250, 120, 180)]
# Each kind is known by how much of its box it fills.
FILLS = {"box": 1, "ball": 0.785, "tent": 0.5}
POOLS = Pools(characters=[*FILLS], objects=[*FILLS], scenes=["nowhere"], colours=[*PAINTS])


def figure(noun, colour, seed=""):
    image, paint = Image.new("RGBA", (160, 160)), PAINTS[colour] if colour else Random(seed).choice(UNNAMED)
    pen = ImageDraw.Draw(image)
    if noun == "tent":
        pen.polygon([(0, 159), (80, 0), (159, 159)], paint)
    else:
        (pen.ellipse if noun == "ball" else pen.rectangle)((0, 0, 159, 159), paint)
    return image


def picture(objects):
    image = Image.new("RGB", (128, 128), GREY)
    for prompt, box, *id in objects:
        box = Box(*box).scaled(0.25, 0.25)
        colour = next((word for word in words(prompt) if word in PAINTS), None)
        cutout = figure(kind(prompt), colour, str(id)).resize(box[2:], Image.Resampling.NEAREST)
        image.paste(cutout, box[:2], cutout)
    return image


def line(objects, caption="", negative=""):
    return Line.staged({"objects": objects, "background": "nowhere", "negative": negative}, caption)


def drawn(folder, lines, shown=None, name="one"):
    """A dialogue whose pictures follow its books, but for the turns that `shown` gives other objects or None."""
    dialogue = Dialogue(name, lines, folder)
    folder.mkdir(parents=True, exist_ok=True)
    for number, _, book in dialogue.turns:
        if (objects := (shown or {}).get(number, [(e.prompt, e.box, e.id) for e in book.characters])) is not None:
            picture(objects).save(dialogue.picture(number))
    return dialogue


class Found(NamedTuple):
    box: Box
    score: float


@cache
def _blobs(size, pixels):
    levels = np.frombuffer(pixels, np.uint8).reshape(size[1], size[0], 3).astype(int)
    labels, _ = ndimage.label(np.abs(levels - levels[0, 0]).max(-1) > 50)
    return [
        (Box(x.start, y.start, x.stop - x.start, y.stop - y.start), (labels[y, x] > 0).mean())
        for y, x in ndimage.find_objects(labels)
    ]


class Shapes:
    """Like a real detector, it offers the wrong kind too, with a lower score."""

    def __init__(self):
        self.calls = 0

    def knows(self, prompt):
        return kind(prompt) in FILLS

    def find(self, image, prompt):
        self.calls += 1
        blobs = _blobs(image.size, image.tobytes()) if self.knows(prompt) else []
        found = [Found(box, 1 - 3 * abs(fill - FILLS[kind(prompt)])) for box, fill in blobs]
        return sorted((one for one in found if one.score > 0.3), key=lambda one: -one.score)


class Thumbnails:
    def embed(self, images):
        return np.array([np.asarray(image.resize((2, 2))).ravel() - 128.0 for image in images], np.float32) / 128


class PaintMatcher:
    def match(self, image, text):
        """The share of the colours named that the picture has."""
        present = {colour for _, colour in image.getcolors(2**20)}
        return np.mean([PAINTS[word] in present for word in words(text) if word in PAINTS] or [1])


def judges(**others):
    encoder = Thumbnails()
    usual = {"detector": Shapes(), "likeness": encoder, "features": encoder, "text": PaintMatcher()}
    return Judges(**usual | {"attributes": PixelColours()} | others)


LEFT, RIGHT, LOW = [30, 40, 140, 140], [330, 40, 140, 140], [180, 330, 140, 140]
EDITING = [
    line([["a ball", LEFT, 1], ["a box", RIGHT, 2]], "I want a ball to the left of a box"),
    line([["a blue ball", LEFT, 1], ["a box", RIGHT, 2]], "Make the ball blue"),
    line([["a box", RIGHT, 2]], "I don't want it anymore", "a blue ball"),
    line([["a box", box, 2] for box in (LEFT, RIGHT, LOW)], "I want three of them"),
]
