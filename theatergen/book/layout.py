"""Layout repair: the least moving and shrinking that makes a layout valid and keeps its order."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, product

from theatergen.book.model import Book, Box, Entry
from theatergen.errors import BookError

MOST_OVERLAP = 0.25
SMALLEST_SIDE = 1 / 64  # of the canvas
# The cost of a pixel of shrinking, and of disturbing someone settled or pinned, against a pixel of moving.
SHRINKING, SETTLED, PINNED = 3.0, 4.0, 1000.0
AXES = (0, 1)

Pair = tuple[int, int]


def repair_layout(book: Book, settled: Collection[Entry] = ()) -> tuple[Book, list[str]]:
    """A book whose boxes lie on the canvas and overlap only where meant, and the changes in words.

    Those in `settled` give way last. Nobody left of or above another ends up right of or below them.
    """
    entries = book.characters
    boxes = [_sized(entry.box, book.size) for entry in entries]
    if not all(_on_canvas(box, book.size) for box in boxes) or any(_collisions(entries, boxes)):
        stays = {(entry.id, entry.box) for entry in settled}
        weights = [PINNED if e.pinned else SETTLED if (e.id, e.box) in stays else 1.0 for e in entries]
        boxes = _rearrange(book, boxes, weights)
    repaired = [entry.model_copy(update={"box": box}) for entry, box in zip(entries, boxes, strict=True)]
    reports = [_report(entry, box, book) for entry, box in zip(entries, boxes, strict=True) if box != entry.box]
    return book.with_characters(repaired), reports


def is_valid(book: Book) -> bool:
    boxes = [entry.box for entry in book.characters]
    return all(_on_canvas(box, book.size) for box in boxes) and not any(_collisions(book.characters, boxes))


def flips(before: Sequence[Box], after: Sequence[Box]) -> Iterator[tuple[int, int, int]]:
    """(axis, first, second) wherever `first` came before `second` and now comes after."""
    was, now = [box.centre for box in before], [box.centre for box in after]
    for axis, i, j in product(AXES, range(len(was)), range(len(was))):
        if was[i][axis] < was[j][axis] and now[i][axis] > now[j][axis]:
            yield axis, i, j


def _on_canvas(box: Box, size: tuple[int, int]) -> bool:
    return box.x >= 0 and box.y >= 0 and box.right <= size[0] and box.bottom <= size[1]


def _least(size: tuple[int, int], axis: int) -> int:
    return max(4, round(size[axis] * SMALLEST_SIDE))


def _sized(box: Box, size: tuple[int, int]) -> Box:
    """Large enough to draw and small enough to fit, about exactly the same centre."""
    corner, sides = list(box[:2]), list(box[2:])
    for axis in AXES:
        short, long = _least(size, axis) - sides[axis], sides[axis] - size[axis]
        half = math.ceil(short / 2) if short > 0 else -math.ceil(long / 2) if long > 0 else 0
        corner[axis] -= half
        sides[axis] += 2 * half
    return Box(*corner, *sides)


def _collisions(entries: Sequence[Entry], boxes: Sequence[Box]) -> Iterator[Pair]:
    for (i, one), (j, other) in combinations(enumerate(entries), 2):
        meant = one.pinned or other.pinned or one.id in other.over or other.id in one.over
        if not meant and boxes[i].overlap(boxes[j]) > MOST_OVERLAP:
            yield i, j


def _rearrange(book: Book, boxes: list[Box], weights: list[float]) -> list[Box]:
    """Solve, and constrain whatever is still wrong, until nothing is. Each fault tightens a finite list."""
    program = _Program(boxes, book.size, weights)
    solved = boxes
    while True:
        for pair in _collisions(book.characters, solved):
            program.separate(pair, solved)
        for axis, first, second in flips(boxes, solved):
            program.order(axis, first, second, gap=1.01)  # rounding had flipped them
        solved = program.solve()
        if not any(_collisions(book.characters, solved)) and not any(flips(boxes, solved)):
            return solved


class _Program:
    """A linear program. For each box: its move right, left, down and up, and the share that it shrinks by."""

    def __init__(self, boxes: list[Box], size: tuple[int, int], weights: list[float]) -> None:
        self._boxes, self._size = boxes, size
        self._rows: list[tuple[dict[int, float], float]] = []  # the sum of the terms is at least the bound
        self._strictness: dict[Pair, int] = {}
        self._costs = [
            cost * weight
            for box, weight in zip(boxes, weights, strict=True)
            for cost in (1, 1, 1, 1, SHRINKING * (box.width + box.height) / 2)
        ]
        for axis in AXES:
            for i, box in enumerate(boxes):
                half, centre = box[2 + axis] / 2, box.centre[axis]
                self._rows.append(({**_move(i, axis, 1), _shrink(i): half}, half - centre))
                self._rows.append(({**_move(i, axis, -1), _shrink(i): half}, centre + half - size[axis]))
            line = sorted({box.centre[axis] for box in boxes})
            ranks = [line.index(box.centre[axis]) for box in boxes]
            for i, j in product(range(len(boxes)), repeat=2):
                if ranks[i] + 1 == ranks[j]:
                    self.order(axis, i, j, gap=min(2, line[ranks[j]] - line[ranks[i]]))

    def order(self, axis: int, first: int, second: int, gap: float, shrinks: tuple[float, float] = (0, 0)) -> None:
        """Keep the centres `gap` apart, less so much for each share that either box shrinks by."""
        apart = self._boxes[second].centre[axis] - self._boxes[first].centre[axis]
        terms = {**_move(second, axis, 1), **_move(first, axis, -1)}
        self._rows.append((terms | {_shrink(first): shrinks[0], _shrink(second): shrinks[1]}, gap - apart))

    def separate(self, pair: Pair, now: list[Box]) -> None:
        """Part a pair along the axis on which it is furthest apart already."""
        strictness = self._strictness[pair] = self._strictness.get(pair, 0) + 1
        axis = max(AXES, key=lambda axis: abs(self._offset(*pair, axis)))
        first, second = pair if self._offset(*pair, axis) > 0 else pair[::-1]
        sides = {i: self._boxes[i][2 + axis] for i in pair}
        smaller = min(pair, key=lambda i: now[i].area)
        share = MOST_OVERLAP
        if strictness == 1:
            # Boxes that meet only at a corner can share more of this side.
            a, b = now[first], now[second]
            met = min(a.corners[3 - axis], b.corners[3 - axis]) - max(a[1 - axis], b[1 - axis])
            share = min(0.9, share * now[smaller][3 - axis] / met)
        for i in pair if strictness > 2 else [smaller]:
            reach = {k: sides[k] * (0.5 - share * (k == i)) for k in pair}
            self.order(axis, first, second, sum(reach.values()) + 1.5, (reach[first], reach[second]))

    def _offset(self, i: int, j: int, axis: int) -> float:
        """How far j is past i, in box sides. Boxes on one spot count as a tiny grid."""
        columns = math.ceil(math.sqrt(len(self._boxes)))
        nudge = (divmod(j, columns)[1 - axis] - divmod(i, columns)[1 - axis]) * 1e-6
        one, other = self._boxes[i], self._boxes[j]
        return (other.centre[axis] - one.centre[axis]) / (one[2 + axis] + other[2 + axis]) + nudge

    def solve(self) -> list[Box]:
        import numpy as np
        from scipy.optimize import Bounds, LinearConstraint, milp  # half a second, so only when needed

        matrix = np.zeros((len(self._rows), len(self._costs)))
        for row, (terms, _) in zip(matrix, self._rows, strict=True):
            row[list(terms)] = list(terms.values())
        most = np.full((len(self._boxes), 5), np.inf)
        most[:, 4] = [1 - max(_least(self._size, a) / box[2 + a] for a in AXES) for box in self._boxes]
        constraints = LinearConstraint(matrix, [bound for _, bound in self._rows])
        result = milp(self._costs, constraints=constraints, bounds=Bounds(0, most.ravel()), options={"presolve": False})
        if not result.success:
            raise BookError(
                f"These {len(self._boxes)} boxes cannot all fit on the canvas in their order. Use fewer or smaller ones."
            )
        return [
            self._changed(box, *change)
            for box, change in zip(self._boxes, result.x.reshape(-1, 5).tolist(), strict=True)
        ]

    def _changed(self, box: Box, right: float, left: float, down: float, up: float, shrink: float) -> Box:
        x, y = box.centre
        # Sides round down, which can only help.
        width, height = (math.floor(side * (1 - shrink) + 1e-4) for side in box[2:])
        return Box.around(x + right - left, y + down - up, width, height)


def _move(box: int, axis: int, sign: int) -> dict[int, float]:
    return {5 * box + 2 * axis: sign, 5 * box + 2 * axis + 1: -sign}


def _shrink(box: int) -> int:
    return 5 * box + 4


def _report(entry: Entry, box: Box, book: Book) -> str:
    if not _on_canvas(entry.box, book.size):
        reason = "to keep it on the canvas"
    elif box == _sized(entry.box, book.size):
        reason = "because it was too small to draw"
    else:
        reason = "to make room"
    verb = "Moved" if box[2:] == entry.box[2:] else "Resized"
    return f"{verb} {entry.prompt!r} from {list(entry.box)} to {list(box)} {reason}."
