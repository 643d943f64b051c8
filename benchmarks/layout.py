"""Measure the reader and the layout repair on real model output, beside TheaterGen's random dispersion.

    python benchmarks/layout.py DATA

DATA holds the folders `lmd/` and `layoutgpt/`; docs/books.md says where to get them.
"""

import argparse
import json
import math
import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path
from statistics import fmean

from theatergen.book.layout import MOST_OVERLAP, flips, is_valid, repair_layout
from theatergen.book.model import MAX_BOXES, Book, Box, Entry
from theatergen.book.placing import hull, inside
from theatergen.book.reading import read_book
from theatergen.errors import BookError

Method = Callable[[Book], Book]

SIDE = 512
# The paper gives neither number.
ROUNDS, LONGEST_STEP = 20, 30
COLUMNS = (
    "Layouts",
    "Method",
    "Broken",
    "Valid",
    "Flipped",
    "Area",
    "Area per box",
    "Moved (px)",
    "p99 (ms)",
    "Max (ms)",
)


def read_lmd(folder: Path) -> tuple[list[Book], int]:
    """The replies that can be read, and how many there are."""
    caches = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob("*.json"))]
    replies = [reply for cache in caches for answers in cache.values() for reply in answers]
    books = []
    for reply in replies:
        try:
            book, _ = read_book(reply)
        except BookError as error:
            print(f"Not read: {reply!r}: {error}")
            continue
        # Every tuple ends with "])", so a reply that was read too short does not count.
        if len(book.characters) == reply.count("])"):
            books.append(book)
        else:
            print(f"Read with the wrong number of characters: {reply!r}")
    return books, len(replies)


def read_layoutgpt(folder: Path) -> tuple[list[Book], int]:
    layouts = [row for path in sorted(folder.glob("*.json")) for row in json.loads(path.read_text(encoding="utf-8"))]
    books = []
    for layout in layouts:
        rows = [{"prompt": name, "corners": [n * SIDE for n in corners]} for name, corners in layout["object_list"]]
        try:
            books.append(read_book({"characters": rows})[0])
        except BookError as error:
            print(f"Not read: {layout['prompt']!r}: {error}")
    return books, len(layouts)


def full_frames(rng: random.Random) -> list[Book]:
    """Frames at the limit of boxes: scattered, heaped in the middle, and all on one spot."""

    def box(spread: int, least: int, most: int) -> Box:
        x, y = (SIDE / 2 + rng.uniform(-spread, spread) for _ in "xy")
        return Box.around(x, y, rng.randint(least, most), rng.randint(least, most))

    return [
        Book(characters=tuple(Entry(id=id, prompt="a ball", box=box(spread, *sides)) for id in range(MAX_BOXES)))
        for spread in (256, 60, 0)
        for sides in ((30, 90), (60, 200), (200, 500))
        for _ in range(3)
    ]


def repair(book: Book) -> Book:
    try:
        return repair_layout(book)[0]
    except BookError:
        return book


def disperse(book: Book, rng: random.Random) -> Book:
    """Appendix C.4: push overlapping boxes a random distance away from the centre of their bounding rectangle."""
    boxes = [inside(entry.box, book.size) for entry in book.characters]
    for _ in range(ROUNDS):
        pairs = [(i, j) for i, j in combinations(range(len(boxes)), 2) if boxes[i].overlap(boxes[j]) > MOST_OVERLAP]
        crowded = sorted({i for pair in pairs for i in pair})
        if not crowded:
            break
        middle = hull([boxes[i] for i in crowded]).centre
        for i in crowded:
            x, y = boxes[i].centre
            angle = math.atan2(y - middle[1], x - middle[0]) if (x, y) != middle else rng.uniform(0, math.tau)
            step = rng.uniform(0, LONGEST_STEP)
            boxes[i] = inside(
                Box.around(x + step * math.cos(angle), y + step * math.sin(angle), *boxes[i][2:]), book.size
            )
    return book.with_characters([e.model_copy(update={"box": b}) for e, b in zip(book.characters, boxes, strict=True)])


def measure(method: Method, books: Sequence[Book]) -> list[str]:
    """Validity is over all layouts. The rest is over the broken ones, which the others would flatter."""
    valid, flipped, kept, kept_each, moved, times = 0, 0, [], [], [], []
    for book in books:
        start = time.process_time()
        result = method(book)
        spent = time.process_time() - start
        valid += is_valid(result)
        if is_valid(book):
            continue
        before, after = ([entry.box for entry in version.characters] for version in (book, result))
        pairs = list(zip(before, after, strict=True))
        flipped += any(flips(before, after))
        kept.append(sum(min(old.area, new.area) for old, new in pairs) / (sum(box.area for box in before) or math.inf))
        kept_each.append(fmean(min(1, new.area / old.area) if old.area else 1 for old, new in pairs))
        moved.append(fmean(math.dist(old.centre, new.centre) for old, new in pairs))
        times.append(1000 * spent)
    if not times:
        return ["0", f"{valid / len(books):.1%}", *["-"] * 6]
    times.sort()
    return [
        f"{len(times):,}",
        f"{valid:,} ({valid / len(books):.1%})",
        f"{flipped} ({flipped / len(times):.1%})",
        f"{fmean(kept):.1%}",
        f"{fmean(kept_each):.1%}",
        f"{fmean(moved):.1f}",
        f"{times[math.ceil(0.99 * len(times)) - 1]:.1f}",
        f"{times[-1]:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    sets = {}
    for name, read in (("lmd", read_lmd), ("layoutgpt", read_layoutgpt)):
        sets[name], total = read(data / name)
        if not sets[name]:
            parser.error(f"There are no layouts in {data / name}.")
        print(f"{name}: read {len(sets[name]):,} of {total:,}")
    sets[f"{MAX_BOXES} boxes"] = full_frames(random.Random(0))

    start = time.process_time()
    repair(Book(characters=(Entry(id=1, prompt="a ball", box=Box(0, 0, 99, 99)),) * 2))
    print(f"First repair, which imports the solver: {time.process_time() - start:.2f} s\n")
    print("| " + " | ".join(COLUMNS) + " |\n" + "|---" * len(COLUMNS) + "|")
    for name, books in sets.items():
        methods: dict[str, Method] = {"repair": repair, "dispersion": partial(disperse, rng=random.Random(0))}
        for label, method in methods.items():
            print("| " + " | ".join([f"{name} ({len(books):,})", label, *measure(method, books)]) + " |", flush=True)


if __name__ == "__main__":
    main()
