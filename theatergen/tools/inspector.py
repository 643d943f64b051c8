"""Inspect: whether a take shows one whole character, in its colour and like its reference."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageFilter

from theatergen.book.model import Box
from theatergen.book.phrases import coat, is_plural
from theatergen.book.scenes import is_colourless
from theatergen.book.verdict import Kind
from theatergen.tools import colours
from theatergen.tools.detect import Detection
from theatergen.tools.embed import Embedder

SURE = 0.5  # the score from which a second find is a second character
UNLIKE = 12  # levels of colour, from the backdrop


def miscoloured(figure: Image.Image, prompt: str) -> bool:
    return not all(colours.shows(figure, colour) for colour in coat(prompt) & colours.NAMED)


def resemblance(embedder: Embedder, one: Image.Image, other: Image.Image) -> float:
    return torch.cosine_similarity(embedder.embed(one).float(), embedder.embed(other).float(), dim=0).item()


def least_alike(embedder: Embedder, candidates: Sequence[Image.Image], rivals: Sequence[Image.Image]) -> int:
    """The candidate furthest from its nearest rival. Colour counts too, because it tells two apart at a glance."""
    own, theirs = (torch.stack([embedder.embed(image).float().cpu() for image in row]) for row in (candidates, rivals))
    others = [*map(_foreground, rivals)]
    coats = [[colours.distance(figure, other) for other in others] for figure in map(_foreground, candidates)]
    apart = (1 - torch.cosine_similarity(own[:, None], theirs, dim=-1)).clamp(min=0).sqrt() * torch.tensor(coats) ** 2
    return int(apart.amin(1).argmax())


def take_faults(take: Image.Image, prompt: str, found: Sequence[Detection], style: str = "") -> list[Kind]:
    """`found` is the detector's answer, which is not empty."""
    box = found[0].box
    checks: dict[Kind, bool] = {
        "extra": not is_plural(prompt) and any(o.score > SURE and o.box.overlap(box) < 0.25 for o in found[1:]),
        "cropped": _is_cut_off(take, box),
        "colour": not is_colourless(style) and miscoloured(_foreground(take).crop(box.corners), prompt),
    }
    return [kind for kind, failed in checks.items() if failed]


def lone_shape(take: Image.Image) -> Box | None:
    """The box of whatever stands alone on a plain backdrop, recognised or not."""
    solid = _foreground(take).getchannel("A").filter(ImageFilter.MinFilter(3))
    if not (corners := solid.getbbox()) or not 0.03 < np.asarray(solid).mean() / 255 < 0.7:
        return None
    x, y, right, bottom = corners
    return None if (right - x, bottom - y) == take.size else Box(x, y, right - x, bottom - y)


def _foreground(take: Image.Image) -> Image.Image:
    """Transparent wherever it has the colour of its rim."""
    return Image.merge("RGBA", [*take.split(), Image.fromarray(colours.unlike_rim(take) > UNLIKE).convert("L")])


def _is_cut_off(take: Image.Image, box: Box) -> bool:
    """A box may graze an edge. A body that is cut off also fills some of that edge."""
    solid, slack = colours.unlike_rim(take) > 3 * UNLIKE, take.width // 32
    edges = [solid[box.y : box.bottom, 0], solid[0, box.x : box.right]]
    edges += [solid[box.y : box.bottom, -1], solid[-1, box.x : box.right]]
    gaps = box.x, box.y, take.width - box.right, take.height - box.bottom
    return any(gap <= slack and edge.mean() > 0.15 for gap, edge in zip(gaps, edges, strict=True))
