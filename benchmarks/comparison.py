"""Plain prompting, the paper's recipe, its ablations and ours: drawn from the same books, and scored alike.

It resumes. The pictures, and a report for each arm, stay in the folder.
"""

import argparse
import json
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from benchmarks.planted_faults import compose as compose_true
from benchmarks.planted_faults import script, true_figure
from theatergen import Theater
from theatergen.book.phrases import compose
from theatergen.book.script import Line, read_script
from theatergen.evaluation import Dialogue, load_judges, score, write_report
from theatergen.evaluation.results import EDITS, Scores
from theatergen.evaluation.statistics import accuracy
from theatergen.memory.cache import derive_seed
from theatergen.tools.draw import Drawing
from theatergen.tools.model_sets import ModelSet, model_set
from training.world.vocabulary import POSES

Script = dict[str, list[Line]]
PLAIN, TRUE = "plain prompting", "true sprites"


def changed(models: ModelSet, **tables: dict) -> ModelSet:
    settings = models.model_dump()
    return ModelSet.model_validate(settings | {name: settings[name] | table for name, table in tables.items()})


def arms(ours: ModelSet, paper: ModelSet) -> dict[str, ModelSet]:
    return {
        "the paper's recipe": paper,
        "without latent guidance": changed(paper, recipe={"release": 1}),
        "without lineart": changed(paper, recipe={"control_scale": 0}),
        PLAIN: paper,
        "ours": ours,
        "ours without the critic": changed(ours, recipe={"critic": False}),
        "ours without the adapter": changed(ours, recipe={"adapter_scale": 0}),
        "ours without the savings": changed(
            ModelSet.model_validate(
                ours.model_dump()
                | {"batch": 1, "detector_side": paper.detector_side, "sheet_side": max(512, ours.sheet_side)}
            ),
            takes={"guided_until": 0},
            frames={"guided_until": 0},
            recipe={"control_until": 0, "smallest_crop": 1},
        ),
    }


def templated(task: str, count: int, seed: int) -> Script:
    """In the pocket's words. In a story everyone strikes a pose in each turn, so that no take serves throughout."""
    dialogues, rng = script(task, count, seed=seed), Random(seed)
    for dialogue in dialogues.values() if task == "story" else ():
        for row in (row for name, turn in dialogue.items() if name.startswith("turn") for row in turn["objects"]):
            row[0] = f"{row[0]} {rng.choice(list(POSES))}"
    return read_script(json.dumps(dialogues), "", True)


def draw(theater: Theater, arm: str, name: str, lines: Sequence[Line], folder: Path) -> None:
    """The file of seconds is written last, and marks the dialogue as drawn."""
    folder.mkdir(parents=True, exist_ok=True)
    start = time.process_time()
    if arm == PLAIN:
        for number, line in enumerate(lines, 1):
            picture = theater.tools().painter.draw(plainly(theater.models, line, derive_seed(name, number)))
            picture.save(folder / f"turn{number}.png")
    else:
        for frame in theater.story(name).tell(lines):
            shutil.copy(frame.path, folder / f"turn{frame.turn}.png")
    (folder / "seconds.txt").write_text(str(time.process_time() - start))


def plainly(models: ModelSet, line: Line, seed: int) -> Drawing:
    book, wording = line.book, models.wording
    figures = [wording.figure.format(compose(entry.prompt, entry.action)) for entry in book.characters]
    prompt = [wording.scenery.format(book.background), *figures]
    return Drawing(prompt, (models.frame_side,) * 2, seed, models.frames, [book.negative, wording.frame_negative])


def cells(scores: dict[str, Scores], seconds: float) -> Iterator[str]:
    for metric in ("aCCS", "aFID", "aTIS"):
        found = [scores[task].estimates.get(metric) if task in scores else None for task in ("story", "editing")]
        for one in found if any(found) else ():
            interval = " ({:.1f}–{:.1f})".format(*one.interval) if one and one.interval else ""
            yield f"{one.value:.1f}{interval}" if one else ""
    yield from (f"{found.value:.1f}" if (found := scores["editing"].estimates.get(edit)) else "" for edit in EDITS)
    marks = [value for _, one in scores["editing"].results for edit in EDITS if (value := one.value(edit)) is not None]
    low, high = accuracy(marks).interval
    yield f"{sum(value < 100 for value in marks)} of {len(marks)} ({100 - high:.0f}–{100 - low:.0f}%)"
    yield f"{seconds:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", default="pocket")
    parser.add_argument("--paper", help="the set with the paper's recipe; by default, MODELS-paper")
    parser.add_argument("--paper-steps", type=int, help="in place of that set's own")
    parser.add_argument("--story", type=Path, help="dialogues in CMIGBench's shape, in place of templated ones")
    parser.add_argument("--editing", type=Path)
    parser.add_argument("--count", type=int, default=40, help="dialogues of each task")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--arms", nargs="+", help="only these, by name")
    options = parser.parse_args()

    paper = model_set(options.paper or f"{options.models}-paper")
    if steps := options.paper_steps:
        paper = changed(paper, takes={"steps": steps}, frames={"steps": steps})
    tasks = {
        task: read_script(file.read_text("utf-8"), "", True) if file else templated(task, options.count, options.seed)
        for task, file in (("story", options.story), ("editing", options.editing))
    }
    if pocket := paper.llm == "pocket":
        from benchmarks.spotter import Spotter
    judges = load_judges("pocket", detector=Spotter()) if pocket else load_judges()
    measures = [f"{metric}, {task}" for metric in ("aCCS", "aFID", "aTIS")[: 2 if pocket else 3] for task in tasks]
    print(judges.names, "\n|", " | ".join(["Arm", *measures, *EDITS, "Edit errors", "CPU seconds"]), "|")

    if pocket and not options.editing:
        composed = compose_true(
            script("editing", options.count, seed=options.seed), options.folder / TRUE, "", true_figure
        )
        print(
            TRUE, *cells({"editing": score(composed, judges, journal=options.folder / "journal.sqlite")}, 0), sep=" | "
        )
    for arm, models in arms(model_set(options.models), paper).items():
        if options.arms and arm not in options.arms:
            continue
        # One home for all arms, so that ablations of the frame reuse the takes of their recipe.
        theater, scores, seconds = Theater(models, home=options.folder / "home"), {}, 0.0
        for task, dialogues in tasks.items():
            chosen = list(dialogues.items())[: options.count]
            played = [
                Dialogue(name, lines, options.folder / arm / task / str(k)) for k, (name, lines) in enumerate(chosen)
            ]
            for one in played:
                if not (one.folder / "seconds.txt").exists():
                    draw(theater, arm, f"{task}: {one.name}", one.lines, one.folder)
                seconds += float((one.folder / "seconds.txt").read_text())
            scores[task] = score(played, judges, journal=options.folder / "journal.sqlite")
            write_report(scores[task], options.folder / arm / f"{task}.html")
        print("|", " | ".join([arm, *cells(scores, seconds)]), "|", flush=True)


if __name__ == "__main__":
    main()
