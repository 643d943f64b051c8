"""Naming a thing's colour from its pixels, where there is no model that reads both words and pictures."""

import numpy as np
from PIL import Image

from theatergen.book.model import Box

SIDE, RIM = 40, 6  # the grid that a box is sampled on, and the rim of surroundings around it
SAME = 24  # levels of 255 within which a pixel is taken for the surroundings
USUAL = 0.15  # of the rim. A rarer colour there may be the thing itself, sticking out of its box
_HUES = {15: "red", 43: "orange", 70: "yellow", 170: "green", 255: "blue", 305: "purple", 345: "pink", 361: "red"}


class PixelColours:
    name = "the commonest colour of the pixels"
    groups = ("colour",)

    def choose(self, image: Image.Image, box: Box, noun: str, group: str) -> str:
        steps = (np.arange(-RIM, SIDE + RIM) + 0.5) / SIDE
        x = (box.x + steps * box.width).clip(0, image.width - 1).astype(int)
        y = (box.y + steps * box.height).clip(0, image.height - 1).astype(int)
        grid = np.asarray(image)[np.ix_(y, x)]
        inside = grid[RIM:-RIM, RIM:-RIM]
        rim = np.concatenate([grid[0], grid[-1], grid[:, 0], grid[:, -1]]).astype(np.int16)
        usual = rim[_alike(rim, rim).mean(-1) >= USUAL]
        stands_out = ~_alike(inside, usual).any(-1)
        # The middle still counts for a little, so that a green frog on grass is green.
        middle = np.sin(np.pi * steps[RIM:-RIM])
        weights = np.outer(middle, middle) * np.where(stands_out, 1, 0.05)
        names = _names(Image.fromarray(inside))
        return str(max(np.unique(names), key=lambda name: weights[names == name].sum()))


def _alike(pixels: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(np.abs(pixels[..., None, :] - others).max(-1) <= SAME)


def _names(image: Image.Image) -> np.ndarray:
    hue, saturation, value = np.moveaxis(np.asarray(image.convert("HSV")) / 255, -1, 0)
    by_hue = np.array([*_HUES.values()])[np.searchsorted([*_HUES], hue * 360)]
    warm, dull = (hue * 360 > 8) & (hue * 360 < 50), saturation * value < 0.14
    rules = {
        "black": (value < 0.18) | (dull & (value < 0.36)),
        "white": dull & (value > 0.8),
        "grey": dull,
        "brown": warm & (value < 0.7),
        "purple": (by_hue == "pink") & (value < 0.6),
        "pink": (by_hue == "red") & (saturation < 0.5) & (value > 0.7),
    }
    return np.select([*rules.values()], [*rules], by_hue)
