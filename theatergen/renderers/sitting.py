"""Find the subject of a photo, and cut it out to look as a take does."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL import Image, ImageOps

from theatergen.book.model import Box
from theatergen.book.phrases import PEOPLE, indefinite, kind, look_of, traits, words
from theatergen.errors import InputError
from theatergen.tools import colours
from theatergen.tools.photos import NEUTRAL

if TYPE_CHECKING:
    from theatergen.tools.detect import Detection
    from theatergen.tools.toolbox import Toolbox

SIDE = 512
BYSTANDER = 1 / 3  # of the area of the largest
# Each word prefers the box with the least of its measure.
PICKS: dict[str, Callable[[Box, Image.Image], float]] = {
    "left|leftmost": lambda box, _: box.centre[0],
    "right|rightmost": lambda box, _: -box.centre[0],
    "top|upper": lambda box, _: box.centre[1],
    "bottom|lower|front|foreground": lambda box, _: -box.bottom,
    "middle|centre|center": lambda box, photo: abs(box.centre[0] - photo.width / 2),
    "bigger|biggest|larger|largest|taller|tallest": lambda box, _: -box.area,
    "smaller|smallest|shorter|shortest": lambda box, _: box.area,
}
_PICKING = re.compile(rf"(?i),? ?\b(?:(?:on|in|at|to) (?:the )?)?(?:far )?(?:{'|'.join(PICKS)})\b(?! ?hat)")


@dataclass(frozen=True)
class Sitter:
    look: str
    image: Image.Image
    face: Image.Image | None = None
    found: bool = True


def whole(photo: Image.Image, description: str) -> Sitter:
    """The photo as it is, for when nothing can be found in it."""
    return Sitter(_look(description), ImageOps.pad(photo, (SIDE, SIDE), color=NEUTRAL), found=False)


def sitter(tools: "Toolbox", photo: Image.Image, description: str, name: str) -> Sitter:
    """The one whom `description` picks out of the photo called `name`, or with no words, its only subject."""
    found = tools.detector.find(photo, _look(description)) if description else tools.detector.subjects(photo)
    if not found and description:
        return whole(photo, description)
    if not found:
        raise InputError(f'Cannot tell what {name} shows. Give its look in words, such as "a brown teapot".')
    chosen = _pick(found, photo, description, name)
    look, window = _look(description or chosen.kind), _about(chosen.box, 0.75)
    close_up = _cropped(photo, window)
    (mask,) = tools.segmenter.masks([(close_up, chosen.box.carried(window, Box(0, 0, SIDE, SIDE)))])
    if bounds := mask.getbbox():
        alone = Image.composite(close_up, Image.new("RGB", mask.size, NEUTRAL), mask)
        close_up = _cropped(alone, _about(Box(*bounds[:2], bounds[2] - bounds[0], bounds[3] - bounds[1])))
    return Sitter(look, close_up, _face(tools, photo, chosen.box) if kind(look) in PEOPLE else None)


def _look(description: str) -> str:
    return indefinite(look_of(_PICKING.sub("", description).strip() or description))


def _pick(found: "list[Detection]", photo: Image.Image, description: str, name: str) -> "Detection":
    for colour in sorted(traits(description) & colours.NAMED):
        shares = [colours.share(photo.crop(one.box.corners), colour) for one in found]
        found = [one for one, share in zip(found, shares, strict=True) if share >= max(shares) / 2]
    for names, measure in PICKS.items():
        if {*names.split("|")} & {*words(" ".join(_PICKING.findall(description)))}:
            return min(found, key=lambda one: measure(one.box, photo))
    largest = max(one.box.area for one in found)
    if len(found := sorted((one for one in found if one.box.area >= BYSTANDER * largest), key=lambda one: one.box)) > 1:
        seen = ", ".join(indefinite(one.kind) for one in found[:8])
        raise InputError(
            f'There are several in {name}: {seen}. Say which in its look, such as "the {found[0].kind} on the left".'
        )
    return found[0]


def _face(tools: "Toolbox", photo: Image.Image, person: Box) -> Image.Image | None:
    faces = [face.box for face in tools.detector.find(photo.crop(person.corners), "a face")]
    if not faces:
        return None
    face = max(faces, key=lambda box: box.area)
    return _cropped(photo, _about(face._replace(x=person.x + face.x, y=person.y + face.y), 0.75))  # with the hair


def _about(box: Box, fill: float = 0.875) -> Box:
    """A square that `box` fills as far as a character fills its take."""
    return Box.around(*box.centre, *(max(box[2:]) / fill,) * 2)


def _cropped(photo: Image.Image, window: Box) -> Image.Image:
    square = Image.new("RGB", window[2:], NEUTRAL)
    square.paste(photo, (-window.x, -window.y))
    return square.resize((SIDE, SIDE), Image.Resampling.LANCZOS)
