"""How much of a picture is in a named colour."""

import numpy as np
from PIL import Image, ImageColor

# A few shades of each, since a pixel takes the name of the nearest.
_SHADES = {
    "red": "#d92b2b #8f1a1a", "orange": "#f08a24", "yellow": "#f5d632 #e8dc8a", "green": "#3fae49 #1f5c2b #9bd06a",
    "blue": "#2f6fe0 #1b2f6e #7fbff0", "purple": "#8a45c2 #50246e", "pink": "#f59ac1 #e8508f",
    "brown": "#80502c #4a2f1b #b88a5a", "black": "#161616 #303030", "white": "#f4f4f4", "grey": "#707070 #a8a8a8",
}  # fmt: skip
_NAMES = np.array([name for name, shades in _SHADES.items() for _ in shades.split()])
_VALUES = np.array([ImageColor.getrgb(shade) for shades in _SHADES.values() for shade in shades.split()])
NAMED = frozenset(_SHADES)


def share(image: Image.Image, colour: str) -> float:
    pixels = np.asarray(image.convert("RGB").resize((32, 32), Image.Resampling.NEAREST), int).reshape(-1, 1, 3)
    return float((_NAMES[np.square(pixels - _VALUES).sum(-1).argmin(1)] == colour).mean())
