"""Takes and scenes: characters placed on a backdrop or in a setting, in one of three styles."""

from dataclasses import dataclass
from random import Random

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from training.world.characters import Identity, random_identity, random_pose, sprite
from training.world.settings import BACKDROP, paint
from training.world.vocabulary import SETTINGS, STYLES

TAKE_SIDE = 128
FRAME_SIDE = 384


@dataclass(frozen=True)
class Actor:
    who: Identity
    pose: str
    corners: tuple[int, int, int, int]


@dataclass(frozen=True)
class Picture:
    image: Image.Image
    cutouts: Image.Image  # the characters alone, on transparency
    actors: list[Actor]
    setting: str
    style: str


def random_style(rng: Random) -> str:
    return rng.choices(list(STYLES), [8, 1, 1])[0]


def take(who: Identity, pose: str, style: str = "cartoon") -> Picture:
    figure = ImageOps.contain(sprite(who, pose), (112, 112), Image.Resampling.LANCZOS)
    layer = Image.new("RGBA", (TAKE_SIDE, TAKE_SIDE))
    corners = _place(layer, figure, (TAKE_SIDE - figure.width) // 2, (TAKE_SIDE - figure.height) // 2)
    image = Image.new("RGB", layer.size, BACKDROP)
    return _finish(image, layer, [Actor(who, pose, corners)], "plain", style)


def random_take(rng: Random) -> Picture:
    who = random_identity(rng)
    return take(who, random_pose(rng, who.noun), random_style(rng))


def random_pair(rng: Random) -> Picture:
    """Two characters in contact on the backdrop: side by side, or the second on top."""
    layer = Image.new("RGBA", (TAKE_SIDE, TAKE_SIDE))
    stacked = rng.random() < 0.5
    actors = []
    for side, x, y in ((84, 64, 82), (58, 64, 34)) if stacked else ((68, 38, 70), (68, 90, 70)):
        who = random_identity(rng)
        figure = ImageOps.contain(sprite(who), (side, side), Image.Resampling.LANCZOS)
        corners = _place(layer, figure, x - figure.width // 2, y - figure.height // 2)
        actors.append(Actor(who, "standing", corners))
    image = Image.new("RGB", layer.size, BACKDROP)
    return _finish(image, layer, actors, "plain", random_style(rng))


def random_scene(rng: Random, count: int) -> Picture:
    setting = rng.choice(list(SETTINGS))
    image = paint(setting, FRAME_SIDE, rng)
    layer = Image.new("RGBA", image.size)
    actors: list[Actor] = []
    for _ in range(count):
        who = random_identity(rng)
        pose = random_pose(rng, who.noun)
        side = round(rng.triangular(44, 200, 110))
        figure = ImageOps.contain(sprite(who, pose), (side, side), Image.Resampling.LANCZOS)
        x, y = _free_place(rng, figure.size, actors)
        actors.append(Actor(who, pose, _place(layer, figure, x, y)))
        feet = y + figure.height
        if feet > 0.66 * FRAME_SIDE and pose != "jumping":
            shadow = (x + 0.08 * figure.width, feet - side * 0.07, x + 0.92 * figure.width, feet + side * 0.05)
            ImageDraw.Draw(image, "RGBA").ellipse(shadow, fill="#10203038")
    return _finish(image, layer, actors, setting, random_style(rng))


def stylise(image: Image.Image, style: str) -> Image.Image:
    if style == "pixel art":
        return image.reduce(4).resize(image.size, Image.Resampling.NEAREST)
    if style == "pencil sketch":
        rgb = np.asarray(image, np.float32) / 255
        soft = cv2.GaussianBlur(rgb, (0, 0), 0.8)
        slope = np.hypot(cv2.Sobel(soft, -1, 1, 0), cv2.Sobel(soft, -1, 0, 1)).max(-1, keepdims=True)
        # A faint wash of colour keeps a sketched character recognisable.
        wash = 0.6 * np.array([1.0, 0.98, 0.93]) + 0.25 * rgb + 0.15 * rgb.mean(-1, keepdims=True)
        graphite = 0.72 * np.clip(slope * 1.7 - 0.08, 0, 1)
        return Image.fromarray((wash * (1 - graphite) * 255).astype(np.uint8))
    return image


def _free_place(rng: Random, size: tuple[int, int], others: list[Actor]) -> tuple[int, int]:
    """The emptiest of a few random places, so characters sometimes touch but seldom hide."""
    width, height = size

    def overlap(place: tuple[int, int]) -> int:
        x, y = place
        return sum(
            max(0, min(x + width, right) - max(x, left)) * max(0, min(y + height, bottom) - max(y, top))
            for left, top, right, bottom in (other.corners for other in others)
        )

    room_x, room_y = FRAME_SIDE - width, FRAME_SIDE - height
    places = [(rng.randint(0, room_x), round(rng.triangular(0, room_y, room_y * 0.9))) for _ in range(5)]
    return min(places, key=overlap)


def _place(layer: Image.Image, figure: Image.Image, x: int, y: int) -> tuple[int, int, int, int]:
    layer.alpha_composite(figure, (x, y))
    return x, y, x + figure.width, y + figure.height


def _finish(image: Image.Image, layer: Image.Image, actors: list[Actor], setting: str, style: str) -> Picture:
    image.paste(layer, mask=layer)
    return Picture(stylise(image, style), layer, actors, setting, style)
