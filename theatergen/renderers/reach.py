"""How far a character's pixels reach past its box, as shares of the frame's shorter side.

Nobody changes a pixel further out than HALO, and an edit repaints in full that far. So it leaves no ghost.
"""

import math
from collections.abc import Iterable

import numpy as np
from PIL import Image

from theatergen.book.model import Box

NEAR, HALO, EDIT = 0.015, 0.033, 0.048
CELL = 8  # pixels to a latent cell
GRID = 32  # picture sides that every UNet and annotator takes


def around(box: Box, size: tuple[int, int], reach: float) -> Box:
    margin = int(reach * min(size))
    x, y = max(0, box.x - margin), max(0, box.y - margin)
    return Box(x, y, min(size[0], box.right + margin) - x, min(size[1], box.bottom + margin) - y)


def window_for(corners: tuple[int, int, int, int], size: tuple[int, int], smallest: float) -> Box:
    """What to denoise for a change within `corners`: a little more, and at least `smallest` of each side."""

    def span(start: int, end: int, side: int) -> tuple[int, int]:
        length = min(side, GRID * math.ceil(max(end - start + 2 * CELL, smallest * side) / GRID))
        return min(max(0, CELL * round((start + end - length) / 2 / CELL)), side - length), length

    (x, width), (y, height) = (span(corners[k], corners[k + 2], size[k]) for k in (0, 1))
    return Box(x, y, width, height)


def covering(boxes: Iterable[Box], size: tuple[int, int], full: float, none: float | None = None) -> Image.Image:
    """A mask that is whole to `full` around each box, and fades out by `none`."""
    inner, outer = int(full * min(size)), int((none or full) * min(size)) + 1

    def ramp(length: int, start: int, end: int) -> np.ndarray:
        pixels = np.arange(length)
        return np.asarray(np.clip((outer - np.maximum(start - pixels, pixels - end + 1)) / (outer - inner), 0, 1))

    mask = np.zeros(size[::-1], np.uint8)
    for box in boxes:
        rows = slice(max(0, box.y - outer), max(0, box.bottom + outer))
        columns = slice(max(0, box.x - outer), max(0, box.right + outer))
        own = np.outer(ramp(size[1], box.y, box.bottom)[rows], ramp(size[0], box.x, box.right)[columns])
        mask[rows, columns] = np.maximum(mask[rows, columns], (own * 255).round())
    return Image.fromarray(mask)
