"""Whether a pocket set draws who is asked for, nobody else, and the same character in a new pose."""

import argparse
import json
import tempfile
from itertools import product
from pathlib import Path
from random import Random

from PIL import Image

from benchmarks.judge import Judge, crop
from theatergen import Box, Frame, Theater
from theatergen.interfaces.contact_sheet import contact_sheet
from training.world.vocabulary import NOUNS, POSES

BOOKS = Path(__file__).parent / "data" / "books.json"
PLACES = ([36, 260, 200, 200], [276, 260, 200, 200])
Pictures = list[tuple[Path, str]]


def boxes(frame: Frame) -> list[Box]:
    assert frame.image
    scale = frame.image.width / frame.book.size[0]
    return [entry.box.scaled(scale, scale) for entry in frame.book.characters]


def crops(frame: Frame) -> list[Image.Image]:
    assert frame.image
    return [crop(frame.image, box) for box in boxes(frame)]


def elsewhere(frame: Frame) -> list[Image.Image]:
    """Overlapping windows on whatever no box covers."""
    assert frame.image
    side = frame.image.width // 4
    starts = range(0, frame.image.width - side + 1, side // 2)
    windows = [Box(x, y, side, side) for x, y in product(starts, starts)]
    return [crop(frame.image, w) for w in windows if not any(w.overlap(box) for box in boxes(frame))]


def fill_boxes(theater: Theater, judge: Judge, first: int) -> Pictures:
    held, strays, pictures = [], 0, []
    for number, book in enumerate(json.loads(BOOKS.read_text("utf-8"))["books"][:first]):
        frame = theater.story(f"book {number}").stage(book)
        nouns = [character["noun"] for character in book["characters"]]
        seen = judge.name(crops(frame))
        stray = set(judge.name(elsewhere(frame))) & set(nouns)
        held += [asked == named for asked, named in zip(nouns, seen, strict=True)]
        strays += bool(stray)
        verdicts = [
            asked if asked == named else f"{asked} AS {named}" for asked, named in zip(nouns, seen, strict=True)
        ]
        assert frame.path
        pictures.append((frame.path, ", ".join([*verdicts, *(f"STRAY {noun}" for noun in stray)])))
    print(f"boxes that hold who was asked for: {sum(held)} of {len(held)}")
    print(f"frames with a stray copy: {strays} of {len(pictures)}")
    print(f"the judge's accuracy on true sprites: {judge.own_accuracy():.1%}", flush=True)
    return pictures


def twins(theater: Theater, judge: Judge, pairs: int, seed: int) -> Pictures:
    """Two ids with one prompt. Then they change places, and each takes a new pose."""
    rng, by_pixels, by_dino, pictures = Random(seed), [], [], []
    animals = [noun for noun in NOUNS if noun.family == "animal"]
    for number, noun in enumerate(rng.sample(animals, pairs)):
        story, poses = theater.story(f"twins {seed} {number}"), rng.sample(list(POSES)[1:], 2)
        before = story.stage({"characters": [[f"a {noun.name}", PLACES[k], k] for k in (0, 1)]})
        after = story.stage({"characters": [[f"a {noun.name} {poses[k]}", PLACES[1 - k], k] for k in (0, 1)]})
        old, new, size = crops(before), crops(after), boxes(after)[0][2:]
        was, now = judge.features(old), judge.features(new)
        for k in (0, 1):
            own, other = (judge.coat(new[k]).dist(judge.coat(old[j])) for j in (k, 1 - k))
            by_pixels.append((judge.outline_pose(new[k], noun, size) == poses[k], bool(own < other)))
            by_dino.append((judge.pose(now[k], noun, size) == poses[k], bool(now[k] @ was[k] > now[k] @ was[1 - k])))
        assert before.path and after.path
        pictures += [(before.path, noun.name), (after.path, f"{poses}: (posed, itself) {by_pixels[-2:]}")]
    for name, trials in (("silhouette and colour", by_pixels), ("DINOv2", by_dino)):
        posed, itself = map(sum, zip(*trials, strict=True))
        both = sum(map(all, trials))
        print(f"by {name}, of {len(trials)} trials: {posed} posed, {itself} themselves, {both} both", flush=True)
    return pictures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="pocket")
    parser.add_argument("--books", type=int, default=50)
    parser.add_argument("--pairs", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("out/benchmark"), help="for the contact sheets")
    parser.add_argument("--home", type=Path, help="a new folder in which to keep the stories")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as home:
        theater, judge = Theater(options.models, home=options.home or home), Judge()
        if options.pairs:
            contact_sheet(twins(theater, judge, options.pairs, options.seed)).save(options.out / "twins.png")
        if options.books:
            contact_sheet(fill_boxes(theater, judge, options.books)).save(options.out / "books.png")


if __name__ == "__main__":
    main()
