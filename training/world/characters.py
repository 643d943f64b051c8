"""Characters, made from Noto Emoji glyphs: an identity that words do not fix, and a pose."""

import os
from dataclasses import dataclass
from functools import cache
from random import Random

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from training.world.vocabulary import COLOURS, NOUNS, POSES, Noun

Floats = NDArray[np.float32]

FONT = os.environ.get("NOTO_EMOJI", "NotoColorEmoji.ttf")
SKIN_TONES = ("", "🏻", "🏼", "🏽", "🏾", "🏿")
MARKINGS = ("none", "spots", "stripes", "patch", "socks")
# Degrees of hue. Fur turns further towards red than towards green, where it looks ill.
HUE_RANGE = {"animal": (-22, 8), "natural": (-14, 10), "made": (-150, 150), "person": (0, 0)}
LAB = {
    "red": (50, 68, 46), "orange": (69, 36, 70), "yellow": (87, 0, 80), "green": (63, -52, 46),
    "blue": (53, 8, -60), "purple": (46, 52, -54), "pink": (75, 42, -4), "brown": (41, 19, 30),
    "black": (20, 0, -2), "white": (95, 0, 1), "grey": (61, 0, -2),
}  # fmt: skip
CODE_SIZE = 16


@dataclass(frozen=True)
class Identity:
    noun: Noun
    colour: str | None = None
    shade: float = 0.0  # -1 dark .. 1 light
    tint: float = 0.0  # -1 .. 1 of the family's hue range
    marking: str = "none"
    pale_marks: bool = False
    mirrored: bool = False


def random_identity(rng: Random, noun: Noun | None = None, coloured: float = 0.3) -> Identity:
    noun = noun or rng.choices(NOUNS, [2 if n.family == "animal" else 1 for n in NOUNS])[0]
    marked = noun.family != "person" and rng.random() < (0.7 if noun.family == "animal" else 0.45)
    return Identity(
        noun,
        colour=rng.choice(list(COLOURS)) if rng.random() < coloured else None,
        shade=rng.uniform(-1, 1),
        tint=rng.uniform(-1, 1),
        marking=rng.choice(MARKINGS[1:]) if marked else "none",
        pale_marks=marked and rng.random() < 0.55,
        mirrored=rng.random() < 0.5,
    )


def random_pose(rng: Random, noun: Noun) -> str:
    return rng.choice(list(POSES)[1:]) if rng.random() < (0.55 if noun.lively else 0.25) else "standing"


def identity_code(who: Identity) -> Floats:
    """What the adapter's image encoder must read from a picture of `who`, in any pose or style."""
    lab, _, body = _coat(who)
    lightness, a, b = (lab * body[..., None]).sum((0, 1)) / body.sum()
    marks = [1.5 * (who.marking == kind) for kind in MARKINGS]
    tone = 0.0 if who.marking == "none" else 1.0 if who.pale_marks else -1.0
    natural = who.colour is None
    tint = who.tint * (natural and who.noun.family != "person")
    code = [(lightness - 60) / 15, a / 20, (b - 15) / 20, 1.5 * who.shade * natural, tint]
    code += [*marks, tone, 1.0 if who.mirrored else -1.0, 1.0 - natural, 1.0]
    return np.pad(np.array(code, np.float32), (0, CODE_SIZE - len(code)))


def sprite(who: Identity, pose: str = "standing") -> Image.Image:
    """`who` as a tightly cropped RGBA picture."""
    lab, alpha, body = _coat(who)
    if who.marking != "none":
        weight = (_pattern(who.marking, *alpha.shape) * body)[..., None]
        pale = np.array([96, 1, 9], np.float32)
        dark = lab * np.array([0.45, 0.75, 0.55], np.float32)
        lab = lab + 0.75 * weight * ((pale if who.pale_marks else dark) - lab)
    rgb = cv2.cvtColor(lab.astype(np.float32), cv2.COLOR_Lab2RGB)
    pixels = (np.dstack([rgb, alpha]).clip(0, 1) * 255).round().astype(np.uint8)
    posed = _strike(Image.fromarray(pixels), pose)
    if who.mirrored:
        posed = posed.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    if pose == "sleeping":
        _snore(posed, who.mirrored)
    return posed.crop(posed.getchannel("A").point(lambda a: 255 * (a > 24)).getbbox())


@cache
def _glyph(emoji: str) -> tuple[Floats, Floats, Floats, Floats]:
    """A glyph's Lab pixels, its alpha, its main colour, and how far each pixel is of that colour."""
    canvas = Image.new("RGBA", (160, 150))
    font = ImageFont.truetype(FONT, 109)  # the only size that the font holds
    ImageDraw.Draw(canvas).text((4, 4), emoji, font=font, embedded_color=True)
    pixels = np.asarray(canvas.crop(canvas.getbbox()), np.float32) / 255
    alpha = pixels[..., 3]
    # Drawing onto transparency darkens the rim by its alpha.
    rgb = (pixels[..., :3] / np.maximum(alpha, 0.02)[..., None]).clip(0, 1)
    lab = np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab), np.float32)
    solid = lab[alpha > 0.9][::11]
    main = solid[(np.linalg.norm(solid[:, None] - solid, axis=-1) < 22).sum(1).argmax()]
    body = np.exp(-((np.linalg.norm(lab - main, axis=-1) / 42) ** 4)) * alpha
    return lab, alpha, main, body


def _coat(who: Identity) -> tuple[Floats, Floats, Floats]:
    person = who.noun.family == "person"
    tone = SKIN_TONES[min(5, int((1 - who.shade) * 3))] if person and not who.colour else ""
    lab, alpha, main, body = _glyph(who.noun.emoji + tone)
    if who.colour:
        target = np.array(LAB[who.colour], np.float32)
        dyed = np.broadcast_to(target, lab.shape).copy()
        contrast = (lab[..., 0] - main[0]) * 0.6
        dyed[..., 0] += (np.abs(contrast) if who.colour == "black" else contrast) + 3 * who.shade
        # Eyes and outlines keep their own colour.
        weight = np.maximum(body, 0.7 * np.clip((lab[..., 0] - 28) / 15, 0, 1))[..., None]
        return lab + weight * (dyed - lab), alpha, body
    if person:
        return lab, alpha, body
    turn = np.exp(1j * np.radians(np.interp(who.tint, (-1, 1), HUE_RANGE[who.noun.family])))
    chroma = (lab[..., 1] + 1j * lab[..., 2]) * turn
    # A grey coat has no hue to turn, so it leans warm or cool.
    greyness = max(0.0, 1 - float(np.hypot(main[1], main[2])) / 25)
    chroma = chroma + greyness * body * who.tint * (6 + 17j)
    lighter, darker = min(15.0, 95 - main[0]), min(20.0, main[0] - 18)
    if who.noun.family != "animal":
        darker = min(darker, 10.0)
    shift = (lighter - darker) / 2 + who.shade * (lighter + darker) / 2
    lightness = lab[..., 0] + shift * (0.3 + 0.7 * body)
    return np.dstack([lightness, chroma.real, chroma.imag]).astype(np.float32), alpha, body


@cache
def _pattern(marking: str, height: int, width: int) -> Floats:
    y, x = np.mgrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    if marking == "spots":
        centres = [(0.05, 0.3), (0.55, 0.05), (-0.45, 0.45), (0.5, 0.6), (0.1, -0.4), (-0.6, -0.1)]
        inside = np.max([0.17 - np.hypot(x - cx, y - cy) for cx, cy in centres], axis=0)
    elif marking == "stripes":
        inside = 0.085 - np.abs((x + 0.15 * y * y + 0.1) % 0.5 - 0.25)
    elif marking == "patch":
        inside = 0.55 - np.hypot(x - 0.45, y + 0.1)
    else:
        inside = y - 0.42 + 0.05 * np.cos(9 * x)
    return np.asarray(np.clip(inside * 36 + 0.5, 0, 1), np.float32)


def _strike(figure: Image.Image, pose: str) -> Image.Image:
    """Lean, tilt or squash a figure that faces left. The body shows the pose, so cut-outs do."""
    if pose == "standing":
        return figure
    cos, sin = np.cos(np.radians(36)), np.sin(np.radians(36))
    shape = {
        "running": [[1.0, 0.5], [0, 0.88]],
        "jumping": [[cos, -sin], [sin, cos]],
        "sleeping": [[1.08, 0], [0, 0.58]],
    }[pose]
    inverse = np.linalg.inv(np.array(shape))
    shift = np.array(figure.size) / 2 - inverse @ [110, 110]
    matrix = np.column_stack([inverse, shift]).ravel().tolist()
    posed = figure.transform((220, 220), Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
    if pose == "running":
        pen = ImageDraw.Draw(posed)
        solid = np.asarray(posed.getchannel("A")) > 128
        for y in (104, 120, 136):
            if solid[y].any():
                back = int(np.flatnonzero(solid[y])[-1])
                pen.rounded_rectangle((back - 12, y - 3, back + 16, y + 3), 3, fill="#f4b63f")
    return posed


def _snore(posed: Image.Image, mirrored: bool) -> None:
    x = 84 if mirrored else 136
    column = np.flatnonzero(np.asarray(posed.getchannel("A"))[:, x - 8 : x + 8].max(1) > 128)
    y = int(column[0]) + 5 if column.size else 100
    zed = [(x - 12, y - 24), (x + 12, y - 24), (x - 12, y), (x + 12, y)]
    ImageDraw.Draw(posed).line(zed, fill="#4a63d8", width=7, joint="curve")
