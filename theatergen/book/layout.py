"""Layout repair: the least moving and shrinking that makes a layout valid and keeps its order."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from itertools import combinations, permutations, product
from typing import NamedTuple

from theatergen.book.model import Book, Box, Entry
from theatergen.errors import BookError

MOST_OVERLAP = 0.25
SMALLEST_SIDE = 1 / 64  # of the canvas
# The cost of disturbing someone settled or pinned, and of shrinking someone just enlarged, against a newcomer.
SETTLED, PINNED, ENLARGED = 4.0, 1000.0, 40.0
# The cost of a pixel of shrinking against a pixel of moving. It rises past a share, so that nobody becomes a speck.
SHRINKING, GENTLE_SHARE, SHRINKING_FURTHER = 0.55, 0.4, 3.0
SLIMMEST = 0.6  # how far a box's proportions may change
AXES = (0, 1)
_ROUNDING = 1.01  # how much nearer two centres can get when the boxes become whole pixels
# A move is a sum of steps in eight directions, which prices it close to its true length.
_STEPS = [(round(math.cos(k * math.pi / 4), 9), round(math.sin(k * math.pi / 4), 9)) for k in range(8)]

Pair = tuple[int, int]
# A linear form over (box, k): k is 0 and 1 for the move along each axis, 2 and 3 for the share that each side loses.
Terms = dict[tuple[int, int], float]
Solution = tuple[float, list[Box]]  # the cost and the boxes


class _Weight(NamedTuple):
    moving: float
    shrinking: float


class _Care(Enum):
    """What is kept besides the order. Each is tried only when the one before cannot hold."""

    SEATS = auto()  # proportions, and where a rider sits on its horse
    CONTACTS = auto()  # proportions, and that the two touch
    NOTHING = auto()


def repair_layout(book: Book, settled: Collection[Entry] = ()) -> tuple[Book, list[str]]:
    """A book whose boxes lie on the canvas and overlap only where meant, and the changes in words.

    Those in `settled` give way last. Nobody left of or above another ends up right of or below them.
    """
    entries = book.characters
    boxes = [_sized(entry.box, book.size) for entry in entries]
    if not _fit(book, boxes):
        boxes = _rearrange(book, boxes, [_weight(entry, settled) for entry in entries])
    repaired = [entry.model_copy(update={"box": box}) for entry, box in zip(entries, boxes, strict=True)]
    reports = [_report(entry, box, book) for entry, box in zip(entries, boxes, strict=True) if box != entry.box]
    return book.with_characters(repaired), reports


def is_valid(book: Book) -> bool:
    """Whether `repair_layout` would leave the book as it is."""
    boxes = [entry.box for entry in book.characters]
    return all(box == _sized(box, book.size) for box in boxes) and _fit(book, boxes)


def flips(before: Sequence[Box], after: Sequence[Box]) -> Iterator[tuple[int, int, int]]:
    """(axis, first, second) wherever `first` came before `second` and now comes after."""
    was, now = [box.centre for box in before], [box.centre for box in after]
    for axis, i, j in product(AXES, range(len(was)), range(len(was))):
        if was[i][axis] < was[j][axis] and now[i][axis] > now[j][axis]:
            yield axis, i, j


def _fit(book: Book, boxes: Sequence[Box]) -> bool:
    return all(_on_canvas(box, book.size) for box in boxes) and not any(_collisions(book.characters, boxes))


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
        if boxes[i].overlap(boxes[j]) > MOST_OVERLAP and not (
            one.pinned or other.pinned or one.id in other.over or other.id in one.over
        ):
            yield i, j


def _weight(entry: Entry, settled: Collection[Entry]) -> _Weight:
    before = [other.box for other in settled if other.id == entry.id]
    if entry.pinned:
        return _Weight(PINNED, PINNED)
    if entry.box in before:
        return _Weight(SETTLED, SETTLED)
    # Shrinking is the cheapest way out for someone just made bigger, and would undo the request.
    enlarged = before and entry.box.area > min(box.area for box in before)
    return _Weight(1, ENLARGED if enlarged else 1)


def _rearrange(book: Book, boxes: list[Box], weights: list[_Weight]) -> list[Box]:
    """The cheaper of two ways to choose the axis along which each pair parts."""
    for care in _Care:
        found = [_Program(book, boxes, weights, care).settle(keep_bearing) for keep_bearing in (True, False)]
        if any(found):
            return min(filter(None, found))[1]
    raise BookError(f"These {len(boxes)} boxes cannot all fit on the canvas in their order. Use fewer or smaller ones.")


class _Program:
    """A linear program over how far each box moves and how much it shrinks."""

    def __init__(self, book: Book, boxes: list[Box], weights: list[_Weight], care: _Care) -> None:
        self._entries, self._size, self._boxes, self._weights = book.characters, book.size, boxes, weights
        self._rows: list[tuple[Terms, float]] = []  # the sum of the terms is at least the bound
        for axis in AXES:
            for i, box in enumerate(boxes):
                half, centre = box[2 + axis] / 2, box.centre[axis]
                self._rows.append(({(i, axis): 1, (i, 2 + axis): half}, half - centre))
                self._rows.append(({(i, axis): -1, (i, 2 + axis): half}, centre + half - book.size[axis]))
                if care != _Care.NOTHING:
                    self._rows.append(({(i, 2 + axis): -1, (i, 3 - axis): SLIMMEST}, SLIMMEST - 1))
            line = sorted({box.centre[axis] for box in boxes})
            ranks = [line.index(box.centre[axis]) for box in boxes]
            for i, j in permutations(range(len(boxes)), 2):
                if ranks[i] + 1 == ranks[j]:
                    self._order(axis, (i, j), gap=min(_ROUNDING, line[ranks[j]] - line[ranks[i]]))
                if care != _Care.NOTHING and self._entries[j].id in self._entries[i].over:
                    self._join(axis, (i, j), tightly=care == _Care.SEATS)

    def settle(self, keep_bearing: bool) -> Solution | None:
        """Solve, and constrain whatever is still wrong, until nothing is. A pair's third constraint always holds."""
        boxes, axes, faults = self._boxes, dict[Pair, int](), Counter[Pair]()
        while True:
            for pair in _collisions(self._entries, boxes):
                faults[pair] += 1
                axis = axes.setdefault(pair, self._axis(pair, boxes, keep_bearing))
                self._separate(axis, pair, boxes, strictness=faults[pair])
            for axis, first, second in flips(self._boxes, boxes):
                self._order(axis, (first, second), gap=_ROUNDING)
            if not (solution := self._solve()):
                return None
            boxes = solution[1]
            if not any(_collisions(self._entries, boxes)) and not any(flips(self._boxes, boxes)):
                return solution

    def _order(self, axis: int, pair: Pair, gap: float = 0, reach: tuple[float, float] = (0, 0)) -> None:
        """Keep the second centre past the first by `gap` pixels, and a share of each box's side as it ends up."""
        first, second = (self._boxes[i] for i in pair)
        lengths = {i: share * self._boxes[i][2 + axis] for i, share in zip(pair, reach, strict=True)}
        terms = {(pair[1], axis): 1, (pair[0], axis): -1} | {(i, 2 + axis): length for i, length in lengths.items()}
        self._rows.append((terms, gap + sum(lengths.values()) - second.centre[axis] + first.centre[axis]))

    def _join(self, axis: int, pair: Pair, tightly: bool) -> None:
        """Keep a meant overlap: the offset, in box sides, stays as it is or at least within touching."""
        if not self._boxes[pair[0]].overlap(self._boxes[pair[1]]):
            return
        for i, j in (pair, pair[::-1]):
            offset = self._offset((i, j), axis)
            least = offset - 0.01 if tightly else -max(abs(offset), 0.4)
            self._order(axis, (i, j), reach=(least, least))

    def _axis(self, pair: Pair, now: list[Box], keep_bearing: bool) -> int:
        """The axis on which a pair is furthest apart already, or else the one on which it has least far to go."""
        one, other = (self._boxes[i] for i in pair)

        def effort(axis: int) -> float:
            halves = (one[2 + axis] + other[2 + axis]) / 2
            apart = halves - _shareable(axis, now[pair[0]], now[pair[1]]) * min(one, other, key=_area)[2 + axis]
            overflow = max(0, apart + halves - self._size[axis])
            return apart - abs(other.centre[axis] - one.centre[axis]) + overflow

        return min(AXES, key=lambda axis: (0 if keep_bearing else effort(axis), -abs(self._offset(pair, axis))))

    def _separate(self, axis: int, pair: Pair, now: list[Box], strictness: int) -> None:
        first, second = pair if self._offset(pair, axis) > 0 else pair[::-1]
        share = _shareable(axis, now[first], now[second]) if strictness == 1 else MOST_OVERLAP
        # Shrinking may change which of the two is the smaller.
        for i in pair if strictness > 2 else [min(pair, key=lambda i: now[i].area)]:
            reach = 0.5 - share * (i == first), 0.5 - share * (i == second)
            self._order(axis, (first, second), gap=_ROUNDING, reach=reach)

    def _offset(self, pair: Pair, axis: int) -> float:
        """How far the second is past the first, in both their sides. Boxes on one spot count as a tiny grid."""
        (i, j), columns = pair, math.ceil(math.sqrt(len(self._boxes)))
        nudge = (divmod(j, columns)[1 - axis] - divmod(i, columns)[1 - axis]) * 1e-6
        one, other = self._boxes[i], self._boxes[j]
        return (other.centre[axis] - one.centre[axis]) / (one[2 + axis] + other[2 + axis]) + nudge

    def _solve(self) -> Solution | None:
        import numpy as np
        from scipy.optimize import Bounds, LinearConstraint, milp  # half a second, so only when needed

        # No variable is negative. A box has its steps, then a gentle and a further share off each side.
        effect = np.array([*((x, y, 0, 0) for x, y in _STEPS), *[(0, 0, 1, 0), (0, 0, 0, 1)] * 2])
        costs, most = list[float](), list[float]()
        for box, weight in zip(self._boxes, self._weights, strict=True):
            price = weight.shrinking * math.sqrt(box.area)
            spare = [1 - _least(self._size, axis) / box[2 + axis] for axis in AXES]
            costs += [weight.moving] * len(_STEPS) + [SHRINKING * price] * 2 + [SHRINKING_FURTHER * price] * 2
            most += [math.inf] * len(_STEPS)
            most += [min(share, GENTLE_SHARE) for share in spare] + [max(0, share - GENTLE_SHARE) for share in spare]
        forms = np.zeros((len(self._rows), len(self._boxes), 4))
        for form, (terms, _) in zip(forms, self._rows, strict=True):
            for place, factor in terms.items():
                form[place] = factor
        constraints = LinearConstraint((forms @ effect.T).reshape(len(forms), -1), [bound for _, bound in self._rows])
        result = milp(costs, constraints=constraints, bounds=Bounds(0, most), options={"presolve": False})
        if not result.success:
            return None
        changes = (result.x.reshape(len(self._boxes), -1) @ effect).tolist()
        return result.fun, [_changed(box, change) for box, change in zip(self._boxes, changes, strict=True)]


def _area(box: Box) -> int:
    return box.area


def _shareable(axis: int, one: Box, other: Box) -> float:
    """How much of the smaller box's side may overlap. Boxes that meet only at a corner can share more."""
    met = min(one.corners[3 - axis], other.corners[3 - axis]) - max(one[1 - axis], other[1 - axis])
    return min(0.9, MOST_OVERLAP * min(one, other, key=_area)[3 - axis] / met)


def _changed(box: Box, change: list[float]) -> Box:
    # Sides round down, so that rounding never takes a box off the canvas.
    width, height = (math.floor(box[k] * (1 - change[k]) + 1e-4) for k in (2, 3))
    return Box.around(box.centre[0] + change[0], box.centre[1] + change[1], width, height)


def _report(entry: Entry, box: Box, book: Book) -> str:
    if not _on_canvas(entry.box, book.size):
        reason = "to keep it on the canvas"
    elif box == _sized(entry.box, book.size):
        reason = "because it was too small to draw"
    else:
        reason = "to make room"
    verb = "Moved" if box[2:] == entry.box[2:] else "Resized"
    return f"{verb} {entry.prompt!r} from {list(entry.box)} to {list(box)} {reason}."
