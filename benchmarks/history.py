"""Time the bookkeeping of a long story against a short one. No model runs: the Screenwriter's answers are fixed."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

from langchain_core.language_models import FakeListChatModel
from PIL import Image

from benchmarks.turns import CROWD
from theatergen import Story, Theater

SHORT, ROUNDS = 10, 60
MOVES = [json.dumps({"cues": [{"cue": "scene", "text": place}]}) for place in ("a park", "a beach")]


def seconds(action: Callable[[], object]) -> float:
    """Of processor time, because waiting for the disk costs the same at any length and would hide growth."""
    start = time.process_time()
    action()
    return time.process_time() - start


def grow(story: Story, turns: int, newcomers: int) -> None:
    """Three characters are on stage. One of them is new in every `newcomers` turns."""
    for k in range(len(story.history()), turns):
        ids = (0, 1, 2 + k // newcomers)
        boxes = [
            [f"a {CROWD[id % len(CROWD)]}", [10 + 160 * n, 200 + k % 50, 140, 140], id] for n, id in enumerate(ids)
        ]
        story.stage({"characters": boxes, "background": f"place number {k // 5}"})


def actions(theater: Theater) -> dict[str, Callable[[], object]]:
    story = theater.story("story")
    return {
        "open": lambda: Theater(home=theater.home).story("story").frame,
        "read the cast": lambda: story.cast,
        "plan a turn": partial(story.say, "Go somewhere else."),
        "undo": story.undo,
    }


def compare(short: dict[str, Callable[[], object]], long: dict[str, Callable[[], object]]) -> None:
    """By turns, so that other load on the machine falls on both alike."""
    rounds = [{name: (seconds(short[name]), seconds(long[name])) for name in short} for _ in range(ROUNDS)]
    for name in short:
        early, late = (median(times) * 1000 for times in zip(*(round[name] for round in rounds), strict=True))
        print(f"  {name}: {early:.1f} ms and {late:.1f} ms, {late / early:.2f} times as long", flush=True)


def stories(folder: Path, turns: int, newcomers: int) -> None:
    short, long = (Theater(llm=FakeListChatModel(responses=MOVES), home=folder / n, plan_only=True) for n in "sl")
    grow(short.story("story"), SHORT, newcomers)
    story, ledger, sizes = long.story("story"), long.home / "ledger.sqlite", []
    for quarter in range(5):
        grow(story, turns * quarter // 4, newcomers)
        sizes.append(ledger.stat().st_size)
    print(f"{SHORT} turns against {turns:,}, which have {len(story.cast):,} characters")
    print("  ledger, bytes a turn in each quarter:", *((sizes[k + 1] - sizes[k]) * 4 // turns for k in range(4)))
    for name in ("story.zip", "story.html", "story.pdf"):
        print(f"  export {name}: {seconds(partial(story.export, folder / name)):.2f} s")
    print(f"  import: {seconds(partial(short.import_story, folder / 'story.zip', 'copy')):.2f} s")
    print(f"  delete: {seconds(partial(short.delete, 'copy')):.2f} s")
    compare(actions(short), actions(long))


def full_cache(home: Path, takes: int) -> dict[str, Callable[[], object]]:
    """A cache that is at its cap with about so many takes, so that each new one drops an old one."""
    theater, colours = Theater(home=home, cache_mb=takes * 70e-6), count()
    cache, ledger = theater._cache, theater.story("story")._ledger

    def keep(takes: int) -> None:
        with ledger.job("job"):
            for _ in range(takes):
                cache.put(str(colour := next(colours)), cache.images.put(Image.new("RGB", (1, 1), colour)))

    keep(takes + 5)
    return {"keep a take": partial(keep, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=1000)
    turns = parser.parse_args().turns
    with tempfile.TemporaryDirectory() as name:
        for newcomers in (10, 1):
            stories(Path(name, str(newcomers)), turns, newcomers)
        print(f"a full cache of {SHORT} takes against one of {turns:,}")
        compare(full_cache(Path(name, "small"), SHORT), full_cache(Path(name, "large"), turns))


if __name__ == "__main__":
    main()
