"""Train the detector on takes, and on characters of many sizes pasted over settings and blurs of colour."""

from random import Random

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torchvision.ops import generalized_box_iou_loss

from theatergen.tools.small_detector import STRIDE, DetectorNetwork, cell_centres
from training import data
from training.augment import roughened
from training.loop import Run, train
from training.world.brush import Brush
from training.world.pictures import random_style, stylise
from training.world.settings import paint_with
from training.world.vocabulary import NOUNS, SCENERY, SETTINGS

CLASSES = {noun: number for number, noun in enumerate(NOUNS, 1)}
SCENERY_CLASSES = {name: number for number, name in enumerate(SCENERY, len(NOUNS) + 1)}
IGNORED = -100
Labelled = tuple[data.Bytes, list[tuple[int, list[float]]]]  # a picture; classes with corners


def as_drawn(example: data.Example) -> Labelled:
    return example.thumbnail, [(CLASSES[a.who.noun], [value / 2 for value in a.corners]) for a in example.actors]


def backdrop(rng: Random) -> Labelled:
    """A setting with its scenery, or what might be behind the subject of a photo."""
    if rng.random() < 0.2:
        cells = rng.choice([1, 1, 3, 8])
        blur = Image.frombytes("RGB", (cells, cells), rng.randbytes(3 * cells**2)).resize((192, 192))
        return np.asarray(Image.blend(blur, Image.new("RGB", blur.size, "white"), min(1, rng.uniform(0, 1.3)))), []
    brush = Brush(384, rng)
    picture = stylise(paint_with(brush, rng.choice(list(SETTINGS))), random_style(rng)).reduce(2)
    return np.asarray(picture), [(SCENERY_CLASSES[name], [v / 2 for v in corners]) for name, corners in brush.things]


def pasted(rng: Random, examples: data.Examples, backdrop: Labelled, side: int) -> Labelled:
    pixels, scenery = backdrop
    if rng.random() < 0.45:  # as the smaller views of a picture show it
        zoom = rng.randint(side, len(pixels)) / len(pixels) if rng.random() < 0.5 else side / len(pixels)
        pixels = np.asarray(Image.fromarray(pixels).resize([round(zoom * len(pixels))] * 2, Image.Resampling.BOX))
        scenery = [(number, [zoom * value for value in corners]) for number, corners in scenery]
    left, top = (rng.randint(0, len(pixels) - side) for _ in "xy")
    picture = Image.fromarray(pixels[top : top + side, left : left + side])
    objects = [(number, list(np.subtract(corners, (left, top) * 2))) for number, corners in scenery]
    taken = Image.new("1", picture.size)
    for _, (x0, y0, x1, y1) in objects:
        taken.paste(1, (round(x0), round(y0), round(x1), round(y1)))
    for take in rng.choices(examples.takes, k=8):
        size = round(rng.triangular(20, min(120, side), 36))
        x, y = rng.randint(0, side - size), rng.randint(0, side - size)
        if take.cutouts is None or np.mean(taken.crop((x, y, x + size, y + size))) > 0.15:
            continue
        figure = Image.fromarray(take.cutouts).resize((size, size), Image.Resampling.LANCZOS)
        picture.paste(stylise(figure.convert("RGB"), take.style.replace("pixel art", "")), (x, y), figure)
        taken.paste(1, (x, y, x + size, y + size))
        (actor,) = take.actors
        corners = [value * size / 128 + origin for value, origin in zip(actor.corners, (x, y, x, y), strict=True)]
        objects.append((CLASSES[actor.who.noun], corners))
    return np.asarray(picture), objects


def targets(picture: Labelled) -> tuple[Tensor, Tensor]:
    """For each cell: the object whose middle it is in, or background. Its other cells are ignored."""
    pixels, objects = picture
    centres = cell_centres(len(pixels) // STRIDE, len(pixels) // STRIDE)
    classes, boxes = torch.zeros(len(centres), dtype=torch.long), torch.zeros(len(centres), 4)
    for number, corners in objects:
        box = torch.tensor(corners, dtype=torch.float32)
        offsets, size = (centres - (box[:2] + box[2:]) / 2).abs(), box[2:] - box[:2]
        classes[(offsets < 0.3 * size + 2).all(1) & (classes == 0)] = IGNORED
        middle = (offsets <= (0.18 * size).clamp(min=STRIDE / 2)).all(1)
        classes[middle], boxes[middle] = number, box
    return classes, boxes


def main() -> None:
    run = Run.from_arguments(__doc__, steps=8400)
    examples, network = data.load(run), DetectorNetwork([list(noun.words) for noun in NOUNS], list(SCENERY))
    backdrops = [backdrop(Random(f"{run.seed} {number}")) for number in range(600)]

    def losses(rng: Random) -> dict[str, Tensor]:
        batches = [
            [as_drawn(take) for take in rng.choices(examples.takes, k=10)]
            + [pasted(rng, examples, rng.choice(backdrops), 64) for _ in range(10)],
            [pasted(rng, examples, rng.choice(backdrops), 128) for _ in range(5)],
        ]
        outputs = [network(roughened(rng, [pixels for pixels, _ in batch])) for batch in batches]
        logits, corners = (torch.cat([part.flatten(0, 1) for part in parts]) for parts in zip(*outputs, strict=True))
        classes, boxes = map(torch.cat, zip(*(targets(p) for batch in batches for p in batch), strict=True))
        found = classes > 0
        return {
            "class": F.cross_entropy(logits, classes, reduction="sum") / found.sum(),
            "box": 3 * generalized_box_iou_loss(corners[found], boxes[found], "mean"),
        }

    train(run, "detector", network, losses, rate=4e-3)
    network.half().save_pretrained(run.out / "detector")


if __name__ == "__main__":
    main()
