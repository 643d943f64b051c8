"""Cut-outs, and the middle-state picture that they make when laid out by their boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps
from scipy import ndimage

from theatergen.book.model import Book, Box, Entry
from theatergen.renderers.reach import NEAR
from theatergen.tools import colours

Mask = NDArray[np.bool_]
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
SPECK = 0.02  # of the largest piece of a mask
FLAT = 14  # levels of colour
HORIZON = 0.66
DAYLIGHT = 170  # a backdrop this bright dims nobody


@dataclass(frozen=True)
class Composite:
    image: Image.Image
    mask: Image.Image  # equation 6: where any character is
    parts: dict[int, Image.Image]  # by place in the book: where that entry can be seen
    spots: dict[int, Box]  # and the part of its box that it fills


def cut_out(take: Image.Image, mask: Image.Image, box: Box) -> Image.Image:
    """The character alone, cropped, with a soft edge that holds none of the take's backdrop."""
    solid = np.asarray(mask) > 127
    rim = colours.rim(take)
    if np.median(np.abs(rim - np.median(rim, axis=0))) < (3 if solid.any() else FLAT / 2):
        # On a flat backdrop, colour shows the gaps and the exact edge, which a coarse mask misses.
        # Without a mask it is all there is to go by, and a fairly flat backdrop will do.
        unlike = colours.unlike_rim(take)
        plain_to_see = np.zeros_like(solid)
        plain_to_see[box.y : box.bottom, box.x : box.right] = True
        plain_to_see &= unlike > FLAT
        if (solid & plain_to_see).sum() < plain_to_see.sum() / 2:  # the mask missed a pale character
            solid = ndimage.binary_fill_holes(_eroded(_dilated(plain_to_see, 2), 2))
        near = _dilated(solid, max(1, take.width // 128))
        gaps = _dilated(_eroded(unlike < FLAT / 2, 2), 3)
        solid = ((near & (unlike > 2.5 * FLAT)) | _eroded(solid)) & ~gaps
    pieces, _ = ndimage.label(solid)
    areas = np.bincount(pieces[solid], minlength=1)
    solid = solid & (areas > SPECK * areas.max())[pieces]
    if not solid.any():
        return take.crop(box.corners).convert("RGBA")
    alpha = np.clip(cv2.GaussianBlur(solid.astype(np.float32), (7, 7), 0.7) * 1.8 - 0.55, 0, 1)
    # The outermost pixels are part backdrop, so they take the colour of the inner ones near them.
    core = _eroded(solid)
    inner = core | (solid & ~_dilated(core, 2))
    pixels = np.array(take.convert("RGBA"))
    pixels[..., 3] = 255
    spread = cv2.GaussianBlur(pixels * inner[..., None].astype(np.float32), (9, 9), 0.7)
    fringe = _dilated(solid, 2) & ~inner & (spread[..., 3] > 0)
    pixels[fringe] = (255 * spread[fringe] / spread[fringe][:, 3:]).round()
    pixels[..., 3] = alpha * 255
    figure = Image.fromarray(pixels)
    return figure.crop(figure.getbbox())


def _dilated(mask: Mask, pixels: int = 1) -> Mask:
    return cv2.dilate(mask.view(np.uint8), CROSS, iterations=pixels) > 0


def _eroded(mask: Mask, pixels: int = 1) -> Mask:
    return cv2.erode(mask.view(np.uint8), CROSS, iterations=pixels, borderValue=0) > 0


def back_to_front(entries: Sequence[Entry]) -> list[int]:
    """Lower feet are nearer, and whoever rides or is held comes straight after its bearer."""

    def depth(entry: Entry, seen: tuple[int, ...] = ()) -> tuple[int, int, int]:
        bearers = [depth(e, (*seen, entry.id)) for e in entries if e.id in entry.over[:1] and e.id not in seen][:1]
        feet, level = (max(bearers[0][0], entry.box.bottom), bearers[0][1] + 1) if bearers else (entry.box.bottom, 0)
        return feet, level, -entry.box.area

    return sorted(range(len(entries)), key=lambda place: depth(entries[place]))


def compose(book: Book, cutouts: Sequence[Image.Image | None], backdrop: Image.Image) -> Composite:
    """Each cut-out fills its box as far as its shape allows, and stands on the box's floor."""
    image, parts, spots = backdrop.copy(), dict[int, Image.Image](), dict[int, Box]()
    across, down = (side / canvas for side, canvas in zip(image.size, book.size, strict=True))
    covered = Image.new("L", image.size)
    for place in back_to_front(book.characters):
        if (cutout := cutouts[place]) is None:
            continue
        box = book.characters[place].box.scaled(across, down)
        scale = min(box.width / cutout.width, box.height / cutout.height)
        figure = cutout.resize([max(1, round(side * scale)) for side in cutout.size], Image.Resampling.LANCZOS)
        spot = spots[place] = Box(box.x + (box.width - figure.width) // 2, box.bottom - figure.height, *figure.size)
        if spot.bottom > HORIZON * image.height and not book.characters[place].over:
            _cast_shadow(image, spot, covered)
        image.paste(figure, spot[:2], figure)
        own = Image.new("L", image.size)
        own.paste(figure.getchannel("A"), spot[:2])
        parts = {other: ImageChops.subtract(part, own) for other, part in parts.items()} | {place: own}
        covered = ImageChops.lighter(covered, own)
    return Composite(image, covered, parts, spots)


def fitted(backdrop: Image.Image, size: tuple[int, int]) -> Image.Image:
    """In the frame's shape. Most is cropped from the sky, so that the ground stays under the characters."""
    return ImageOps.fit(backdrop, size, Image.Resampling.LANCZOS, centering=(0.5, 0.6))


def lit(cutout: Image.Image, backdrop: Image.Image) -> Image.Image:
    """In the scene's light: dimmer in a dark one, and a little of its colour, but not enough to change a coat."""
    ambient = np.asarray(backdrop.reduce(8)).mean((0, 1)) + 1
    gains = min(1, ambient.max() / DAYLIGHT) ** 0.5 * (ambient / ambient.max()) ** 0.12
    return cutout.point(np.outer([*gains, 1], range(256)).round().astype(int).ravel().tolist())


def grown(mask: Image.Image, pixels: int) -> Image.Image:
    return Image.fromarray(cv2.dilate(np.asarray(mask), np.ones((2 * pixels + 1,) * 2, np.uint8)))


def _cast_shadow(image: Image.Image, figure: Box, covered: Image.Image) -> None:
    depth = min(max(figure[2:]) * 0.06, NEAR * min(image.size))
    inset, blur = 0.08 * figure.width, min(image.size) / 300
    top = int(figure.bottom - 1.2 * depth - 4 * blur)
    strip = 0, top, image.width, int(figure.bottom + 0.8 * depth + 4 * blur) + 1  # blurring all would be slow
    shadow, floor = Image.new("L", (image.width, strip[3] - top)), figure.bottom - top
    oval = (figure.x + inset, floor - 1.2 * depth, figure.right - inset, floor + 0.8 * depth)
    ImageDraw.Draw(shadow).ellipse(oval, fill=56)
    soft = shadow.filter(ImageFilter.GaussianBlur(blur))
    image.paste("#102030", strip, ImageChops.multiply(soft, ImageOps.invert(covered.crop(strip))))
