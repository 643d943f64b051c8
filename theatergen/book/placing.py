"""Where a cue puts a box. It looks for free room first, and layout repair settles any crowding that is left."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from theatergen.book.cues import Relation
from theatergen.book.layout import MOST_OVERLAP
from theatergen.book.model import Box, Size
from theatergen.errors import BookError

Canvas = tuple[int, int]

# Shares of the canvas. Someone alone is larger, but leaves room for a newcomer on either side.
SIDES: dict[Size, float] = {"tiny": 0.15, "small": 0.23, "medium": 0.32, "large": 0.46}
SIDES_ALONE: dict[Size, float] = {"tiny": 0.28, "small": 0.34, "medium": 0.41, "large": 0.54}
GROUND, GAP = 0.86, 0.02
LONGEST_ROW = 4
# What a box may shrink to in search of room, and below what the one it is placed against moves over instead.
SCALES, TIGHTEST = (1, 0.9, 0.8, 0.7, 0.6, 0.5), 0.7
CONTACTS = ("on", "in", "behind", "holding", "wearing")
# The axis of each relation, and whether it means the far end.
DIRECTIONS = {"left": (0, False), "right": (0, True), "above": (1, False), "below": (1, True)}


def line_up(sizes: Sequence[Size], canvas: Canvas) -> list[Box]:
    """Those who open a scene together, evenly spaced on the ground, in rows when they are many."""
    sides = [(SIDES if len(sizes) > 1 else SIDES_ALONE)[size] * min(canvas) for size in sizes]
    columns = max(LONGEST_ROW, math.ceil(math.sqrt(len(sizes))))
    columns = math.ceil(len(sizes) / math.ceil(len(sizes) / columns))
    rows = [sides[k : k + columns] for k in range(0, len(sides), columns)]
    scale = min(1, 0.92 * canvas[0] / max(map(sum, rows)), 0.95 * GROUND * canvas[1] / sum(map(max, rows)))
    boxes, feet = [], GROUND * canvas[1]
    for row in rows:
        x = gap = (canvas[0] - scale * sum(row)) / (len(row) + 1)
        for side in (int(scale * side) for side in row):
            boxes.append(Box(round(x), round(feet) - side, side, side))
            x += side + gap
        feet -= scale * max(row)
    return boxes


def natural(size: Size, canvas: Canvas) -> Box:
    side = round(SIDES[size] * min(canvas))
    return Box(0, 0, side, side)


def free_spot(box: Box, canvas: Canvas, taken: Sequence[Box]) -> Box:
    """Somewhere empty for `box`: the middle of the widest stretch of free ground, if it fits there."""
    feet = max(GROUND * canvas[1], (canvas[1] + box.height) / 2)
    stretches, x = [], 0
    for other in sorted(other for other in taken if other.bottom > feet - box.height):
        stretches.append((other.x - x, x))
        x = max(x, other.right)
    width, x = max([*stretches, (canvas[0] - x, x)], key=lambda stretch: (stretch[0] // 4, stretch[1]))
    return nearest(Box.around(x + width / 2, feet - box.height / 2, *box[2:]), Box(0, 0, *canvas), taken)


def nearest(ideal: Box, room: Box, taken: Sequence[Box]) -> Box:
    """The box within `room` that is most like `ideal` and disturbs nobody, or else disturbs least."""
    best, least = ideal, math.inf
    for cost, spot in sorted(_spots(ideal, room)):
        if cost >= least:
            break
        for other in taken:
            overlap = spot.overlap(other)
            cost += 2 * overlap + 4 * (overlap > MOST_OVERLAP)
            if cost >= least:
                break
        else:
            best, least = spot, cost
    return best


def _spots(ideal: Box, room: Box) -> Iterator[tuple[float, Box]]:
    """Places for a box, each with its cost. Leaving the ground costs more than a step aside."""
    fit, unit = min(1, room.width / ideal.width, room.height / ideal.height), max(room[2:])
    for scale in {min(scale, fit) for scale in SCALES}:
        x, y, width, height = _within(resized(ideal, scale), room)
        across = {x, *(room.x + (room.width - width) * step // 16 for step in range(17))}
        down = {y, *(room.y + (room.height - height) * step // 10 for step in range(11))}
        for left, top in product(across, down):
            yield (abs(left - x) + 3 * abs(top - y)) / unit + 2 * (1 - scale), Box(left, top, width, height)


def _within(box: Box, room: Box) -> Box:
    x, y, width, height = inside(box._replace(x=box.x - room.x, y=box.y - room.y), (room.width, room.height))
    return Box(room.x + x, room.y + y, width, height)


def inside(box: Box, canvas: Canvas) -> Box:
    box = resized(box, min(1, canvas[0] / max(1, box.width), canvas[1] / max(1, box.height)))
    return box._replace(x=min(max(box.x, 0), canvas[0] - box.width), y=min(max(box.y, 0), canvas[1] - box.height))


def resized(box: Box, factor: float) -> Box:
    """With its feet where they were."""
    width, height = (max(1, round(side * factor)) for side in box[2:])
    return Box.around(box.centre[0], box.bottom - height / 2, width, height)


def hull(boxes: Sequence[Box]) -> Box:
    x, y = min(box.x for box in boxes), min(box.y for box in boxes)
    return Box(x, y, max(1, *(box.right - x for box in boxes)), max(1, *(box.bottom - y for box in boxes)))


def copies(box: Box, count: int, canvas: Canvas, taken: Sequence[Box]) -> list[Box]:
    """`count` boxes like `box`: in rows where a block of them fits, and otherwise each wherever there is room."""
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    box = resized(box, min(1, 0.94 * canvas[0] / (columns * box.width), 0.88 * canvas[1] / (rows * box.height)))
    block = free_spot(Box(0, 0, columns * box.width, rows * box.height), canvas, taken)
    width, height = max(1, block.width // columns), max(1, block.height // rows)
    boxes = [Box(block.x + k % columns * width, block.y + k // columns * height, width, height) for k in range(count)]
    if all(one.overlap(other) <= MOST_OVERLAP for one, other in product(boxes, taken)):
        return boxes
    free = max(0.1 * math.prod(canvas), math.prod(canvas) - sum(other.area for other in taken))
    box, boxes = resized(box, min(1, math.sqrt(0.4 * free / (count * box.area)))), []
    for _ in range(count):
        boxes.append(free_spot(box, canvas, [*taken, *boxes]))
    return boxes


def in_region(box: Box, where: Relation, canvas: Canvas, taken: Sequence[Box]) -> Box:
    """`box` at one side of the frame or in its middle."""
    if where == "centre":
        # Whoever stands on the ground stays there, unless that is too low to count as the middle.
        ideal = Box.around(canvas[0] / 2, min(max(box.centre[1], 0.5 * canvas[1]), 0.7 * canvas[1]), *box[2:])
        reach = min(canvas[0], box.width + canvas[0] // 8) // 2
        return nearest(ideal, _band(0, canvas[0] // 2 - reach, canvas[0] // 2 + reach, canvas), taken)
    if where not in DIRECTIONS:
        raise BookError(f"{where!r} needs someone to be placed against.")
    axis, far = DIRECTIONS[where]
    length, margin = canvas[axis], round(2 * GAP * canvas[axis])
    depth = min(max(length // 2, box[2 + axis] + margin), length * 3 // 4)
    ideal = _at(box, axis, length - margin - box[2 + axis] if far else margin)
    return nearest(ideal, _band(axis, *((length - depth, length) if far else (0, depth)), canvas), taken)


def beside(box: Box, anchor: Box, canvas: Canvas, taken: Sequence[Box]) -> Relation:
    """The side of `anchor` with more room."""

    def trouble(side: Relation) -> float:
        spot = _next_to(box, side, anchor, canvas)
        return sum(map(spot.overlap, taken)) - spot.overlap(Box(0, 0, *canvas))

    return "left" if trouble("left") < trouble("right") else "right"


def against(box: Box, where: Relation, anchor: Box, canvas: Canvas, taken: Sequence[Box]) -> tuple[Box, Box]:
    """`box` to one side of `anchor`, and the anchor, which moves over only when that side is too narrow."""
    axis, far = DIRECTIONS[where]

    def room(anchor: Box) -> Box:
        return _band(axis, *((anchor.corners[2 + axis], canvas[axis]) if far else (0, anchor[axis])), canvas)

    box = _next_to(inside(box, canvas), where, anchor, canvas)
    if room(anchor)[2 + axis] < TIGHTEST * box[2 + axis]:
        pair = _abreast([anchor, box] if far else [box, anchor], axis, min(box[axis], anchor[axis]), canvas)
        box, anchor = pair[::-1] if far else pair
    return nearest(box, room(anchor), taken), anchor


def between(box: Box, ends: tuple[Box, Box], canvas: Canvas, taken: Sequence[Box]) -> tuple[Box, Box, Box]:
    """`box` between two others, and those two, which part only when the gap is too narrow."""
    axis = _axis_between(*ends)
    backwards = ends[0].centre[axis] > ends[1].centre[axis]
    first, last = ends[::-1] if backwards else ends
    x = (first.centre[0] + last.centre[0]) / 2
    middle = (first.corners[2 + axis] + last[axis]) / 2
    box = inside(box, canvas)
    centre = (x, middle) if axis else (middle, (first.bottom + last.bottom - box.height) / 2)
    box = Box.around(*centre, *box[2:])
    if last[axis] - first.corners[2 + axis] < TIGHTEST * box[2 + axis]:
        start = box[axis] - first[2 + axis] - round(GAP * canvas[axis])
        first, box, last = _abreast([first, box, last], axis, start, canvas)
    box = nearest(box, _band(axis, first.corners[2 + axis], last[axis], canvas), taken)
    return (box, last, first) if backwards else (box, first, last)


def swapped(one: Box, other: Box, canvas: Canvas) -> tuple[Box, Box]:
    """Each where the other was: on its footing when they stand side by side."""
    stacked = _axis_between(one, other)

    def instead(box: Box, of: Box) -> Box:
        return inside(
            Box.around(of.centre[0], of.centre[1] if stacked else of.bottom - box.height / 2, *box[2:]), canvas
        )

    return instead(one, other), instead(other, one)


def touching(box: Box, where: Relation, anchor: Box, taken: Sequence[Box]) -> Box:
    """`box` in contact with `anchor`. It may stick out of the canvas, and the two then move back in together."""
    # What is carried is smaller than its carrier.
    if most := {"on": 0.75, "in": 0.55, "holding": 0.45, "wearing": 0.5}.get(where):
        tallest = 1.2 if where == "on" else most
        box = resized(box, min(1, most * anchor.width / box.width, tallest * anchor.height / box.height))
    # Places across the anchor, the best first, and the height of the centre.
    shifts, y = {
        "on": ((0, 0.35, -0.35), anchor.y + min(0.46 * anchor.height, 0.7 * box.height) - box.height / 2),
        "in": ((0, 0.3, -0.3), anchor.y + 0.4 * anchor.height),
        "behind": ((0.4, -0.4), anchor.bottom - 0.2 * anchor.height - box.height / 2),
        "holding": ((-0.38, 0.38, 0), anchor.y + 0.62 * anchor.height),
        "wearing": ((0,), anchor.y),
    }[where]
    spots = [Box.around(anchor.centre[0] + shift * anchor.width, y, *box[2:]) for shift in shifts]
    return min(spots, key=lambda spot: sum(max(0, spot.overlap(other) - MOST_OVERLAP) for other in taken))


def _axis_between(one: Box, other: Box) -> int:
    return int(abs(one.centre[1] - other.centre[1]) > abs(one.centre[0] - other.centre[0]))


def _next_to(box: Box, where: Relation, anchor: Box, canvas: Canvas) -> Box:
    axis, far = DIRECTIONS[where]
    gap = round(GAP * canvas[axis])
    level = Box.around(anchor.centre[0], anchor.bottom - box.height / 2, *box[2:])
    return _at(level, axis, anchor.corners[2 + axis] + gap if far else anchor[axis] - gap - box[2 + axis])


def _abreast(boxes: Sequence[Box], axis: int, start: int, canvas: Canvas) -> list[Box]:
    """The boxes in a row from as near `start` as the canvas allows, all smaller if they must be."""
    gap = round(GAP * canvas[axis])
    scale = min(1, (canvas[axis] - gap * (len(boxes) + 1)) / sum(box[2 + axis] for box in boxes))
    row = [resized(box, scale) for box in boxes]
    start = max(gap, min(start, canvas[axis] - sum(box[2 + axis] + gap for box in row)))
    for k, box in enumerate(row):
        row[k] = _at(box, axis, start)
        start += box[2 + axis] + gap
    return row


def _at(box: Box, axis: int, start: int) -> Box:
    return box._replace(y=start) if axis else box._replace(x=start)


def _band(axis: int, start: int, end: int, canvas: Canvas) -> Box:
    length = max(1, end - start)
    return Box(0, start, canvas[0], length) if axis else Box(start, 0, length, canvas[1])
