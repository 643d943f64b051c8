"""Whether `score` is near its ceiling on pictures composed to be right, and falls when a fault is planted in them."""

import argparse
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

from theatergen import Book, Box, Entry
from theatergen.book.phrases import NUMBERS, traits
from theatergen.book.script import read_script
from theatergen.evaluation import METRICS, Dialogue, load_judges, score, write_report
from theatergen.evaluation.plans import RELATIONS, TURNS, Plan, Pools
from training.world.characters import random_identity, sprite
from training.world.settings import paint
from training.world.vocabulary import COLOURS, NOUNS, SETTINGS

SIDE = 384
FAULTS = {"editing": ("spatial", "attribute", "negative", "numeracy"), "story": ("identity", "recoloured", "absence")}
POOLS = Pools(
    characters=[noun.name for noun in NOUNS if noun.lively],
    objects=[noun.name for noun in NOUNS if not noun.lively],
    scenes=list(SETTINGS),
    colours=list(COLOURS),
)
Figure = Callable[[str, str | None, str], Image.Image]  # from a noun, a colour and a seed for the rest of its identity


def script(task: str, count: int, pools: Pools = POOLS, seed: int = 0) -> dict:
    """Dialogues from templates, which pass the same checks as a language model's."""
    dialogues = {}
    for name in (f"{task} {number}" for number in range(1, count + 1)):
        plan = Plan.draw(task, pools, rng := Random(f"{seed} {name}"))
        dialogues[name] = plan.accept(json.dumps(templated(plan, rng)))
    return dialogues


def templated(plan: Plan, rng: Random) -> dict:
    def box(column: float, row: float) -> Box:
        return Box.around(86 + 170 * column, 86 + 170 * row, *[rng.randint(120, 160)] * 2)

    def turn(caption: str, objects: list, negative: str = "None") -> dict:
        return {"caption": caption, "objects": objects, "background": plan.scene, "negative": negative}

    cast = [(_a(name), id) for id, name in enumerate(plan.characters, 1)]
    if plan.task == "story":
        turns = []
        for when in ("At first", "Then", "Later", "In the end"):
            here = cast if when == "In the end" else rng.sample(cast, 2)
            columns = rng.sample(range(3), len(here))
            objects = [[prompt, box(k, rng.uniform(1, 2)), id] for (prompt, id), k in zip(here, columns, strict=True)]
            turns.append(turn(f"{when}, {' and '.join(prompt for prompt, _ in here)} met.", objects))
        return dict(zip(TURNS, turns, strict=True))
    x, y = {"left": (-1, 0), "right": (1, 0), "above": (0, -1), "below": (0, 1)}[RELATIONS[plan.relation]]
    both = [[prompt, box(1 + x * k, 1 + y * k), id] for (prompt, id), k in zip(cast, (0.7, -0.7), strict=True)]
    edited, kept = both if plan.edited == plan.characters[0] else both[::-1]
    painted = [_a(f"{plan.colour} {plan.edited}"), *edited[1:]]
    copies = [[kept[0], box(*divmod(cell, 3)), kept[2]] for cell in rng.sample(range(9), plan.count)]
    turns = [
        turn(f"I want {cast[0][0]} {plan.relation} {cast[1][0]}", both),
        turn(f"Make the {plan.edited} {plan.colour}", [painted, kept]),
        turn("I don't want it anymore", [kept], painted[0]),
        turn(f"I want {NUMBERS[plan.count - 1]} of what is left", copies),
    ]
    return dict(zip(TURNS, turns, strict=True))


def _a(words: str) -> str:
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"


def compose(dialogues: dict, folder: Path, fault: str, figure: Figure, pools: Pools = POOLS) -> list[Dialogue]:
    composed = []
    for name, lines in read_script(json.dumps(dialogues), "", True).items():
        composed.append(dialogue := Dialogue(name, lines, folder / name))
        dialogue.folder.mkdir(parents=True, exist_ok=True)
        books, rng = [turn.book for turn in dialogue.turns], Random(name)
        for number, book in enumerate(books, 1):
            image = paint(book.background if book.background in SETTINGS else "plain", SIDE, Random(name))
            for entry in _planted(fault, books, number, rng):
                colour = next(iter(traits(entry.prompt)), None)
                noun = entry.prompt.partition(" ")[2].removeprefix(f"{colour} ")
                if (fault == "attribute" and colour) or (fault == "recoloured" and number > 2):
                    colour = rng.choice([other for other in pools.colours if other != colour])
                who = f"{name} {entry.id} {number * (fault == 'identity')}"
                box = entry.box.scaled(SIDE / 512, SIDE / 512)
                cutout = ImageOps.contain(figure(noun, colour, who), box[2:], Image.Resampling.LANCZOS)
                image.paste(cutout, Box.around(*box.centre, *cutout.size)[:2], cutout)
            image.save(dialogue.picture(number), compress_level=1)
    return composed


def _planted(fault: str, books: list[Book], number: int, rng: Random) -> list[Entry]:
    entries = list(books[number - 1].characters)
    if fault == "spatial" and number == 1:
        return [one.model_copy(update={"box": other.box}) for one, other in zip(entries, entries[::-1], strict=True)]
    if fault == "negative" and number == 3:
        return list(books[1].characters)
    if fault == "numeracy" and number == 4 and rng.random() < 0.5:
        cells = (Box(16 + 170 * column, 16 + 170 * row, 140, 140) for column in range(3) for row in range(3))
        free = next(cell for cell in cells if not any(cell.overlap(entry.box) for entry in entries))
        return [*entries, entries[0].model_copy(update={"box": free})]
    return entries[1:] if fault in ("numeracy", "absence") and number == 4 else entries


def true_figure(noun: str, colour: str | None, seed: str) -> Image.Image:
    who = random_identity(Random(seed), next(known for known in NOUNS if known.name == noun), coloured=0)
    return sprite(replace(who, colour=colour))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=40, help="dialogues of each task")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="a folder for the pictures and reports")
    options, judges = parser.parse_args(), load_judges("pocket")
    print(judges.names, "| Task | Planted | " + " | ".join(METRICS) + " |", "|---" * 9 + "|", sep="\n")
    with TemporaryDirectory() as scratch:
        for task, faults in FAULTS.items():
            dialogues = script(task, options.count, seed=options.seed)
            for fault in ("nothing", *faults):
                folder = (options.keep or Path(scratch)) / task / fault
                scores = score(compose(dialogues, folder, fault, true_figure), judges)
                write_report(scores, folder / "report.html")
                cells = ["" if value is None else f"{value:.1f}" for value in scores.to_dict().values()]
                print(f"| {task} | {fault} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
