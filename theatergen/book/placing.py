"""Where a cue puts a box. Layout repair then settles any crowding that results."""

import math
from collections.abc import Sequence
from itertools import product

from theatergen.book.cues import Relation
from theatergen.book.model import Box, Size
from theatergen.errors import BookError

Canvas = tuple[int, int]

SIDES: dict[Size, float] = {"tiny": 0.15, "small": 0.22, "medium": 0.32, "large": 0.42}  # of the canvas
GROUND = 0.9
CONTACTS = ("on", "in", "behind", "holding", "wearing")


def entrance(size: Size, canvas: Canvas, taken: Sequence[Box]) -> Box:
    side = round(SIDES[size] * min(canvas))
    return free_spot(Box(0, 0, side, side), canvas, taken)


def free_spot(box: Box, canvas: Canvas, taken: Sequence[Box]) -> Box:
    """Somewhere empty for `box`, on the ground if there is room, and near the others but not touching."""
    width, height = canvas

    def cost(spot: Box) -> float:
        padded = Box.around(*spot.centre, spot.width + 0.08 * width, spot.height)
        crowding = sum(padded.overlap(other) for other in taken)
        return 6 * crowding + abs(spot.bottom / height - GROUND) + 0.3 * abs(spot.centre[0] / width - 0.5)

    across = [round((width - box.width) * step / 24) for step in range(23, 0, -1)]
    down = [round(height * (GROUND - step / 12)) - box.height for step in range(9)]
    return min((inside(Box(x, y, *box[2:]), canvas) for y, x in product(down, across)), key=cost)


def inside(box: Box, canvas: Canvas) -> Box:
    scale = min(1, canvas[0] / box.width, canvas[1] / box.height)
    width, height = max(1, round(box.width * scale)), max(1, round(box.height * scale))
    return Box(min(max(box.x, 0), canvas[0] - width), min(max(box.y, 0), canvas[1] - height), width, height)


def resized(box: Box, factor: float) -> Box:
    """With its feet where they were."""
    height = round(box.height * factor)
    return Box.around(box.centre[0], box.bottom - height / 2, box.width * factor, height)


def hull(boxes: Sequence[Box]) -> Box:
    x, y = min(box.x for box in boxes), min(box.y for box in boxes)
    return Box(x, y, max(box.right for box in boxes) - x, max(box.bottom for box in boxes) - y)


def copies(box: Box, count: int, canvas: Canvas, taken: Sequence[Box]) -> list[Box]:
    """`count` boxes like `box` in rows, as large as an empty place allows."""
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    scale = min(1, 0.94 * canvas[0] / (columns * box.width), 0.88 * canvas[1] / (rows * box.height))
    for shrink in (1, 0.85, 0.7, 0.6):
        width, height = (max(1, int(side * scale * shrink)) for side in box[2:])
        block = free_spot(Box(0, 0, columns * width, rows * height), canvas, taken)
        if all(block.overlap(other) < 0.1 for other in taken):
            break
    return [Box(block.x + k % columns * width, block.y + k // columns * height, width, height) for k in range(count)]


def in_region(box: Box, where: Relation, canvas: Canvas) -> Box:
    (width, height), margin = canvas, round(0.04 * min(canvas))
    regions = {
        "left": box._replace(x=margin),
        "right": box._replace(x=width - margin - box.width),
        "above": box._replace(y=margin),
        "below": box._replace(y=height - margin - box.height),
        "centre": Box.around(width / 2, height * 0.58, *box[2:]),
    }
    if where not in regions:
        raise BookError(f"{where!r} needs someone to be placed against.")
    return regions[where]


def against(box: Box, where: Relation, anchor: Box, canvas: Canvas, taken: Sequence[Box]) -> Box:
    """`box` placed by `anchor`. It may stick out of the canvas, and the pair then moves back in together."""
    (x, y), gap = anchor.centre, 0.04 * min(canvas)
    if where == "beside":
        sides = [against(box, side, anchor, canvas, taken) for side in ("right", "left")]
        whole = Box(0, 0, *canvas)
        return min(sides, key=lambda side: sum(map(side.overlap, taken)) - side.overlap(whole))
    if where in CONTACTS:
        # What is carried is smaller than its carrier.
        most = {"on": 0.75, "in": 0.55, "holding": 0.45, "wearing": 0.5}.get(where)
        box = resized(box, min(1, most * anchor.width / box.width)) if most else box
    level = anchor.bottom - box.height / 2
    centres = {
        "left": (anchor.x - gap - box.width / 2, level),
        "right": (anchor.right + gap + box.width / 2, level),
        "above": (x, anchor.y - gap - box.height / 2),
        "below": (x, anchor.bottom + gap + box.height / 2),
        "on": (x, anchor.y + 0.25 * anchor.height - box.height / 2),
        "in": (x, y - 0.1 * anchor.height),
        "behind": (x + 0.4 * anchor.width, level - 0.2 * anchor.height),
        "holding": (anchor.x + 0.12 * anchor.width, y + 0.12 * anchor.height),
        "wearing": (x, anchor.y),
    }
    return Box.around(*centres.get(where, (x, level)), *box[2:])
