"""Naming the colours of a picture. Only its opaque pixels count."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageColor
from skimage.color import rgb2lab

# A few shades of each, since a pixel takes the name of the nearest.
_SHADES = {
    "red": "#d92b2b #9f1a1a #f04840", "orange": "#f08a24 #d9701a #ffa550", "yellow": "#f5d632 #e8dc8a #ccb020",
    "green": "#3fae49 #1f5c2b #9bd06a", "blue": "#2f7fe0 #1b3f7e #7fbff0 #2848d0", "purple": "#8a45c2 #50246e #b080e0",
    "pink": "#f59ac1 #e8508f #f8c0d0", "brown": "#80502c #4a2f1b #a87a4a", "black": "#161616 #383838",
    "white": "#f4f4f4 #dcdcdc", "grey": "#707070 #a8a8a8",
}  # fmt: skip
_NAMES = np.array([name for name, shades in _SHADES.items() for _ in shades.split()])
_VALUES = rgb2lab(np.array([ImageColor.getrgb(s) for shades in _SHADES.values() for s in shades.split()], np.uint8))
NAMED = frozenset(_SHADES)


def share(image: Image.Image, colour: str) -> float:
    return float((_names(image) == colour).mean())


def shows(image: Image.Image, colour: str) -> bool:
    """Whether it is one of the main colours."""
    names = _names(image)
    return bool((names == colour).sum() >= np.unique(names, return_counts=True)[1].max() / 3)


def distance(one: Image.Image, other: Image.Image) -> float:
    """Between mean colours, in CIELAB, where about 2 can just be seen."""
    return float(np.linalg.norm(_lab(one).mean(0) - _lab(other).mean(0)))


def rim(image: Image.Image) -> NDArray[np.uint8]:
    """The outermost pixels, [n, 3]. In a take they are its backdrop."""
    pixels = np.asarray(image)
    return np.concatenate([pixels[[0, -1]].reshape(-1, 3), pixels[:, [0, -1]].reshape(-1, 3)])


def unlike_rim(image: Image.Image) -> NDArray[np.uint8]:
    """How far each pixel is from the rim's colour, in the channel where it is furthest."""
    backdrop = Image.new("RGB", image.size, tuple(np.median(rim(image), axis=0).astype(int).tolist()))
    return np.asarray(reduce(ImageChops.lighter, ImageChops.difference(image, backdrop).split()))


def _names(image: Image.Image) -> NDArray[np.str_]:
    return np.asarray(_NAMES[np.square(_lab(image)[:, None] - _VALUES).sum(-1).argmin(1)])


def _lab(image: Image.Image) -> NDArray[np.float64]:
    pixels = np.asarray(image.resize((40, 40), Image.Resampling.NEAREST).convert("RGBA")).reshape(-1, 4)
    return np.asarray(rgb2lab(pixels[pixels[:, 3] >= min(200, pixels[:, 3].max()), :3]))
